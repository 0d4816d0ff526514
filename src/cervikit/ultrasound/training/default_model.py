"""The default network as a model folder, and back again for fine-tuning."""

from pathlib import Path

import numpy as np
from safetensors.torch import load, save

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.models.folder import ModelFolder
from cervikit.core.training.checkpoint import weights_of
from cervikit.core.training.export import Probabilities, to_onnx
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.model import TASK
from cervikit.ultrasound.training.network import INPUT_SIZE, CervixNet
from cervikit.ultrasound.training.pool import Pool

_NETWORK = "network.onnx"
_WEIGHTS = "weights.safetensors"
_CALIBRATION_VIEWS = 96


def write_default_model(network: CervixNet, pool: Pool, path: Path, card: JsonObject) -> ModelFolder:
    """Views from the `pool` set the 8-bit ranges. The `card` gets the entries that say how to run the network."""
    views = pool.views(_CALIBRATION_VIEWS, np.random.default_rng(0))
    images = np.stack([view.echoes for view in views])[:, None]
    exported = to_onnx(Probabilities(network), images, batch=2, quantise=True)  # a frame and its mirror image
    # Nearly all of the file is kernels, and half precision is enough for those.
    weights = {name: value.half() if value.dim() > 1 else value for name, value in weights_of(network).items()}
    technical = {
        "task": TASK,
        "classes": NAMES,
        "preprocessing": {"size": INPUT_SIZE, "normalisation": "bright end", "mirror": True},
        "networks": [_NETWORK],
    }
    files = {_NETWORK: exported.content, _WEIGHTS: save(weights)}
    return ModelFolder.write(path, card | technical | exported.for_card(), files)


def read_default_network(folder: ModelFolder) -> CervixNet:
    if _WEIGHTS not in folder.card["files"]:
        raise CervikitError(f"{folder.path}: only the bundled model, and models fine-tuned from it, can be fine-tuned")
    network = CervixNet()
    network.load_state_dict(load(folder.read(_WEIGHTS)))
    return network
