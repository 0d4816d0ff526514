"""Train the default network on random views of labelled frames."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cervikit.ultrasound.training.augment import Size, View, random_view, view_without_cervix
from cervikit.ultrasound.training.checkpoint import load_checkpoint, save_checkpoint
from cervikit.ultrasound.training.device import best_device, fast_precision
from cervikit.ultrasound.training.examples import Example
from cervikit.ultrasound.training.loss import segmentation_loss
from cervikit.ultrasound.training.network import INPUT_SIZE, CervixNet

log = logging.getLogger(__name__)
_BATCH = 12
_ENCODER_RATE = 0.4  # so that a few patients do not wipe out what ImageNet taught
_CHECKPOINT_EVERY = 100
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
    """Each step's randomness comes from the seed and its number alone, so a resumed run ends with the same weights."""
    device = best_device()
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(
        [{"params": part} for part in network.pretrained_and_new()], weight_decay=0.05, fused=True
    )
    done = load_checkpoint(checkpoint, {"network": network}, optimiser).get("step", 0)
    losses = []
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**62)))
        warmed_up = min(step / min(100, steps / 10), 1)
        for group, share in zip(optimiser.param_groups, (_ENCODER_RATE, 1), strict=True):
            group["lr"] = share * learning_rate * warmed_up * (1 + math.cos(math.pi * step / steps)) / 2
        echoes, masks, uterus_right, labelled = (batch.to(device) for batch in stack(pool.views(_BATCH, rng)))
        with fast_precision(device):
            logits, view = network(echoes)
        loss = segmentation_loss(logits, masks, labelled) + 0.2 * _view_loss(view.float(), masks, uterus_right)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        losses.append(loss.item())
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            save_checkpoint(checkpoint, {"network": network}, optimiser, {"step": step})
            log.info("step %d of %d: loss %.3f", step, steps, np.mean(losses[-_CHECKPOINT_EVERY:]))
    return network.cpu().eval()


def _view_loss(view: Tensor, masks: Tensor, uterus_right: Tensor) -> Tensor:
    truth = torch.stack([masks.flatten(1).any(1).float(), uterus_right], dim=1)
    return functional.binary_cross_entropy_with_logits(view, truth.nan_to_num(), ~truth.isnan() * 2.0)
