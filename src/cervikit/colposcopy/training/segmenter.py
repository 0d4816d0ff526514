"""The default cervix segmenter, and the batches that it shares with the paper's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.training.examples import LabelledPhoto
from cervikit.colposcopy.training.resnet import Encoder, doubled
from cervikit.colposcopy.training.views import labelled_view
from cervikit.core.runs.progress import Progress
from cervikit.core.training.device import fast_precision
from cervikit.core.training.layers import Residual, convolution
from cervikit.core.training.loop import train_steps

SIZE = (176, 128)
_BATCH_SIZE = 8
_LEARNING_RATE = 2e-3
_ENCODER_RATE = 0.3  # of the learning rate


class SegmenterNet(Encoder):
    def __init__(self) -> None:
        super().__init__()
        self.context = nn.Sequential(
            nn.Dropout2d(0.1),
            convolution(256, 96, size=1),
            Residual(96, 96, dilation=2),
            Residual(96, 96, dilation=3),
        )
        self.skip = convolution(128, 96, size=1)
        self.fuse = convolution(96, 48)
        self.classify = nn.Conv2d(48, 8, 3, padding=1)  # two classes, for each of a cell's 2 × 2 parts

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) to logits of background and cervix, (N, 2, H/4, W/4)."""
        features = self.encode(images)
        at8 = self.fuse(doubled(self.context(features.at16)) + self.skip(features.at8))
        return torch.pixel_shuffle(self.classify(at8), 2)


def random_batch(
    examples: Sequence[LabelledPhoto], size: Size, rng: np.random.Generator, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Images (N, 3, H, W), and their masks (N, H, W) from 0 to 1."""
    views = [labelled_view(examples[index], size, rng) for index in rng.integers(len(examples), size=_BATCH_SIZE)]
    images = np.array([image for image, _ in views], np.float32)
    masks = np.array([mask for _, mask in views], np.float32)
    return torch.from_numpy(images).to(device), torch.from_numpy(masks).to(device)


def _mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy + 1 - Dice, of the cervix's logits (N, h, w) against each cell's share of the finer `masks`."""
    height, width = logits.shape[1:]
    targets = functional.adaptive_avg_pool2d(masks, (height, width))
    probabilities = logits.sigmoid()
    overlap = (probabilities * targets).sum((1, 2))
    total = (probabilities + targets).sum((1, 2))
    dice = (2 * overlap + 1) / (total + 1)
    return functional.binary_cross_entropy_with_logits(logits, targets) + 1 - dice.mean()


def fit_segmenter(
    network: SegmenterNet,
    examples: Sequence[LabelledPhoto],
    checkpoint: Path,
    *,
    steps: int,
    seed: int,
    progress: Progress = False,
) -> None:
    """Train the network in place, resuming from the checkpoint if there is one."""

    def loss_of(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        images, masks = random_batch(examples, SIZE, rng, device)
        with fast_precision(device):
            logits = network(images)
        cervix_over_background = logits[:, 1] - logits[:, 0]
        return _mask_loss(cervix_over_background.float(), masks)

    train_steps(
        network,
        loss_of,
        checkpoint,
        steps=steps,
        learning_rate=_LEARNING_RATE,
        seed=seed,
        groups=network.parameter_groups(_ENCODER_RATE),
        progress=progress,
    )
