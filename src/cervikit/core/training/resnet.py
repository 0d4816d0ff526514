"""Three stages of a ResNet-18, which every small network here starts from."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervikit.core.training.loop import ParameterGroup

_PRETRAINED_PREFIXES = ("conv1", "bn1", "layer")
_IMAGENET_DEVIATION = 0.225  # of its pixels, on a scale from 0 to 1


class Features(NamedTuple):
    """An image's features at three sizes."""

    at4: Tensor  # (N, 64, H/4, W/4)
    at8: Tensor  # (N, 128, H/8, W/8)
    at16: Tensor  # (N, 256, H/16, W/16)


def convolution(inputs: int, outputs: int, size: int = 3, dilation: int = 1) -> nn.Sequential:
    """A convolution that keeps the height and width, with batch normalisation and a ReLU."""
    layer = nn.Conv2d(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """ResNet's basic block, with its usual parameter names so that ImageNet weights load."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.bn1(self.conv1(features)).relu_()
        change = self.bn2(self.conv2(hidden))
        return (change + self.downsample(features)).relu_()


class Encoder(nn.Module):
    """The base of a network, which adds its own head and `forward`."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128, stride=2), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256, stride=2), Residual(256, 256))

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        """Start from a ResNet-18's weights. For grey images, its colour filters are folded into one."""
        own = self.state_dict()
        shared = {name: value for name, value in weights.items() if name in own}
        if self.conv1.in_channels == 1:
            # ImageNet's inputs were divided by their deviation, and our grey ones are not.
            shared["conv1.weight"] = torch.sum(weights["conv1.weight"], 1, keepdim=True) / _IMAGENET_DEVIATION
        self.load_state_dict(own | shared)

    def parameter_groups(self, pretrained_rate: float) -> list[ParameterGroup]:
        """The pretrained parameters, which get this share of the learning rate, and the new ones, which get it all."""
        pretrained = []
        new = []
        for name, parameter in self.named_parameters():
            if name.startswith(_PRETRAINED_PREFIXES):
                pretrained.append(parameter)
            else:
                new.append(parameter)
        return [ParameterGroup(pretrained, pretrained_rate), ParameterGroup(new)]

    def encode(self, images: Tensor) -> Features:
        stem = self.bn1(self.conv1(images)).relu_()
        at4 = self.layer1(functional.max_pool2d(stem, 3, stride=2, padding=1))
        at8 = self.layer2(at4)
        return Features(at4, at8, self.layer3(at8))


def doubled(features: Tensor) -> Tensor:
    """At twice the height and width."""
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")
