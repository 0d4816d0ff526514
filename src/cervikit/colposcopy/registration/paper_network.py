"""The paper's registration network, which has a branch for each colour and one for grey."""

import cv2
import numpy as np

from cervikit.colposcopy.network import BUNDLED_MODELS, Network
from cervikit.colposcopy.photo import Size, resized, size_of
from cervikit.core.arrays import Array

COLOURS = ("red", "green", "blue")
CHANNELS = (*COLOURS, "grey")


class PaperNetwork(Network):
    """Gives a field for any two pictures, and has no way to tell whether they show the same cervix."""

    TASK = "colposcopy registration"
    BUNDLED = BUNDLED_MODELS / "paper"

    def fitted(self, rgb: Array) -> tuple[Array, Size]:
        """The image at the model's `size`, and the width and height that it takes up there, from the top left."""
        if self.folder.card["preprocessing"].get("keeps_aspect"):
            return letterboxed(rgb, self.size)
        return resized(rgb, self.size), self.size  # as the model's training frames were stretched

    def flow(self, fixed: Array, moving: Array, channel: str) -> Array:
        """The displacement (H, W, 2), in the model's pixels, by the branch for one of `CHANNELS`.

        `fixed` and `moving` are 8-bit RGB of the model's `size`. Raises CervikitError if the model lacks that branch.
        """
        pair = np.array([_channel_of(fixed, channel), _channel_of(moving, channel)], np.float32) / 255
        return np.moveaxis(self._run(pair, f"{channel}.onnx"), 0, 2)


def letterboxed(rgb: Array, size: Size) -> tuple[Array, Size]:
    """The image fitted into `size` with its shape kept, and the part that it fills. Its last pixels fill the rest."""
    own_width, own_height = size_of(rgb)
    scale = min(size[0] / own_width, size[1] / own_height)
    width = round(scale * own_width)
    height = round(scale * own_height)
    small = resized(rgb, (width, height))
    return cv2.copyMakeBorder(small, 0, size[1] - height, 0, size[0] - width, cv2.BORDER_REPLICATE), (width, height)


def _channel_of(rgb: Array, channel: str) -> Array:
    if channel == "grey":
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return rgb[..., COLOURS.index(channel)]
