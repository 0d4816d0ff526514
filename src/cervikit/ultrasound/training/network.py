"""The default network: three stages of a ResNet-18 under a light decoder, with a head that judges the view."""

import torch
from torch import Tensor, nn

from cervikit.core.training.resnet import Encoder, Residual, convolution, doubled
from cervikit.ultrasound.geometry.classes import NAMES

INPUT_SIZE = (224, 144)  # width, height


class CervixNet(Encoder):
    def __init__(self) -> None:
        super().__init__(channels=1)
        self.context = nn.Sequential(
            nn.Dropout2d(0.1), convolution(256, 128, 1), Residual(128, 128, dilation=2), Residual(128, 128, dilation=3)
        )
        self.view = nn.Linear(128, 2)
        self.narrow16, self.skip8, self.fuse8 = convolution(128, 64, 1), convolution(128, 64, 1), convolution(64, 64)
        self.narrow8, self.skip4, self.fuse4 = convolution(64, 32, 1), convolution(64, 32, 1), convolution(32, 32)
        self.classify = nn.Conv2d(32, 4 * len(NAMES), 3, padding=1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 1, H, W) in 0..1 to class logits (N, 5, H/2, W/2) and view logits (N, 2): cervix, uterus on the right."""
        at4, at8, at16 = self.encode(images)
        at16 = self.context(at16)
        merged = self.fuse8(doubled(self.narrow16(at16)) + self.skip8(at8))
        merged = self.fuse4(doubled(self.narrow8(merged)) + self.skip4(at4))
        return torch.pixel_shuffle(self.classify(merged), 2), self.view(at16.mean((2, 3)))
