"""What the matcher learns from: two crops of the same tissue, and which of their cells match."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, coordinates, network_input, size_of
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.training.views import relit, sampled, window
from cervikit.core.arrays import Array

CROP_SIZE = (144, 144)
CELLS_IN_ROW = CROP_SIZE[0] // Matcher.CELL
MIN_CELLS_TO_FOLLOW = 21  # of known position, for the second crop to be placed by them
# Squared distances, in cells.
MATCH_SPREAD = 0.4
MAX_MATCH_DISTANCE = 0.6


@dataclass(frozen=True)
class Pair:
    """`positions` (H, W, 2) says where each pixel of the first photo lies in the second; far outside where unknown."""

    case: str
    first: Photo
    second: Photo
    positions: Array

    @classmethod
    def of_one(cls, case: str, photo: Photo) -> Self:
        return cls(case, photo, photo, coordinates(size_of(photo.pixels)))


@dataclass(frozen=True)
class Crops:
    first: Array  # the network's input, (3, H, W)
    second: Array
    matches: Array  # how much each cell of the first falls on each cell of the second


def random_crops(pair: Pair, usual_scale: float, rng: np.random.Generator) -> Crops:
    """`usual_scale` is a photo's pixels for each of the network's."""
    extent = np.array(size_of(pair.first.pixels))
    angle = rng.uniform(-np.pi, np.pi)
    scale = usual_scale * np.exp(rng.uniform(-0.3, 0.3))
    centre = rng.uniform(0.25, 0.75, 2) * extent
    first_window = window(CROP_SIZE, rng, centre=centre, scale=scale, angle=angle)

    first_grid = cell_centres(first_window)
    in_first = first_grid.reshape(-1, 2)
    in_second = sampled(pair.positions, first_grid, cv2.BORDER_REPLICATE).reshape(-1, 2)
    is_inside = (in_first > 0) & (in_first < extent - 1) & (in_second > 0) & (in_second < size_of(pair.second.pixels))
    is_known = is_inside.all(axis=1)
    if is_known.sum() >= MIN_CELLS_TO_FOLLOW:
        centre = in_second[is_known].mean(axis=0)
        scale = scale * zoom_between(in_first[is_known], in_second[is_known])
    second_window = window(
        CROP_SIZE,
        rng,
        centre=centre + rng.normal(0, 16, 2) * scale,
        scale=scale * np.exp(rng.uniform(-0.33, 0.33)),
        angle=angle + rng.normal(0, 0.14),
        bend=rng.uniform(0, 3),
    )

    is_one_photo = pair.first is pair.second
    return Crops(
        first=random_input(pair.first, first_window, is_one_photo, rng),
        second=random_input(pair.second, second_window, is_one_photo, rng),
        matches=soft_matches(in_second, is_known, cell_centres(second_window).reshape(-1, 2)),
    )


def cell_centres(positions: Array) -> Array:
    middle = Matcher.CELL // 2
    return positions[middle :: Matcher.CELL, middle :: Matcher.CELL].copy()


def zoom_between(points: Array, moved: Array) -> float:
    """Of the linear map that fits best."""
    linear = np.linalg.lstsq(points - points.mean(axis=0), moved - moved.mean(axis=0))[0]
    return np.sqrt(abs(np.linalg.det(linear)))


def soft_matches(wanted: Array, is_known: Array, cells: Array) -> Array:
    """A row for each `wanted` place, which shares 1 among the `cells` near it; or 0 if none is, or it is unknown."""
    spacing = np.linalg.norm(np.diff(cells[:CELLS_IN_ROW], axis=0), axis=1).mean()
    squared_distances = ((wanted[:, None] - cells) ** 2).sum(axis=-1) / spacing**2
    has_match = is_known & (squared_distances.min(axis=1) < MAX_MATCH_DISTANCE)
    weights = np.exp(-squared_distances / MATCH_SPREAD)
    weights[~has_match] = 0
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-6)).astype(np.float32)


def random_input(photo: Photo, positions: Array, always_relight: bool, rng: np.random.Generator) -> Array:
    """Two real photos often differ enough as they are, but two crops of one photo never do."""
    pixels = sampled(photo.pixels, positions)
    if always_relight or rng.random() < 0.5:
        pixels = relit(pixels, rng)
    white_balance = np.exp(rng.normal(0, 0.04, 3)).astype(np.float32)
    return network_input(pixels, photo.mean * white_balance)
