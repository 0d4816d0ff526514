"""The coarse stage's network: a descriptor for each patch of tissue, which other photos of that tissue share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cervikit.colposcopy.photo import WORKING_AREA, Photo, coordinates, network_input, size_of
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.training.views import relit, sampled, window
from cervikit.core.arrays import Array
from cervikit.core.training.device import fast_precision
from cervikit.core.training.export import to_onnx
from cervikit.core.training.loop import train_steps
from cervikit.core.training.resnet import Encoder, convolution, doubled

SIZE, CELL, TEMPERATURE = (320, 240), Matcher.CELL, Matcher.TEMPERATURE
_CROP, _PAIRS = (144, 144), 5
_SCALE = (WORKING_AREA / SIZE[0] / SIZE[1]) ** 0.5


class MatcherNet(Encoder):
    def __init__(self) -> None:
        super().__init__(channels=3)
        self.narrow, self.fuse, self.describe = convolution(256, 128, 1), convolution(128, 128), nn.Conv2d(128, 64, 1)

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) to descriptors (N, 64, H/8, W/8), of any length."""
        _, at8, at16 = self.encode(images)
        return self.describe(self.fuse(at8 + doubled(self.narrow(at16))))


@dataclass(frozen=True)
class Pair:
    """`positions` (H, W, 2) says where each pixel of the first photo lies in the second; far outside where unknown."""

    case: str
    first: Photo
    second: Photo
    positions: Array

    @classmethod
    def of_one(cls, case: str, photo: Photo) -> "Pair":
        return cls(case, photo, photo, coordinates(size_of(photo.pixels)))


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
        pairs: dict[str, Pair] = {}
        while len(pairs) < _PAIRS:
            source = sources[int(rng.integers(len(sources)))]
            pair = source[int(rng.integers(len(source)))]
            pairs[pair.case] = pair
        first, second, targets = (
            torch.from_numpy(np.array(part)).to(device)
            for part in zip(*(_views(pair, rng) for pair in pairs.values()), strict=True)
        )
        with fast_precision(device):
            described = network(torch.cat([first, second]))
        ours, theirs = functional.normalize(described.float(), dim=1).permute(0, 2, 3, 1).flatten(0, 2).chunk(2)
        logits, shares = ours @ theirs.T / TEMPERATURE, torch.block_diag(*targets)
        return -(shares * (logits.log_softmax(0) + logits.log_softmax(1))).sum() / (2 * shares.sum().clamp_min(1))

    train_steps(
        network, loss_of, checkpoint, steps=steps, learning_rate=learning_rate, seed=seed, shares=network.rates(0.5)
    )


def _views(pair: Pair, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Two crops, and how much each cell of the first falls on each cell of the second."""
    extent, turn, scale = (
        np.array(size_of(pair.first.pixels)),
        rng.uniform(-np.pi, np.pi),
        _SCALE * np.exp(rng.uniform(-0.3, 0.3)),
    )
    centre = rng.uniform(0.25, 0.75, 2) * extent
    here = window(_CROP, centre, scale, turn, 0, rng)
    wanted = sampled(pair.positions, here[CELL // 2 :: CELL, CELL // 2 :: CELL].copy(), cv2.BORDER_REPLICATE).reshape(
        -1, 2
    )
    cells = here[CELL // 2 :: CELL, CELL // 2 :: CELL].reshape(-1, 2)
    known = ((cells > 0) & (cells < extent - 1) & (wanted > 0) & (wanted < size_of(pair.second.pixels))).all(axis=1)
    if known.sum() > 20:
        linear = np.linalg.lstsq(cells[known] - cells[known].mean(axis=0), wanted[known] - wanted[known].mean(axis=0))[
            0
        ]
        centre, scale = wanted[known].mean(axis=0), scale * np.sqrt(abs(np.linalg.det(linear)))
    there = window(
        _CROP,
        centre + rng.normal(0, 16, 2) * scale,
        scale * np.exp(rng.uniform(-0.33, 0.33)),
        turn + rng.normal(0, 0.14),
        rng.uniform(0, 3),
        rng,
    )
    theirs = there[CELL // 2 :: CELL, CELL // 2 :: CELL].reshape(-1, 2)
    spacing = np.linalg.norm(np.diff(theirs[:18], axis=0), axis=1).mean()
    distances = ((wanted[:, None] - theirs) ** 2).sum(axis=-1) / spacing**2
    shares = np.exp(-distances / 0.4) * (known & (distances.min(axis=1) < 0.6))[:, None]
    crops = []
    for photo, positions in ((pair.first, here), (pair.second, there)):
        pixels = sampled(photo.pixels, positions)
        # Two real photos differ enough as they are.
        pixels = relit(pixels, rng) if pair.first is pair.second or rng.random() < 0.5 else pixels
        crops.append(network_input(pixels, photo.mean * np.exp(rng.normal(0, 0.04, 3)).astype(np.float32)))
    return crops[0], crops[1], (shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-6)).astype(np.float32)


def export_matcher(network: MatcherNet, photos: Sequence[Photo]) -> tuple[bytes, dict[str, float]]:
    def cosine(first: Array, second: Array) -> float:
        return float(
            np.mean((first * second).sum(axis=1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1))
        )

    images = np.array([photo.network_input(SIZE) for photo in photos])
    return to_onnx(network, images, batch=1, quantise=True, any_size=True, agreement=cosine)
