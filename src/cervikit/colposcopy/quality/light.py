"""Tell white light from a green filter and from iodine, whose colours are no whitening."""

import numpy as np

from cervikit.colposcopy.photo import Photo
from cervikit.core.arrays import Array

WHITE = "white"
GREEN = "green"  # or red-free, in grey
IODINE = "iodine"

_MIN_FILTERED_GREEN = 0.95  # of the red; tissue in white light has far less
_MIN_FILTERED_SHARE = 0.85  # of the picture's middle
_MAX_STAINED_BLUE = 0.75  # blue over green, relative to the reference's
_STAINED_BLUE_RANGE = (0.5, 0.68)  # blue over green, whatever the reference's is
_MIN_STAINED_SHARE = 0.3  # of the picture's middle


def light_of(photo: Photo, reference: Photo) -> str:
    """WHITE, GREEN or IODINE."""
    red, green, blue = _middle_colours(photo)
    if np.mean(green >= _MIN_FILTERED_GREEN * red) > _MIN_FILTERED_SHARE:
        return GREEN
    # Pink has about as much blue as green, and iodine far less. A warm lamp lowers it in every frame.
    _, usual_green, usual_blue = _middle_colours(reference)
    max_blue = np.clip(_MAX_STAINED_BLUE * np.median(usual_blue / usual_green), *_STAINED_BLUE_RANGE)
    return IODINE if np.mean(blue < max_blue * green) > _MIN_STAINED_SHARE else WHITE


def _middle_colours(photo: Photo) -> Array:
    """(3, N): a sample of the picture's middle, raised by 1 so that it can be divided by."""
    height, width = photo.glare.shape
    sample = photo.pixels[height // 5 : -height // 5 : 6, width // 5 : -width // 5 : 6]
    return sample.reshape(-1, 3).T + np.float32(1)
