"""Pretrained weights for the DETR's ResNet, which is transformers' own and so needs neither timm nor torchvision."""

import re
from pathlib import Path

from safetensors.torch import load_file
from torch import nn

_IN_DETR = "model.backbone.conv_encoder.model."  # facebook/detr-resnet-50, whose layers have timm's names
_IN_CLASSIFIER = "resnet."  # microsoft/resnet-50


def load_pretrained(resnet: nn.Module, folder: Path) -> None:
    """From a copy of either model. Raises KeyError or RuntimeError unless it holds all of the ResNet's weights."""
    weights = {}
    for name, tensor in load_file(folder / "model.safetensors").items():
        if name.startswith(_IN_DETR):
            weights[_renamed(name.removeprefix(_IN_DETR))] = tensor
        else:
            weights[name.removeprefix(_IN_CLASSIFIER)] = tensor
    resnet.load_state_dict({name: weights[name] for name in resnet.state_dict()})


def _renamed(name: str) -> str:
    """From timm's name, which counts from 1, to transformers'."""
    name = re.sub(r"^conv1\.", "embedder.embedder.convolution.", name)
    name = re.sub(r"^bn1\.", "embedder.embedder.normalization.", name)
    name = re.sub(r"^layer(\d)\.", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers.", name)
    name = re.sub(r"\.conv(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.convolution.", name)
    name = re.sub(r"\.bn(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.normalization.", name)
    return name.replace("downsample.0", "shortcut.convolution").replace("downsample.1", "shortcut.normalization")
