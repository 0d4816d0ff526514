"""Simulated sequences with known motion and whitening, from a photo or from a drawn cervix."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, as_rgb, coordinates, filled, find_glare, redness, size_of, split
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.simulation import effects
from cervikit.colposcopy.simulation.phantom import draw_cervix
from cervikit.core.arguments import as_array, as_number, as_whole_number
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.noise import smooth_noise

_MARGIN = 1.12  # the tissue reaches past the first frame, so that motion brings more of it into view
_WHITE = 235


@dataclass(frozen=True)
class Motion:
    """Which tissue each pixel of a frame shows, in the first frame's pixels: a similarity, and waves of deformation."""

    size: Size
    linear: Array
    shift: Array
    waves: Array  # rows of two frequencies, a phase and two amplitudes

    def tissue_at(self, points: Array) -> Array:
        centre = np.array(self.size, np.float32) / 2
        return (points - centre) @ self.linear + centre + self.shift + self._bend(points)

    def field(self) -> Field:
        """The truth: where the frame shows each pixel of the first."""
        points = wanted = coordinates(self.size)
        for _ in range(8):
            points = points + (wanted - self.tissue_at(points)) @ np.linalg.inv(self.linear)
        return Field(points[..., 0].copy(), points[..., 1].copy(), self.size)

    def _bend(self, points: Array) -> Array:
        return np.sin(points @ self.waves[:, :2].T + self.waves[:, 2]) @ self.waves[:, 3:]


@dataclass(frozen=True)
class Simulation:
    """The first frame is before the acid, which is applied at time 0. The masks are on the first frame's grid.

    `whitening` is the truth for each frame, in percent: the mean over the `lesion`, from the tissue before any light.
    """

    frames: list[Array]
    times: list[float]
    motions: list[Motion]
    open_view: Array  # where the speculum is not
    lesion: Array
    whitening: list[float]
    cervix: Array | None  # known only for a drawn cervix

    def truth(self, index: int) -> tuple[Field, Array]:
        """A frame's true field, and the pixels of the first frame whose tissue it also shows."""
        field = self.motions[index].field()
        return field, self.open_view & field.mask_to_reference(self.open_view)


