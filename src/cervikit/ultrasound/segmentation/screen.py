"""Where on a scanner's screen the echoes are: below its banners, and in one pane or two."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box

_BLACK_NOISE = 2  # grey levels above the screen's black that are still black
_VISIBLE_GREY = 24

_BANNER_SAMPLES_PER_ROW = 48
_BANNER_EDGE_ROWS = 3  # a resized or compressed edge is spread over this many
_SAME_SHADE_LEVELS = 3
_MIN_BANNER_SHARE = 0.5  # of a row, in the banner's shade; the rest may be text
_MAX_SHARE_PAST_BANNER = 0.2

# Echoes are outlined on a coarse grid of cells.
_GRID_SIDE_CELLS = 136
_BLACK_PERCENTILE = 3
_EVEN_RUN = np.ones((1, 7), np.uint8)
_SMALLEST_PATCH = np.ones((5, 5), np.uint8)
_MIN_ECHO_SHARE = 0.01  # of the screen, in the largest patch
_MIN_PATCH_THICKNESS_SHARE = 0.2  # of the largest patch's; anything thinner is a grey bar or a line of text
_CELL_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])

_MIN_PANE_SIZE_RATIO = 0.8
_MIN_PANE_OFFSET_WIDTHS = 0.95
_MAX_PANE_MISALIGNMENT_HEIGHTS = 0.05


def between_banners(grey: Array) -> Box:
    """The box around everything that is lit, less any banner at its top or bottom. It is empty for a blank image."""
    lit = Box.around(grey > int(grey.min()) + _BLACK_NOISE)
    if not lit.area:
        return lit
    from_top = grey[lit.slices]
    from_bottom = from_top[::-1]
    return lit._replace(top=lit.top + _banner_rows(from_top), bottom=lit.bottom - _banner_rows(from_bottom))


def pane_outlines(grey: Array, graphics: Array) -> list[Array]:
    """The outline of the echoes in pixels, or two for a split screen, left to right. Raises Refusal if there are none.

    Outlines are convex, because fluid at the sector's edge can be as black as the screen.
    """
    cell_pixels = max(1, round(max(grey.shape) / _GRID_SIDE_CELLS))
    patches = _echo_patches(_by_cell(grey, cell_pixels), _by_cell(graphics, cell_pixels) > 0)
    if len(patches) > 1 and _are_panes(patches[-2], patches[-1]):
        outlines = [_hull(patch, cell_pixels) for patch in patches[-2:]]
        return sorted(outlines, key=lambda outline: outline[..., 0].min())
    return [_hull(np.concatenate(patches), cell_pixels)]


def _banner_rows(grey: Array) -> int:
    """How many rows from the top belong to a banner: a band of one visible shade that ends in a straight edge."""
    height, width = grey.shape
    top_quarter = grey[: height // 4 + _BANNER_EDGE_ROWS, :: max(width // _BANNER_SAMPLES_PER_ROW, 1)]
    sorted_rows = np.sort(top_quarter, axis=1, kind="stable").astype(np.int16)
    rows = sorted_rows[:-_BANNER_EDGE_ROWS]
    rows_below = sorted_rows[_BANNER_EDGE_ROWS:]
    median_shades = rows[:, rows.shape[1] // 2]

    is_banner = (median_shades >= _VISIBLE_GREY) & (_share_in_shade(rows, median_shades) >= _MIN_BANNER_SHARE)
    ends_below = _share_in_shade(rows_below, median_shades) < _MAX_SHARE_PAST_BANNER
    last_rows = np.flatnonzero(is_banner & ends_below)
    if not len(last_rows):
        return 0
    return int(last_rows[-1]) + 2  # up to that row, and the blurred one after it


def _share_in_shade(rows: Array, shades: Array) -> Array:
    return (np.abs(rows - shades[:, None]) <= _SAME_SHADE_LEVELS).mean(axis=1)


def _by_cell(pixels: Array, cell_pixels: int) -> Array:
    """The mean of each whole cell."""
    rows = max(pixels.shape[0] // cell_pixels, 1)
    columns = max(pixels.shape[1] // cell_pixels, 1)
    whole_cells = pixels[: rows * cell_pixels, : columns * cell_pixels]
    return cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)


def _echo_patches(cells: Array, is_drawn: Array) -> list[Array]:
    """The outline of each solid patch of echoes, smallest first."""
    black = min(int(np.percentile(cells, _BLACK_PERCENTILE)), _VISIBLE_GREY)
    # Banners, frames and grey bars are even along a row; speckle never is.
    range_along_row = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, _EVEN_RUN)
    is_even = cv2.dilate((range_along_row <= 1).view(np.uint8), _EVEN_RUN) > 0
    is_bar = is_even & (cells >= _VISIBLE_GREY)
    is_echo = (cells > black + _BLACK_NOISE) & ~is_drawn & ~is_bar
    solid = cv2.morphologyEx(
        is_echo.view(np.uint8), cv2.MORPH_OPEN, _SMALLEST_PATCH, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )

    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patches = sorted(outlines, key=cv2.contourArea)
    if not patches or cv2.contourArea(patches[-1]) < _MIN_ECHO_SHARE * cells.size:
        raise Refusal("no scan area was found: the image holds no ultrasound echoes")
    min_thickness = _MIN_PATCH_THICKNESS_SHARE * min(_box_of(patches[-1]).size)
    return [patch for patch in patches if min(_box_of(patch).size) >= min_thickness]


def _are_panes(patch: Array, other: Array) -> bool:
    """Whether two patches are the panes of a split screen: alike in size, apart and level."""
    left, right = sorted([_box_of(patch), _box_of(other)])
    sizes = np.array([left.size, right.size])
    are_alike = bool((sizes.min(axis=0) > _MIN_PANE_SIZE_RATIO * sizes.max(axis=0)).all())
    width, height = left.size
    are_apart = right.left >= left.left + _MIN_PANE_OFFSET_WIDTHS * width
    are_level = abs(left.top - right.top) < _MAX_PANE_MISALIGNMENT_HEIGHTS * height
    return are_alike and are_apart and are_level


def _box_of(outline: Array) -> Box:
    x, y, width, height = cv2.boundingRect(outline)
    return Box(x, y, x + width, y + height)


def _hull(cells: Array, cell_pixels: int) -> Array:
    """The convex outline, in pixels, around the whole of (N, 1, 2) cells."""
    corners = (cells + _CELL_CORNERS) * cell_pixels
    return cv2.convexHull(corners.reshape(-1, 2).astype(np.int32))
