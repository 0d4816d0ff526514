"""Waves in uterine pressure. Every step looks a bounded time ahead, so that a running count is causal."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cervikit.core.arrays import Array

_MEDIAN, _BLUR = 7, 15  # half-widths in seconds: the first removes coughs and spikes, the second breathing and pushing
_REACH = 120  # a contraction must fall back within this time on both sides, which a jump in the baseline does not
_APART = 30
MIN_RISE = 10  # mmHg, or an external transducer's units
_NOISE_MARGIN = 1.5  # the rise must also clear the noise around it, which is how movement is told apart
_NOISE_REACH = 45
_MIN_SECONDS = 30  # at 30% of its height
DELAY_S = _REACH + _MEDIAN + _BLUR + 8
_FLAT_S = 300  # a transducer may rest at zero between contractions, but not for this long
_BRIDGED_S = 15
_DROP = 8


@dataclass(frozen=True)
class Detection:
    """Times are seconds from the first sample. `pressure` and `lost_at` have one value a second.

    `lost_at` is when it first became plain that a second had no signal, and infinite for those that had one.
    """

    starts: Array
    peaks: Array
    ends: Array
    pressure: Array
    lost_at: Array

    @property
    def coverage(self) -> float:
        return float(np.isinf(self.lost_at).mean())


@dataclass(frozen=True)
class Waves:
    """Every rise and fall that lasts as a contraction does, however low.

    `ripple` is what smoothing took from the pressure, and `noise` its root mean square around each wave.
    """

    starts: Array
    peaks: Array
    ends: Array
    rises: Array
    noise: Array
    pressure: Array
    smooth: Array
    ripple: Array
    lost_at: Array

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
    around = sliding_window_view(np.pad(smooth, _REACH, "edge"), 2 * _REACH + 1)
    peaks = np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:])) + 1
    near = around[peaks, _REACH - _APART : _REACH + _APART + 1]
    peaks = peaks[near.argmax(axis=1) == _APART]
    tops = smooth[peaks, None]
    # Each side is followed only until something higher. Of two equal tops, as when clipped, the first counts.
    before, after = around[peaks, _REACH - 1 :: -1], around[peaks, _REACH + 1 :]
    floors = [
        np.where(np.logical_or.accumulate(higher, axis=1), tops, side).min(axis=1)
        for side, higher in ((before, before >= tops), (after, after > tops))
    ]
    rises = tops[:, 0] - np.maximum(*floors)

    def extent(depth: float) -> tuple[Array, Array]:
        level = tops - depth * rises[:, None]
        return peaks - (before <= level).argmax(axis=1) - 1, peaks + (after <= level).argmax(axis=1) + 1

    ripple = held - smooth
    power = sliding_window_view(np.pad(ripple, _NOISE_REACH) ** 2, 2 * _NOISE_REACH + 1)
    lasting = np.diff(extent(0.7), axis=0)[0] >= _MIN_SECONDS
    starts, ends = (np.clip(side[lasting], 0, len(smooth)).astype(float) for side in extent(0.85))
    return Waves(
        starts=starts,
        peaks=peaks[lasting].astype(float),
        ends=ends,
        rises=rises[lasting],
        noise=np.sqrt(power[peaks[lasting]].mean(axis=1)),
        pressure=pressure,
        smooth=smooth,
        ripple=ripple,
        lost_at=lost_at,
    )


def _through_dropouts(pressure: Array) -> tuple[Array, Array]:
    """The pressure with its last value held over each dropout, and `Detection.lost_at`."""
    seconds = np.arange(len(pressure))
    held = _held(pressure, np.isfinite(pressure))
    flat_since = _last(np.diff(held, prepend=np.nan) != 0)
    # Monitors write zero for no signal. The second before the fall is part signal and part zero, so look back two.
    fell = (held <= 0) & (held[np.maximum(flat_since - 2, 0)] - held >= _DROP) & (seconds > flat_since)
    missing = ~np.isfinite(pressure) | fell
    lost_at = np.full(len(pressure), np.inf)
    for since, limit in ((flat_since, _FLAT_S), (np.where(missing, _last(~missing) + 1, seconds), _BRIDGED_S)):
        lost = np.bincount(since)[since] > limit + 1
        lost_at[lost] = np.minimum(lost_at, np.maximum(seconds, since + limit + 1) + 1)[lost]
    # The first two seconds of a fall would be held in place of the signal.
    missing[:-2] |= fell[2:]
    return _held(pressure, ~missing), lost_at


def _last(marked: Array) -> Array:
    """The latest marked index at or before each one; 0 before any."""
    return np.maximum.accumulate(np.arange(len(marked)) * marked)


def _held(pressure: Array, known: Array) -> Array:
    """The first known value also stands for the time before it, where being level it can make no peak."""
    return np.nan_to_num(pressure[np.maximum(_last(known), known.argmax())], posinf=0, neginf=0)


def _smoothed(pressure: Array) -> Array:
    windows = sliding_window_view(np.pad(pressure, _MEDIAN + _BLUR, "edge"), 2 * _MEDIAN + 1)
    bell = np.exp(-0.5 * np.linspace(-3, 3, 2 * _BLUR + 1) ** 2)
    return np.convolve(np.sort(windows, axis=1)[:, _MEDIAN], bell / bell.sum(), "valid").round(6)
