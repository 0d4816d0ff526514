"""Whitening: the percentage of its baseline redness that the tissue has lost, in each frame."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cervikit.colposcopy.colour import LEAST_REDNESS, Colour, compare_surroundings, light_colours
from cervikit.colposcopy.kinetics import Kinetics
from cervikit.colposcopy.photo import Size
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import written_atomically

Row = dict[str, Any]
STACK = "whitening.npy"
_LEAST_COVERAGE = 0.25
_WINDOW_S = 1.9


@dataclass(frozen=True)
class Whitening:
    """`curves` has a row for each frame and region, `regions` one for each region. `maps` are on a coarse grid."""

    curves: list[Row]
    regions: list[Row]
    maps: dict[str, Array]
    method: Row


class Recorder:
    """Keeps each frame's colour on disk until all the times are known, so that memory does not grow with a video."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._shape, self._steel = folder, (0, 0, 0), dict[int, tuple[int, float]]()
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def add(self, frame: int, colour: Colour) -> None:
        self._shape, self._steel[frame] = colour.pallor.shape, (self._file.tell(), colour.steel)
        self._file.write(colour.pallor.tobytes())

    def analyse(
        self,
        times: Mapping[int, float],
        regions: Mapping[str, Array],
        *,
        in_seconds: bool,
        baseline: int | None,
        acid: float | None,
    ) -> Whitening:
        """`times` has every frame of the sequence. Writes the stack of all the frames' whitening."""
        frames = sorted(self._steel, key=lambda frame: (times[frame], frame))
        before, acid, relative_to = _baseline(frames, times, baseline, acid)
        first = self._read(before[0])[1]
        casts, source = light_colours(
            [compare_surroundings(self._read(frame)[1], first) for frame in frames],
            [self._steel[frame][1] for frame in frames],
        )
        cast = dict(zip(frames, (casts / casts[frames.index(before[0])]).tolist(), strict=True))
        total, count = np.zeros((2, *first.shape), np.float32)
        for pallor in (self._read(frame)[0] / cast[frame] for frame in before):
            total, count = total + np.nan_to_num(pallor), count + np.isfinite(pallor)
        masks = {name: on_grid(mask, first.shape[::-1]) for name, mask in regions.items()}
        usual = 1 - total / np.where(count > 0, count, np.nan)
        usual[~(usual >= LEAST_REDNESS) | ~masks["cervix"]] = np.nan
        window, curves = _WINDOW_S * in_seconds, []
        of_pixels, of_regions = Kinetics(first.shape, window), Kinetics((len(masks),), window)
        with written_atomically(self._folder / STACK) as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f2", "fortran_order": False, "shape": (len(frames), *first.shape)}
            )
            for frame in frames:
                whitening = 100 * (1 - (1 - self._read(frame)[0] / cast[frame]) / usual)
                file.write(whitening.astype("<f2").tobytes())
                means, time = {name: region_mean(whitening, mask) for name, mask in masks.items()}, times[frame] - acid
                curves += [
                    {
                        "region": name,
                        "frame": frame,
                        "time": round(time, 3),
                        "whitening": mean,
                        "coverage": coverage,
                        "baseline": frame in before,
                    }
                    for name, (mean, coverage) in means.items()
                ]
                if frame not in before and time >= 0:
                    of_pixels.add(time, _smoothed(whitening))
                    of_regions.add(time, np.array([mean for mean, _ in means.values()], float))
        found = of_regions.measures()
        summaries = [
            {"region": name} | {key: _number(values[index]) for key, values in found.items()}
            for index, name in enumerate(masks)
        ]
        method = {
            "relative_to": relative_to,
            "time_unit": "seconds" if in_seconds else "frames",
            "light_colour_from": source or None,
        }
        return Whitening(curves, summaries, of_pixels.measures(), method)

    def _read(self, frame: int) -> Array:
        self._file.seek(self._steel[frame][0])
        return (
            np.frombuffer(self._file.read(2 * int(np.prod(self._shape))), np.float16)
            .reshape(self._shape)
            .astype(np.float32)
        )


def _baseline(
    frames: Sequence[int], times: Mapping[int, float], count: int | None, acid: float | None
) -> tuple[list[int], float, str]:
    """The baseline's frames, the time of the acid, and what the whitening is then relative to."""
    if len(frames) < 2:
        raise Refusal("fewer than two frames are aligned and in white light")
    if count is None and acid is None:
        return [frames[0]], times[frames[0]], "first frame"
    ordered = sorted(times, key=lambda frame: (times[frame], frame))
    stated = ordered[:count] if count else [frame for frame in ordered if acid is not None and times[frame] <= acid]
    before = [frame for frame in stated if frame in frames]
    if not before:
        raise Refusal("no frame from before the acid is aligned and in white light")
    acid = times[stated[-1]] if acid is None else acid
    if times[stated[-1]] > acid or times[frames[-1]] <= acid:
        raise Refusal("the baseline must end by the time of the acid, and some usable frame must come after it")
    return before, acid, "baseline"


def on_grid(mask: Array, grid: Size) -> Array:
    shares = cv2.resize((np.asarray(mask) > 0).astype(np.float32), grid, interpolation=cv2.INTER_AREA)
    return (shares >= shares.max() / 2) & (shares > 0)


def region_mean(whitening: Array, mask: Array) -> tuple[float | None, float]:
    """The mean, unless too little of the region could be seen; and the share that could."""
    values = whitening[mask & np.isfinite(whitening)]
    coverage = len(values) / max(int(mask.sum()), 1)
    return _number(values.mean(dtype=float)) if coverage >= _LEAST_COVERAGE else None, round(coverage, 3)


def stacked_frames(path: Path) -> Iterator[Array]:
    try:
        yield from np.load(path, mmap_mode="r")
    except (OSError, ValueError) as error:
        raise CervikitError(f"{path}: there is no readable whitening here; run `colposcopy align` first") from error


def region_curve(sequence_folder: Path | str, mask: Array) -> list[float | None]:
    """The curve of any mask of the reference: one value for each of the cervix's rows in curves.csv."""
    region, curve = None, []
    for frame in stacked_frames(Path(sequence_folder) / STACK):
        region = on_grid(mask, frame.shape[::-1]) if region is None else region
        curve.append(region_mean(frame, region)[0])
    return curve


def _smoothed(values: Array) -> Array:
    known = np.isfinite(values)
    total, weight = (
        cv2.GaussianBlur(part, (0, 0), 1.5) for part in (np.where(known, values, 0), known.astype(np.float32))
    )
    return np.where(weight > 0.6, total / np.maximum(weight, 0.6), np.nan)


def _number(value: float) -> float | None:
    return round(float(value), 3) if np.isfinite(value) else None
