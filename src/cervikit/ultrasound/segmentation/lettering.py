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
_HALF_RESPONSE_DETAIL = 16  # grey levels
_SURE_PROBABILITY = 0.9
_POSSIBLE_PROBABILITY = 0.25
_MIN_SURE_CELLS = 3
_ROW_STRIDE = 3
_MIN_DISTINCT_COLUMNS = 100


def network_input(grey: Array) -> Array:
    """(2, H, W): the fine detail, compressed so that faint text counts too, and the brightness."""
    values = grey.astype(np.float32)
    detail = values - cv2.blur(values, (5, 5))
    compressed_detail = 2 * detail / (np.abs(detail) + _HALF_RESPONSE_DETAIL)
    brightness = values / 128 - 0.5
    return np.stack([compressed_detail, brightness])


def find_text(grey: Array) -> Array:
    """A 0/255 mask of whole lines of text. Filling in only the strokes would leave their shapes to be read."""
    shrink = max(1 + (max(grey.shape) - 1) // _MAX_WORKING_SIDE, _pixel_repeats(grey))
    probabilities = _cell_probabilities(grey, shrink)

    # A line is followed from its clearest letters into those that barely stand out.
    line_count, line_of_cell = cv2.connectedComponents((probabilities > _POSSIBLE_PROBABILITY).view(np.uint8))
    sure_cells = np.bincount(line_of_cell[probabilities > _SURE_PROBABILITY], minlength=line_count)
    is_text = sure_cells >= _MIN_SURE_CELLS
    if not is_text.any():
        return np.zeros_like(grey)

    cell_pixels = CELL * shrink
    in_text_lines = np.where(is_text[line_of_cell.astype(int)], probabilities, 0)
    enlarged = cv2.resize(in_text_lines, None, fx=cell_pixels, fy=cell_pixels)[Box.of(grey).slices]
    text = (enlarged > _POSSIBLE_PROBABILITY).view(np.uint8) * np.uint8(255)
    half_a_cell_sideways = np.ones((1, cell_pixels + 1), np.uint8)
    return cv2.dilate(text, half_a_cell_sideways)


def _pixel_repeats(grey: Array) -> int:
    """How often each column is repeated, as in an image enlarged without smoothing. Its blocks would pass for print."""
    sample = grey[::_ROW_STRIDE]
    new_columns = np.flatnonzero((sample[:, 1:] != sample[:, :-1]).any(axis=0))
    if len(new_columns) < _MIN_DISTINCT_COLUMNS:
        return 1
    return int(np.median(np.diff(new_columns)))


def _cell_probabilities(grey: Array, shrink: int) -> Array:
    """That each cell holds text, once the image is padded to the network's sizes and made `shrink` times smaller."""
    height, width = grey.shape
    multiple = _SIZE_MULTIPLE * shrink
    padded = cv2.copyMakeBorder(grey, 0, -height % multiple, 0, -width % multiple, cv2.BORDER_REPLICATE)
    small = cv2.resize(padded, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    batch = network_input(small)[None]
    (probabilities,) = _network()(batch)
    return probabilities[0, 0]


@cache
def _network() -> OnnxNetwork:
    folder = ModelFolder.open(BUNDLED / "lettering", TASK)
    return OnnxNetwork(folder.read(NETWORK), str(folder.path / NETWORK), threads=1)
