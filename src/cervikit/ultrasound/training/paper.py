"""Train one of the paper's networks as the paper does."""

import copy
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
from monai import transforms
from monai.losses import DiceLoss
from torch import Tensor, nn

from cervikit.core.arrays import Array
from cervikit.core.datasets.metrics import dice
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.tables.rows import views
from cervikit.core.training.checkpoint import load_checkpoint, save_checkpoint
from cervikit.core.training.device import best_device, fast_precision
from cervikit.ultrasound.evaluation.scores import as_labelled
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.mask_ensemble import min_max
from cervikit.ultrasound.segmentation.scan_area import find_scan_areas
from cervikit.ultrasound.training.architectures import SIZE, Settings
from cervikit.ultrasound.training.epochs import Epoch
from cervikit.ultrasound.training.loss import forgive_unlabelled, one_hot

log = logging.getLogger(__name__)

_PATIENCE = 5  # epochs without a better validation loss
_BATCH_SIZE = 4
_SGD_MOMENTUM = 0.9


@dataclass(frozen=True)
class Sample:
    """A scan area and its mask at the paper's size."""

    echoes: Array
    mask: Array
    labelled: tuple[bool, ...]

    @classmethod
    def of(cls, pixels: Array, mask: Array, labelled: tuple[bool, ...]) -> Self:
        """From a whole image and its mask."""
        area = find_scan_areas(pixels)[0]
        small_mask = cv2.resize(mask[area.box.slices], SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
        return cls(area.resized(SIZE), small_mask, labelled)


@dataclass(frozen=True)
class Fitted:
    network: nn.Module  # as it was at its best validation Dice
    history: list[Epoch]


def fit_paper_network(
    settings: Settings,
    train: Sequence[Sample],
    validation: Sequence[Sample],
    checkpoint: Path,
    *,
    epochs: int,
    seed: int,
    progress: Progress = False,
) -> Fitted:
    """Train for `epochs`, or until the validation loss stalls, resuming from the checkpoint if there is one."""
    torch.manual_seed(seed)
    device = best_device()
    network = settings.network().to(device)
    best = copy.deepcopy(network)
    optimiser = _optimiser(network, settings)
    saved_networks = {"latest": network, "best": best}
    saved = load_checkpoint(checkpoint, saved_networks, optimiser)
    history = [Epoch.from_view(stored) for stored in saved.get("history", [])]

    with progress_bar(epochs - len(history), progress) as advance:
        while len(history) < epochs and not has_stalled([earlier.validation_loss for earlier in history]):
            rng = np.random.default_rng([seed, len(history)])
            loss = _train_epoch(network, optimiser, train, rng, device)
            validation_loss, validation_dice = _validate(network, validation, device)
            if all(validation_dice > earlier.validation_dice for earlier in history):
                best.load_state_dict(network.state_dict())
            number = len(history) + 1
            history.append(
                Epoch(epoch=number, loss=loss, validation_loss=validation_loss, validation_dice=validation_dice)
            )
            save_checkpoint(checkpoint, saved_networks, optimiser, {"history": views(history)})
            log.info("%s, epoch %d: validation Dice %.3f", settings.label, number, validation_dice)
            advance()
    return Fitted(best.cpu().eval(), history)


def has_stalled(losses: Sequence[float]) -> bool:
    """Whether none of the latest epochs has improved on those before them."""
    if len(losses) <= _PATIENCE:
        return False
    return min(losses[-_PATIENCE:]) >= min(losses[:-_PATIENCE])


def _optimiser(network: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    if settings.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), settings.learning_rate)
    return torch.optim.SGD(network.parameters(), settings.learning_rate, momentum=_SGD_MOMENTUM)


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


def _dice_loss(logits: Tensor, masks: Tensor, samples: Sequence[Sample]) -> Tensor:
    targets = one_hot(masks)
    labelled = torch.tensor([sample.labelled for sample in samples], device=logits.device)
    probabilities = forgive_unlabelled(logits.float().softmax(1), targets, labelled)
    return DiceLoss()(probabilities, targets)


def _train_epoch(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    samples: Sequence[Sample],
    rng: np.random.Generator,
    device: torch.device,
) -> float:
    """Returns the batches' mean loss."""
    torch.manual_seed(int(rng.integers(2**31)))
    augment = _augmentation(int(rng.integers(2**31)))
    batch_count = math.ceil(len(samples) / _BATCH_SIZE)
    losses = []
    network.train()
    for indices in np.array_split(rng.permutation(len(samples)), batch_count):
        batch = [samples[index] for index in indices]
        augmented = [augment({"image": min_max(sample.echoes)[None], "mask": sample.mask[None]}) for sample in batch]
        images = torch.stack([pair["image"].as_tensor() for pair in augmented]).to(device)
        masks = torch.stack([pair["mask"].as_tensor() for pair in augmented]).to(device)
        with fast_precision(device):
            logits = network(images)
        loss = _dice_loss(logits, masks[:, 0], batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses))


@torch.no_grad()
def _validate(network: nn.Module, samples: Sequence[Sample], device: torch.device) -> tuple[float, float]:
    """The mean loss, and the mean Dice over the classes that each sample's mask holds."""
    network.eval()
    losses = []
    dice_scores = []
    for sample in samples:
        image = torch.from_numpy(min_max(sample.echoes))[None, None].to(device)
        truth = torch.from_numpy(sample.mask)[None].to(device)
        with fast_precision(device):
            logits = network(image)
        losses.append(_dice_loss(logits, truth, [sample]).item())
        strongest = logits[0].float().cpu().numpy().argmax(axis=0).astype(np.uint8)
        predicted = as_labelled(strongest, sample.labelled)
        for value in range(1, len(NAMES)):
            if value in sample.mask:
                dice_scores.append(dice(predicted == value, sample.mask == value))
    mean_dice = float(np.mean(dice_scores)) if dice_scores else 0.0
    return float(np.mean(losses)), mean_dice
