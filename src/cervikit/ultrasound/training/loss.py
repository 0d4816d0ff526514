"""Losses that accept masks which label only some of the classes."""

import torch
from torch import Tensor
from torch.nn import functional

from cervikit.ultrasound.geometry.classes import ANTERIOR, CANAL, NAMES, POSTERIOR

# Row: a class that a data set leaves out. Columns: the labels under which its pixels may then hide.
_HIDES_IN = torch.tensor(
    [
        [0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [1, 1, 1, 0, 0],
        [1, 1, 0, 0, 0],
    ],
    dtype=torch.float32,
)
# Above 1/3, an unlabelled class would become the network's safest guess wherever both lips and background meet.
_CREDIT = 0.25


def one_hot(masks: Tensor) -> Tensor:
    return (masks[:, None] == torch.arange(len(NAMES), device=masks.device)[:, None, None]).float()


def forgive_unlabelled(probabilities: Tensor, targets: Tensor, labelled: Tensor) -> Tensor:
    """Count a predicted class that the rater did not label as partly right, wherever it could hide in their label."""
    if labelled.all():
        return probabilities
    known = labelled[:, :, None, None] | (targets > 0)  # augmentation paints in funnels and bladders of its own
    hidden = torch.einsum("nmhw,mc->nchw", probabilities * ~known, _HIDES_IN.to(probabilities.device))
    return probabilities * known + _CREDIT * hidden * targets


def segmentation_loss(logits: Tensor, masks: Tensor, labelled: Tensor) -> Tensor:
    """Cross-entropy and Dice against each coarse cell's class shares, weighted most along the canal and at its ends."""
    targets = functional.adaptive_avg_pool2d(one_hot(masks), (logits.shape[2], logits.shape[3]))
    probabilities = forgive_unlabelled(logits.float().softmax(1), targets, labelled)
    near = functional.max_pool2d(targets[:, : CANAL + 1], 5, 1, 2)
    along_canal = near[:, ANTERIOR] * near[:, POSTERIOR]
    at_os = functional.avg_pool2d((along_canal * torch.maximum(near[:, 0], near[:, CANAL]))[:, None], 5, 1, 2)[:, 0]
    weights = 1 + 2 * along_canal + 2 * near[:, CANAL] + 12 * at_os
    entropy = -(weights * (targets * probabilities.clamp_min(1e-7).log()).sum(1)).mean()
    overlap, total = (probabilities * targets).sum((0, 2, 3)), (probabilities + targets).sum((0, 2, 3))
    dice = (2 * overlap + 20) / (total + 20)
    return entropy + 1 - (dice * dice.new_tensor([0, 0.35, 0.35, 0.2, 0.1])).sum()
