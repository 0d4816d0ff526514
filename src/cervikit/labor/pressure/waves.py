"""Waves in uterine pressure. Every step looks a bounded time ahead, so that a running count is causal.

The pressure is held through dropouts, and smoothed by a median and then a Gaussian. A peak of the result is a wave with

    rise = peak - max(lowest before it, lowest after it)

where each side is followed for _REACH_S at most. A wave that lasts long enough is a contraction if

    rise >= MIN_RISE + _NOISE_MARGIN * noise

where noise is the root mean square, around the peak, of what smoothing removed. Arrays have one value a second.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cervikit.core.arrays import Array

MIN_RISE = 10  # mmHg, or an external transducer's units
_NOISE_MARGIN = 1.5  # the rise must also clear the noise around it, which is how movement is told apart
_NOISE_RADIUS_S = 45
_MEDIAN_RADIUS_S = 7  # removes coughs and spikes
_GAUSSIAN_RADIUS_S = 15  # three standard deviations; removes breathing and pushing
_REACH_S = 120  # a contraction must fall back within this time on both sides, which a jump in the baseline does not
_PEAK_RADIUS_S = 30  # a peak is the highest point this far around it
_MIN_DURATION_S = 30
_DURATION_DEPTH = 0.7  # the duration is measured this share of the rise below the peak
_EXTENT_DEPTH = 0.85  # and so are the start and the end
_SPARE_S = 8
DELAY_S = _REACH_S + _MEDIAN_RADIUS_S + _GAUSSIAN_RADIUS_S + _SPARE_S  # after its peak, a contraction is certain

_MAX_FLAT_S = 300  # a transducer may rest at zero between contractions, but not for longer
_MAX_BRIDGED_S = 15  # a shorter dropout does not count as lost signal
_MIN_DROP_TO_ZERO = 8  # mmHg within _DROP_S, for a zero to be a dropout and not rest
_DROP_S = 2  # the second before the zeros is part signal and part zero


@dataclass(frozen=True)
class Detection:
    """The contractions of one trace.

    Attributes:
        starts: When each contraction starts, in seconds from the first sample. Shape (contractions,).
        peaks: When each is strongest, likewise.
        ends: When each ends, likewise.
        pressure: The mean pressure in each second, in mmHg, and NaN where there is none. Shape (seconds,).
        lost_at: For each second, when it first became plain that it had no signal; infinite if it had one.
    """

    starts: Array
    peaks: Array
    ends: Array
    pressure: Array
    lost_at: Array

    @property
    def coverage(self) -> float:
        """The share of the trace that has a signal, from 0 to 1."""
        return float(np.isinf(self.lost_at).mean())


@dataclass(frozen=True)
class Waves:
    """Every rise and fall that lasts as a contraction does, however low."""

    # For each wave:
    starts: Array
    peaks: Array
    ends: Array
    rises: Array
    noise: Array
    # For each second:
    pressure: Array
    smooth: Array
    ripple: Array  # what smoothing took from the pressure
    lost_at: Array

    @property
    def has_signal(self) -> Array:
        return np.isinf(self.lost_at)

    def high_enough(self, mmhg_per_unit: float = 1.0) -> Array:
        """Which waves are contractions, if the pressure is in this unit."""
        return self.rises >= MIN_RISE / mmhg_per_unit + _NOISE_MARGIN * self.noise

    def contractions(self) -> Detection:
        """The waves that are high enough, if the pressure is in mmHg."""
        high = self.high_enough()
        return Detection(self.starts[high], self.peaks[high], self.ends[high], self.pressure, self.lost_at)


def find_waves(pressure: Array) -> Waves:
    """`pressure` has one value a second, and NaN where it is missing."""
    held, lost_at = _through_dropouts(pressure)
    smooth = _smoothed(held)
    ripple = held - smooth

    around = sliding_window_view(np.pad(smooth, _REACH_S, "edge"), 2 * _REACH_S + 1)  # a row for each second
    peaks = _peaks(smooth, around)
    tops = smooth[peaks, None]
    before = around[peaks, _REACH_S - 1 :: -1]  # (peaks, _REACH_S), going away from the peak
    after = around[peaks, _REACH_S + 1 :]
    # Of two equal tops, as when the signal is clipped, the first counts.
    floor_before = _lowest_until(before, before >= tops, tops)
    floor_after = _lowest_until(after, after > tops, tops)
    rises = smooth[peaks] - np.maximum(floor_before, floor_after)

    def crossings(depth: float) -> tuple[Array, Array]:
        """The nearest seconds, before and after each peak, that lie this share of its rise below it."""
        level = tops - depth * rises[:, None]
        seconds_before = (before <= level).argmax(axis=1) + 1
        seconds_after = (after <= level).argmax(axis=1) + 1
        return peaks - seconds_before, peaks + seconds_after

    risen, fallen = crossings(_DURATION_DEPTH)
    lasting = fallen - risen >= _MIN_DURATION_S
    starts, ends = crossings(_EXTENT_DEPTH)
    squared_ripple = sliding_window_view(np.pad(ripple, _NOISE_RADIUS_S) ** 2, 2 * _NOISE_RADIUS_S + 1)
    return Waves(
        starts=np.clip(starts[lasting], 0, len(smooth)).astype(float),
        peaks=peaks[lasting].astype(float),
        ends=np.clip(ends[lasting], 0, len(smooth)).astype(float),
        rises=rises[lasting],
        noise=np.sqrt(squared_ripple[peaks[lasting]].mean(axis=1)),
        pressure=pressure,
        smooth=smooth,
        ripple=ripple,
        lost_at=lost_at,
    )


def _peaks(smooth: Array, around: Array) -> Array:
    is_local_peak = (smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:])
    peaks = np.flatnonzero(is_local_peak) + 1
    near = around[peaks, _REACH_S - _PEAK_RADIUS_S : _REACH_S + _PEAK_RADIUS_S + 1]
    return peaks[near.argmax(axis=1) == _PEAK_RADIUS_S]


def _lowest_until(side: Array, is_higher: Array, tops: Array) -> Array:
    """The lowest pressure on one side of each peak, before something higher comes."""
    is_past_higher = np.logical_or.accumulate(is_higher, axis=1)
    return np.where(is_past_higher, tops, side).min(axis=1)


def _smoothed(pressure: Array) -> Array:
    """In NumPy, because importing SciPy's filters takes as long as finding the waves of a hundred traces."""
    padded = np.pad(pressure, _MEDIAN_RADIUS_S + _GAUSSIAN_RADIUS_S, "edge")
    windows = sliding_window_view(padded, 2 * _MEDIAN_RADIUS_S + 1)
    medians = np.sort(windows, axis=1)[:, _MEDIAN_RADIUS_S]
    gaussian = np.exp(-0.5 * np.linspace(-3, 3, 2 * _GAUSSIAN_RADIUS_S + 1) ** 2)
    smooth = np.convolve(medians, gaussian / gaussian.sum(), "valid")
    return smooth.round(6)  # so that rounding errors make no peaks in a flat signal


