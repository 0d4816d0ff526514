"""Shadows, boxes and smears that hide part of a training view, and whether an os can still be seen through them."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.segmentation.windows import VIEW_SIZE

_AT_OS_PROBABILITY = 0.2  # that something is put on an os, or close to it
_ELSEWHERE_PROBABILITY = 0.15
# Of the echoes around an os. Between the two, people would differ, and the network is not told.
_MAX_HIDDEN_SHARE = 0.2
_MIN_SEEN_SHARE = 0.5
_OS_RADIUS = 0.05  # of the cervix's size


@dataclass(frozen=True)
class Places:
    """Where each pixel of a view lies, as (H, W) arrays in the example's pixels."""

    right: Array  # on the scanner's screen
    down: Array
    depth: Array  # from the probe
    heading: Array  # radians from straight down


@dataclass(frozen=True)
class Cover:
    """`passed` is the share of each echo that is left, and `shade` the brightness that takes the rest's place."""

    passed: Array
    shade: float = 0.0
    grain: float = 0.0  # the contrast of that shade's speckle
    smear: float = 0.0  # if above 0, their place is taken by themselves, blurred by this many of the view's pixels


def random_covers(places: Places, ora: Array, cervix_size: float, rng: np.random.Generator) -> list[Cover]:
    """`ora` are in the view's pixels, and `cervix_size` in the example's."""
    spots = []
    if rng.random() < _AT_OS_PROBABILITY:
        spots.append(ora[0] if rng.random() < 0.55 else ora[1])
    if rng.random() < _ELSEWHERE_PROBABILITY:
        spots.append(rng.uniform(0, 1, 2) * VIEW_SIZE)
    covers = []
    for spot in spots:
        column, row = np.clip(spot, 0, np.subtract(VIEW_SIZE, 1)).astype(int)
        draw = (_box, _smear, _deep_shadow)[rng.choice(3, p=(0.28, 0.3, 0.42))]
        covers.append(draw(places, (row, column), cervix_size, rng))
    return covers


def is_seen(os: Array, passed: Array, cervix_size: float) -> float:
    """1, 0, or NaN if it is doubtful. The os and `cervix_size` are in the view's pixels."""
    side = 1 + 2 * max(round(_OS_RADIUS * cervix_size), 1)
    around = cv2.getRectSubPix(np.pad(passed, 1), (side, side), (os + 1).tolist())
    share = float(around.mean())
    if share < _MAX_HIDDEN_SHARE:
        return 0.0
    return 1.0 if share > _MIN_SEEN_SHARE else np.nan


def _box(places: Places, spot: tuple[int, int], cervix_size: float, rng: np.random.Generator) -> Cover:
    """A label, a redaction or a blot."""
    half_width = rng.uniform(0.08, 0.45) * cervix_size
    half_height = rng.uniform(0.07, 0.3) * cervix_size
    across = np.abs((places.right - places.right[spot]) / half_width + rng.uniform(-0.9, 0.9))
    down = np.abs((places.down - places.down[spot]) / half_height + rng.uniform(-0.9, 0.9))
    from_centre = np.maximum(across, down) if rng.random() < 0.8 else np.hypot(across, down) / 1.2
    passed = cv2.blur((from_centre > 1).astype(np.float32), (2, 2))
    return Cover(passed, shade=0.0 if rng.random() < 0.6 else rng.uniform(0, 1.2))


def _smear(places: Places, spot: tuple[int, int], cervix_size: float, rng: np.random.Generator) -> Cover:
    """A patch in which no anatomy is left: blurred out, or filled with an even haze."""
    radius = rng.uniform(0.14, 0.35) * cervix_size
    across = (places.right - places.right[spot]) / radius + rng.uniform(-0.5, 0.5)
    down = (places.down - places.down[spot]) / radius + rng.uniform(-0.5, 0.5)
    from_centre = np.hypot(across, down) if rng.random() < 0.7 else np.maximum(np.abs(across), np.abs(down))
    passed = np.clip((from_centre - 1) / rng.uniform(0.05, 0.5) + 0.5, 0, 1).astype(np.float32)
    if rng.random() < 0.35:
        return Cover(passed, shade=rng.uniform(0.4, 1.1), grain=rng.uniform(0.1, 0.6))
    return Cover(passed, smear=rng.uniform(4, 12))


def _deep_shadow(places: Places, spot: tuple[int, int], cervix_size: float, rng: np.random.Generator) -> Cover:
    """Behind bone, gas or a poor contact. It runs down the beam, which near the middle is straight down the screen."""
    if rng.random() < 0.6:
        beside = (places.heading - places.heading[spot]) * places.depth[spot]
        behind = places.depth - places.depth[spot]
    else:
        beside = places.right - places.right[spot]
        behind = places.down - places.down[spot]
    half_width = rng.uniform(0.07, 0.42) * cervix_size
    edge = rng.uniform(0.015, 0.14) * cervix_size
    raggedness = rng.uniform(0, 0.05) * cervix_size * smooth_noise(rng, VIEW_SIZE, 8)
    inside = half_width - np.abs(beside + rng.uniform(-0.9, 0.9) * half_width)
    past_start = behind + raggedness + rng.uniform(0.05, 0.7) * cervix_size
    opacity = np.clip(inside / edge + 0.5, 0, 1) * np.clip(past_start / edge + 0.5, 0, 1)
    strength = min(rng.uniform(0.78, 1.03), 1)
    return Cover((1 - strength * opacity).astype(np.float32), shade=max(rng.uniform(-0.06, 0.06), 0))
