"""The paper's length algorithm, which reads a mask column by column with the uterus on the left.

1. The trace has a point in each column: where the lips touch or, failing that, the middle of the canal class.
2. The external os is the rightmost contact of the lips.
3. Without a funnel, the internal os is the leftmost contact.
4. With one, a line is fitted to the funnel's left edge, and the mask is turned until that line is upright. The canal
   class is counted in each column. The internal os is where that width first stops falling.

The paper gives no threshold for step 4, and does not say how the trace's length is taken.
"""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Side, smooth_trace
from cervikit.ultrasound.geometry.classes import ANTERIOR, CANAL, LIPS, POSTERIOR

NO_CONTACT = "the paper's method ends the canal where the lips touch, and they touch in fewer than two columns"
NO_CLOSED_CANAL = "the paper's method finds no closed canal beyond the funnel"

# Set on simulated funnels. Less smoothing gains 0.1 mm there, but would take a ragged wall for a plateau.
MAX_PLATEAU_SLOPE = 0.2  # mm of width per mm along the canal
WIDTH_SMOOTHING_MM = 0.25
_MIN_EDGE_PIXELS = 3


def paper_trace(anatomy: Anatomy, uterus: Side) -> Array:
    """(N, 2) points in mm, from the internal to the external os. Raises Refusal if the algorithm finds none."""
    if uterus == "left":
        return smooth_trace(_column_trace(anatomy.mask, anatomy.spacing), anatomy)
    mirrored = _column_trace(np.ascontiguousarray(anatomy.mask[:, ::-1]), anatomy.spacing)
    last_column_mm = (anatomy.mask.shape[1] - 1) * anatomy.spacing[0]
    return smooth_trace(mirrored * (-1, 1) + (last_column_mm, 0), anatomy)


def _column_trace(mask: Array, spacing: Array) -> Array:
    contact_rows = _mean_rows(_lips_touch_below(mask)) + 0.5
    touching = np.flatnonzero(~np.isnan(contact_rows))
    if len(touching) < 2:
        raise Refusal(NO_CONTACT)
    first_contact, external_os = touching[[0, -1]]

    rows = np.where(np.isnan(contact_rows), _mean_rows(mask == CANAL), contact_rows)
    columns = np.flatnonzero(~np.isnan(rows[: external_os + 1]))
    points = np.column_stack([columns, rows[columns]]) * spacing

    edge = _funnel_edge(mask[:, :first_contact]) * spacing
    if len(edge) < _MIN_EDGE_PIXELS:
        return points[columns >= first_contact]
    inward = _normal_towards(edge, points[-1])
    closed = points[points @ inward >= _first_plateau(mask, spacing, inward)]
    if len(closed) < 2:
        raise Refusal(NO_CLOSED_CANAL)
    return closed


def _lips_touch_below(mask: Array) -> Array:
    """The pixels of either lip that lie directly above the other lip."""
    upper, lower = mask[:-1], mask[1:]
    return ((upper == ANTERIOR) & (lower == POSTERIOR)) | ((upper == POSTERIOR) & (lower == ANTERIOR))


def _mean_rows(marked: Array) -> Array:
    """For each column, the mean row of its marked pixels, or NaN if it has none."""
    rows, columns = np.nonzero(marked)
    width = marked.shape[1]
    with np.errstate(invalid="ignore"):
        return np.bincount(columns, rows, width) / np.bincount(columns, minlength=width)


def _funnel_edge(mask: Array) -> Array:
    """(N, 2) pixels: the leftmost of the canal class in each row, unless a lip closes it off there."""
    is_canal = mask == CANAL
    rows = np.flatnonzero(is_canal.any(axis=1))
    if not len(rows):
        return np.empty((0, 2))
    columns = is_canal[rows].argmax(axis=1)
    is_free = ~np.isin(mask[rows, np.maximum(columns - 1, 0)], LIPS)
    return np.column_stack([columns, rows])[is_free]


def _normal_towards(edge: Array, point: Array) -> Array:
    """The unit vector across the line that best fits the edge. It is the x axis of the turned mask."""
    centre = edge.mean(axis=0)
    _, _, (_, normal) = np.linalg.svd(edge - centre, full_matrices=False)
    return normal if (point - centre) @ normal > 0 else -normal


def _first_plateau(mask: Array, spacing: Array, inward: Array) -> float:
    """The position along `inward`, in mm, at which the canal class stops narrowing."""
    positions, widths = _widths_by_column(mask, spacing, inward)
    step = positions[1] - positions[0]
    smoothed = curves.smooth(widths[:, None], WIDTH_SMOOTHING_MM / step)[:, 0]
    slopes = np.gradient(smoothed, step)
    # The width is also level at the mouth of a U-shaped funnel, so the search starts where it has clearly fallen.
    widest = int(smoothed.argmax())
    has_fallen = np.logical_or.accumulate(smoothed[widest:] < smoothed[widest] / 2)
    is_level = slopes[widest:] > -MAX_PLATEAU_SLOPE
    return float(positions[widest + np.argmax(has_fallen & is_level)])


def _widths_by_column(mask: Array, spacing: Array, inward: Array) -> tuple[Array, Array]:
    """Each column's position along `inward` in the turned mask, and the canal class's width there. Both are in mm."""
    canal = (mask == CANAL).view(np.uint8)
    turn = np.stack([inward, curves.perpendicular(inward)])
    turned_points = cv2.findNonZero(canal).reshape(-1, 2) * spacing @ turn.T
    cell = float(spacing.min())
    margin = 5 * WIDTH_SMOOTHING_MM + 2 * spacing.max()  # so that the smoothed width has room to reach 0
    corner = turned_points.min(axis=0) - margin
    size = np.ceil((turned_points.max(axis=0) + margin - corner) / cell).astype(int)
    to_cells = np.column_stack([turn * spacing, -corner]) / cell
    turned = cv2.warpAffine(canal.astype(np.float32), to_cells, size.tolist())
    return corner[0] + cell * np.arange(size[0]), cell * turned.sum(axis=0)
