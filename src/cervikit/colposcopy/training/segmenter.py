"""The default cervix segmenter, and what it shares with the paper's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cervikit.colposcopy.photo import Photo, Size
from cervikit.colposcopy.training.views import labelled_view
from cervikit.core.arrays import Array
from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import train_steps
from cervikit.core.training.resnet import Encoder, Residual, convolution, doubled

Labelled = Sequence[tuple[Photo, Array]]  # masks are 0 or 255, at the photo's working size
SIZE = (176, 128)


class SegmenterNet(Encoder):
    def __init__(self) -> None:
        super().__init__(channels=3)
        self.context = nn.Sequential(
            nn.Dropout2d(0.1), convolution(256, 96, 1), Residual(96, 96, dilation=2), Residual(96, 96, dilation=3)
        )
        self.skip, self.fuse, self.classify = (
            convolution(128, 96, 1),
            convolution(96, 48),
            nn.Conv2d(48, 8, 3, padding=1),
        )

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) to logits of background and cervix, (N, 2, H/4, W/4)."""
        _, at8, at16 = self.encode(images)
        return torch.pixel_shuffle(self.classify(self.fuse(doubled(self.context(at16)) + self.skip(at8))), 2)


def batch_of(
    examples: Labelled, count: int, size: Size, rng: np.random.Generator, device: torch.device
) -> tuple[Tensor, Tensor]:
    drawn = (examples[int(index)] for index in rng.integers(len(examples), size=count))
    views = [labelled_view(photo, mask, size, rng) for photo, mask in drawn]
    images, masks = (torch.from_numpy(np.array(part, np.float32)).to(device) for part in zip(*views, strict=True))
    return images, masks


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy and Dice of the cervix's logits (N, h, w)."""
    targets, chances = functional.adaptive_avg_pool2d(masks, (logits.shape[1], logits.shape[2])), logits.sigmoid()
    dice = (2 * (chances * targets).sum((1, 2)) + 1) / ((chances + targets).sum((1, 2)) + 1)
    return functional.binary_cross_entropy_with_logits(logits, targets) + 1 - dice.mean()


def fit_segmenter(network: SegmenterNet, examples: Labelled, checkpoint: Path, *, steps: int, seed: int) -> None:
    def loss_of(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        images, masks = batch_of(examples, 8, SIZE, rng, device)
        with fast_precision(device):
            logits = network(images)
        return mask_loss((logits[:, 1] - logits[:, 0]).float(), masks)

    train_steps(network, loss_of, checkpoint, steps=steps, learning_rate=2e-3, seed=seed, shares=network.rates(0.3))
