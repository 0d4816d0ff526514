"""Small colposcopy sequences from a drawn cervix, for the tests."""

from functools import cache

import cv2
import numpy as np

from cervikit import colposcopy
from cervikit.core.images.image import encode_png

SIZE = (400, 304)


@cache
def exam(seed=3, frames=4, **options):
    return colposcopy.simulate(size=SIZE, frames=frames, seed=seed, **options)


def save_frames(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        (folder / f"{number}.png").write_bytes(encode_png(np.ascontiguousarray(frame)))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "lock" not in path.name}


def close_up(frame):
    """Nothing but cervix is in view."""
    return cv2.resize(frame[85:221, 110:290], SIZE, interpolation=cv2.INTER_CUBIC)


def tinted(frame, gains):
    return (frame * np.array(gains)).clip(0, 255).astype(np.uint8)


def whitened(frame, opacity):
    """Every pixel has lost this share of its redness."""
    return (frame + opacity * (frame[..., :1] - frame.astype(float))).astype(np.uint8)


def swabbed(frame):
    height, width = frame.shape[:2]
    swab = ((0.52 * width, 0.54 * height), (0.4 * width, 0.37 * height), 20)
    return cv2.ellipse(frame.copy(), swab, (232, 228, 226), -1)


def requisition(gains=(1, 1, 1)):
    page = np.full((480, 640, 3), 215, np.uint8)
    for line, text in enumerate(("COLPOSCOPY REQUEST", "Name: SAMPLE, PATIENT", "MRN: 0000001")):
        cv2.putText(page, text, (60, 120 + 60 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (30, 30, 30), 2, cv2.LINE_AA)
    grain = np.random.default_rng(0).normal(0, 5, (480, 640, 1))
    return tinted(page * np.linspace(0.7, 1, 640)[:, None] + grain, gains)
