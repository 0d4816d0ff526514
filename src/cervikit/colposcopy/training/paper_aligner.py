"""The paper's unsupervised registration network: an encoder-decoder and a spatial transformer for each colour."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cervikit.colposcopy.registration.paper_network import CHANNELS
from cervikit.core.arrays import Array
from cervikit.core.runs.progress import Progress
from cervikit.core.training.device import fast_precision
from cervikit.core.training.loop import train_steps

_ENCODER_WIDTHS = (16, 32, 32, 32)
_DECODER_WIDTHS = (32, 32, 32, 16)
_LEAK = 0.2
# These bring the input and the flow to the sizes that a network learns fastest.
_INPUT_GAIN = 4
_FLOW_GAIN = 8
_SMOOTHNESS_WEIGHT = 1.0
_WINDOW = 9  # pixels
_MIN_VARIANCE_PRODUCT = 1e-7  # a flat window has no correlation
_PIXELS_PER_STEP = 8 * 64 * 48  # eight pairs at the bundled size, and the paper's one pair at any large size
_GREY_WEIGHTS = (0.299, 0.587, 0.114)


class Branch(nn.Module):
    """A U-Net for one channel. Its layers' names are those of the weights in a model's ONNX files."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList()
        self.up = nn.ModuleList()
        skip_widths = []
        width = 2
        for next_width in _ENCODER_WIDTHS:
            self.down.append(nn.Conv2d(width, next_width, 3, stride=2, padding=1))
            skip_widths.append(width)
            width = next_width
        for next_width in _DECODER_WIDTHS:
            self.up.append(nn.Conv2d(width, next_width, 3, padding=1))
            width = next_width + skip_widths.pop()
        self.flow = nn.Conv2d(width, 2, 3, padding=1)
        for layer in (*self.down, *self.up):
            nn.init.kaiming_normal_(layer.get_parameter("weight"), _LEAK)
        for parameter in self.flow.parameters():
            nn.init.normal_(parameter, 0, 1e-5)  # so that it starts by moving nothing

    def forward(self, pair: Tensor) -> Tensor:
        """From one channel of the fixed and of the moving image, (N, 2, H, W) in 0 to 1, to (dx, dy) in pixels."""
        features = _INPUT_GAIN * (pair - pair.mean((2, 3), keepdim=True))
        skips = []
        for layer in self.down:
            skips.append(features)
            features = functional.leaky_relu(layer(features), _LEAK)
        for layer in self.up:
            features = functional.leaky_relu(layer(features), _LEAK)
            enlarged = functional.interpolate(features, scale_factor=2.0)
            features = torch.cat([enlarged, skips.pop()], dim=1)
        return _FLOW_GAIN * self.flow(features)


def fit_branches(
    branches: nn.ModuleDict,
    sequences: Sequence[Sequence[Array]],
    checkpoint: Path,
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    progress: Progress = False,
) -> None:
    """A step draws a few sequences, and two frames of each. The branches see the same pairs, and their losses add."""
    height, width = sequences[0][0].shape[:2]
    batch_size = max(_PIXELS_PER_STEP // (width * height), 1)

    def random_pair(rng: np.random.Generator) -> list[Array]:
        frames = sequences[int(rng.integers(len(sequences)))]
        return [_augmented(frames[index], rng) for index in rng.choice(len(frames), 2, replace=False)]

    def loss_of(rng: np.random.Generator, device: torch.device, _step: int) -> Tensor:
        rgb_pairs = torch.from_numpy(np.array([random_pair(rng) for _ in range(batch_size)], np.float32)).to(device)
        loss = rgb_pairs.new_zeros(())
        for channel, branch in branches.items():
            pairs = _channel_of(rgb_pairs, channel)
            with fast_precision(device):
                flow = branch(pairs.contiguous(memory_format=torch.channels_last)).float()
            fixed = pairs[:, :1]
            moving = pairs[:, 1:]
            mismatch = 1 - _local_correlation(_warped(moving, flow), fixed)
            loss = loss + mismatch + _SMOOTHNESS_WEIGHT * _roughness(flow)
        return loss

    train_steps(
        branches,
        loss_of,
        checkpoint,
        steps=steps,
        learning_rate=learning_rate,
        seed=seed,
        weight_decay=0,
        progress=progress,
    )


def _channel_of(rgb: Tensor, channel: str) -> Tensor:
    if channel == "grey":
        return rgb @ rgb.new_tensor(_GREY_WEIGHTS)
    return rgb[..., CHANNELS.index(channel)]


def _warped(images: Tensor, flow: Tensor) -> Tensor:
    """The spatial transformer: images(p + flow(p))."""
    height, width = flow.shape[2:]
    grid = torch.stack(torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy"), dim=-1).to(flow)
    positions = grid + flow.permute(0, 2, 3, 1)
    from_minus_one_to_one = positions / flow.new_tensor([width - 1, height - 1]) * 2 - 1
    return functional.grid_sample(images, from_minus_one_to_one, padding_mode="border", align_corners=True)


def _local_correlation(first: Tensor, second: Tensor) -> Tensor:
    """The squared correlation within a window around each pixel, averaged. A change of light leaves it as it is."""
    first_mean = _window_means(first)
    second_mean = _window_means(second)
    covariance = _window_means(first * second) - first_mean * second_mean
    first_variance = _window_means(first.square()) - first_mean.square()
    second_variance = _window_means(second.square()) - second_mean.square()
    return (covariance.square() / (first_variance * second_variance + _MIN_VARIANCE_PRODUCT)).mean()


def _window_means(images: Tensor) -> Tensor:
    """As two matrix products, which a CPU does several times faster than it pools one channel."""

    def averaging(length: int) -> Tensor:
        places = torch.arange(length, device=images.device)
        within = (places[:, None] - places).abs() <= _WINDOW // 2
        return within / within.sum(1, keepdim=True)

    height, width = images.shape[2:]
    return averaging(height) @ images @ averaging(width).T


def _roughness(flow: Tensor) -> Tensor:
    """The mean squared difference between neighbouring pixels' flow."""
    return (flow.diff(dim=2).square().mean() + flow.diff(dim=3).square().mean()) / 2


def _augmented(pixels: Array, rng: np.random.Generator) -> Array:
    """Sharpening, contrast, colour shift and noise, from 0 to 1. As in the paper, nothing is moved."""
    light = pixels / np.float32(255)
    detail = light - cv2.blur(light, (3, 3))
    light = light + rng.uniform(0, 0.5) * detail
    contrast = rng.uniform(0.93, 1.07)
    colour_shift = rng.normal(0, 0.01, 3).astype(np.float32)
    light = (light - light.mean()) * contrast + light.mean() + colour_shift
    noise = rng.uniform(0, 0.003) * rng.standard_normal(light.shape, np.float32)
    return light + noise
