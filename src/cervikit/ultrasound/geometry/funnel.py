"""The funnel: labelled canal that lies beyond the internal os.

On each lip, its rim is the point farthest from the os at which the canal class still touches that lip.

    width  = |anterior rim - posterior rim|
    length = |(anterior rim + posterior rim) / 2 - internal os|
"""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Canal
from cervikit.ultrasound.geometry.classes import ANTERIOR, CANAL, LIPS, POSTERIOR

MIN_FUNNEL_MM = 1.0  # a rim must lie this far beyond the os
_TOUCHING_PIXELS = 2
_FOUR_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])

# A lip flanks the space beyond the os if some of its wall lies in this part of a cone around the canal's direction.
MIN_FLANK_DEPTH_MM = 4.0
MAX_FLANK_DISTANCE_MM = 12.0
MIN_FLANK_COSINE = 0.55  # 57° to either side


@dataclass(frozen=True)
class Funnel:
    """Two lines in mm. Where there is no funnel, each is the internal os alone, and so has length 0."""

    length: Array  # from the internal os to the middle of the mouth
    mouth: Array  # from the anterior rim to the posterior one


def find_funnel(anatomy: Anatomy, canal: Canal) -> Funnel | None:
    """None if the mask does not show whether there is one."""
    tip = canal.trace[0]
    further_in = canal.axis[-1] if canal.is_open else canal.axis[len(canal.axis) // 3]
    outward = curves.unit(canal.axis[0] - further_in)

    anterior_rim = _rim(anatomy, ANTERIOR, tip, outward)
    posterior_rim = _rim(anatomy, POSTERIOR, tip, outward)
    if anterior_rim is not None and posterior_rim is not None:
        # The rims are pixels' centres, and the canal class reaches half a pixel further.
        half_pixel = curves.unit(anterior_rim - posterior_rim) * anatomy.spacing / 2
        mouth = np.stack([anterior_rim + half_pixel, posterior_rim - half_pixel])
        return Funnel(length=np.stack([tip, mouth.mean(axis=0)]), mouth=mouth)

    # Lips that flank an unlabelled space may hide a funnel, so its size is unknown rather than 0.
    if canal.is_open or all(_flanks(anatomy.walls[lip], tip, outward) for lip in LIPS):
        return None
    return Funnel(length=canal.trace[:1], mouth=canal.trace[:1])


def _rim(anatomy: Anatomy, lip: int, tip: Array, outward: Array) -> Array | None:
    """The pixel of the canal class at this lip's rim, or None if the two do not touch beyond the os."""
    if not anatomy.has(CANAL):
        return None
    wall = anatomy.walls[lip]
    wall = wall[(wall - tip) @ outward > MIN_FUNNEL_MM]
    neighbours = wall[:, None] + _FOUR_SIDES * _TOUCHING_PIXELS * anatomy.spacing
    touching = wall[(anatomy.classes_at(neighbours) == CANAL).any(axis=1)]
    if not len(touching):
        return None
    farthest = touching[curves.norm(touching - tip).argmax()]
    canal_boundary = anatomy.boundary(CANAL)
    return canal_boundary[curves.norm(canal_boundary - farthest).argmin()]


def _flanks(wall: Array, tip: Array, outward: Array) -> bool:
    offsets = wall - tip
    depths = offsets @ outward
    distances = curves.norm(offsets)
    is_in_cone = depths > MIN_FLANK_COSINE * distances
    return bool((is_in_cone & (depths > MIN_FLANK_DEPTH_MM) & (distances < MAX_FLANK_DISTANCE_MM)).any())
