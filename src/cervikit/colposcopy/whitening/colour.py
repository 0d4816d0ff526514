"""A frame's colour on the reference's grid, and the change in the light's own colour.

Whitening is read from pallor, (green + blue) / (2 × red), which no change in the strength or evenness of the light
alters. That leaves only the light's colour to correct, and it is never taken from the cervix itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, Size, redness, resized, size_of
from cervikit.colposcopy.registration.field import Field
from cervikit.core.arrays import Array

_DARKEST, _CLIPPED = 30, 252
LEAST_REDNESS = 0.1  # anything paler is steel, a swab, or glare that was missed
_LEAST_SHARE = 0.01
_MAX_LOCKED_CHANGE = 0.04  # in the speculum's pallor, between frames of a camera whose white balance is locked
_FROM_SURROUNDINGS = "the tissue around the cervix"
_FROM_STEEL = "the speculum"
_FROM_USER = "--fixed-light"


def grid_of(photo: Photo) -> tuple[int, int]:
    return photo.pixels.shape[1] // 2, photo.pixels.shape[0] // 2


@dataclass(frozen=True)
class Colour:
    """`pallor` is (2, h, w), for the cervix and for the tissue around it; NaN elsewhere. `steel` is the speculum's."""

    pallor: Array
    steel: float


@dataclass(frozen=True)
class Light:
    """The factor on each frame's pallor that is the light's doing, NaN where that is unknown, and its `source`.

    `assumed` says that some frame's factor rests on the user's word alone.
    """

    casts: Array
    source: str
    assumed: bool = False


def measure_colour(photo: Photo, chances: Array, field: Field | None, reference: Photo) -> Colour:
    """`chances` are the frame's own of being cervix: the speculum may have moved over what the reference shows."""
    grid = grid_of(reference)
    pixels = cv2.GaussianBlur(resized(photo.pixels, grid_of(photo)).astype(np.float32), (3, 3), 0)
    pallor, cervix = 1 - redness(pixels), cv2.resize(chances, size_of(pixels))
    glare = cv2.dilate(resized(photo.glare, size_of(pixels)), np.ones((3, 3), np.uint8)) > 0
    lit = ~glare & (pixels[..., 0] > _DARKEST) & (pixels[..., 0] < _CLIPPED)
    photographed = ~_drawn(photo, size_of(pixels))
    steel = _steel(np.where(lit & photographed & (cervix < 0.1), pallor, np.nan), reference)
    # Beside anything grey, tissue takes on some of its colour.
    tissue = lit & (cv2.dilate((pallor > 1 - LEAST_REDNESS / 2).view(np.uint8), np.ones((5, 5), np.uint8)) == 0)
    parts = (cervix > 0.6, photographed & (cervix < 0.2))
    layers = [np.where(tissue & part, pallor, np.float32(np.nan)) for part in parts]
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


def _drawn(photo: Photo, grid: Size) -> Array:
    """Borders and panels that the camera's software drew. They are perfectly flat, and no light changes them."""
    spread = cv2.morphologyEx(cv2.extractChannel(photo.pixels, 1), cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    flat = cv2.resize(spread, grid, interpolation=cv2.INTER_NEAREST) == 0
    return cv2.dilate(flat.view(np.uint8), np.ones((11, 11), np.uint8)) > 0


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


def read_light(surroundings: Sequence[tuple[float, float]], steel: Sequence[float], *, fixed: bool) -> Light:
    """From each frame's `compare_surroundings` and `steel`, both relative to one frame of the baseline.

    A frame's colour is never taken from its neighbours: an automatic white balance changes just when the view does.
    """
    from_steel = np.array(steel)
    from_tissue = _unless_whitened(surroundings)
    by_steel = np.isnan(from_tissue) & np.isfinite(from_steel)
    casts = np.where(by_steel, from_steel, from_tissue)
    if fixed and not _shows_a_change(from_steel):
        return Light(np.ones(len(casts)), _FROM_USER, assumed=bool(np.isnan(casts).any()))
    sources = []
    if np.isfinite(from_tissue).any():
        sources.append(_FROM_SURROUNDINGS)
    if by_steel.any():
        sources.append(_FROM_STEEL)
    return Light(casts, " and ".join(sources))


def _unless_whitened(surroundings: Sequence[tuple[float, float]]) -> Array:
    """The factors by which the tissue around the cervix paled; all NaN if that was the acid's doing."""
    factors, contrasts = np.array(surroundings).T
    known = np.isfinite(factors)
    if not known.any():
        return factors
    level, contrast = (np.log(part[known]) - np.log(part[known]).mean() for part in (factors, contrasts))
    # A paler light stretches the tissue's differences in pallor; a white layer hides them.
    whitened = np.ptp(level) > 0.05 and level @ contrast < -0.3 * (level @ level)
    return np.full(len(factors), np.nan) if whitened else factors


def _shows_a_change(steel: Array) -> bool:
    """Steel does not whiten, so where it changes colour the light did, whatever the user says."""
    known = steel[np.isfinite(steel)]
    return len(known) > 1 and bool(np.ptp(np.log(known)) > _MAX_LOCKED_CHANGE)
