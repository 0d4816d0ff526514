"""Calipers and text that the scanner drew over the echoes.

A drawn stroke is thin, and its edges are sharper than an echo's. In grey levels, for each pixel:

    prominence = how far it rises above what is left once everything as thin as a stroke is removed
    step       = how far it rises above its darkest neighbour
    sharpness  = min(prominence, step)
    speckle    = the mean sharpness around it
"""

import cv2
import numpy as np

from cervikit.core.arrays import Array

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_STROKES_PER_SIDE = 60  # a stroke is thinner than the image's shorter side over this
_MIN_STROKE_LIMIT_PIXELS = 5
_SPECKLE_WINDOW_STROKES = 6

# The whiter a pixel is, the less sharpness it needs to count as drawn.
_MIN_SHARPNESS = 30  # if pure white
_NEARLY_WHITE = 240
_MIN_NEARLY_WHITE_SHARPNESS = 60
_MIN_ON_BLACK_SHARPNESS = 70
_MIN_GREY_SHARPNESS = 115
_MIN_WHITE_OVER_SPECKLE = 1.5
_MIN_GREY_OVER_SPECKLE = 4.5
_SURE_SHARPNESS = 175  # however coarse the speckle is
_MIN_CHROMA_PROMINENCE = 45
_MIN_SOFT_EDGE_PROMINENCE = 60

_INPAINT_RADIUS_PIXELS = 2
_INPAINT_MARGIN_PIXELS = 6


def find_graphics(pixels: Array, grey: Array) -> Array:
    """A 0/255 mask of the drawn strokes in an 8-bit grey or RGB image. `grey` is the same image in grey."""
    stroke_limit = max(_MIN_STROKE_LIMIT_PIXELS, min(grey.shape) // _STROKES_PER_SIDE)
    if stroke_limit % 2 == 0:
        stroke_limit += 1  # so that the kernel has a centre
    wider_than_stroke = np.ones((stroke_limit, stroke_limit), np.uint8)
    prominence = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, wider_than_stroke)

    strokes = _bright_strokes(grey, prominence, stroke_limit)
    if pixels.ndim == 3:
        strokes |= _coloured_strokes(pixels, grey, wider_than_stroke)
    if not strokes.any():
        return strokes.view(np.uint8)

    # The soft edges of a letter are still legible once its core has gone.
    is_beside_stroke = cv2.dilate(strokes.view(np.uint8), wider_than_stroke).view(bool)
    strokes |= is_beside_stroke & (prominence > _MIN_SOFT_EDGE_PROMINENCE)
    return cv2.dilate(strokes.view(np.uint8) * np.uint8(255), _NEIGHBOURS)


def inpaint(grey: Array, graphics: Array) -> None:
    """Fill the masked pixels from their surroundings, in place. Patch by patch is far faster than all at once."""
    outlines, _ = cv2.findContours(graphics, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    margin = _INPAINT_MARGIN_PIXELS
    for x, y, width, height in map(cv2.boundingRect, outlines):
        patch = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
        grey[patch] = cv2.inpaint(grey[patch], graphics[patch], _INPAINT_RADIUS_PIXELS, cv2.INPAINT_TELEA)


def _bright_strokes(grey: Array, prominence: Array, stroke_limit: int) -> Array:
    step = cv2.subtract(grey, cv2.erode(grey, _NEIGHBOURS))
    sharpness = cv2.min(prominence, step)
    strokes = np.zeros(grey.shape, bool)
    # Only a few pixels are sharp at all, so the rest are never looked at again.
    candidates = cv2.findNonZero((sharpness > _MIN_SHARPNESS).view(np.uint8))
    if candidates is None:
        return strokes
    x, y = candidates.reshape(-1, 2).T.astype(np.intp)
    window = _SPECKLE_WINDOW_STROKES * stroke_limit + 1
    speckle = cv2.blur(sharpness, (window, window))
    strokes[y, x] = _is_drawn(grey[y, x], sharpness[y, x], speckle[y, x].astype(int))
    return strokes


def _is_drawn(brightness: Array, sharpness: Array, speckle: Array) -> Array:
    is_nearly_white = (brightness >= _NEARLY_WHITE) & (sharpness > _MIN_NEARLY_WHITE_SHARPNESS)
    is_white = (brightness == 255) | is_nearly_white
    is_white_stroke = is_white & (sharpness > _MIN_WHITE_OVER_SPECKLE * speckle)

    # Dimmer text stands on the screen's own black, which no echo this bright does.
    is_on_black = (sharpness == brightness) & (sharpness > _MIN_ON_BLACK_SHARPNESS)
    is_very_sharp = is_on_black | (sharpness > _MIN_GREY_SHARPNESS)
    is_grey_stroke = is_very_sharp & (sharpness > np.minimum(_MIN_GREY_OVER_SPECKLE * speckle, _SURE_SHARPNESS))
    return is_white_stroke | is_grey_stroke


def _coloured_strokes(pixels: Array, grey: Array, wider_than_stroke: Array) -> Array:
    red, green, blue = cv2.split(pixels)
    strongest = cv2.max(cv2.max(red, green), blue)
    weakest = cv2.min(cv2.min(red, green), blue)
    chroma = cv2.subtract(strongest, weakest)
    # A tinted display colours all the tissue in step with its brightness; only colour beyond that counts.
    tint = cv2.mean(chroma)[0] / max(cv2.mean(grey)[0], 1)
    chroma = cv2.addWeighted(chroma, 1, grey, -tint, 0)
    return cv2.morphologyEx(chroma, cv2.MORPH_TOPHAT, wider_than_stroke) > _MIN_CHROMA_PROMINENCE
