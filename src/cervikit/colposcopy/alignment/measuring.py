"""A sequence's final result: its whitening and lesions, from its groundwork and its review.

A run and a correction on the page both end here, so they give the same numbers.
"""

from dataclasses import replace

import numpy as np

from cervikit.colposcopy.alignment.folder import SequenceFolder
from cervikit.colposcopy.alignment.groundwork import Groundwork
from cervikit.colposcopy.alignment.results import LESIONS_MASK, REFERENCE, FrameResult, SequenceResult
from cervikit.colposcopy.lesions.describing import Landmarks, find_lesions
from cervikit.colposcopy.photo import size_of
from cervikit.colposcopy.pictures.chart import draw_curves
from cervikit.colposcopy.pictures.lesions import draw_lesions
from cervikit.colposcopy.pictures.thumbnail import thumbnail
from cervikit.colposcopy.quality.content import NO_CERVIX_IN_VIEW
from cervikit.colposcopy.review.store import Review
from cervikit.colposcopy.whitening.analysis import UNKNOWN_LIGHT, Analysis, analyse
from cervikit.colposcopy.whitening.curves import CERVIX_MASK, STACK, on_grid
from cervikit.colposcopy.whitening.regions import CERVIX
from cervikit.colposcopy.whitening.store import ColourStore
from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal

CHOOSE_ANOTHER = "choose another with --reference"


def measure_sequence(
    groundwork: Groundwork, review: Review | None, reference: Array, folder: SequenceFolder
) -> SequenceResult:
    """Also writes the masks, maps and charts. `reference` is that frame's RGB pixels."""
    result = groundwork.aligned
    if review:
        result = replace(result, corrected=review.corrected, signature=review.signature)
    outline = review.cervix if review else None
    cervix = groundwork.found_cervix if outline is None else outline
    probabilities = groundwork.probabilities if outline is None else outline.astype(np.float32)
    background = thumbnail(reference, probabilities, result.pixel_aspect)
    folder.write_mask(CERVIX_MASK, cervix)

    analysis: Analysis | Refusal
    if groundwork.shows_cervix or outline is not None:
        analysis = _analyse(groundwork, cervix, folder)
    else:
        analysis = Refusal(f"no cervix was found in the reference; {CHOOSE_ANOTHER}")
        result = _without_cervix(result)
    result = _with_whitening(result, analysis, background, folder)

    os = result.os
    if review:
        os = None if review.os_is_hidden else review.os or os
    landmarks = Landmarks(cervix, os, review.lesions if review else None, result.pixel_aspect, groundwork.picture)
    result = replace(result, os=(round(os[0], 1), round(os[1], 1)) if os else None)
    result = _with_lesions(result, landmarks, analysis, background, folder)
    return replace(result, mask_digests=folder.mask_digests)


def is_measured_output(name: str) -> bool:
    """Whether `measure_sequence` writes this file of a sequence's folder, for some review or other."""
    return name.startswith(("maps/", "lesions.")) or name in (CERVIX_MASK, STACK, "curves.svg")


def out_of_curves(frame: FrameResult, reason: str) -> FrameResult:
    return replace(frame, in_curves=False, reason=f"no whitening: {reason}")


def _without_cervix(result: SequenceResult) -> SequenceResult:
    frames = [
        replace(frame, reason=frame.reason or NO_CERVIX_IN_VIEW) if frame.status == REFERENCE else frame
        for frame in result.frames
    ]
    return replace(result, frames=frames, best_frame=None)


def _analyse(groundwork: Groundwork, cervix: Array, folder: SequenceFolder) -> Analysis | Refusal:
    if isinstance(groundwork.timeline, Refusal):
        return groundwork.timeline
    grid = size_of(groundwork.picture)
    outline_change = on_grid(cervix, grid).astype(int) - on_grid(groundwork.found_cervix, grid)
    colours = ColourStore(folder.path, grid, groundwork.coloured_frames, outline_change)
    regions = {CERVIX: cervix} | groundwork.regions
    try:
        return analyse(colours, groundwork.timeline, regions, folder.path, fixed_light=groundwork.fixed_light)
    except Refusal as refusal:
        return refusal


def _with_whitening(
    result: SequenceResult, analysis: Analysis | Refusal, background: Array, folder: SequenceFolder
) -> SequenceResult:
    if isinstance(analysis, Refusal):
        return replace(result, no_whitening=str(analysis))
    assert result.size
    map_tops = folder.write_whitening(analysis, background, result.size)
    frames = [
        out_of_curves(frame, UNKNOWN_LIGHT) if frame.frame in analysis.in_unknown_light else frame
        for frame in result.frames
    ]
    return replace(result, frames=frames, whitening=analysis.whitening, map_tops=map_tops)


def _with_lesions(
    result: SequenceResult,
    landmarks: Landmarks,
    analysis: Analysis | Refusal,
    background: Array,
    folder: SequenceFolder,
) -> SequenceResult:
    try:
        numbers, lesions = find_lesions(landmarks, analysis)
    except Refusal as refusal:
        return replace(result, no_lesions=str(refusal))
    folder.write_mask(LESIONS_MASK, numbers)
    folder.write({"lesions.jpg": draw_lesions(background, landmarks.cervix, numbers, landmarks.os)})
    if result.whitening:
        folder.write({"lesions.svg": draw_curves(lesions.curves, result.whitening).encode()})
    return replace(result, lesions=lesions)
