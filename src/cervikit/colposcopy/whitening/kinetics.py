"""Peak, time to peak, area and decay, of curves or of whole maps, taken one frame at a time."""

import numpy as np

from cervikit.core.arrays import Array

MEASURES = ("peak", "time_to_peak", "area", "decay")
LEAST_PEAK = 8  # percent: noise reaches this, so a smaller peak has no time or decay


class Kinetics:
    """Times count from the acid, when the whitening is zero. A NaN leaves its frame out for that pixel or region."""

    def __init__(self, shape: tuple[int, ...], window: float = 0.0) -> None:
        """Frames within `window` of each other are averaged, or a video's many frames would peak on their noise."""
        self._peak = np.full(shape, -np.inf, np.float32)
        self._peak_at, self._area, self._last, self._last_at, self._sum, self._count, self._times = np.zeros(
            (7, *shape), np.float32
        )
        self._window, self._opened = window, -np.inf

    def add(self, time: float, values: Array) -> None:
        if time >= self._opened + self._window:
            self._close()
            self._opened = time
        known = np.isfinite(values)
        self._sum += np.where(known, values, 0)
        self._times += known * np.float32(time)
        self._count += known

    def measures(self) -> dict[str, Array]:
        """`decay` is the mean fall from the peak to the last frame, per unit of time."""
        self._close()
        seen, since = np.isfinite(self._peak), self._last_at - self._peak_at
        clear = self._peak >= LEAST_PEAK
        decay = np.where(clear & (since > 0), (self._peak - self._last) / np.maximum(since, 1e-6), np.nan)
        found = (
            np.where(seen, self._peak, np.nan),
            np.where(clear, self._peak_at, np.nan),
            np.where(seen, self._area, np.nan),
            decay,
        )
        return dict(zip(MEASURES, found, strict=True))

    def _close(self) -> None:
        known = self._count > 0
        value, time = self._sum / np.maximum(self._count, 1), self._times / np.maximum(self._count, 1)
        self._area += known * (value + self._last) / 2 * (time - self._last_at)
        higher = known & (value > self._peak)
        for kept, new, where in (
            (self._peak, value, higher),
            (self._peak_at, time, higher),
            (self._last, value, known),
            (self._last_at, time, known),
        ):
            np.copyto(kept, new, where=where)
        self._sum[:] = self._count[:] = self._times[:] = 0
