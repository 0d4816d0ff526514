"""The part of an example that a training view shows: zoomed, turned and gently bent."""

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.training.examples import Example, Size

_TYPICAL_ORA = np.array([[0.3, 0.4], [0.7, 0.4]])  # as shares of the frame, for an example without a canal
_WHOLE_FRAME_PROBABILITY = 0.45  # otherwise the view is zoomed in on the cervix
_TURN_SD_DEGREES = 11
_MAX_TURN_DEGREES = 28


def random_window(example: Example, size: Size, rng: np.random.Generator) -> tuple[Array, Array]:
    """Where each pixel of a view of this size lies in the example: x and y, each (H, W) float32."""
    height, width = example.echoes.shape
    canal = _TYPICAL_ORA * (width, height) if example.canal is None else example.canal
    canal_depths = canal[:, 1]
    span = max(float(curves.norm(canal[-1] - canal[0])), 0.27 * width)

    if rng.random() < _WHOLE_FRAME_PROBABILITY:
        window_width = width * rng.uniform(0.85, 1.08)
        window_height = height * rng.uniform(0.82, 1.12)
    else:
        share_of_cervix = rng.uniform(0.35, 0.72)
        aspect = rng.uniform(1.15, 1.7)
        window_width = min(span / share_of_cervix, 1.2 * width)
        window_height = max(window_width / aspect, rng.uniform(1.1, 1.7) * canal_depths.max())

    room_beside_cervix = max(window_width - span, 0) / 2
    centre_x = (canal[0, 0] + canal[-1, 0]) / 2 + rng.uniform(-0.6, 0.4) * room_beside_cervix
    max_offset = abs(width - window_width) / 2 + 0.04 * width
    centre_x = np.clip(centre_x, width / 2 - max_offset, width / 2 + max_offset)

    top = rng.uniform(-0.02, 0.03) * height
    crops_probe = rng.random() < 0.2
    cropped_share = rng.uniform(0, 0.5)
    if crops_probe:
        top += cropped_share * canal_depths.min()

    # The probe swings about its own tip, which is the middle of the frame's top edge. Here that is the origin.
    columns = np.linspace(-0.5, 0.5, size[0], dtype=np.float32)
    rows = np.linspace(0, 1, size[1], dtype=np.float32)
    x, y = np.meshgrid(columns, rows)
    x = x * float(window_width) + float(centre_x - width / 2)
    y = y * float(window_height) + float(top)
    angle = np.radians(np.clip(rng.normal(0, _TURN_SD_DEGREES), -_MAX_TURN_DEGREES, _MAX_TURN_DEGREES))
    cos = float(np.cos(angle))
    sin = float(np.sin(angle))
    turned_x = width / 2 + x * cos - y * sin
    turned_y = x * sin + y * cos

    bend = rng.uniform(0, 0.05) * span
    bent_x = turned_x + bend * smooth_noise(rng, size, 5)
    bent_y = turned_y + bend * smooth_noise(rng, size, 5)
    return bent_x, bent_y
