"""Cut the echoes out of a screen capture, leaving banners, side text and calipers behind."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box, to_grey
from cervikit.ultrasound.segmentation.graphics import find_graphics, inpaint
from cervikit.ultrasound.segmentation.lettering import find_text

_COARSE_SIDE = 136
_SMALLEST_SIDE = 48
_VISIBLE_GREY = 24


@dataclass(frozen=True)
class ScanArea:
    """`echoes` and `inside` (0/255) cover `box` of the image. Echoes are black outside the area."""

    box: Box
    echoes: Array
    inside: Array
    text_share: float = 0.0  # of the area, before the text was filled in

    def resized(self, size: tuple[int, int]) -> Array:
        return cv2.resize(self.echoes, size, interpolation=cv2.INTER_AREA)


def find_scan_areas(pixels: Array, within: Box | None = None) -> list[ScanArea]:
    """The scan area of an 8-bit grey or RGB image, or both areas of a split screen, left to right."""
    within = within or Box.of(pixels)
    grey = to_grey(pixels[within.slices])
    lit = Box.around(grey > int(grey.min()) + 2)
    if lit.area:
        top, bottom = _banner_rows(grey[lit.slices]), _banner_rows(grey[lit.slices][::-1])
        lit = lit._replace(top=lit.top + top, bottom=lit.bottom - bottom)
    if min(lit.size) < _SMALLEST_SIDE:
        raise Refusal("no scan area was found: the image is blank or too small")
    grey, within = grey[lit.slices], lit.shifted(within.left, within.top)
    graphics = find_graphics(pixels[within.slices], grey)
    areas = []
    for hull in _hulls(grey, graphics):
        inside = cv2.fillConvexPoly(np.zeros_like(grey), hull, (255,))
        box = Box.around(inside)
        inside = inside[box.slices]
        echoes = grey[box.slices] & inside
        text = find_text(grey[box.slices]) & inside
        inpaint(echoes, (graphics[box.slices] & inside) | text)
        text_share = cv2.countNonZero(text) / cv2.countNonZero(inside)
        areas.append(ScanArea(box.shifted(within.left, within.top), echoes, inside, text_share))
    return areas


def _banner_rows(grey: Array) -> int:
    """How many rows from the top belong to a banner: a band of one visible shade that ends in a straight edge."""
    rows = np.sort(grey[: len(grey) // 4 + 3, :: max(grey.shape[1] // 48, 1)], axis=1, kind="stable").astype(np.int16)
    shade = rows[:, rows.shape[1] // 2]
    plain = (np.abs(rows - shade[:, None]) <= 3).mean(axis=1) >= 0.5
    still_that_shade = (np.abs(rows[3:] - shade[:-3, None]) <= 3).mean(axis=1) >= 0.2
    edges = np.flatnonzero(plain[:-3] & (shade[:-3] >= _VISIBLE_GREY) & ~still_that_shade)
    return int(edges[-1]) + 2 if len(edges) else 0


def _hulls(grey: Array, graphics: Array) -> list[Array]:
    """Convex outlines in pixels. Convex, because fluid at the sector's edge can be as black as the screen."""
    step = max(1, round(max(grey.shape) / _COARSE_SIDE))
    size = (max(grey.shape[1] // step, 1), max(grey.shape[0] // step, 1))
    whole_cells = np.s_[: size[1] * step, : size[0] * step]
    coarse = cv2.resize(grey[whole_cells], size, interpolation=cv2.INTER_AREA)
    drawn = cv2.resize(graphics[whole_cells], size, interpolation=cv2.INTER_AREA) > 0
    black = min(int(np.percentile(coarse, 3)), _VISIBLE_GREY)
    # Banners, frames and grey bars are even along a row; speckle never is.
    along_row = np.ones((1, 7), np.uint8)
    even = cv2.dilate((cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, along_row) <= 1).view(np.uint8), along_row) > 0
    echoing = (coarse > black + 2) & ~drawn & ~(even & (coarse >= _VISIBLE_GREY))
    solid = cv2.morphologyEx(
        echoing.view(np.uint8),
        cv2.MORPH_OPEN,
        np.ones((5, 5), np.uint8),
        borderType=cv2.BORDER_CONSTANT,
        borderValue=(0,),
    )
    patches = sorted(cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    if not patches or cv2.contourArea(patches[-1]) < 0.01 * coarse.size:
        raise Refusal("no scan area was found: the image holds no ultrasound echoes")
    thickest = min(cv2.boundingRect(patches[-1])[2:])
    patches = [patch for patch in patches if min(cv2.boundingRect(patch)[2:]) >= 0.2 * thickest]
    groups = [[patch] for patch in patches[-2:]] if _side_by_side(patches[-2:]) else [patches]
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    hulls = [
        cv2.convexHull(((np.concatenate(group) + corners) * step).reshape(-1, 2).astype(np.int32)) for group in groups
    ]
    return sorted(hulls, key=lambda hull: hull[..., 0].min())


def _side_by_side(patches: list[Array]) -> bool:
    """Whether two patches are the panes of a split screen: apart, level and alike in size."""
    if len(patches) < 2:
        return False
    (x0, y0, width0, height0), (x1, y1, width1, height1) = sorted(tuple(cv2.boundingRect(patch)) for patch in patches)
    alike = min(width0, width1) > 0.8 * max(width0, width1) and min(height0, height1) > 0.8 * max(height0, height1)
    return alike and x1 >= x0 + 0.95 * width0 and abs(y0 - y1) < 0.05 * height0


def normalise(resized: Array) -> Array:
    """8-bit echoes as float32 with their bright end at 1, so that the scanner's gain does not matter."""
    counts = np.cumsum(np.bincount(resized[::2, ::2].ravel(), minlength=256)[1:])
    bright = 1 + int(np.searchsorted(counts, 0.98 * counts[-1]))
    return np.minimum(resized * np.float32(1 / max(bright, 8)), np.float32(1.5))
