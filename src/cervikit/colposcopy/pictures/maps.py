"""A whitening map in colour, over the grey reference."""

import cv2
import numpy as np

from cervikit.colposcopy.photo import size_of
from cervikit.colposcopy.pictures.thumbnail import encode_jpeg
from cervikit.colposcopy.writing import margins
from cervikit.core.arrays import Array

_TOP_PERCENTILE = 99.5
# In cells of a map, each larger than a caption's letter.
_LETTER_WIDTH = 15
_LETTER_HEIGHT = 9


def top_of_scale(values: Array, min_top: float) -> float:
    """The value that gets the brightest colour, to two digits. `min_top` keeps mere noise dark."""
    known = values[np.isfinite(values)]
    highest = np.percentile(known, _TOP_PERCENTILE) if known.size else 0
    return float(f"{max(highest, min_top):.2g}")


def draw_map(values: Array, background: Array, top: float) -> bytes:
    """A JPEG of the `background` thumbnail's size, coloured from 0 to `top` wherever the values are not NaN."""
    # A caption's letters can't be measured, and would show as holes or values of their own shape.
    letter = np.ones((_LETTER_HEIGHT, _LETTER_WIDTH), np.uint8)
    known = cv2.morphologyEx(np.isfinite(values).view(np.uint8), cv2.MORPH_OPEN, letter)
    levels = np.clip(np.nan_to_num(values) * 255 / top, 0, 255).astype(np.uint8)
    levels = np.where(margins(levels.shape), cv2.medianBlur(levels, _LETTER_WIDTH), levels)

    size = size_of(background)
    coloured = cv2.applyColorMap(cv2.resize(levels, size, interpolation=cv2.INTER_NEAREST), cv2.COLORMAP_VIRIDIS)
    shown = cv2.resize(known, size, interpolation=cv2.INTER_NEAREST) > 0
    grey = cv2.cvtColor(background, cv2.COLOR_RGB2GRAY)
    return encode_jpeg(np.where(shown[..., None], cv2.cvtColor(coloured, cv2.COLOR_BGR2RGB), grey[..., None]))
