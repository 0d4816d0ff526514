"""The default network: three stages of a ResNet-18 under a light decoder, with a head that judges the view."""

import torch
from torch import Tensor, nn

from cervikit.core.training.resnet import Encoder, Residual, convolution, doubled
from cervikit.ultrasound.geometry.classes import NAMES

INPUT_SIZE = (224, 144)  # width, height


class CervixNet(Encoder):
    """Its layers' names are keys in stored weights. A number in a name is the layer's stride."""

    def __init__(self) -> None:
        super().__init__(channels=1)
        self.context = nn.Sequential(
            nn.Dropout2d(0.1),
            convolution(256, 128, size=1),
            Residual(128, 128, dilation=2),
            Residual(128, 128, dilation=3),
        )
        self.view = nn.Linear(128, 2)
        self.narrow16 = convolution(128, 64, size=1)
        self.skip8 = convolution(128, 64, size=1)
        self.fuse8 = convolution(64, 64)
        self.narrow8 = convolution(64, 32, size=1)
        self.skip4 = convolution(64, 32, size=1)
        self.fuse4 = convolution(32, 32)
        self.classify = nn.Conv2d(32, 4 * len(NAMES), 3, padding=1)  # for each of a cell's 2 × 2 parts

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """From (N, 1, H, W), between 0 and 1, to class logits (N, 5, H/2, W/2) and view logits (N, 2).

        The view logits are for "this is a cervix" and "the uterus is on the right".
        """
        features = self.encode(images)
        at16 = self.context(features.at16)
        at8 = self.fuse8(doubled(self.narrow16(at16)) + self.skip8(features.at8))
        at4 = self.fuse4(doubled(self.narrow8(at8)) + self.skip4(features.at4))
        class_logits = torch.pixel_shuffle(self.classify(at4), 2)
        view_logits = self.view(at16.mean((2, 3)))
        return class_logits, view_logits
