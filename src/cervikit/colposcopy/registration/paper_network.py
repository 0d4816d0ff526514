"""The paper's registration network, which has a branch for each colour and one for grey."""

import cv2
import numpy as np

from cervikit.colposcopy.network import BUNDLED_MODELS, Network
from cervikit.core.arrays import Array

COLOURS = ("red", "green", "blue")
CHANNELS = (*COLOURS, "grey")


class PaperNetwork(Network):
    """Gives a field for any two pictures, and has no way to tell whether they show the same cervix."""

    TASK = "colposcopy registration"
    BUNDLED = BUNDLED_MODELS / "paper"

    def flow(self, fixed: Array, moving: Array, channel: str) -> Array:
        """The displacement (H, W, 2), in the model's pixels, by the branch for one of `CHANNELS`.

        `fixed` and `moving` are 8-bit RGB of the model's `size`. Raises CervikitError if the model lacks that branch.
        """
        pair = np.array([_channel_of(fixed, channel), _channel_of(moving, channel)], np.float32) / 255
        return np.moveaxis(self._run(pair, f"{channel}.onnx"), 0, 2)


def _channel_of(rgb: Array, channel: str) -> Array:
    if channel == "grey":
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return rgb[..., COLOURS.index(channel)]
