"""Pixels of any depth, as the 8-bit grey or RGB that a screen would show."""

import math

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

_WHITE = 255
_MAX_OVERSHOOT = 0.25  # of the range: how far interpolation or sharpening may carry floats past black and white
_MIN_BRIGHTEST_GREY_LEVEL = 32  # fractions that end between 1 and this are neither 0 to 1 nor grey levels
_CHANNELS_WITH_ALPHA = (2, 4)
_MAX_CHANNELS = 4


def as_displayed(pixels: Array) -> Array:
    """8-bit (H, W) grey or (H, W, 3) RGB, with transparent parts shown as black.

    Raises CervikitError for an array that is not one image, or whose black and white are unknown.
    """
    has_image_shape = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= _MAX_CHANNELS)
    if not has_image_shape or not pixels.size:
        raise CervikitError(f"expected one image of shape (H, W) or (H, W, 1 to 4), got {pixels.dtype} {pixels.shape}")
    if pixels.ndim == 3 and pixels.shape[2] in _CHANNELS_WITH_ALPHA:
        pixels = _over_black(pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype != np.uint8:
        pixels = _as_8_bit(pixels)
    return np.ascontiguousarray(pixels)


def _over_black(pixels: Array) -> Array:
    colour = pixels[..., :-1]
    alpha = pixels[..., -1:]
    if alpha.min() == alpha.max():  # some exporters leave it at 0 throughout, meaning nothing by it
        return colour
    return (colour * (alpha / alpha.max())).astype(pixels.dtype)


def _as_8_bit(pixels: Array) -> Array:
    if not np.isfinite(pixels).all():
        raise CervikitError("the image has pixels that are not finite numbers")
    values = pixels.astype(np.float32)
    has_fractions = pixels.dtype.kind == "f" and (values % 1).any()
    return _fractions_as_8_bit(values) if has_fractions else _levels_as_8_bit(values)


def _fractions_as_8_bit(values: Array) -> Array:
    """Floats run from 0 to 1 or are grey levels. Standardised ones, or decibels, don't say where black is."""
    darkest = float(values.min())
    brightest = float(values.max())
    if darkest >= -_MAX_OVERSHOOT * brightest:
        if 0 <= brightest <= 1 + _MAX_OVERSHOOT:
            return _scaled(values.clip(0, 1), white=1)
        if _MIN_BRIGHTEST_GREY_LEVEL <= brightest <= _WHITE * (1 + _MAX_OVERSHOOT):
            return _scaled(values.clip(0, _WHITE), white=_WHITE)
        if brightest > _WHITE:
            return _levels_as_8_bit(values.clip(0))
    raise CervikitError(
        f"the image's values run from {darkest:.3g} to {brightest:.3g}, so black and white are unknown; "
        "give it as 0 to 1 or as 0 to 255"
    )


def _levels_as_8_bit(values: Array) -> Array:
    """Scale by the bits in use: 16-bit files often hold 8, 10 or 12."""
    from_black = values - min(values.min(), 0)
    brightest = float(from_black.max())
    if brightest <= 1:
        return _scaled(from_black, white=1)
    bits_in_use = math.ceil(math.log2(brightest + 1))
    return _scaled(from_black, white=max(2**bits_in_use - 1, _WHITE))


def _scaled(values: Array, white: float) -> Array:
    return np.rint(values * (_WHITE / white)).astype(np.uint8)
