"""The one slice of a NIfTI or NRRD file, laid on the pixel grid of the image that it was drawn on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box, Region, Scale, aspect_ratio
from cervikit.core.images.readers.frame import Frame, Segment
from cervikit.core.limits import check_size

# Editors turn a PNG's or JPEG's print resolution into a spacing, which says nothing about the patient.
_PRINT_DPI = (72, 96, 100, 120, 144, 150, 200, 300, 600)
_MM_PER_INCH = 25.4
_PRINT_TOLERANCE = 5e-4  # relative; PNG stores whole pixels per metre
_DEFAULT_SPACING = 1.0  # what editors write when they know none
_MAX_MM_PER_PIXEL = 1.0  # no scan of the cervix is this coarse
_SCALE_DECIMALS = 7  # NIfTI stores 32-bit floats


def plane_axes(sizes: Sequence[int]) -> list[int]:
    """The two axes that span the slice. A file with more is refused."""
    axes = [axis for axis, size in enumerate(sizes) if size > 1]
    if len(axes) > 2:
        shape = " × ".join(str(sizes[axis]) for axis in axes)
        raise Refusal(f"the file is a 3D volume ({shape}); export the one slice that you want as a 2D image")
    if len(axes) < 2:
        raise Refusal("the file holds a single line of values, not an image")
    check_size(sizes[axes[0]], sizes[axes[1]])
    return axes


@dataclass(frozen=True)
class Placement:
    """Where the slice lies, in ITK's coordinates, in which an image's x and y are the first two."""

    steps: Array  # (2, 2 or 3): from one pixel to the next, along each stored axis
    origin: Array  # (2 or 3,): the first stored pixel
    mm_per_unit: float

    @property
    def is_transposed(self) -> bool:
        """Whether the first stored axis runs down the image, and the second across it."""
        first_runs_down = self.steps[0, 0] == 0 and self.steps[0, 1] != 0
        second_runs_across = self.steps[1, 0] != 0 and self.steps[1, 1] == 0
        return bool(first_runs_down and second_runs_across)

    def rows_and_columns(self, stored: Array) -> Array:
        """The array as (H, W, ...), from one whose first two axes are the file's."""
        for axis in (0, 1):
            coordinate = 1 - axis if self.is_transposed else axis
            step = self.steps[axis, coordinate]
            far_end = self.origin[coordinate] + step * (stored.shape[axis] - 1)
            # A reoriented axis runs back to the image's corner. A sign alone is only another program's default.
            if step < 0 and abs(far_end) < abs(step) / 2:
                stored = np.flip(stored, axis)
        return np.ascontiguousarray(stored if self.is_transposed else stored.swapaxes(0, 1))

    def frame(self, values: Array, segments: tuple[Segment, ...] = (), *, calibrated: bool = False) -> Frame:
        """`values` are in rows and columns. `calibrated` says that the spacing is known to be a true scale."""
        spacing = np.linalg.norm(self.steps, axis=1).tolist()
        x, y = reversed(spacing) if self.is_transposed else spacing
        regions: tuple[Region, ...] = ()
        if calibrated or (self._is_scale(x) and self._is_scale(y)):
            x_mm = round(x * self.mm_per_unit, _SCALE_DECIMALS)
            y_mm = round(y * self.mm_per_unit, _SCALE_DECIMALS)
            regions = (Region(Box.of(values), Scale(x_mm, y_mm, "header")),)
        return Frame(values, regions=regions, pixel_aspect=aspect_ratio(x, y), segments=segments)

    def _is_scale(self, spacing: float) -> bool:
        """Whether a spacing tells of the patient, and is no editor's default or print resolution."""
        millimetres = spacing * self.mm_per_unit
        from_print = any(math.isclose(millimetres * dpi, _MM_PER_INCH, rel_tol=_PRINT_TOLERANCE) for dpi in _PRINT_DPI)
        return spacing != _DEFAULT_SPACING and 0 < millimetres < _MAX_MM_PER_PIXEL and not from_print
