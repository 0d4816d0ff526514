"""A frame's colour on the reference's grid.

Whitening is read from pallor, (green + blue) / (2 × red), which no change in the strength or evenness of the light
alters. That leaves only the light's colour to correct, which is read from the tissue around the cervix or from steel.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, Size, redness, resized, size_of
from cervikit.colposcopy.registration.field import Field
from cervikit.core.arrays import Array

MIN_REDNESS = 0.1  # anything paler is steel, a swab, or glare that was missed
MIN_SHARE = 0.01  # of the picture; a smaller patch is too little to read the light from
_MIN_RED = 30  # 8-bit levels; below it, noise outweighs the colour
_MAX_RED = 252  # above it, the red may be clipped
# Probabilities of being cervix. The uncertain band between them is used for nothing.
_MIN_FOR_CERVIX = 0.6
_MAX_FOR_SURROUNDINGS = 0.2
_MAX_FOR_STEEL = 0.1
# The bits of a cell's kind.
_CERVIX = 1
_SURROUNDINGS = 2
_PHOTOGRAPHED = 4


@dataclass(frozen=True)
class Colour:
    """The pallor of the `cervix` and of the tissue in its `surroundings`: (h, w), and NaN everywhere else.

    `steel` is the speculum's pallor relative to the reference's, or NaN if too little of it is in view.
    """

    cervix: Array
    surroundings: Array
    steel: float


@dataclass(frozen=True)
class Tissue:
    """The `pallor` of all that can be read, NaN elsewhere, with the `kinds` that the segmenter took it for."""

    pallor: Array
    kinds: Array
    steel: float

    def colour(self, outline_change: Array) -> Colour:
        """`outline_change` is 1 where a reviewer added tissue to the cervix, −1 where she took it away, and else 0."""
        is_unchanged = outline_change == 0
        in_cervix = np.where(is_unchanged, self._is(_CERVIX), outline_change > 0)
        was_taken_away = (outline_change < 0) & self._is(_PHOTOGRAPHED)
        in_surroundings = np.where(is_unchanged, self._is(_SURROUNDINGS), was_taken_away)
        return Colour(_only(self.pallor, in_cervix), _only(self.pallor, in_surroundings), self.steel)

    def _is(self, kind: int) -> Array:
        return (self.kinds & kind) > 0


def grid_of(photo: Photo) -> Size:
    """The size at which whitening is measured."""
    width, height = size_of(photo.pixels)
    return width // 2, height // 2


def measure_tissue(photo: Photo, probabilities: Array, field: Field | None, reference: Photo) -> Tissue:
    """`probabilities` are the frame's own, since the speculum may have moved. The reference itself has no `field`."""
    grid = grid_of(photo)
    pixels = cv2.GaussianBlur(resized(photo.pixels, grid).astype(np.float32), (3, 3), 0)
    pallor = 1 - redness(pixels)
    probability = cv2.resize(probabilities, grid)

    red = pixels[..., 0]
    well_lit = ~_grown(resized(photo.glare, grid) > 0, 3) & (red > _MIN_RED) & (red < _MAX_RED)
    photographed = ~_drawn(photo, grid)
    # Beside anything grey, tissue takes on some of its colour.
    tissue = well_lit & ~_grown(pallor > 1 - MIN_REDNESS / 2, 5)

    steel = _steel_pallor(_only(pallor, well_lit & photographed & (probability < _MAX_FOR_STEEL)), reference)
    coarse_field = field.rescaled(grid_of(reference), grid) if field else None

    def on_reference(where: Array) -> Array:
        values = _only(pallor, where)
        return _warped(values, coarse_field) if coarse_field else values

    places = {
        _CERVIX: probability > _MIN_FOR_CERVIX,
        _SURROUNDINGS: photographed & (probability < _MAX_FOR_SURROUNDINGS),
        _PHOTOGRAPHED: photographed,
    }
    tissue_pallor = on_reference(tissue)
    kinds = np.zeros(tissue_pallor.shape, np.uint8)
    for kind, place in places.items():
        kinds[np.isfinite(on_reference(tissue & place))] |= kind
    return Tissue(tissue_pallor, kinds, steel)


def _only(values: Array, where: Array) -> Array:
    return np.where(where, values, np.float32(np.nan))


def _grown(mask: Array, width: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), np.ones((width, width), np.uint8)) > 0


def _warped(values: Array, field: Field) -> Array:
    """NaN where the frame shows nothing."""
    bordered = np.pad(values, 1, constant_values=np.nan)
    return cv2.remap(bordered, field.x + 1, field.y + 1, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _drawn(photo: Photo, grid: Size) -> Array:
    """Borders and panels that the camera's software drew. They are perfectly flat, and no light changes them."""
    spread = cv2.morphologyEx(cv2.extractChannel(photo.pixels, 1), cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    flat = cv2.resize(spread, grid, interpolation=cv2.INTER_NEAREST) == 0
    return _grown(flat, 11)


def _steel_pallor(pallor: Array, reference: Photo) -> float:
    """Steel is what is grey in the same place in the reference: whitened tissue can be as pale, but was not before."""
    reference_pixels = resized(reference.pixels, grid_of(reference)).astype(np.float32)
    redness_before = cv2.resize(redness(reference_pixels), size_of(pallor))
    grey = (np.abs(redness_before) < MIN_REDNESS) & (np.abs(1 - pallor) < 1.5 * MIN_REDNESS)
    steel = cv2.erode(grey.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    if steel.mean() <= MIN_SHARE:
        return np.nan
    return float(np.median(pallor[steel] / (1 - redness_before[steel])))