def simulate(
    photo: Array | Path | str | None = None,
    *,
    size: Size = (1024, 768),
    frames: int = 17,
    motion: float = 1.0,
    whitening: float = 0.35,
    whole_cervix: bool = False,
    seed: int = 0,
) -> Simulation:
    """Two minutes of an exam. `photo` is a file or RGB; `whitening` is the white layer's greatest opacity."""
    if as_array(size, "size").shape != (2,):
        raise CervikitError(f"expected size to be a width and a height, not {size!r}")
    size = (as_whole_number(size[0], "the width"), as_whole_number(size[1], "the height"))
    frames = as_whole_number(frames, "frames")
    seed = as_whole_number(seed, "seed")
    motion = as_number(motion, "motion")
    whitening = as_number(whitening, "whitening")
    if not (
        2 <= frames <= 200
        and 64 <= min(size) <= max(size) <= 4096
        and 0 <= whitening <= 1
        and motion >= 0
        and seed >= 0
    ):
        raise CervikitError(
            "expected 2 to 200 frames of 64 to 4096 pixels a side, a whitening from 0 to 1, "
            "and no negative motion or seed"
        )
    rng, (width, height) = np.random.default_rng(seed), size
    tissue, cervix = _tissue(
        None if photo is None else as_rgb(photo), (round(width * _MARGIN), round(height * _MARGIN)), rng
    )
    corner = (np.subtract(size_of(tissue), size) // 2).astype(np.float32)
    first_view = np.s_[int(corner[1]) : int(corner[1]) + height, int(corner[0]) : int(corner[0]) + width]
    x, y = split(coordinates(size_of(tissue)) / np.array(size_of(tissue), np.float32) - 0.5)
    around = cv2.magnitude(x - rng.uniform(0.03, 0.1), y + rng.uniform(0.08, 0.14)) + 0.018 * smooth_noise(
        rng, size_of(tissue), 14
    )
    layer: Array = np.clip((0.12 - around) * 70, 0, 1)
    lesion = ((layer == 1) & (redness(tissue) > 0.15) & (tissue[..., 0] > 60))[first_view]
    if whole_cervix:
        layer = np.ones_like(layer) if cervix is None else cv2.blur(cervix.astype(np.float32), (9, 9))
    opening, steel = (
        (rng.uniform(0.47, 0.53, 2), rng.uniform(0.47, 0.56, 2)),
        rng.uniform(70, 170) * np.array([1, 1, 1.03]),
    )
    speculum, covered = effects.with_speculum(np.zeros((height, width, 3), np.float32), *opening, steel)
    opacity = cv2.blur(covered.astype(np.float32), (5, 5))
    times, peak_s = np.linspace(0, 120, frames), rng.uniform(35, 70)
    result = Simulation(
        [],
        times.tolist(),
        _motions(size, frames, motion, rng),
        ~covered,
        lesion,
        [],
        None if cervix is None else cervix[first_view],
    )
    spots, pixels = effects.glare_spots(rng, size, 4, width / 300), coordinates(size)
    before = redness(tissue[first_view][lesion])
    for time, moved in zip(times, result.motions, strict=True):
        whitened = effects.blended(
            tissue, _WHITE, layer * float(whitening * (time / peak_s * np.exp(1 - time / peak_s)) ** 1.5)
        )
        result.whitening.append(
            float(100 * (1 - redness(whitened[first_view][lesion]) / before).sum() / max(len(before), 1))
        )
        seen = cv2.remap(
            whitened, *split(moved.tissue_at(pixels) + corner), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )
        spots[:, :2] += rng.normal(0, width / 90, 2) + rng.normal(0, width / 400, (len(spots), 2))
        result.frames.append(_photographed(effects.blended(seen, speculum, opacity), spots, rng, first=not time))
    return result


def _tissue(photo: Array | None, size: Size, rng: np.random.Generator) -> tuple[Array, Array | None]:
    if photo is None:
        return draw_cervix(size, rng)
    # Glare left in the photo would move with the tissue, and give the answer away.
    return cv2.resize(filled(photo, find_glare(photo)), size, interpolation=cv2.INTER_CUBIC).astype(np.float32), None


def _motions(size: Size, frames: int, strength: float, rng: np.random.Generator) -> list[Motion]:
    """The camera and the patient drift, and jolt between frames."""

    def wandering(*spreads: float) -> Array:
        path = rng.normal(0, 1, (frames, len(spreads))).cumsum(axis=0) / np.sqrt(frames / 2) + rng.normal(
            0, 0.3, (frames, len(spreads))
        )
        return strength * (path - path[0]) * spreads

    waves = np.column_stack([rng.normal(0, 6 / size[0], (5, 2)), rng.uniform(0, 2 * np.pi, 5)])
    motions = []
    for (x, y, turn, zoom), amplitudes in zip(
        wandering(0.038, 0.032, 0.045, 0.05), wandering(*[0.003] * 10), strict=True
    ):
        linear = np.exp(zoom) * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        parts = linear, size[0] * np.array([x, y]), np.column_stack([waves, size[0] * amplitudes.reshape(5, 2)])
        motions.append(Motion(size, *(part.astype(np.float32) for part in parts)))
    return motions


def _photographed(scene: Array, spots: Array, rng: np.random.Generator, *, first: bool) -> Array:
    """Uneven light that changes in strength and colour, glare, defocus of up to 3 pixels in 1024, and noise.

    The camera was focused and its white balance set for the `first` frame.
    """
    size = size_of(scene)
    light = np.exp(0.06 * smooth_noise(rng, size, 3))[..., None] * np.exp(
        rng.normal(-0.1, 0.06) + rng.normal(0, 0.02 * (not first), 3)
    ).astype(np.float32)
    lit = effects.with_glare(scene * light, spots)
    blur = size[0] / 1024 * (0.6 if first else 0.6 + 2.4 * rng.random() ** 3)
    return cv2.convertScaleAbs(
        np.maximum(cv2.GaussianBlur(lit, (0, 0), blur) + 2 * rng.standard_normal(lit.shape, np.float32), 0)
    )
