"""Frames that must be refused, made from frames of the cervix."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BACKGROUND
from cervikit.ultrasound.segmentation.windows import Size
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.examples import Example

_NEAR_FIELD = (0.02, 0.06)  # of the frame's width: the tissue on the probe's face, which every transvaginal scan shows
_FILL_PIXELS = 25


def without_cervix(example: Example, rng: np.random.Generator) -> Example:
    """The fetus alone, the frame on its side, noise, or a pelvis with cysts and masses, such as an ovary's."""
    assert example.canal is not None
    draw = rng.random()
    if draw < 0.07:
        before_internal_os = max(int(example.canal[0, 0]) - 5, 40)
        below_probe = int(rng.uniform(0.1, 0.25) * len(example.echoes))
        echoes = example.echoes[below_probe:, :before_internal_os]
    elif draw < 0.1:
        echoes = example.echoes.T
    elif draw < 0.13:
        echoes = _noise_frame(example.size, rng)
    else:
        echoes = _pelvis(example, rng)
    echoes = np.ascontiguousarray(echoes)
    return Example(echoes, np.zeros_like(echoes))


def _pelvis(example: Example, rng: np.random.Generator) -> Array:
    """The example's own sector and probe, over real tissue in which no cervix is left."""
    assert example.canal is not None
    width, _ = example.size
    level = float(np.median(example.echoes[example.mask != BACKGROUND]))
    size = max(curves.length(example.canal), 1.5 * example.lip_thickness)
    middle = example.canal.mean(axis=0)
    draw = rng.random()
    if draw < 0.35:
        # Only a mass in the place of the canal and the posterior lip tells this one from a cervix.
        tissue = example.echoes.astype(np.float32)
        centre = middle + rng.normal((0, 0.2), 0.1) * size
        _add_mass(tissue, centre, rng.uniform(0.6, 0.95) * size, level, rng)
    else:
        tissue = _slid(example, rng) if draw < 0.6 else _patchwork(example, rng)
        if rng.random() < 0.7:
            centre = middle + rng.normal((0, 0.2), 0.25) * size
            _add_mass(tissue, centre, rng.uniform(0.3, 0.9) * size, level, rng)
    for _ in range(rng.poisson(0.8)):
        _add_mass(tissue, middle + rng.normal(0, 0.6, 2) * size, rng.uniform(0.15, 0.6) * size, level, rng)

    in_scan = cv2.morphologyEx((example.echoes > 1).view(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    from_edge = cv2.distanceTransform(np.pad(in_scan, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    own_share = np.clip(1.5 - from_edge / (rng.uniform(*_NEAR_FIELD) * width), 0, 1)
    return cv2.convertScaleAbs(own_share * example.echoes + (1 - own_share) * tissue)


def _slid(example: Example, rng: np.random.Generator) -> Array:
    """What lies behind the cervix, or the fetus, brought up under the probe and mirrored outwards. It is float32."""
    assert example.canal is not None
    width, height = example.size
    if rng.random() < 0.5:
        kept = example.echoes[:, : max(int(example.canal[0, 0]) - 10, 40)]
        top = int(rng.uniform(0.05, 0.3) * height)
    else:
        kept = example.echoes[:, width // 5 : -width // 5]
        top = min(int(example.canal[:, 1].max() + 0.3 * example.lip_thickness), height - 40)
    kept = kept[max(top, 0) :]
    zoom = rng.uniform(0.9, 1.6)
    placing = np.array([[zoom, 0, rng.uniform(0.4, 0.6) * width - zoom * kept.shape[1] / 2], [0, zoom, 0]])
    slid = cv2.warpAffine(kept, placing, example.size, borderMode=cv2.BORDER_REFLECT).astype(np.float32)
    return slid * min(np.percentile(example.echoes, 95) / max(np.percentile(slid, 95), 1), 3)


def _patchwork(example: Example, rng: np.random.Generator) -> Array:
    """Blotches of the frame, each taken from somewhere else. It is float32."""
    width, height = example.size
    rows, columns = np.indices((height, width), np.float32)
    mixed = np.zeros((height, width), np.float32)
    total = np.zeros_like(mixed)
    for _ in range(4):
        shift_x, shift_y = (rng.uniform(-0.4, 0.4, 2) * example.size).tolist()
        source_x = (columns if rng.random() < 0.5 else width - columns) + shift_x
        source_y = (rows if rng.random() < 0.5 else height - rows) + shift_y
        piece = cv2.remap(example.echoes, source_x, source_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        brightness = cv2.blur(piece.astype(np.float32), (_FILL_PIXELS, _FILL_PIXELS))
        weight = (brightness + 1) ** 2 * np.exp(2.5 * smooth_noise(rng, example.size, 6))
        mixed += weight * piece
        total += weight
    return mixed / total


def _add_mass(tissue: Array, centre: Array, radius: float, level: float, rng: np.random.Generator) -> None:
    """In place: a cyst, or a solid oval that may hold follicles. `level` is the brightness of solid tissue."""
    height, width = tissue.shape
    size = (width, height)
    rows, columns = np.indices(tissue.shape, np.float32)
    cos, sin = curves.unit(rng.normal(size=2)).tolist()
    x = columns - float(centre[0])
    y = rows - float(centre[1])
    from_centre = np.hypot(x * cos + y * sin, (y * cos - x * sin) * rng.uniform(1, 1.5)) / radius
    from_centre *= 1 + rng.uniform(0, 0.12) * smooth_noise(rng, size, 9)

    is_cyst = rng.random() < 0.55
    brightness = level * (rng.uniform(0.02, 0.4) if is_cyst else rng.uniform(0.4, 1.2))
    mottling = np.exp(rng.uniform(0, 0.4) * smooth_noise(rng, size, int(rng.integers(8, 50))))
    contents = brightness * mottling * speckle(rng, size, rng.uniform(0.8, 2)) ** 0.3
    if not is_cyst and rng.random() < 0.7:
        is_follicle = smooth_noise(rng, size, int(rng.integers(10, 26))) > rng.uniform(0.2, 1.2)
        contents *= 1 - 0.9 * cv2.blur(is_follicle.astype(np.float32), (3, 3))
    tissue *= 1 + rng.uniform(0, 0.7) * np.exp(-(((from_centre - 1.05) / 0.07) ** 2))  # its wall
    if is_cyst:
        behind = np.clip(y / radius, 0, 1) * np.exp(-((x / radius) ** 4))
        tissue += rng.uniform(0, 0.8) * behind * (tissue + 0.3 * level)  # fluid lets more sound through
    opacity = np.clip((1 - from_centre) / rng.uniform(0.03, 0.2), 0, 1)
    tissue += opacity * (contents - tissue)


def _noise_frame(size: Size, rng: np.random.Generator) -> Array:
    contrast = rng.uniform(0, 1)
    texture = np.exp(contrast * smooth_noise(rng, size, int(rng.integers(2, 30))))
    grains = speckle(rng, size, rng.uniform(0.5, 3))
    return np.clip(70 * texture * grains, 0, 255).astype(np.uint8)
