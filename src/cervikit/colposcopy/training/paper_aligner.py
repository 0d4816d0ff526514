"""The paper's unsupervised registration network: an encoder-decoder and a spatial transformer for each colour."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cervikit.core.arrays import Array
from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import train_steps

_ENCODER, _DECODER = (16, 32, 32, 32), (32, 32, 32, 16)
_SMOOTHNESS = 0.01


class Branch(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        skips = (2, *_ENCODER[:-1])
        self.down = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, 2, 1) for inputs, outputs in zip(skips, _ENCODER, strict=True)
        )
        inputs = (_ENCODER[-1], *(width + skip for width, skip in zip(_DECODER, skips[::-1], strict=True)))
        self.up = nn.ModuleList(
            nn.Conv2d(taken, outputs, 3, 1, 1) for taken, outputs in zip(inputs, _DECODER, strict=False)
        )
        self.flow = nn.Conv2d(inputs[-1], 2, 3, 1, 1)
        for layer in (*self.down, *self.up):
            nn.init.kaiming_normal_(layer.get_parameter("weight"), 0.2)
        for value in self.flow.parameters():
            nn.init.normal_(value, 0, 1e-5)

    def forward(self, pair: Tensor) -> Tensor:
        """One channel of the fixed and of the moving image, (N, 2, H, W) from 0 to 1, to (dx, dy) in pixels."""
        skips = [4 * (pair - pair.mean((2, 3), keepdim=True))]
        for layer in self.down:
            skips.append(functional.leaky_relu(layer(skips[-1]), 0.2))
        features = skips.pop()
        for layer in self.up:
            enlarged = functional.interpolate(functional.leaky_relu(layer(features), 0.2), scale_factor=2.0)
            features = torch.cat([enlarged, skips.pop()], dim=1)
        return 8 * self.flow(features)


def transformed(images: Tensor, flow: Tensor) -> Tensor:
    """The spatial transformer: images(p + flow(p))."""
    height, width = flow.shape[2:]
    grid = torch.stack(torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy"), dim=-1).to(flow)
    positions = (grid + flow.permute(0, 2, 3, 1)) / flow.new_tensor([width - 1, height - 1]) * 2 - 1
    return functional.grid_sample(images, positions, padding_mode="border", align_corners=True)


def fit_branches(
    branches: nn.ModuleDict, sequences: Sequence[Sequence[Array]], checkpoint: Path, *, steps: int, seed: int
) -> None:
    """A step is one random pair. Each sequence gets as many steps in a row as it has frames, and then the next."""
    order = np.random.default_rng(seed).permutation(len(sequences))
    turns = np.repeat(order, [len(sequences[index]) for index in order])

    def loss_of(rng: np.random.Generator, device: torch.device, step: int) -> Tensor:
        frames = sequences[turns[step % len(turns)]]
        pair = torch.from_numpy(
            np.array([_augmented(frames[index], rng) for index in rng.choice(len(frames), 2, replace=False)])
        ).to(device)
        channels = dict(zip(("red", "green", "blue"), pair.unbind(-1), strict=True)) | {
            "grey": pair @ pair.new_tensor([0.299, 0.587, 0.114])
        }
        loss = pair.new_zeros(())
        for name, branch in branches.items():
            images = channels[name][None]
            with fast_precision(device):
                flow = branch(images).float()
            variation = (flow.diff(dim=2).square().mean() + flow.diff(dim=3).square().mean()) / 2
            loss = loss + functional.mse_loss(transformed(images[:, 1:], flow), images[:, :1]) + _SMOOTHNESS * variation
        return loss

    train_steps(branches, loss_of, checkpoint, steps=steps, learning_rate=5e-4, seed=seed, weight_decay=0)


def _augmented(pixels: Array, rng: np.random.Generator) -> Array:
    """Colour shift, contrast, sharpening and noise. As in the paper, nothing is moved."""
    light = pixels / np.float32(255)
    light = light + rng.uniform(0, 0.5) * (light - cv2.blur(light, (3, 3)))
    light = (light - light.mean()) * rng.uniform(0.93, 1.07) + light.mean() + rng.normal(0, 0.01, 3).astype(np.float32)
    return light + rng.uniform(0, 0.01) * rng.standard_normal(light.shape, np.float32)
