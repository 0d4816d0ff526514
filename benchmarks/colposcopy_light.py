"""False and true whitening in close-ups of real photos, under an automatic or a locked white balance.

python benchmarks/colposcopy_light.py DATA [KIND...]
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "recipes" / "colposcopy"))
from annocerv import AnnoCerv

from cervikit import colposcopy
from cervikit.core.images.image import encode_png

FRAMES = 6
PATIENTS = 16
BALANCE_SPREAD = 0.03  # of each colour's gain, from frame to frame
FALSE_PEAK = 5  # percent


@dataclass(frozen=True)
class Kind:
    """`zooms` are the baseline's and the later frames'. `opacity` is the peak of a white layer over the cervix."""

    zooms: tuple[float, float]
    automatic_balance: bool = True
    opacity: float = 0.0


KINDS = {
    "close": Kind((2.2, 2.2)),
    "nearer": Kind((1.5, 1.5)),
    "wide": Kind((1.05, 1.05)),
    "zooming": Kind((1.05, 1.9)),
    "close-whitening": Kind((2.2, 2.2), opacity=0.3),
    "nearer-whitening": Kind((1.5, 1.5), opacity=0.3),
    "wide-whitening": Kind((1.05, 1.05), opacity=0.3),
    "locked": Kind((2.2, 2.2), automatic_balance=False),
    "locked-whitening": Kind((2.2, 2.2), automatic_balance=False, opacity=0.3),
}


def photograph(tissue, cervix, kind, number, rng):
    height, width = cervix.shape
    layer = cv2.blur(cervix / np.float32(255), (9, 9))[..., None] * kind.opacity * min(number / 3, 1)
    scene = tissue + layer * (tissue[..., :1] - tissue.astype(np.float32))
    baseline_zoom, later_zoom = kind.zooms
    zoom = later_zoom if number else baseline_zoom
    half_view = np.array([width, height]) / (2 * zoom)
    centre = np.argwhere(cervix).mean(axis=0)[::-1].clip(half_view + 8, np.array([width, height]) - half_view - 8)
    corner = centre - half_view + rng.uniform(-6, 6, 2)
    view = cv2.warpAffine(scene.astype(np.float32), zoom * np.column_stack([np.eye(2), -corner]), (width, height))
    gains = np.exp(rng.normal(0, BALANCE_SPREAD, 3)) if kind.automatic_balance and number else 1
    return (0.9 * view * gains + rng.normal(0, 1.5, view.shape)).clip(0, 255).astype(np.uint8)


def peak(data, name, kind, rng):
    with tempfile.TemporaryDirectory() as folder:
        frames = Path(folder) / "frames"
        frames.mkdir()
        for number in range(FRAMES):
            frame = photograph(data.pixels(name), data.mask(name), kind, number, rng)
            (frames / f"{number}.png").write_bytes(encode_png(frame))
        run = colposcopy.align(frames, Path(folder) / "out", baseline=1, fixed_light=not kind.automatic_balance)
    return run.whitening[0]["peak"] if run.whitening else None


def main():
    data = AnnoCerv(sys.argv[1])
    names = [data.cases[case][0] for case in (data.left_out + data.validation)[:PATIENTS]]
    for label in sys.argv[2:] or KINDS:
        kind = KINDS[label]
        peaks = [peak(data, name, kind, np.random.default_rng(seed)) for seed, name in enumerate(names)]
        given = [value for value in peaks if value is not None]
        wrong = sum(abs(value - 100 * kind.opacity) > FALSE_PEAK for value in given)
        print(
            f"{label}: {len(given)} of {len(peaks)} have a peak, and {wrong} are over {FALSE_PEAK} points off",
            [value if value is None else round(value, 1) for value in peaks],
            flush=True,
        )


if __name__ == "__main__":
    main()
