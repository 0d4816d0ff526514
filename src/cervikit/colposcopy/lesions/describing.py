"""From a sequence's whitening to its lesions, each with its place, margin and curve."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cervikit.colposcopy.lesions.amplitude import Amplitudes, measure_amplitudes
from cervikit.colposcopy.lesions.detection import background_level, outline_lesions
from cervikit.colposcopy.lesions.result import BACKGROUND, Lesion, Lesions
from cervikit.colposcopy.lesions.shape import Point, margin_sharpness, position_of
from cervikit.colposcopy.photo import resized, size_of
from cervikit.colposcopy.whitening.analysis import Analysis, measure_regions
from cervikit.colposcopy.whitening.curves import on_grid
from cervikit.colposcopy.whitening.result import BASELINE, Measures, RegionSummary
from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box

NO_BASELINE = "no frame is known to be from before the acid; say which are with --baseline or --acid-time"
_MIN_SEEN_SHARE = 0.25  # of the cervix
_MIN_DOUBTFUL_SHARE = 0.02  # of the cervix
_REDDENING = -25.0  # points of whitening
_MAX_UNREADABLE_SHARE = 0.1  # of a lesion
_RIM = np.ones((5, 5), np.uint8)  # cells in which a lesion's values blend with its neighbours'
_MIN_CORE_SHARE = 0.25
_SKIRT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))


@dataclass(frozen=True)
class Landmarks:
    """On the reference's grid. `lesions` are a reviewer's, numbered; without them they are searched for."""

    cervix: Array
    os: Point | None
    lesions: Array | None
    pixel_aspect: float
    picture: Array  # the reference, at any size


def find_lesions(landmarks: Landmarks, analysis: Analysis | Refusal) -> tuple[Array, Lesions]:
    """The lesions' numbers on the reference's grid, and their descriptions.

    `analysis` may be the reason why there is no whitening. Raises Refusal if lesions can't be searched for.
    """
    numbers = landmarks.lesions
    if isinstance(analysis, Refusal):
        if numbers is None:
            raise analysis
        return numbers, _without_whitening(numbers, landmarks, str(analysis))

    grid = size_of(analysis.stack[0])
    cervix = on_grid(landmarks.cervix, grid)
    amplitudes = measure_amplitudes(analysis.stack, analysis.places_after_acid, analysis.baseline_redness)
    amplitude = np.where(cervix, amplitudes.highest, np.float32(np.nan))
    seen_share = float(np.isfinite(amplitude).sum() / cervix.sum())
    if numbers is None:
        _check_searchable(analysis, seen_share)
        red = resized(landmarks.picture, grid)[..., 0]
        numbers = outline_lesions(amplitude, cervix, red, size_of(landmarks.cervix)) * (landmarks.cervix > 0)
        if not numbers.any():
            _check_clear(amplitudes, cervix)

    areas = {number: on_grid(numbers == number, grid) for number in np.unique(numbers[numbers > 0]).tolist()}
    regions = {BACKGROUND: cervix & (cv2.dilate(on_grid(numbers, grid).view(np.uint8), _SKIRT) == 0)}
    regions |= {f"lesion {number}": _core(area) for number, area in areas.items()}
    curves, (background, *summaries) = measure_regions(
        regions, analysis.stack, analysis.timeline, analysis.in_unknown_light
    )
    summaries = [_if_readable(*pair, amplitudes.too_white) for pair in zip(summaries, areas.values(), strict=True)]
    known = amplitude[np.isfinite(amplitude)]
    contrast = amplitude - (background_level(known) if known.size else 0)
    width_cells = Box.around(cervix).size[0]
    found = [
        _describe(number, numbers, landmarks, margin_sharpness(area, contrast, width_cells), summary)
        for (number, area), summary in zip(areas.items(), summaries, strict=True)
    ]
    overall = position_of(numbers > 0, landmarks.os, _width_px(landmarks), landmarks.pixel_aspect)
    lesions = Lesions(
        found=found, overall=overall, background=background.measures, curves=curves, seen_share=round(seen_share, 3)
    )
    return numbers, lesions


def _check_searchable(analysis: Analysis, seen_share: float) -> None:
    if analysis.whitening.relative_to != BASELINE:
        raise Refusal(NO_BASELINE)
    cervix = analysis.whitening.regions[0]
    if cervix.reason:
        raise Refusal(cervix.reason)
    if seen_share < _MIN_SEEN_SHARE:
        raise Refusal("under a quarter of the cervix is seen in half of the frames after the acid")


def _check_clear(amplitudes: Amplitudes, cervix: Array) -> None:
    """Raises Refusal if a lesion could be there although none was found."""
    min_cells = _MIN_DOUBTFUL_SHARE * cervix.sum()
    reddened = cv2.morphologyEx((amplitudes.lowest < _REDDENING).view(np.uint8), cv2.MORPH_OPEN, _SKIRT)
    if reddened.sum() >= min_cells:
        raise Refusal("part of the cervix is redder than in the baseline, which may be from after the acid; or it bled")
    # What vanishes at the rim has only left the view.
    rim = cervix & (cv2.erode(cervix.view(np.uint8), _SKIRT, borderValue=[0]) == 0)
    _, patches = cv2.connectedComponents(amplitudes.vanished.view(np.uint8))
    sizes = np.bincount(patches.ravel())
    sizes[[0, *np.unique(patches[rim])]] = 0
    if sizes.max() >= min_cells:
        raise Refusal("part of the cervix can't be read in any frame after the acid: it is under glare, or very white")


def _if_readable(summary: RegionSummary, area: Array, too_white: Array) -> RegionSummary:
    """The curve of a lesion's readable part would fall short of its peak."""
    if too_white[area].sum() <= _MAX_UNREADABLE_SHARE * area.sum():
        return summary
    return replace(summary, measures=Measures(), reason="part of it is too white or too bright to read in most frames")


def _without_whitening(numbers: Array, landmarks: Landmarks, reason: str) -> Lesions:
    no_curve = RegionSummary(region="", measures=Measures(), compared=None, reason=reason)
    found = [
        _describe(number, numbers, landmarks, None, no_curve) for number in np.unique(numbers[numbers > 0]).tolist()
    ]
    overall = position_of(numbers > 0, landmarks.os, _width_px(landmarks), landmarks.pixel_aspect)
    return Lesions(found=found, overall=overall)


def _describe(
    number: int, numbers: Array, landmarks: Landmarks, sharpness: float | None, summary: RegionSummary
) -> Lesion:
    area = numbers == number
    cervix_px = np.count_nonzero(landmarks.cervix)
    y, x = np.nonzero(area)
    return Lesion(
        lesion=number,
        share=round(float(np.count_nonzero(landmarks.cervix[area]) / cervix_px), 4) if cervix_px else None,
        area_px=len(x),
        x=round(float(x.mean()), 1),
        y=round(float(y.mean()), 1),
        position=position_of(area, landmarks.os, _width_px(landmarks), landmarks.pixel_aspect),
        margin_sharpness=sharpness,
        measures=summary.measures,
        reason=summary.reason,
    )


def _width_px(landmarks: Landmarks) -> float:
    return Box.around(landmarks.cervix > 0).size[0] * landmarks.pixel_aspect


def _core(area: Array) -> Array:
    core = cv2.erode(area.view(np.uint8), _RIM) > 0
    return core if core.sum() >= _MIN_CORE_SHARE * area.sum() else area
