"""Random textures, for simulators and augmentation."""

import cv2
import numpy as np

from cervikit.core.arrays import Array


def smooth_noise(rng: np.random.Generator, size: tuple[int, int], cells: int) -> Array:
    """A random field of deviation near 1, with about `cells` features a side."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)
