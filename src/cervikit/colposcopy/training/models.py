"""Train a segmenter or the paper's registration network, and write its model folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from cervikit.colposcopy.evaluation.dataset import CLASSES
from cervikit.colposcopy.network import NETWORK
from cervikit.colposcopy.photo import Size, size_of
from cervikit.colposcopy.registration.paper_network import CHANNELS, COLOURS, PaperNetwork
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.colposcopy.training.examples import LabelledPhoto
from cervikit.colposcopy.training.paper_aligner import Branch, fit_branches
from cervikit.colposcopy.training.segmenter import SIZE, SegmenterNet, fit_segmenter
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.models.folder import ModelFolder
from cervikit.core.runs.progress import Progress
from cervikit.core.training.export import Probabilities, to_onnx

_MAX_CHECKED_IMAGES = 48  # that an ONNX file is compared with torch on
_FIRST_LEARNING_RATE = 2e-3  # of the registration network, from random weights
_LATER_LEARNING_RATE = 5e-4
_BACKBONE_ERRORS = (KeyError, OSError, RuntimeError, SafetensorError, ValueError)


def make_segmenter(
    examples: Sequence[LabelledPhoto],
    path: Path,
    *,
    checkpoints: Path,
    card: JsonObject,
    detr_size: Size | None,
    backbone: Path | None,
    steps: int,
    seed: int,
    progress: Progress = False,
) -> ModelFolder:
    """Train the paper's DETR at `detr_size`, or else the small network, and write it to `path`."""
    from cervikit.colposcopy.training.detr import Detr, fit_detr, paper_config  # transformers is slow to import

    torch.manual_seed(seed)
    network: Detr | SegmenterNet
    try:
        network = Detr(paper_config(), backbone) if detr_size else _small_network(backbone)
    except _BACKBONE_ERRORS as error:
        wanted = "facebook/detr-resnet-50" if detr_size else "timm/resnet18.a1_in1k"
        raise CervikitError(f"{backbone}: expected a copy of the model {wanted}, with its model.safetensors") from error
    size = detr_size or SIZE
    if isinstance(network, Detr):
        fit_detr(network, examples, size, checkpoints, steps=steps, seed=seed, progress=progress)
    else:
        checkpoint = checkpoints / "segmenter.safetensors"
        fit_segmenter(network, examples, checkpoint, steps=steps, seed=seed, progress=progress)

    stride = len(examples) // _MAX_CHECKED_IMAGES + 1
    images = np.array([example.photo.network_input(size) for example in examples[::stride]])
    exported = to_onnx(Probabilities(network), images, batch=1, quantise=not detr_size)
    technical = {"task": Segmenter.TASK, "classes": CLASSES, "preprocessing": {"size": size}}
    return ModelFolder.write(path, card | technical | exported.for_card(), {NETWORK: exported.content})


def make_paper_network(
    sequences: Sequence[Sequence[Array]],
    path: Path,
    *,
    checkpoints: Path,
    card: JsonObject,
    base: ModelFolder | None,
    steps: int,
    grey_steps: int = 0,
    seed: int,
    progress: Progress = False,
) -> ModelFolder:
    """Train a branch for each channel, going on from the `base` model if there is one, and write them to `path`.

    `sequences` are of 8-bit RGB frames, all `letterboxed` to one size. With `grey_steps`, the grey branch first trains
    alone and the others start from it, which takes a quarter of the time.
    """
    torch.manual_seed(seed)
    branches = nn.ModuleDict({channel: Branch() for channel in CHANNELS})
    if base:
        for channel, branch in branches.items():
            _load_onnx_weights(branch, base.read(f"{channel}.onnx"))
    fit = partial(fit_branches, sequences=sequences, progress=progress)
    if grey_steps:
        grey = nn.ModuleDict({"grey": branches["grey"]})
        checkpoint = checkpoints / "grey.safetensors"
        fit(grey, checkpoint=checkpoint, steps=grey_steps, learning_rate=_FIRST_LEARNING_RATE, seed=seed + 1)
        for colour in COLOURS:
            branches[colour].load_state_dict(branches["grey"].state_dict())
    rate = _LATER_LEARNING_RATE if base or grey_steps else _FIRST_LEARNING_RATE
    fit(branches, checkpoint=checkpoints / "channels.safetensors", steps=steps, learning_rate=rate, seed=seed)

    fixed, moving = sequences[0][:2]
    green_pair = np.array([[fixed[..., 1] / 255, moving[..., 1] / 255]], np.float32)
    files = {f"{channel}.onnx": to_onnx(branch, green_pair, batch=1).content for channel, branch in branches.items()}
    technical = {"task": PaperNetwork.TASK, "preprocessing": {"size": size_of(fixed), "keeps_aspect": True}}
    return ModelFolder.write(path, card | technical, files)


def _small_network(backbone: Path | None) -> SegmenterNet:
    network = SegmenterNet()
    if backbone:
        network.load_imagenet(load_file(backbone / "model.safetensors"))
    return network


def _load_onnx_weights(network: nn.Module, content: bytes) -> None:
    stored = onnx.load_from_string(content).graph.initializer
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in stored}
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
