"""The network that describes each patch of a photo, so that patches of the same tissue can be paired."""

from functools import cache

import numpy as np

from cervikit.colposcopy.network import BUNDLED_MODELS, Network
from cervikit.colposcopy.photo import SIZE_MULTIPLE, Photo, fitted_size
from cervikit.core.arrays import Array


class Matcher(Network):
    """Two patches show the same tissue if the dot product of their descriptors is high."""

    TASK = "colposcopy matching"
    BUNDLED = BUNDLED_MODELS / "matcher"
    CELL = 8  # pixels between patches
    TEMPERATURE = 0.06  # of the softmax over dot products, as in training

    def descriptors(self, photo: Photo, scale: float = 1.0) -> Array:
        """Unit vectors (rows, columns, 64), one for each patch of the photo at `scale` times the usual size."""
        area = self.size[0] * self.size[1] * scale**2
        size = fitted_size(photo.size, area, SIZE_MULTIPLE, photo.pixel_aspect)
        vectors = np.moveaxis(self._run(photo.network_input(size)), 0, 2).copy()
        lengths = np.sqrt(np.vecdot(vectors, vectors) + 1e-9)
        return vectors / lengths[..., None]


@cache
def bundled_matcher() -> Matcher:
    return Matcher()
