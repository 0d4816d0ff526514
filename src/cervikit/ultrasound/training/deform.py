"""Make the patients that public data lacks: shorten a real cervix, and open a funnel or the whole canal."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BACKGROUND, CANAL, LIPS
from cervikit.ultrasound.training.examples import Example


class Deformed(NamedTuple):
    """`echoes` is float32 with tissue near 0.5. `along` (0 at the funnel's mouth) and `below` are in canal lengths."""

    echoes: Array
    mask: Array
    along: Array
    below: Array


@dataclass(frozen=True, kw_only=True)
class Deformation:
    """Sizes are shares of the original distance between the ora."""

    length: float = 1.0  # funnel included
    anchor: float = 0.7  # the point of the canal that stays put
    near_probe: float = 1.0  # how much of the shortening reaches the probe
    anterior: float = 1.0  # each lip's change in thickness
    posterior: float = 1.0
    funnel_length: float = 0.0
    funnel_width: float = 0.0
    funnel_roundness: float = 0.0  # 0 is a V and 1 a U
    push: float = 1.0  # 1 pushes the lips aside; 0 carves them out
    lumen_width: float = 0.0
    plug_width: float = 0.0
    fluid: float = 0.1  # brightness, relative to the lips

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        length = rng.uniform(0.3, 0.9) if rng.random() < 0.45 else rng.uniform(0.9, 1.2)
        kind = rng.choice(["closed", "funnel", "plug", "open"], p=[0.55, 0.32, 0.08, 0.05])
        if kind == "funnel":
            length = max(length, rng.uniform(0.45, 0.9))
        funnelled = kind == "funnel" or (kind == "open" and rng.random() < 0.6)
        # The lips change together: where the canal is too faint to see, their equal thickness is what places it.
        thickness, imbalance = rng.uniform(-0.55, 0.25), rng.uniform(-0.1, 0.1)
        return cls(
            length=length,
            anchor=rng.uniform(0.3, 1),
            near_probe=min(rng.uniform(0.1, 1.8), 1),
            anterior=np.exp(thickness + imbalance),
            posterior=np.exp(thickness - imbalance),
            funnel_length=rng.uniform(0.1, length - 0.16) if funnelled else 0.0,
            funnel_width=rng.uniform(0.12, 0.55) if funnelled else 0.0,
            funnel_roundness=np.clip(rng.uniform(-0.7, 1.5), 0, 1),
            push=np.clip(rng.uniform(-0.3, 2), 0, 1),
            lumen_width=rng.uniform(0.15, 0.35) if kind == "open" else rng.uniform(0.02, 0.05) * (rng.random() < 0.1),
            plug_width=rng.uniform(0.05, 0.16) if kind == "plug" else 0.0,
            fluid=rng.uniform(0.05, 0.5) if kind == "plug" else rng.uniform(0.02, 0.6) ** 2,
        )

    def apply(self, example: Example, x: Array, y: Array, rng: np.random.Generator) -> Deformed:
        """Sample the deformed frame at float32 positions in the example's pixels."""
        assert example.canal is not None
        origin, chord = example.canal[0], example.canal[-1] - example.canal[0]
        (origin_x, origin_y), (chord_x, chord_y), scale = origin.tolist(), chord.tolist(), float(chord @ chord)
        along = ((x - origin_x) * chord_x + (y - origin_y) * chord_y) / scale
        below = ((y - origin_y) * chord_x - (x - origin_x) * chord_y) / scale
        canal_along, canal_below = ((example.canal[::5] - origin) @ np.c_[chord, curves.perpendicular(chord)] / scale).T

        mouth = float(self.anchor * (1 - self.length))
        from_mouth = along - mouth
        shift = np.clip(from_mouth, 0, float(self.length)) * float(1 / self.length - 1) - mouth
        source_along = along + shift * (1 - float(1 - self.near_probe) * np.clip(-below * 2.5, 0, 1) ** 2)
        offset = np.interp(source_along, np.maximum.accumulate(canal_along), canal_below).astype(np.float32)
        # A shortened canal would otherwise keep its whole sag, and come out kinked.
        below -= offset * float(min(self.length, 1))

        half_width = self._half_width(from_mouth)
        distance = np.abs(below)
        pushed = np.maximum(distance - float(self.push) * half_width * np.exp(np.minimum(half_width - distance, 0)), 0)
        source_below = offset + pushed * np.where(
            below > 0, np.float32(1 / self.posterior), -np.float32(1 / self.anterior)
        )
        source_x = origin_x + source_along * chord_x - source_below * chord_y
        source_y = origin_y + source_along * chord_y + source_below * chord_x
        echoes, mask = sample(example, source_x, source_y)

        if half_width.any():
            in_canal = np.isin(mask, (*LIPS, CANAL)) & (from_mouth >= 0)
            lumen = distance < half_width
            mask[lumen] = np.where(in_canal | (from_mouth > 0.1), CANAL, BACKGROUND)[lumen]
            opacity = np.clip((half_width - distance) / rng.uniform(0.008, 0.03) + 0.5, 0, 1) * (half_width > 0)
            fluid = 0.5 * float(self.fluid) * (1 + rng.uniform(0, 0.35) * rng.standard_normal(x.shape, np.float32))
            echoes += opacity * (np.minimum(np.abs(fluid), echoes + 0.05) - echoes)
        return Deformed(echoes, mask, from_mouth, below)

    def _half_width(self, from_mouth: Array) -> Array:
        width = np.zeros_like(from_mouth)
        alongside = (from_mouth >= 0) & (from_mouth <= self.length)
        if self.lumen_width:
            width += float(self.lumen_width) * alongside
        if self.plug_width:
            width += float(self.plug_width) * np.maximum(1 - (from_mouth / float(0.35 * self.length) - 1.45) ** 2, 0)
        if self.funnel_length:
            depth = np.clip(from_mouth / float(self.funnel_length), 0, 1)
            roundness = float(self.funnel_roundness)
            funnel = (1 - roundness) * (1 - depth) + roundness * np.sqrt(1 - depth**2)
            width = np.maximum(width, float(self.funnel_width) * funnel * alongside)
        # Past its mouth the fluid rounds off into the uterine cavity.
        mouth = float(max(self.funnel_width, self.lumen_width))
        if mouth:
            width += mouth * np.sqrt(np.maximum(1 - (from_mouth / (0.1 + 0.6 * mouth)) ** 2, 0)) * (from_mouth < 0)
        return width / 2


def sample(example: Example, x: Array, y: Array) -> tuple[Array, Array]:
    """The example's echoes, as float32 with their bright end near 1, and its mask, at float32 positions."""
    echoes = cv2.remap(example.echoes, x, y, cv2.INTER_LINEAR).astype(np.float32)
    bright = max(float(np.sort(example.echoes[::12, ::12], axis=None)[-12]), 8)
    return echoes / bright, cv2.remap(example.mask, x, y, cv2.INTER_NEAREST)
