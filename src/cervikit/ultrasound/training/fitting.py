"""Train the default network on random views of labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cervikit.core.runs.progress import Progress
from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import train_steps
from cervikit.ultrasound.training.augment import View
from cervikit.ultrasound.training.loss import segmentation_loss
from cervikit.ultrasound.training.network import CervixNet
from cervikit.ultrasound.training.pool import Pool

_BATCH_SIZE = 12
_ENCODER_RATE = 0.4  # of the learning rate, so that a few patients do not wipe out what ImageNet taught
_VIEW_LOSS_WEIGHT = 0.4


@dataclass(frozen=True)
class Batch:
    """Views as tensors."""

    echoes: Tensor  # (N, 1, H, W)
    masks: Tensor  # (N, H, W)
    uterus_right: Tensor  # (N,): 1, 0, or NaN where it is unknown
    labelled: Tensor  # (N, classes)

    @classmethod
    def of(cls, views: Sequence[View], device: torch.device) -> Self:
        echoes = np.array([view.echoes for view in views])
        masks = np.array([view.mask for view in views])
        sides = [np.nan if view.uterus_right is None else float(view.uterus_right) for view in views]
        return cls(
            echoes=torch.from_numpy(echoes)[:, None].to(device),
            masks=torch.from_numpy(masks).to(device),
            uterus_right=torch.tensor(sides, device=device),
            labelled=torch.tensor([view.labelled for view in views], device=device),
        )


def fit_network(
    network: CervixNet,
    pool: Pool,
    checkpoint: Path,
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    progress: Progress = False,
) -> None:
    """Train the network in place, resuming from the checkpoint if there is one."""

    def loss_of(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        batch = Batch.of(pool.views(_BATCH_SIZE, rng), device)
        with fast_precision(device):
            class_logits, view_logits = network(batch.echoes)
        mask_loss = segmentation_loss(class_logits, batch.masks, batch.labelled)
        return mask_loss + _VIEW_LOSS_WEIGHT * _view_loss(view_logits.float(), batch)

    train_steps(
        network,
        loss_of,
        checkpoint,
        steps=steps,
        learning_rate=learning_rate,
        seed=seed,
        groups=network.parameter_groups(_ENCODER_RATE),
        progress=progress,
    )


def _view_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy of two judgements: that this is a cervix and, where known, that the uterus is on the right."""
    shows_cervix = batch.masks.flatten(1).any(1).float()
    truth = torch.stack([shows_cervix, batch.uterus_right], dim=1)
    is_known = ~truth.isnan()
    return functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), weight=is_known.float())
