"""A mask's labels as integer codes, so that plain values and colours can be looked up alike.

A plain value is its own code. A colour's is 0x1RRGGBB.
"""

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

Label = int | str | tuple[int, int, int]  # a value, or a colour as "#rrggbb", a CSS name or (r, g, b)
BLACK = 1 << 24  # the lowest code of a colour


def code_of(label: Label) -> int:
    """Raises CervikitError if the label is neither a value nor a colour."""
    if isinstance(label, int | np.integer) or (isinstance(label, str) and label.isdecimal()):
        return int(label)
    from PIL import ImageColor

    try:
        red, green, blue = ImageColor.getrgb(label)[:3] if isinstance(label, str) else label
    except (TypeError, ValueError) as error:
        raise CervikitError(f"{label!r} is neither a mask value nor a colour like #ff8000") from error
    return BLACK | red << 16 | green << 8 | blue


def codes_of(pixels: Array) -> Array:
    """(H, W) codes, from (H, W) values or from (H, W, channels) of grey or RGB, with or without alpha."""
    if pixels.dtype.kind == "f" and (pixels % 1).any():
        raise CervikitError("the mask has values that are not whole numbers")
    if pixels.ndim == 2:
        return pixels if pixels.dtype == np.uint8 else pixels.astype(np.int64)
    if pixels.shape[2] in (2, 4):
        pixels = _without_alpha(pixels)
    if pixels.shape[2] == 1:
        return codes_of(pixels[..., 0])
    red, green, blue = np.moveaxis(pixels.astype(np.int32), 2, 0)
    return BLACK | red << 16 | green << 8 | blue


def distinct(codes: Array) -> list[int]:
    """The codes that occur, in rising order."""
    if codes.dtype == np.uint8:
        return np.flatnonzero(np.bincount(codes.ravel())).tolist()  # counting is faster than sorting
    return np.unique(codes).tolist()


def grey_twin(code: int) -> int | None:
    """The grey colour for an 8-bit value, and the reverse, since a grey mask is often saved as RGB."""
    value = code & 255
    colour = code_of((value, value, value))
    if code == value:
        return colour
    return value if code == colour else None


def spelled(code: int) -> str:
    """As a user would write it."""
    return f"#{code ^ BLACK:06x}" if code >= BLACK else str(code)


def _without_alpha(pixels: Array) -> Array:
    """Transparent pixels become 0, unless all are transparent: then the alpha channel was never filled in."""
    colours = pixels[..., :-1]
    alpha = pixels[..., -1:]
    return np.where(alpha > 0, colours, 0) if alpha.any() else colours
