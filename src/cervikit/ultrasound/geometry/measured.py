"""Everything that was measured on one mask."""

from dataclasses import dataclass

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Canal
from cervikit.ultrasound.geometry.shape import Shape


@dataclass(frozen=True)
class Geometry:
    """A mask's anatomy, the canal found in it, and the shape measured around that canal. All points are in mm."""

    anatomy: Anatomy
    canal: Canal
    shape: Shape

    def in_pixels(self, points: Array) -> Array:
        """(..., 2) points in mm, as (x, y) pixels of the mask."""
        return points / self.anatomy.spacing
