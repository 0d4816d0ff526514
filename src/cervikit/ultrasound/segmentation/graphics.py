"""Calipers and text that the scanner drew over the echoes."""

import cv2
import numpy as np

from cervikit.core.arrays import Array

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_MARGIN = 6


def find_graphics(pixels: Array, grey: Array) -> Array:
    """A 0/255 mask of drawn strokes: thin, with edges sharper than an echo's, and white, coloured or very bright."""
    size = max(5, min(grey.shape) // 60) | 1
    wider_than_stroke = np.ones((size, size), np.uint8)
    prominence = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, wider_than_stroke)
    step = cv2.subtract(grey, cv2.erode(grey, _NEIGHBOURS))
    sharpness = cv2.min(prominence, step)
    strokes = np.zeros(grey.shape, bool)
    # Only a few pixels are sharp at all, so the rest are never looked at again.
    found = cv2.findNonZero((sharpness > 30).view(np.uint8))
    if found is not None:
        x, y = found.reshape(-1, 2).T.astype(np.intp)
        sharp, bright, speckle = sharpness[y, x], grey[y, x], cv2.blur(sharpness, (6 * size + 1,) * 2)[y, x].astype(int)
        white = ((bright == 255) | (sharp > 60) & (bright >= 240)) & (sharp > 1.5 * speckle)
        # Dimmer text stands on the screen's own black, which no echo this bright does.
        on_black = (sharp > 70) & (sharp == bright)
        strokes[y, x] = white | ((sharp > 115) | on_black) & (sharp > np.minimum(4.5 * speckle, 175))
    if pixels.ndim == 3:
        red, green, blue = cv2.split(pixels)
        chroma = cv2.subtract(cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue))
        # A tinted display colours all the tissue in step with its brightness; only colour beyond that counts.
        tint = cv2.mean(chroma)[0] / max(cv2.mean(grey)[0], 1)
        chroma = cv2.addWeighted(chroma, 1, grey, -tint, 0)
        strokes |= cv2.morphologyEx(chroma, cv2.MORPH_TOPHAT, wider_than_stroke) > 45
    if not strokes.any():
        return strokes.view(np.uint8)
    # The soft edges of a letter are still legible once its core has gone.
    strokes |= cv2.dilate(strokes.view(np.uint8), wider_than_stroke).view(bool) & (prominence > 60)
    return cv2.dilate(strokes.view(np.uint8) * np.uint8(255), _NEIGHBOURS)


def inpaint(grey: Array, graphics: Array) -> None:
    """Fill the masked pixels from their surroundings, in place. Patch by patch is far faster than all at once."""
    outlines, _ = cv2.findContours(graphics, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for x, y, width, height in map(cv2.boundingRect, outlines):
        patch = np.s_[max(y - _MARGIN, 0) : y + height + _MARGIN, max(x - _MARGIN, 0) : x + width + _MARGIN]
        grey[patch] = cv2.inpaint(grey[patch], graphics[patch], 2, cv2.INPAINT_TELEA)
