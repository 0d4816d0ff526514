"""Lines of text in any shade, found by a very small network.

Green, red or blue text that was saved as grey is no brighter than tissue, so only its shape gives it away.
"""

from functools import cache

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Box
from cervikit.core.models.folder import BUNDLED, ModelFolder
from cervikit.core.models.onnx_network import OnnxNetwork

TASK = "finding text in ultrasound"
NETWORK = "network.onnx"
CELL = 8  # pixels along each side of one of the network's outputs
_SIZE_MULTIPLE = 16
_MAX_WORKING_SIDE = 1100
_SURE = 0.9
_POSSIBLE = 0.25
_MIN_SURE_CELLS = 3


def network_input(grey: Array) -> Array:
    """(2, H, W): the fine detail, compressed so that faint text counts too, and the brightness."""
    values = grey.astype(np.float32)
    detail = values - cv2.blur(values, (5, 5))
    return np.stack([2 * detail / (np.abs(detail) + 16), values / 128 - 0.5])


def find_text(grey: Array) -> Array:
    """A 0/255 mask of whole lines of text. Filling in only the strokes would leave their shapes to be read."""
    shrink = 1 + (max(grey.shape) - 1) // _MAX_WORKING_SIDE
    below, beside = (-side % (_SIZE_MULTIPLE * shrink) for side in grey.shape)
    padded = cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    small = cv2.resize(padded, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    probabilities = _network()(network_input(small)[None])[0][0, 0]

    # A line is followed from its clearest letters into those that barely stand out.
    count, lines = cv2.connectedComponents((probabilities > _POSSIBLE).view(np.uint8))
    is_text = np.bincount(lines[probabilities > _SURE], minlength=count) >= _MIN_SURE_CELLS
    if not is_text.any():
        return np.zeros_like(grey)
    enlarged = cv2.resize(probabilities * is_text[lines], None, fx=CELL * shrink, fy=CELL * shrink)
    text = (enlarged[Box.of(grey).slices] > _POSSIBLE).view(np.uint8) * np.uint8(255)
    return cv2.dilate(text, np.ones((1, CELL * shrink + 1), np.uint8))


@cache
def _network() -> OnnxNetwork:
    folder = ModelFolder.open(BUNDLED / "lettering", TASK)
    return OnnxNetwork(folder.read(NETWORK), str(folder.path / NETWORK), threads=1)
