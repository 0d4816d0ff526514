"""Three stages of a ResNet-18, which every small network here starts from."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_ENCODER = ("conv1", "bn1", "layer")


def convolution(inputs: int, outputs: int, size: int = 3, dilation: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """ResNet's basic block, with its usual parameter names so that ImageNet weights load."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return (change + self.downsample(features)).relu_()


class Encoder(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128, 2), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256, 2), Residual(256, 256))

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        """Start from a ResNet-18's weights. For grey images, its colour filters are folded into one."""
        own = self.state_dict()
        shared = {name: value for name, value in weights.items() if name in own}
        if self.conv1.in_channels == 1:
            # ImageNet inputs have a deviation near 0.225; our grey ones span 0 to 1.
            shared["conv1.weight"] = torch.sum(weights["conv1.weight"], 1, keepdim=True) / 0.225
        self.load_state_dict(own | shared)

    def rates(self, encoder: float) -> list[tuple[list[nn.Parameter], float]]:
        """The pretrained parameters with their share of the learning rate, and the new ones with all of it."""
        named = list(self.named_parameters())
        pretrained = [value for name, value in named if name.startswith(_ENCODER)]
        return [(pretrained, encoder), ([value for name, value in named if not name.startswith(_ENCODER)], 1)]

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features at a quarter, an eighth and a sixteenth of the size, with 64, 128 and 256 channels."""
        at4 = self.layer1(functional.max_pool2d(self.bn1(self.conv1(images)).relu_(), 3, 2, 1))
        at8 = self.layer2(at4)
        return at4, at8, self.layer3(at8)


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")
