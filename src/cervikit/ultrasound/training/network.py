"""The default network's trained part: small heads on the frozen backbone's features.

Layers' names are keys in stored weights. A number in a name is the layer's stride, in the view's pixels.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cervikit.core.training.layers import Residual, convolution
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.canal_network import (
    CANAL_POINTS,
    FEATURE_CHANNELS,
    PATCH,
    PATCH_GRID,
    Judgement,
)

CELL = PATCH // 2  # a heatmap's cell, in the view's pixels
_WIDTH = 96
_FINE_WIDTH = 32
_ATTENTION_HEADS = 3
_SHARPENING = 2  # a point is the mean of its squared heatmap, so that a faint second peak does not drag it away


class Answer(NamedTuple):
    """Logits for N views."""

    classes: Tensor  # (N, 5, h, w), in cells of a quarter of a patch's side
    heatmaps: Tensor  # (N, CANAL_POINTS, cells)
    judgements: Tensor  # (N, judgements)


def cell_centres() -> Tensor:
    """(cells, 2): where each cell of a heatmap lies in the view."""
    columns, rows = PATCH_GRID
    y, x = torch.meshgrid(torch.arange(2 * rows), torch.arange(2 * columns), indexing="ij")
    return (torch.stack([x, y], dim=2).flatten(0, 1) + 0.5) * CELL - 0.5


def points_of(heatmaps: Tensor) -> Tensor:
    """From logits to (N, CANAL_POINTS, 2), in the view's pixels."""
    return (_SHARPENING * heatmaps).softmax(2) @ cell_centres().to(heatmaps.device)


class _Attention(nn.Module):
    """Lets each patch consult every other, since an os is known by the whole cervix around it."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(_WIDTH)
        self.query_key_value = nn.Conv2d(_WIDTH, 3 * _WIDTH, 1)
        self.attended = nn.Conv2d(_WIDTH, _WIDTH, 1)

    def forward(self, features: Tensor) -> Tensor:
        patches = self.query_key_value(self.norm(features)).flatten(2).transpose(1, 2)
        query, key, value = patches.unflatten(2, (3 * _ATTENTION_HEADS, -1)).transpose(1, 2).chunk(3, dim=1)
        # Written out, because torch's own attention learns several times as slowly on a CPU at this size.
        weights = (query * query.shape[3] ** -0.5 @ key.transpose(2, 3)).softmax(3)
        mixed = (weights @ value).transpose(1, 2)
        return features + self.attended(mixed.flatten(2).unflatten(1, features.shape[2:]).permute(0, 3, 1, 2))


class Head(nn.Module):
    """One member of the ensemble."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Sequential(convolution(FEATURE_CHANNELS, _WIDTH, size=1), nn.Dropout2d(0.1))
        self.context = nn.Sequential(
            Residual(_WIDTH, _WIDTH),
            _Attention(),
            Residual(_WIDTH, _WIDTH, dilation=2),
        )
        self.widen = convolution(_WIDTH, 4 * _FINE_WIDTH, size=1)  # for each of a patch's 2 × 2 cells
        self.pixels7 = nn.Conv2d(1, _FINE_WIDTH, 2 * CELL - 1, stride=CELL, padding=CELL // 2)
        self.fuse7 = Residual(_FINE_WIDTH, _FINE_WIDTH)
        self.classify = nn.Conv2d(_FINE_WIDTH, 4 * len(NAMES), 1)
        self.locate = nn.Conv2d(_FINE_WIDTH, CANAL_POINTS, 1)
        self.judge = nn.Sequential(nn.Linear(3 * _WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, len(Judgement)))

    def forward(self, views: Tensor, features: Tensor) -> Answer:
        """From (N, 1, H, W) views, and their patches' features as `feature_grid` gives them."""
        at14 = self.context(self.embed(features))
        at7 = self.fuse7(torch.pixel_shuffle(self.widen(at14), 2) + self.pixels7(views))
        heatmaps = self.locate(at7)

        ora = heatmaps[:, [0, -1]].detach().flatten(2).softmax(2).unflatten(2, heatmaps.shape[2:])
        ora_by_patch = 4 * nn.functional.avg_pool2d(ora, 2).flatten(2)
        at_ora = ora_by_patch.to(at14.dtype) @ at14.flatten(2).transpose(1, 2)
        judgements = self.judge(torch.cat([at14.mean((2, 3)), at_ora.flatten(1)], dim=1))
        return Answer(torch.pixel_shuffle(self.classify(at7), 2), heatmaps.flatten(2), judgements)


def feature_grid(features: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """From (N, patches, channels) int8 to (N, channels, rows, columns)."""
    columns, rows = PATCH_GRID
    return features.to(dtype).unflatten(1, (rows, columns)).permute(0, 3, 1, 2)


class Heads(nn.Module):
    """The ensemble, with the outputs that `CanalNetwork` reads."""

    def __init__(self, members: list[Head]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, views: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        grid = feature_grid(features)
        answers = [member(views, grid) for member in self.members]
        classes, heatmaps, judgements = (torch.stack(outputs, dim=1) for outputs in zip(*answers, strict=True))
        canals = points_of(heatmaps.flatten(0, 1)).unflatten(0, heatmaps.shape[:2])
        distances = (cell_centres() - canals[..., None, :]).square().sum(4).sqrt()
        scatter = (heatmaps.softmax(3) * distances).sum(3)
        # ONNX Runtime's softmax is slow on any axis but the last.
        probabilities = classes.movedim(2, 4).softmax(4).mean(1).movedim(3, 1)
        return probabilities, canals, scatter, judgements.sigmoid().mean(1)