def _through_dropouts(pressure: Array) -> tuple[Array, Array]:
    """The pressure with its last value held over each dropout, and `Detection.lost_at`."""
    seconds = np.arange(len(pressure))
    held = _held(pressure, np.isfinite(pressure))
    flat_since = _latest(np.diff(held, prepend=np.nan) != 0)
    # Monitors write zero for no signal.
    drop = held[np.maximum(flat_since - _DROP_S, 0)] - held
    has_dropped_out = (held <= 0) & (drop >= _MIN_DROP_TO_ZERO) & (seconds > flat_since)
    missing = ~np.isfinite(pressure) | has_dropped_out
    missing_since = np.where(missing, _latest(~missing) + 1, seconds)
    lost_at = np.minimum(_lost_at(flat_since, _MAX_FLAT_S), _lost_at(missing_since, _MAX_BRIDGED_S))
    # The drop's own seconds would otherwise be held in place of the signal.
    missing[:-_DROP_S] |= has_dropped_out[_DROP_S:]
    return _held(pressure, ~missing), lost_at


def _lost_at(stretch_starts: Array, max_s: int) -> Array:
    """For each second, when it is plain that its stretch lasts over `max_s`. Infinite if it does not."""
    stretch_lengths = np.bincount(stretch_starts)[stretch_starts]
    lost = np.flatnonzero(stretch_lengths > max_s + 1)
    lost_at = np.full(len(stretch_starts), np.inf)
    lost_at[lost] = np.maximum(lost, stretch_starts[lost] + max_s + 1) + 1
    return lost_at


def _latest(marked: Array) -> Array:
    """The latest marked index at or before each one; 0 before any."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def _held(pressure: Array, known: Array) -> Array:
    """The first known value also stands for the time before it, where being level it can make no peak."""
    sources = np.maximum(_latest(known), known.argmax())
    return np.nan_to_num(pressure[sources], posinf=0, neginf=0)
