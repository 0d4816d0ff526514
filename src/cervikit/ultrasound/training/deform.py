"""Make the patients that public data lacks: shorten a real cervix, and open a funnel or the whole canal.

Positions here are in the frame of the chord from the internal os to the external os, with the chord as the unit of
length: `along` runs in its direction, and `below` at right angles to it, towards the posterior lip.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BACKGROUND, CANAL, LIPS
from cervikit.ultrasound.training.examples import Example

_KIND_PROBABILITIES = {"closed": 0.54, "funnel": 0.32, "plug": 0.08, "open": 0.06}
_SHORT_PROBABILITY = 0.4
_MIN_CLOSED_LENGTH = 0.08  # that a funnel leaves
_MIN_OPEN_WIDTH = 0.14
_VAGINAL_WALL = 0.14  # its usual thickness
_CANAL_POINTS = 21
_TISSUE_BRIGHTNESS = 0.5


@dataclass(frozen=True)
class Deformed:
    """A deformed frame. Every array is (H, W), and structures are painted into them in place."""

    echoes: Array  # float32, with tissue near 0.5
    mask: Array
    along: Array  # 0 at the funnel's mouth
    below: Array  # 0 on the canal
    source_x: Array  # where each pixel was taken from, in the example
    source_y: Array
    length: float  # of the funnel and the canal together


class _Chord:
    """Converts between an example's pixels and the chord's frame."""

    def __init__(self, canal: Array) -> None:
        self._canal = canal
        self._vector = canal[-1] - canal[0]
        # Python's floats, unlike NumPy's, leave float32 arrays as they are.
        self._origin_x, self._origin_y = canal[0].tolist()
        self._dx, self._dy = self._vector.tolist()
        self._squared_length = float(self._vector @ self._vector)

    def from_pixels(self, x: Array, y: Array) -> tuple[Array, Array]:
        x = x - self._origin_x
        y = y - self._origin_y
        along = (x * self._dx + y * self._dy) / self._squared_length
        below = (y * self._dx - x * self._dy) / self._squared_length
        return along, below

    def to_pixels(self, along: Array, below: Array) -> tuple[Array, Array]:
        x = self._origin_x + along * self._dx - below * self._dy
        y = self._origin_y + along * self._dy + below * self._dx
        return x, y

    def sag(self, along: Array) -> Array:
        """How far the canal lies below the chord at these places."""
        axes = np.column_stack([self._vector, curves.perpendicular(self._vector)])
        canal_along, canal_below = ((self._canal[::5] - self._canal[0]) @ axes / self._squared_length).T
        return np.interp(along, np.maximum.accumulate(canal_along), canal_below).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class Deformation:
    """Sizes are shares of the original distance between the ora. The defaults change nothing."""

    length: float = 1.0  # funnel included
    anchor: float = 0.7  # the point of the canal that stays put
    near_probe: float = 1.0  # how much of the shortening reaches the probe
    vaginal_wall: float = 1.0  # its change in thickness
    anterior: float = 1.0  # each lip's change in thickness
    posterior: float = 1.0
    funnel_length: float = 0.0
    funnel_width: float = 0.0
    funnel_roundness: float = 0.0  # 0 is a V and 1 a U
    push: float = 1.0  # 1 pushes the lips aside; 0 carves them out
    lumen_width: float = 0.0
    overflow: float = 0.0  # how far the lumen goes on past the external os
    plug_width: float = 0.0  # of mucus, in the middle of the canal
    fluid: float = 0.1  # brightness, relative to the lips

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        is_short = rng.random() < _SHORT_PROBABILITY
        length = rng.uniform(0.3, 0.9) if is_short else rng.uniform(0.9, 1.2)
        kind = rng.choice(list(_KIND_PROBABILITIES), p=list(_KIND_PROBABILITIES.values()))
        if kind == "funnel":
            length = max(length, rng.uniform(0.45, 0.9))
        has_funnel = kind == "funnel" or (kind == "open" and rng.random() < 0.6)
        is_dimple = kind == "funnel" and rng.random() < 0.2
        # Deep funnels are drawn more often, since they are the hardest to measure and matter most.
        deepest = length - _MIN_CLOSED_LENGTH
        funnel_length = rng.uniform(0.04, 0.15) if is_dimple else rng.triangular(0.05, deepest, deepest)
        funnel_width = funnel_length * rng.uniform(1, 2.5) if is_dimple else rng.uniform(0.12, 0.6)
        # The lips change together: where the canal is too faint to see, their equal thickness is what places it.
        log_thickness = rng.uniform(-0.4, 0.35)
        imbalance = rng.uniform(-0.15, 0.15)
        return cls(
            length=length,
            anchor=rng.uniform(0.3, 1),
            near_probe=min(rng.uniform(0.1, 1.8), 1),
            vaginal_wall=float(np.exp(rng.uniform(-0.5, 0.9))),
            anterior=float(np.exp(log_thickness + imbalance)),
            posterior=float(np.exp(log_thickness - imbalance)),
            funnel_length=funnel_length if has_funnel else 0.0,
            funnel_width=funnel_width if has_funnel else 0.0,
            funnel_roundness=float(np.clip(rng.uniform(-0.7, 1.5), 0, 1)),
            push=float(np.clip(rng.uniform(-0.3, 2), 0, 1)),
            lumen_width=rng.uniform(_MIN_OPEN_WIDTH, 0.4) if kind == "open" else _closed_lumen_width(rng),
            overflow=rng.uniform(0, 0.25) if kind == "open" else 0.0,
            plug_width=rng.uniform(0.05, 0.16) if kind == "plug" else 0.0,
            fluid=rng.uniform(0.05, 0.5) if kind == "plug" else rng.uniform(0.02, 0.6) ** 2,
        )

    @property
    def is_open(self) -> bool:
        return self.lumen_width >= _MIN_OPEN_WIDTH

    def canal(self, original: Array) -> Array:
        """What becomes of an (N, 2) canal: its closed part, or all of it if it is open."""
        chord = _Chord(original)
        from_mouth = np.linspace(0 if self.is_open else self.funnel_length, self.length, _CANAL_POINTS)
        below = chord.sag(from_mouth / self.length) * min(self.length, 1)
        return np.column_stack(chord.to_pixels(self._mouth + from_mouth, below))

    @property
    def _mouth(self) -> float:
        return self.anchor * (1 - self.length)

    def apply(self, example: Example, x: Array, y: Array, rng: np.random.Generator) -> Deformed:
        """Sample the deformed frame at float32 positions in the example's pixels. The example needs a canal."""
        assert example.canal is not None
        chord = _Chord(example.canal)
        along, below = chord.from_pixels(x, y)
        mouth = self._mouth
        from_mouth = along - mouth

        # Each pixel is taken from where its tissue was before the canal was shortened...
        shift = np.clip(from_mouth, 0, self.length) * (1 / self.length - 1) - mouth
        into_wall = np.clip(from_mouth - self.length, 0, _VAGINAL_WALL * self.vaginal_wall)
        shift += into_wall * (1 / self.vaginal_wall - 1)
        nearness_to_probe = np.clip(-below * 2.5, 0, 1) ** 2
        source_along = along + shift * (1 - (1 - self.near_probe) * nearness_to_probe)
        sag = chord.sag(source_along)
        below -= sag * min(self.length, 1)  # a shortened canal that kept its whole sag would come out kinked

        # ...and before the lumen pushed the lips aside, and their thickness changed.
        half_width = self._half_width(from_mouth)
        from_canal = np.abs(below)
        push_falloff = np.exp(np.minimum(half_width - from_canal, 0))
        depth_in_lip = np.maximum(from_canal - self.push * half_width * push_falloff, 0)
        lip_scale = np.where(below > 0, np.float32(1 / self.posterior), -np.float32(1 / self.anterior))
        source_below = sag + depth_in_lip * lip_scale

        source_x, source_y = chord.to_pixels(source_along, source_below)
        echoes, mask = example.sample(source_x, source_y)
        deformed = Deformed(echoes, mask, from_mouth, below, source_x, source_y, self.length)
        if half_width.any():
            self._fill_lumen(deformed, half_width, rng)
        return deformed

    def _half_width(self, from_mouth: Array) -> Array:
        """Of the lumen, at each of these places along the canal."""
        width = np.zeros_like(from_mouth)
        beside_canal = (from_mouth >= 0) & (from_mouth <= self.length + self.overflow)
        if self.lumen_width:
            width[beside_canal] = self.lumen_width
        if self.plug_width:
            from_plug_centre = from_mouth / (0.35 * self.length) - 1.45
            width += self.plug_width * np.maximum(1 - from_plug_centre**2, 0)
        if self.funnel_length:
            depth = np.clip(from_mouth / self.funnel_length, 0, 1)
            v_shape = 1 - depth
            u_shape = np.sqrt(1 - depth**2)
            funnel = (1 - self.funnel_roundness) * v_shape + self.funnel_roundness * u_shape
            width = np.maximum(width, np.where(beside_canal, self.funnel_width * funnel, 0))
        # Past its mouth the fluid rounds off into the uterine cavity.
        mouth_width = max(self.funnel_width, self.lumen_width)
        if mouth_width:
            reach = 0.1 + 0.6 * mouth_width
            dome = np.sqrt(np.maximum(1 - (from_mouth / reach) ** 2, 0))
            width += np.where(from_mouth < 0, mouth_width * dome, 0)
        return width / 2

    def _fill_lumen(self, view: Deformed, half_width: Array, rng: np.random.Generator) -> None:
        from_canal = np.abs(view.below)
        lumen = from_canal < half_width
        in_cervix = np.isin(view.mask, (*LIPS, CANAL)) & (view.along >= 0)
        well_past_mouth = (view.along > 0.1) & (view.along < self.length)
        view.mask[lumen] = np.where(in_cervix | well_past_mouth, CANAL, BACKGROUND)[lumen]

        edge_width = rng.uniform(0.008, 0.03)
        opacity = np.clip((half_width - from_canal) / edge_width + 0.5, 0, 1)
        opacity[half_width <= 0] = 0
        grain = rng.uniform(0, 0.35) * rng.standard_normal(lumen.shape, np.float32)
        fluid = np.abs(_TISSUE_BRIGHTNESS * self.fluid * (1 + grain))
        fluid = np.minimum(fluid, view.echoes + 0.05)  # it does not light up a shadow
        view.echoes[:] += opacity * (fluid - view.echoes)


def _closed_lumen_width(rng: np.random.Generator) -> float:
    """One closed canal in ten holds a thin line of fluid."""
    width = rng.uniform(0.02, 0.05)
    return width if rng.random() < 0.1 else 0.0
