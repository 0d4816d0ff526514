"""Whitening: the percentage of its baseline redness that the tissue has lost, in each frame."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cervikit.colposcopy.alignment.times import Timeline
from cervikit.colposcopy.whitening.colour import LEAST_REDNESS, Colour, Light, compare_surroundings, read_light
from cervikit.colposcopy.whitening.curves import STACK, Curve, measure_curve, on_grid, open_stack
from cervikit.colposcopy.whitening.kinetics import MEASURES, Kinetics
from cervikit.colposcopy.whitening.regions import CERVIX
from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.files import written_atomically

Row = dict[str, Any]
UNKNOWN_LIGHT = (
    "nothing beside the cervix shows the light's colour, so a change in white balance would pass for whitening"
)
_SAY_FIXED = "; if the camera's white balance is locked, say so with --fixed-light"
_OTHER_TISSUE = "it shows too little of the tissue that the other frames show of this region"
_TOO_FEW_FRAMES = "under half of the frames after the acid have a value"
_MIN_FRAMES_MEASURED = 0.5
_WINDOW_S = 1.9


@dataclass(frozen=True)
class Whitening:
    """`curves` has a row for each frame and region, `regions` one for each region. `maps` are on a coarse grid.

    The frames `in_unknown_light` have no whitening.
    """

    curves: list[Row]
    regions: list[Row]
    maps: dict[str, Array]
    method: Row
    in_unknown_light: set[int]


class Recorder:
    """Keeps each frame's colour on disk until all the times are known, so that memory does not grow with a video."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._shape: tuple[int, ...] = (0, 0, 0)
        self._offsets: dict[int, int] = {}
        self._steel: dict[int, float] = {}
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def add(self, frame: int, colour: Colour) -> None:
        self._shape = colour.pallor.shape
        self._offsets[frame] = self._file.tell()
        self._steel[frame] = colour.steel
        self._file.write(colour.pallor.tobytes())

    def analyse(self, timeline: Timeline, regions: Mapping[str, Array], *, fixed_light: bool) -> Whitening:
        """Writes the stack of all the frames' whitening. Raises Refusal if the light's colour is unknown."""
        frames = list(timeline.times)
        light = self._light(timeline, fixed_light)
        casts = dict(zip(frames, light.casts.tolist(), strict=True))
        in_unknown_light = {frame for frame in frames if np.isnan(casts[frame])}
        after_acid = {frame for frame in frames if frame not in timeline.baseline and timeline.times[frame] >= 0}
        if after_acid <= in_unknown_light:
            raise Refusal(UNKNOWN_LIGHT + _SAY_FIXED)

        masks = {name: on_grid(mask, (self._shape[2], self._shape[1])) for name, mask in regions.items()}
        usual = self._baseline_redness(timeline.baseline, casts, masks[CERVIX])
        window = _WINDOW_S if timeline.in_seconds else 0
        of_pixels = Kinetics(usual.shape, window)
        with written_atomically(self._folder / STACK) as file:
            header = {"descr": "<f2", "fortran_order": False, "shape": (len(frames), *usual.shape)}
            np.lib.format.write_array_header_1_0(file, header)
            for frame in frames:
                redness = 1 - self._read(frame)[0] / casts[frame]
                whitening = 100 * (1 - redness / usual)
                file.write(whitening.astype("<f2").tobytes())
                if frame in after_acid:
                    of_pixels.add(timeline.times[frame], _smoothed(whitening))

        stack = open_stack(self._folder)
        curves = {name: measure_curve(stack, mask) for name, mask in masks.items()}
        summaries = [{"region": name} | _summary(curve, timeline, after_acid, window) for name, curve in curves.items()]
        method = {
            "relative_to": timeline.relative_to,
            "time_unit": "seconds" if timeline.in_seconds else "frames",
            "light_colour_from": light.source,
            "needs_fixed_light": light.assumed,
        }
        rows = _curve_rows(curves, timeline, in_unknown_light)
        return Whitening(rows, summaries, of_pixels.measures(), method, in_unknown_light)

    def _light(self, timeline: Timeline, fixed_light: bool) -> Light:
        """Each frame's light is compared with that of the baseline frame which shows most around the cervix."""
        frames = list(timeline.times)
        anchor = max(timeline.baseline, key=lambda frame: np.isfinite(self._read(frame)[1]).sum())
        around = self._read(anchor)[1]
        surroundings = [compare_surroundings(self._read(frame)[1], around) for frame in frames]
        steel = [self._steel[frame] / self._steel[anchor] for frame in frames]
        return read_light(surroundings, steel, fixed=fixed_light)

    def _baseline_redness(self, baseline: list[int], casts: Mapping[int, float], cervix: Array) -> Array:
        total = np.zeros(cervix.shape, np.float32)
        count = np.zeros(cervix.shape, np.float32)
        for frame in baseline:
            pallor = self._read(frame)[0] / casts[frame]
            total += np.nan_to_num(pallor)
            count += np.isfinite(pallor)
        redness = 1 - total / np.where(count > 0, count, np.nan)
        redness[~(redness >= LEAST_REDNESS) | ~cervix] = np.nan
        return redness

    def _read(self, frame: int) -> Array:
        self._file.seek(self._offsets[frame])
        stored = self._file.read(2 * int(np.prod(self._shape)))
        return np.frombuffer(stored, np.float16).reshape(self._shape).astype(np.float32)


def _curve_rows(curves: Mapping[str, Curve], timeline: Timeline, in_unknown_light: set[int]) -> list[Row]:
    rows = []
    for index, (frame, time) in enumerate(timeline.times.items()):
        why_none = UNKNOWN_LIGHT if frame in in_unknown_light else _OTHER_TISSUE
        for name, curve in curves.items():
            whitening = curve.whitening[index]
            rows.append(
                {
                    "region": name,
                    "frame": frame,
                    "time": time,
                    "whitening": whitening,
                    "coverage": None if frame in in_unknown_light else curve.coverage[index],
                    "baseline": frame in timeline.baseline,
                    "reason": why_none if whitening is None else "",
                }
            )
    return rows


def _summary(curve: Curve, timeline: Timeline, after_acid: set[int], window: float) -> Row:
    """A peak among a few of the frames could be far below the true one, so then there is none."""
    values = [
        (time, value)
        for (frame, time), value in zip(timeline.times.items(), curve.whitening, strict=True)
        if frame in after_acid and value is not None
    ]
    if len(values) < _MIN_FRAMES_MEASURED * len(after_acid):
        return dict.fromkeys(MEASURES) | {"compared": curve.compared, "reason": _TOO_FEW_FRAMES}
    kinetics = Kinetics((1,), window)
    for time, value in values:
        kinetics.add(time, np.array([value]))
    measures = {name: _number(found[0]) for name, found in kinetics.measures().items()}
    return measures | {"compared": curve.compared, "reason": ""}


def _smoothed(values: Array) -> Array:
    known = np.isfinite(values)
    total, weight = (
        cv2.GaussianBlur(part, (0, 0), 1.5) for part in (np.where(known, values, 0), known.astype(np.float32))
    )
    return np.where(weight > 0.6, total / np.maximum(weight, 0.6), np.nan)


def _number(value: float) -> float | None:
    return round(float(value), 3) if np.isfinite(value) else None
