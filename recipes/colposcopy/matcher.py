"""The coarse stage's network: a descriptor for each patch of tissue, which other photos of that tissue share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from matcher_views import Pair, random_crops
from torch import Tensor, nn
from torch.nn import functional

from cervikit.colposcopy.photo import WORKING_AREA, Photo
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.training.resnet import Encoder, doubled
from cervikit.core.arrays import Array
from cervikit.core.training.device import fast_precision
from cervikit.core.training.export import Exported, to_onnx
from cervikit.core.training.layers import convolution
from cervikit.core.training.loop import train_steps

SIZE = (320, 240)
SCALE = (WORKING_AREA / SIZE[0] / SIZE[1]) ** 0.5  # a photo's pixels for each of the network's
PATIENTS_IN_BATCH = 5
ENCODER_RATE = 0.5  # of the learning rate


class MatcherNet(Encoder):
    def __init__(self) -> None:
        super().__init__()
        self.narrow = convolution(256, 128, size=1)
        self.fuse = convolution(128, 128)
        self.describe = nn.Conv2d(128, 64, 1)

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) to descriptors (N, 64, H/8, W/8), which are not yet of unit length."""
        features = self.encode(images)
        return self.describe(self.fuse(features.at8 + doubled(self.narrow(features.at16))))


def fit_matcher(
    network: MatcherNet,
    sources: Sequence[Sequence[Pair]],
    checkpoint: Path,
    *,
    steps: int,
    learning_rate: float,
    seed: int,
) -> None:
    """Each of the `sources` is drawn from equally. The other patients of a batch supply the hardest wrong matches."""

    def loss_of(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        crops = [random_crops(pair, SCALE, rng) for pair in pairs_of_different_patients(sources, rng)]
        images = np.array([crop.first for crop in crops] + [crop.second for crop in crops])
        matches = torch.block_diag(*(torch.from_numpy(crop.matches) for crop in crops))
        with fast_precision(device):
            descriptors = network(torch.from_numpy(images).to(device))
        return matching_loss(descriptors.float(), matches.to(device))

    groups = network.parameter_groups(ENCODER_RATE)
    train_steps(network, loss_of, checkpoint, steps=steps, learning_rate=learning_rate, seed=seed, groups=groups)


def pairs_of_different_patients(sources: Sequence[Sequence[Pair]], rng: np.random.Generator) -> list[Pair]:
    by_case: dict[str, Pair] = {}
    while len(by_case) < PATIENTS_IN_BATCH:
        source = sources[rng.integers(len(sources))]
        pair = source[rng.integers(len(source))]
        by_case[pair.case] = pair
    return list(by_case.values())


def matching_loss(descriptors: Tensor, matches: Tensor) -> Tensor:
    """Cross-entropy of a softmax over the cells' similarities, in both directions.

    `descriptors` are of all first crops and then all second crops. `matches` is (first cells, second cells).
    """
    by_cell = functional.normalize(descriptors, dim=1).permute(0, 2, 3, 1).flatten(0, 2)
    first, second = by_cell.chunk(2)
    logits = first @ second.T / Matcher.TEMPERATURE
    log_probabilities = logits.log_softmax(0) + logits.log_softmax(1)
    return -(matches * log_probabilities).sum() / (2 * matches.sum().clamp_min(1))


def export_matcher(network: MatcherNet, photos: Sequence[Photo]) -> Exported:
    images = np.array([photo.network_input(SIZE) for photo in photos])
    return to_onnx(network, images, batch=1, quantise=True, any_size=True, agreement=mean_cosine)


def mean_cosine(first: Array, second: Array) -> float:
    dot_products = (first * second).sum(axis=1)
    return float(np.mean(dot_products / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)))
