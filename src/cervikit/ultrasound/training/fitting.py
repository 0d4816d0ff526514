"""Train one of the default network's heads on a bank of views."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cervikit.core.arrays import Array
from cervikit.core.runs.progress import Progress
from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import train_steps
from cervikit.ultrasound.training.bank import WHOLE_CELL
from cervikit.ultrasound.training.loss import canal_loss, judgement_loss, segmentation_loss
from cervikit.ultrasound.training.network import Head, feature_grid

BATCH_SIZE = 16
_CANAL_LOSS_WEIGHT = 0.5
_JUDGEMENT_LOSS_WEIGHT = 2.0

# Gives this many random records of a bank.
DrawViews = Callable[[np.random.Generator, int], Array]


def fit_head(
    head: Head,
    draw: DrawViews,
    checkpoint: Path,
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    progress: Progress = False,
) -> None:
    """Train the head in place, resuming from the checkpoint if there is one."""

    def loss_of(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        views = draw(rng, BATCH_SIZE)

        def tensor(field: str) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(views[field])).to(device)

        with fast_precision(device):
            # The features are the bulk of a batch, so they are converted just once.
            precision = torch.bfloat16 if torch.is_autocast_enabled(device.type) else torch.float32
            answer = head(tensor("echoes")[:, None].float(), feature_grid(tensor("features"), precision))
        judgements = tensor("judgements")
        return (
            segmentation_loss(answer.classes, tensor("classes") / WHOLE_CELL, tensor("labelled"))
            + _CANAL_LOSS_WEIGHT * canal_loss(answer.heatmaps.float(), tensor("canal"), judgements)
            + _JUDGEMENT_LOSS_WEIGHT * judgement_loss(answer.judgements.float(), judgements)
        )

    train_steps(head, loss_of, checkpoint, steps=steps, learning_rate=learning_rate, seed=seed, progress=progress)
