"""Train the default network on random views of labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import train_steps
from cervikit.ultrasound.training.augment import Size, View, random_view, view_without_cervix
from cervikit.ultrasound.training.examples import Example
from cervikit.ultrasound.training.loss import segmentation_loss
from cervikit.ultrasound.training.network import INPUT_SIZE, CervixNet

_BATCH = 12
_ENCODER_RATE = 0.4  # so that a few patients do not wipe out what ImageNet taught
_MADE_UP_REFUSALS = 0.05


@dataclass(frozen=True)
class Pool:
    """Examples, each drawn in proportion to its weight."""

    examples: Sequence[Example]
    weights: Sequence[float]

    def views(self, count: int, rng: np.random.Generator, size: Size = INPUT_SIZE) -> list[View]:
        drawn = rng.choice(len(self.examples), (count, 2), p=np.divide(self.weights, sum(self.weights)))
        views = []
        for example, donor in ((self.examples[first], self.examples[second]) for first, second in drawn):
            refusal = example.canal is not None and rng.random() < _MADE_UP_REFUSALS
            views.append(view_without_cervix(example, size, rng) if refusal else random_view(example, size, rng, donor))
        return views


def stack(views: Sequence[View]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Echoes (N, 1, H, W), masks, the side of the uterus, and the labelled classes."""
    echoes, masks, uterus_right, labelled = (torch.from_numpy(np.array(column)) for column in zip(*views, strict=True))
    return echoes[:, None], masks, uterus_right.float(), labelled


def fit_student(
    network: CervixNet, pool: Pool, checkpoint: Path, *, steps: int, learning_rate: float, seed: int
) -> CervixNet:
    def loss_of(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        echoes, masks, uterus_right, labelled = (batch.to(device) for batch in stack(pool.views(_BATCH, rng)))
        with fast_precision(device):
            logits, view = network(echoes)
        return segmentation_loss(logits, masks, labelled) + 0.2 * _view_loss(view.float(), masks, uterus_right)

    shares = network.rates(_ENCODER_RATE)
    train_steps(network, loss_of, checkpoint, steps=steps, learning_rate=learning_rate, seed=seed, shares=shares)
    return network


def _view_loss(view: Tensor, masks: Tensor, uterus_right: Tensor) -> Tensor:
    truth = torch.stack([masks.flatten(1).any(1).float(), uterus_right], dim=1)
    return functional.binary_cross_entropy_with_logits(view, truth.nan_to_num(), ~truth.isnan() * 2.0)
