"""Train by steps, with checkpoints."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from cervikit.core.training.checkpoint import load_checkpoint, save_checkpoint
from cervikit.core.training.device import best_device

log = logging.getLogger(__name__)
_CHECKPOINT_EVERY = 100


def train_steps(
    network: nn.Module,
    loss_of: Callable[[np.random.Generator, torch.device, int], Tensor],
    checkpoint: Path,
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    shares: Sequence[tuple[Iterable[nn.Parameter], float]] = (),
    weight_decay: float = 0.05,
) -> None:
    """AdamW with a warm-up and a cosine decay. `shares` give groups of parameters their part of the learning rate.

    Each step's randomness comes from the seed and its number alone, so a resumed run ends with the same weights.
    """
    device, shares = best_device(), shares or [(network.parameters(), 1)]
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW([{"params": part} for part, _ in shares], weight_decay=weight_decay, fused=True)
    done = load_checkpoint(checkpoint, {"network": network}, optimiser).get("step", 0)
    losses = []
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**62)))
        warmed_up = min(step / min(100, steps / 10), 1)
        for group, (_, share) in zip(optimiser.param_groups, shares, strict=True):
            group["lr"] = share * learning_rate * warmed_up * (1 + math.cos(math.pi * step / steps)) / 2
        loss = loss_of(rng, device, step)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        losses.append(loss.item())
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            save_checkpoint(checkpoint, {"network": network}, optimiser, {"step": step})
            log.info("step %d of %d: loss %.4g", step, steps, np.mean(losses[-_CHECKPOINT_EVERY:]))
    network.cpu().eval()
