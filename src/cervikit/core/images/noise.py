"""Random textures, for simulators and augmentation."""

import cv2
import numpy as np

from cervikit.core.arrays import Array


def smooth_noise(rng: np.random.Generator, size: tuple[int, int], cells: int) -> Array:
    """A random field of `size` (width, height), with a standard deviation near 1 and about `cells` features a side."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
