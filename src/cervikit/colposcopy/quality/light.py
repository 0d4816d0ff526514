"""Tell white light from a green filter and from iodine, whose colours are no whitening."""

import numpy as np

from cervikit.colposcopy.photo import Photo
from cervikit.core.arrays import Array

WHITE, GREEN, IODINE = "white", "green", "iodine"


def light_of(photo: Photo, reference: Photo) -> str:
    red, green, blue = _middle(photo)
    if np.mean(green >= 0.95 * red) > 0.85:
        return GREEN  # or red-free, in grey
    # Pink has about as much blue as green, and iodine far less. A warm lamp lowers it in every frame.
    _, usual_green, usual_blue = _middle(reference)
    limit = np.clip(0.75 * np.median(usual_blue / usual_green), 0.5, 0.68)
    return IODINE if np.mean(blue < limit * green) > 0.3 else WHITE


def _middle(photo: Photo) -> Array:
    height, width = photo.glare.shape
    return photo.pixels[height // 5 : -height // 5 : 6, width // 5 : -width // 5 : 6].reshape(-1, 3).T + np.float32(1)
