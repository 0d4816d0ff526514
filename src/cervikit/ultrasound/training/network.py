"""The default network: three stages of a ResNet-18 under a light decoder, with a head that judges the view."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervikit.ultrasound.classes import NAMES

INPUT_SIZE = (224, 144)  # width, height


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


class CervixNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128, 2), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256, 2), Residual(256, 256))
        self.context = nn.Sequential(
            nn.Dropout2d(0.1), convolution(256, 128, 1), Residual(128, 128, dilation=2), Residual(128, 128, dilation=3)
        )
        self.view = nn.Linear(128, 2)
        self.narrow16, self.skip8, self.fuse8 = convolution(128, 64, 1), convolution(128, 64, 1), convolution(64, 64)
        self.narrow8, self.skip4, self.fuse4 = convolution(64, 32, 1), convolution(64, 32, 1), convolution(32, 32)
        self.classify = nn.Conv2d(32, 4 * len(NAMES), 3, padding=1)

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        """Start the encoder from a ResNet-18's weights, folding its colour filters into grey ones."""
        own = self.state_dict()
        shared = {name: value for name, value in weights.items() if name in own}
        # ImageNet inputs have a deviation near 0.225; ours span 0 to 1.
        shared["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True) / 0.225
        self.load_state_dict(own | shared)

    def pretrained_and_new(self) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
        named = list(self.named_parameters())
        encoder = ("conv1", "bn1", "layer")
        return [p for name, p in named if name.startswith(encoder)], [
            p for name, p in named if not name.startswith(encoder)
        ]

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 1, H, W) in 0..1 to class logits (N, 5, H/2, W/2) and view logits (N, 2): cervix, uterus on the right."""
        at4 = self.layer1(functional.max_pool2d(self.bn1(self.conv1(images)).relu_(), 3, 2, 1))
        at8 = self.layer2(at4)
        at16 = self.context(self.layer3(at8))
        merged = self.fuse8(_doubled(self.narrow16(at16)) + self.skip8(at8))
        merged = self.fuse4(_doubled(self.narrow8(merged)) + self.skip4(at4))
        return torch.pixel_shuffle(self.classify(merged), 2), self.view(at16.mean((2, 3)))


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")
