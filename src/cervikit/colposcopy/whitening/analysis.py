"""Whitening: the percentage of its baseline redness that the tissue has lost, in each frame.

redness = 1 − pallor / cast, where the cast is the light's own factor on the pallor
whitening = 100 × (1 − redness / baseline redness)
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

import cv2
import numpy as np

from cervikit.colposcopy.whitening.colour import MIN_REDNESS
from cervikit.colposcopy.whitening.curves import STACK, Curve, measure_curve, on_grid, open_stack
from cervikit.colposcopy.whitening.kinetics import Kinetics
from cervikit.colposcopy.whitening.light import Light, compare_surroundings, read_light
from cervikit.colposcopy.whitening.regions import CERVIX, Regions
from cervikit.colposcopy.whitening.result import CurvePoint, Measures, RegionSummary, Whitening
from cervikit.colposcopy.whitening.store import ColourStore
from cervikit.colposcopy.whitening.timeline import Timeline
from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.files import written_atomically

UNKNOWN_LIGHT = (
    "nothing beside the cervix shows the light's colour, so a change in white balance would pass for whitening"
)
_OTHER_TISSUE = "it shows too little of the tissue that the other frames show of this region"
_TOO_FEW_FRAMES = "under half of the frames after the acid have a value"
_PEAK_IN_GAP = "its highest value is next to a long stretch without one, which may hide the peak"
_MIN_MEASURED_SHARE = 0.5  # of the frames after the acid, like the next
_LONG_GAP_SHARE = 0.2
_MIN_LONG_GAP = 2  # frames
_LONG_PAUSE_S = 75  # photos that are meant to be a minute apart are often a little more
_LONG_PAUSE_RATIO = 3.5  # of the times since the acid; protocols slow down with the curve, as from 1 to 3 minutes
_WINDOW_S = 1.9  # just short of 2, so that photos which are 2 seconds apart are not averaged
_MAP_SIGMA = 1.5  # cells
_MIN_MAP_WEIGHT = 0.6  # the share of a cell's neighbourhood that must be known


@dataclass(frozen=True)
class Analysis:
    """`maps` are each measure on the colours' grid. The frames `in_unknown_light` have no whitening."""

    whitening: Whitening
    maps: dict[str, Array]
    in_unknown_light: set[int]
    timeline: Timeline
    stack: Array  # each frame's whitening, in the timeline's order
    baseline_redness: Array

    @property
    def places_after_acid(self) -> list[int]:
        """In the stack, of the frames that have whitening."""
        measured = self.timeline.after_acid - self.in_unknown_light
        return [place for place, frame in enumerate(self.timeline.times) if frame in measured]


def analyse(colours: ColourStore, timeline: Timeline, regions: Regions, folder: Path, *, fixed_light: bool) -> Analysis:
    """Also writes every frame's whitening into the `folder`. Raises Refusal if the light's colour is unknown."""
    light = _light_of_frames(colours, timeline, fixed_light)
    casts = {frame: float(light.casts[index]) for index, frame in enumerate(timeline.times)}
    in_unknown_light = {frame for frame, cast in casts.items() if np.isnan(cast)}
    measured = timeline.after_acid - in_unknown_light
    if not measured:
        raise Refusal(f"{UNKNOWN_LIGHT}; if the camera's white balance is locked, say so with --fixed-light")

    masks = {name: on_grid(mask, colours.grid) for name, mask in regions.items()}
    baseline_redness = _baseline_redness(colours, timeline.baseline, casts, masks[CERVIX])
    maps = _write_stack_and_make_maps(folder / STACK, colours, timeline, casts, baseline_redness)

    stack = open_stack(folder)
    curves, summaries = measure_regions(masks, stack, timeline, in_unknown_light)
    misses_peak = any(summary.region == CERVIX and summary.reason == _PEAK_IN_GAP for summary in summaries)
    if misses_peak or _too_few(len(measured), timeline):
        maps = {name: np.full_like(values, np.nan) for name, values in maps.items()}
    whitening = Whitening(
        curves=curves,
        regions=summaries,
        relative_to=timeline.relative_to,
        time_unit="seconds" if timeline.in_seconds else "frames",
        light_colour_from=light.source,
        needs_fixed_light=light.assumed,
    )
    return Analysis(whitening, maps, in_unknown_light, timeline, stack, baseline_redness)


def measure_regions(
    masks: Mapping[str, Array], stack: Array, timeline: Timeline, in_unknown_light: set[int]
) -> tuple[list[CurvePoint], list[RegionSummary]]:
    """The curves and the summaries of regions, which are on the stack's grid."""
    curves = {name: measure_curve(stack, mask) for name, mask in masks.items()}
    summaries = [_summary(name, curve, timeline) for name, curve in curves.items()]
    return _curve_points(curves, timeline, in_unknown_light), summaries


def _light_of_frames(colours: ColourStore, timeline: Timeline, fixed_light: bool) -> Light:
    """Each frame's light is compared with that of the baseline frame which shows most around the cervix."""
    baseline = (colours[frame] for frame in timeline.baseline)
    anchor = max(baseline, key=lambda colour: np.isfinite(colour.surroundings).sum())
    changes = []
    steel = []
    for frame in timeline.times:
        colour = colours[frame]
        changes.append(compare_surroundings(colour.surroundings, anchor.surroundings))
        steel.append(colour.steel / anchor.steel)
    return read_light(changes, steel, fixed=fixed_light)


