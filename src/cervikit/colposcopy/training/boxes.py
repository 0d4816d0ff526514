"""The DETR's boxes. A box's last axis is its centre x, centre y, width and height, as shares of the image."""

import torch
from torch import Tensor


def boxes_around(masks: Tensor) -> Tensor:
    """From (N, H, W), between 0 and 1, to (N, 4)."""
    inside = masks > 0.5
    left, right = _extent(inside.any(1))
    top, bottom = _extent(inside.any(2))
    return torch.stack([(left + right) / 2, (top + bottom) / 2, right - left, bottom - top], dim=-1)


def box_costs(boxes: Tensor, truth: Tensor) -> Tensor:
    """The L1 distance + 1 - the generalised IoU, which is intersection / union - (hull - union) / hull.

    The hull is the smallest box around both.
    """
    low, high = _corners(boxes)
    true_low, true_high = _corners(truth)
    intersection = (torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp_min(0).prod(-1)
    union = _area(boxes) + _area(truth) - intersection
    hull = (torch.maximum(high, true_high) - torch.minimum(low, true_low)).prod(-1)
    l1_distance = (boxes - truth).abs().sum(-1)
    generalised_iou = intersection / union - (hull - union) / hull
    return l1_distance + 1 - generalised_iou


def _extent(present: Tensor) -> tuple[Tensor, Tensor]:
    """Where the true values of each row (N, length) start and end, as shares of its length."""
    length = present.shape[1]
    start = present.float().argmax(1)
    end = length - present.float().flip(1).argmax(1)
    return start / length, end / length


def _corners(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2


def _area(boxes: Tensor) -> Tensor:
    return boxes[..., 2:].prod(-1)
