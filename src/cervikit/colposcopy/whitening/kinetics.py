"""Peak, time to peak, area and decay, of curves or of whole maps, taken one frame at a time."""

import numpy as np

from cervikit.core.arrays import Array

MIN_CLEAR_PEAK = 8  # percent: noise reaches this, so a smaller peak has no time or decay


class Kinetics:
    """Follows an array of values through time, which counts from the acid, when the whitening is zero.

    Frames within `window` of the first of them are averaged into one sample, or a video's many frames would peak on
    their noise. A NaN leaves its frame out for that pixel or region.
    """

    def __init__(self, shape: tuple[int, ...], window: float = 0.0) -> None:
        self._window = window
        self._peak = np.full(shape, -np.inf, np.float32)
        self._peak_time = np.zeros(shape, np.float32)
        self._area = np.zeros(shape, np.float32)
        self._last = np.zeros(shape, np.float32)
        self._last_time = np.zeros(shape, np.float32)
        # The frames of the sample that is being gathered.
        self._sample_start = -np.inf
        self._value_sum = np.zeros(shape, np.float32)
        self._time_sum = np.zeros(shape, np.float32)
        self._count = np.zeros(shape, np.float32)

    def add(self, time: float, values: Array) -> None:
        """Frames are added in the order of their times."""
        if time >= self._sample_start + self._window:
            self._finish_sample()
            self._sample_start = time
        known = np.isfinite(values)
        self._value_sum += np.where(known, values, 0)
        self._time_sum[known] += np.float32(time)
        self._count[known] += 1

    def measures(self) -> dict[str, Array]:
        """Each measure by its name, NaN where it is unknown.

        `area` is by the trapezoid rule, and `decay` is (peak − last value) / (last time − time of the peak).
        """
        self._finish_sample()
        seen = np.isfinite(self._peak)
        clear = self._peak >= MIN_CLEAR_PEAK
        since_peak = self._last_time - self._peak_time
        decay = (self._peak - self._last) / np.maximum(since_peak, 1e-6)
        return {
            "peak": np.where(seen, self._peak, np.nan),
            "time_to_peak": np.where(clear, self._peak_time, np.nan),
            "area": np.where(seen, self._area, np.nan),
            "decay": np.where(clear & (since_peak > 0), decay, np.nan),
        }

    def _finish_sample(self) -> None:
        known = self._count > 0
        value = self._value_sum / np.maximum(self._count, 1)
        time = self._time_sum / np.maximum(self._count, 1)

        trapezoid = (value + self._last) / 2 * (time - self._last_time)
        self._area += np.where(known, trapezoid, 0)
        higher = known & (value > self._peak)
        np.copyto(self._peak, value, where=higher)
        np.copyto(self._peak_time, time, where=higher)
        np.copyto(self._last, value, where=known)
        np.copyto(self._last_time, time, where=known)

        self._value_sum.fill(0)
        self._time_sum.fill(0)
        self._count.fill(0)
