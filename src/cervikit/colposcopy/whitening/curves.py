"""A region's whitening in each frame, taken over the same tissue in all of them.

A mean over whatever each frame happens to show would rise and fall as a lesion came into view and left it.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import Box

STACK = "whitening.npy"
CERVIX_MASK = "cervix.png"
_MIN_COVERAGE = 0.25  # of a region, that the frames of its curve must share
# A few narrow views are left out, rather than have every other frame cut down to what they show.
_FEW_FRAMES = 0.2
_NARROW_VIEW = 0.6  # of the coverage that the other frames reach
_OUTSIDE_WEIGHT = 0.01  # of a cell beyond the region, in filling a gap
_GAP = 11  # cells of the grid; a spot of glare that is narrower takes the whitening around it


@dataclass(frozen=True)
class Curve:
    """For each frame, the mean `whitening` or None, and the `coverage`: the share of the region that it shows.

    `compared` is the share of the region that every mean is taken over.
    """

    whitening: list[float | None]
    coverage: list[float]
    compared: float


def open_stack(sequence_folder: Path) -> Array:
    """Every frame's whitening on the coarse grid, (frames, h, w). It stays on disk."""
    path = sequence_folder / STACK
    try:
        return np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise CervikitError(f"{path}: there is no readable whitening here; run `colposcopy align` first") from error


def on_grid(mask: Array, grid: Size) -> Array:
    """The cells that the mask mostly fills. One that is smaller than a cell keeps those that hold most of it."""
    shares = cv2.resize((mask > 0).astype(np.float32), grid, interpolation=cv2.INTER_AREA)
    return (shares >= shares.max() / 2) & (shares > 0)


def measure_curve(stack: Array, region: Array) -> Curve:
    """`region` is a boolean mask on the stack's grid."""
    whitening: list[float | None] = [None] * len(stack)
    area = int(region.sum())
    if not area:
        return Curve(whitening, [0.0] * len(stack), 0.0)
    window = Box.around(region).grown(_GAP).overlap(Box.of(region)).slices
    region = region[window]

    coverage = np.zeros(len(stack))
    ever_seen = np.zeros_like(region)
    for index, frame in enumerate(stack):
        seen = region & np.isfinite(frame[window])
        coverage[index] = seen.sum() / area
        ever_seen |= seen

    # Each frame narrows the shared tissue to what it shows, unless that would leave too little.
    shared = ever_seen
    compared_frames = []
    for index in _widest_first(coverage):
        narrowed = shared & _without_gaps(np.isfinite(stack[index][window]))
        if narrowed.sum() >= _MIN_COVERAGE * area:
            shared = narrowed
            compared_frames.append(index)

    for index in compared_frames:
        values = _filled(stack[index][window], region)
        whitening[index] = round(float(values[shared].mean(dtype=float)), 3)
    compared = float(shared.sum() / area) if compared_frames else 0.0
    return Curve(whitening, coverage.round(3).tolist(), round(compared, 3))


def _widest_first(coverage: Array) -> list[int]:
    """The frames that show enough of the region."""
    enough = coverage[coverage >= _MIN_COVERAGE]
    if not len(enough):
        return []
    limit = max(_MIN_COVERAGE, _NARROW_VIEW * np.quantile(enough, _FEW_FRAMES, method="higher"))
    return [int(index) for index in np.argsort(-coverage, kind="stable") if coverage[index] >= limit]


def _without_gaps(known: Array) -> Array:
    return cv2.morphologyEx(known.view(np.uint8), cv2.MORPH_CLOSE, np.ones((_GAP, _GAP), np.uint8)) > 0


def _filled(values: Array, region: Array) -> Array:
    """A gap takes the mean around it. The region's own cells count most, since its edge is often a lesion's."""
    values = values.astype(np.float32)
    known = np.isfinite(values)
    weights = np.where(region, np.float32(1), np.float32(_OUTSIDE_WEIGHT))
    weights[~known] = 0
    total = cv2.blur(np.where(known, values, np.float32(0)) * weights, (_GAP, _GAP))
    weight = cv2.blur(weights, (_GAP, _GAP))
    return np.where(known, values, total / np.maximum(weight, np.float32(1e-9)))
