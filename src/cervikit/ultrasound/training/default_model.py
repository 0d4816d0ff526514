"""The default network as a model folder, and back again for fine-tuning."""

from pathlib import Path

import numpy as np
from safetensors.torch import load, save

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.models.folder import ModelFolder
from cervikit.core.training.checkpoint import weights_of
from cervikit.core.training.export import to_onnx
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.model import TASK
from cervikit.ultrasound.training.network import Head, Heads

BACKBONE = "backbone.onnx"
_HEADS = "heads.onnx"
_WEIGHTS = "weights.safetensors"
_FORMAT_VERSION = 2
_CHECKED_VIEWS = 8


def write_default_model(backbone: bytes, heads: list[Head], bank: Array, path: Path, card: JsonObject) -> ModelFolder:
    """The exported heads are checked on views from the `bank`. The `card` gets the entries that say how to run them."""
    ensemble = Heads(heads)
    checked = bank[:_CHECKED_VIEWS]
    views = checked["echoes"][:, None].astype(np.float32)
    exported = to_onnx(ensemble, views, np.ascontiguousarray(checked["features"]), batch=1)
    # Nearly all of the file is kernels, and half precision is enough for those.
    weights = {name: value.half() if value.dim() > 1 else value for name, value in weights_of(ensemble).items()}
    technical = {
        "format_version": _FORMAT_VERSION,
        "task": TASK,
        "classes": NAMES,
        "backbone": BACKBONE,
        "heads": _HEADS,
        "members": len(heads),
    }
    files = {BACKBONE: backbone, _HEADS: exported.content, _WEIGHTS: save(weights)}
    return ModelFolder.write(path, card | technical | exported.for_card(), files)


def read_heads(folder: ModelFolder) -> list[Head]:
    if "backbone" not in folder.card:
        raise CervikitError(
            f"{folder.path}: only the bundled model, and models that this version fine-tuned from it, can be "
            "fine-tuned; leave out --model, and train on all your data together"
        )
    with folder.reading_card() as card:
        heads = [Head() for _ in range(card["members"])]
    Heads(heads).load_state_dict(load(folder.read(_WEIGHTS)))
    return heads