def _baseline_redness(colours: ColourStore, baseline: list[int], casts: Mapping[int, float], cervix: Array) -> Array:
    """The mean over the baseline's frames; NaN beyond the cervix, and where it is too pale to whiten."""
    total = np.zeros(cervix.shape, np.float32)
    count = np.zeros(cervix.shape, np.float32)
    for frame in baseline:
        pallor = colours[frame].cervix / casts[frame]
        total += np.nan_to_num(pallor)
        count[np.isfinite(pallor)] += 1
    redness = 1 - total / np.where(count > 0, count, np.nan)
    return np.where(cervix & (redness >= MIN_REDNESS), redness, np.nan)


def _write_stack_and_make_maps(
    path: Path, colours: ColourStore, timeline: Timeline, casts: Mapping[int, float], baseline_redness: Array
) -> dict[str, Array]:
    """One pass does both, with one frame in memory at a time."""
    kinetics = Kinetics(baseline_redness.shape, _window(timeline))
    after_acid = timeline.after_acid
    header = {"descr": "<f2", "fortran_order": False, "shape": (len(timeline.times), *baseline_redness.shape)}
    with written_atomically(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for frame, time in timeline.times.items():
            redness = 1 - colours[frame].cervix / casts[frame]
            whitening = 100 * (1 - redness / baseline_redness)
            file.write(whitening.astype("<f2").tobytes())
            if frame in after_acid:
                kinetics.add(time, _smoothed(whitening))
    return kinetics.measures()


def _curve_points(curves: Mapping[str, Curve], timeline: Timeline, in_unknown_light: set[int]) -> list[CurvePoint]:
    points = []
    for index, (frame, time) in enumerate(timeline.times.items()):
        why_none = UNKNOWN_LIGHT if frame in in_unknown_light else _OTHER_TISSUE
        for region, curve in curves.items():
            point = CurvePoint(
                region=region,
                frame=frame,
                time=time,
                whitening=curve.whitening[index],
                coverage=None if frame in in_unknown_light else curve.coverage[index],
                baseline=frame in timeline.baseline,
                reason=why_none if curve.whitening[index] is None else "",
            )
            points.append(point)
    return points


def _summary(region: str, curve: Curve, timeline: Timeline) -> RegionSummary:
    kinetics = Kinetics((1,), _window(timeline))
    after_acid = timeline.after_acid
    measured = {}
    for frame, value in zip(timeline.times, curve.whitening, strict=True):
        if frame in after_acid and value is not None:
            kinetics.add(timeline.times[frame], np.array([value]))
            measured[frame] = value
    if _too_few(len(measured), timeline):
        return RegionSummary(region=region, measures=Measures(), compared=curve.compared, reason=_TOO_FEW_FRAMES)
    if _may_miss_peak(measured, timeline):
        return RegionSummary(region=region, measures=Measures(), compared=curve.compared, reason=_PEAK_IN_GAP)
    by_name = {name: _rounded(values.item()) for name, values in kinetics.measures().items()}
    return RegionSummary(region=region, measures=Measures.from_view(by_name), compared=curve.compared)


def _too_few(measured: int, timeline: Timeline) -> bool:
    """A peak among a few of the frames could be far below the true one."""
    return measured < _MIN_MEASURED_SHARE * (len(timeline.after_acid) + len(timeline.gaps))


def _may_miss_peak(measured: Mapping[int, float], timeline: Timeline) -> bool:
    """A curve that peaks within a gap is highest at that gap's edge."""
    highest = max(measured, key=measured.__getitem__, default=None)
    if highest is None:
        return False
    return _adjoins_lost_frames(highest, measured, timeline) or _adjoins_pause(highest, measured, timeline)


def _adjoins_pause(highest: int, measured: Mapping[int, float], timeline: Timeline) -> bool:
    """Photos that were never taken, or not copied, show only in the times."""
    if not timeline.in_seconds:
        return False
    times = timeline.times
    pauses = [(times[before], times[after]) for before, after in pairwise(measured) if highest in (before, after)]
    return any(end - start > _LONG_PAUSE_S and end > _LONG_PAUSE_RATIO * start for start, end in pauses)


def _adjoins_lost_frames(highest: int, measured: Mapping[int, float], timeline: Timeline) -> bool:
    due = timeline.due(measured)
    place = due.index(highest)
    sides = (reversed(due[:place]), due[place + 1 :])
    longest = max(len(list(takewhile(lambda frame: frame is None, side))) for side in sides)
    return longest >= max(_MIN_LONG_GAP, _LONG_GAP_SHARE * len(due))


def _window(timeline: Timeline) -> float:
    return _WINDOW_S if timeline.in_seconds else 0


def _smoothed(values: Array) -> Array:
    """A Gaussian mean of the values that are known."""
    known = np.isfinite(values)
    total = cv2.GaussianBlur(np.where(known, values, 0), (0, 0), _MAP_SIGMA)
    weight = cv2.GaussianBlur(known.astype(np.float32), (0, 0), _MAP_SIGMA)
    return np.where(weight > _MIN_MAP_WEIGHT, total / np.maximum(weight, _MIN_MAP_WEIGHT), np.nan)


def _rounded(value: float) -> float | None:
    return round(value, 3) if np.isfinite(value) else None
