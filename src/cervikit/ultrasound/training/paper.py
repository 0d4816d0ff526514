"""Train one of the paper's networks as the paper does."""

import copy
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from monai import transforms
from monai.losses import DiceLoss
from torch import Tensor, nn

from cervikit.core.arrays import Array
from cervikit.core.datasets.metrics import dice
from cervikit.core.training.checkpoint import load_checkpoint, save_checkpoint
from cervikit.core.training.device import best_device, fast_precision
from cervikit.ultrasound.evaluation.scores import as_labelled
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.model import min_max
from cervikit.ultrasound.segmentation.scan_area import find_scan_areas
from cervikit.ultrasound.training.architectures import SIZE, Settings
from cervikit.ultrasound.training.loss import forgive_unlabelled, one_hot

log = logging.getLogger(__name__)
PATIENCE, BATCH = 5, 4


@dataclass(frozen=True)
class Sample:
    """A scan area and its mask at the paper's size."""

    echoes: Array
    mask: Array
    labelled: tuple[bool, ...]

    @classmethod
    def of(cls, pixels: Array, mask: Array, labelled: tuple[bool, ...]) -> "Sample":
        area = find_scan_areas(pixels)[0]
        return cls(
            area.resized(SIZE), cv2.resize(mask[area.box.slices], SIZE, interpolation=cv2.INTER_NEAREST_EXACT), labelled
        )


def fit_paper_network(
    settings: Settings,
    train: Sequence[Sample],
    validation: Sequence[Sample],
    checkpoint: Path,
    *,
    epochs: int,
    seed: int,
) -> tuple[nn.Module, list[dict[str, Any]]]:
    """The network at its best validation Dice, and each epoch's figures. Stops when validation loss stalls."""
    torch.manual_seed(seed)
    device = best_device()
    networks = {"latest": settings.network().to(device)}
    networks["best"] = copy.deepcopy(network := networks["latest"])
    optimiser: torch.optim.Optimizer = (
        torch.optim.Adam(network.parameters(), settings.learning_rate)
        if settings.optimiser == "adam"
        else torch.optim.SGD(network.parameters(), settings.learning_rate, momentum=0.9)
    )
    history = load_checkpoint(checkpoint, networks, optimiser).get("history", [])
    while len(history) < epochs and not has_stalled([epoch["validation_loss"] for epoch in history]):
        rng = np.random.default_rng([seed, len(history)])
        epoch = {"epoch": len(history) + 1, "loss": _train_epoch(network, optimiser, train, rng, device)}
        epoch |= _validate(network, validation, device)
        if all(epoch["validation_dice"] > earlier["validation_dice"] for earlier in history):
            networks["best"].load_state_dict(network.state_dict())
        history.append(epoch)
        save_checkpoint(checkpoint, networks, optimiser, {"history": history})
        log.info("%s, epoch %d: validation Dice %.3f", settings.label, len(history), epoch["validation_dice"])
    return networks["best"].cpu().eval(), history


def has_stalled(losses: Sequence[float]) -> bool:
    return len(losses) > PATIENCE and min(losses[-PATIENCE:]) >= min(losses[:-PATIENCE])


def _augmentation(seed: int) -> transforms.Compose:
    """The paper names these steps but not their strengths. Zooming in crops to the centre."""
    both = ("image", "mask")
    steps = [
        transforms.RandFlipd(both, prob=0.1, spatial_axis=(0, 1)),  # a turn of 180°
        transforms.RandZoomd(
            both, prob=0.5, min_zoom=0.85, max_zoom=1.3, mode=("bilinear", "nearest-exact"), padding_mode="constant"
        ),
        transforms.RandGaussianNoised("image", prob=0.2, std=0.05),
        transforms.RandGaussianSmoothd("image", prob=0.2),
        transforms.RandAdjustContrastd("image", prob=0.4, gamma=(0.6, 1.6)),
    ]
    return transforms.Compose(steps).set_random_state(seed)


def _loss(logits: Tensor, masks: Tensor, samples: Sequence[Sample]) -> Tensor:
    targets, labelled = one_hot(masks), torch.tensor([sample.labelled for sample in samples], device=logits.device)
    return DiceLoss()(forgive_unlabelled(logits.float().softmax(1), targets, labelled), targets)


def _train_epoch(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    samples: Sequence[Sample],
    rng: np.random.Generator,
    device: torch.device,
) -> float:
    torch.manual_seed(int(rng.integers(2**31)))
    augment, losses = _augmentation(int(rng.integers(2**31))), []
    network.train()
    for indices in np.array_split(rng.permutation(len(samples)), math.ceil(len(samples) / BATCH)):
        batch = [samples[index] for index in indices]
        drawn = [augment({"image": min_max(sample.echoes)[None], "mask": sample.mask[None]}) for sample in batch]
        images, masks = (torch.stack([pair[key].as_tensor() for pair in drawn]).to(device) for key in ("image", "mask"))
        with fast_precision(device):
            logits = network(images)
        loss = _loss(logits, masks[:, 0], batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses))


@torch.no_grad()
def _validate(network: nn.Module, samples: Sequence[Sample], device: torch.device) -> dict[str, float]:
    network.eval()
    losses, overlaps = [], []
    for sample in samples:
        with fast_precision(device):
            logits = network(torch.from_numpy(min_max(sample.echoes))[None, None].to(device))
        losses.append(_loss(logits, torch.from_numpy(sample.mask)[None].to(device), [sample]).item())
        mask = as_labelled(logits[0].float().cpu().numpy().argmax(axis=0).astype(np.uint8), sample.labelled)
        overlaps += [
            dice(mask == value, sample.mask == value) for value in range(1, len(NAMES)) if value in sample.mask
        ]
    return {"validation_loss": float(np.mean(losses)), "validation_dice": float(np.mean(overlaps or [0]))}
