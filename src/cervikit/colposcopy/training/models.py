"""Train a segmenter or the paper's registration network, and write its model folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from cervikit.colposcopy.network import NETWORK
from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.colposcopy.training.paper_aligner import Branch, fit_branches
from cervikit.colposcopy.training.segmenter import SIZE, Labelled, SegmenterNet, fit_segmenter
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import ModelFolder
from cervikit.core.training.export import Probabilities, to_onnx

_CHECKED_IMAGES = 48


def train_segmenter(
    examples: Labelled,
    checkpoints: Path,
    out: Path,
    card: dict[str, Any],
    *,
    detr_size: Size | None,
    backbone: Path | None,
    steps: int,
    seed: int,
) -> ModelFolder:
    """The paper's DETR at `detr_size`, or else the small network."""
    from cervikit.colposcopy.training.detr import Detr, fit_detr

    torch.manual_seed(seed)
    network: Detr | SegmenterNet
    try:
        network = Detr(backbone) if detr_size else SegmenterNet()
        if backbone and isinstance(network, SegmenterNet):
            network.load_imagenet(load_file(backbone / "model.safetensors"))
    except (KeyError, OSError, RuntimeError, SafetensorError, ValueError) as error:
        wanted = "microsoft/resnet-50" if detr_size else "timm/resnet18.a1_in1k"
        raise CervikitError(f"{backbone}: expected a copy of the model {wanted}, with its model.safetensors") from error
    size = detr_size or SIZE
    if isinstance(network, Detr):
        fit_detr(network, examples, size, checkpoints, steps=steps, seed=seed)
    else:
        fit_segmenter(network, examples, checkpoints / "segmenter.safetensors", steps=steps, seed=seed)
    images = np.array([photo.network_input(size) for photo, _ in examples[:: len(examples) // _CHECKED_IMAGES + 1]])
    content, check = to_onnx(Probabilities(network), images, batch=1, quantise=not detr_size)
    technical = {"task": Segmenter.TASK, "classes": ["background", "cervix"], "preprocessing": {"size": size}}
    return ModelFolder.write(out, card | technical | {"onnx_against_torch": check}, {NETWORK: content})


def train_paper_network(
    sequences: Sequence[Sequence[Array]],
    checkpoints: Path,
    out: Path,
    card: dict[str, Any],
    *,
    channels: Sequence[str],
    base: ModelFolder | None,
    steps: int,
    seed: int,
) -> ModelFolder:
    """`sequences` are of 8-bit RGB frames, all of one size. Training goes on from the `base` model, if any."""
    torch.manual_seed(seed)
    branches = nn.ModuleDict({channel: Branch() for channel in channels})
    for channel, branch in branches.items() if base else ():
        assert base is not None
        stored = onnx.load_from_string(base.read(f"{channel}.onnx")).graph.initializer
        weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in stored}
        branch.load_state_dict({name: weights[name] for name in branch.state_dict()})
    fit_branches(branches, sequences, checkpoints / "branches.safetensors", steps=steps, seed=seed)
    pair, files = np.array([[frame[..., 1] / 255 for frame in sequences[0][:2]]], np.float32), {}
    for channel, branch in branches.items():
        files[f"{channel}.onnx"] = to_onnx(branch, pair, batch=1)[0]
    technical = {"task": PaperNetwork.TASK, "preprocessing": {"size": pair.shape[:1:-1]}}
    return ModelFolder.write(out, card | technical, files)
