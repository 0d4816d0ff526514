"""A frame's colour on the reference's grid, and the change in the light's own colour.

Whitening is read from pallor, (green + blue) / (2 × red), which no change in the strength or evenness of the light
alters. That leaves only the light's colour to correct, and it is never taken from the cervix itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.colposcopy.field import Field
from cervikit.colposcopy.photo import Photo, redness, resized, size_of
from cervikit.core.arrays import Array

_DARKEST, _CLIPPED = 30, 252
LEAST_REDNESS = 0.1  # anything paler is steel, a swab, or glare that was missed
_LEAST_SHARE = 0.01
_STEADY = 0.03


def grid_of(photo: Photo) -> tuple[int, int]:
    return photo.pixels.shape[1] // 2, photo.pixels.shape[0] // 2


@dataclass(frozen=True)
class Colour:
    """`pallor` is (2, h, w), for the cervix and for the tissue around it; NaN elsewhere. `steel` is the speculum's."""

    pallor: Array
    steel: float


def measure_colour(photo: Photo, chances: Array, field: Field | None, reference: Photo) -> Colour:
    """`chances` are the frame's own of being cervix: the speculum may have moved over what the reference shows."""
    grid = grid_of(reference)
    pixels = cv2.GaussianBlur(resized(photo.pixels, grid_of(photo)).astype(np.float32), (3, 3), 0)
    pallor, cervix = 1 - redness(pixels), cv2.resize(chances, size_of(pixels))
    glare = cv2.dilate(resized(photo.glare, size_of(pixels)), np.ones((3, 3), np.uint8)) > 0
    lit = ~glare & (pixels[..., 0] > _DARKEST) & (pixels[..., 0] < _CLIPPED)
    steel = _steel(np.where(lit & (cervix < 0.1), pallor, np.nan), reference)
    # Beside anything grey, tissue takes on some of its colour.
    tissue = lit & (cv2.dilate((pallor > 1 - LEAST_REDNESS / 2).view(np.uint8), np.ones((5, 5), np.uint8)) == 0)
    layers = [np.where(tissue & part, pallor, np.float32(np.nan)) for part in (cervix > 0.6, cervix < 0.2)]
    if field:
        scales = np.divide(size_of(pixels), photo.size).tolist()
        x, y = (
            (cv2.resize(part, grid) + 0.5) * scale - 0.5 for part, scale in zip((field.x, field.y), scales, strict=True)
        )
        layers = [
            cv2.remap(
                np.pad(layer, 1, constant_values=np.nan),
                x + 1,
                y + 1,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
            for layer in layers
        ]
    return Colour(np.array(layers, np.float16), steel)


def _steel(pallor: Array, reference: Photo) -> float:
    """Of what is grey in the same place in the reference: whitened tissue can be as pale, but was not there."""
    before = cv2.resize(redness(resized(reference.pixels, grid_of(reference)).astype(np.float32)), size_of(pallor))
    grey = ((np.abs(before) < LEAST_REDNESS) & (np.abs(1 - pallor) < 1.5 * LEAST_REDNESS)).view(np.uint8)
    inner = cv2.erode(grey, np.ones((3, 3), np.uint8)) > 0
    return float(np.median(pallor[inner] / (1 - before[inner]))) if inner.mean() > _LEAST_SHARE else np.nan


def compare_surroundings(pallor: Array, first: Array) -> tuple[float, float]:
    """By what factor the tissue around the cervix has paled since the `first` frame, and by what its contrast grew."""
    both = np.isfinite(pallor + first) & (first < 1 - 1.5 * LEAST_REDNESS)
    if both.mean() < _LEAST_SHARE:
        return np.nan, np.nan
    now, then = pallor[both].astype(float), first[both].astype(float)
    # The densest part of the ratios, so that a whitening which spills past the outline is passed over.
    ratios, span = np.sort(now / np.maximum(then, 0.05)), int(0.4 * len(now))
    start = int((ratios[span:] - ratios[:-span]).argmin())
    spreads = np.diff(np.percentile([now, then], [10, 90], axis=1), axis=0)[0] + 1e-3
    return float(ratios[start : start + span].mean()), float(spreads[0] / spreads[1])


def light_colours(surroundings: Sequence[tuple[float, float]], steel: Sequence[float]) -> tuple[Array, str]:
    """The factor on each frame's pallor that is the light's doing, and where it was read."""
    levels, contrasts = np.log(np.array(surroundings)).T
    known = np.isfinite(levels)
    if known.mean() > 0.7:
        level, contrast = (part[known] - part[known].mean() for part in (levels, contrasts))
        # A paler light stretches the tissue's differences in pallor; a white layer hides them.
        if not (np.ptp(level) > 0.05 and level @ contrast < -0.3 * (level @ level)):
            return _filled(levels), "the tissue around the cervix"
    if np.isfinite(steel).mean() > 0.7:
        return _filled(np.log(steel)), "the speculum"
    return np.ones(len(steel)), ""


def _filled(logarithms: Array) -> Array:
    """A frame that shows nothing of the light gets its neighbours' colour if that is steady, and else no whitening."""
    known = np.flatnonzero(np.isfinite(logarithms))
    steady = np.ptp(logarithms[known]) < _STEADY
    return np.exp(np.interp(np.arange(len(logarithms)), known, logarithms[known]) if steady else logarithms)
