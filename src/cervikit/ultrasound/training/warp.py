"""Smooth warps that give a real cervix another woman's shape: steeper, bent, or under a bulging lower segment.

Points are complex numbers, x + iy in an example's pixels, so that one multiplication both turns and scales.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array

_MAX_PUSH_PER_REACH = 0.65  # a stronger push would nearly fold the tissue over
_INVERSION_ROUNDS = 25


def as_complex(points: Array) -> Array:
    return points[..., 0] + 1j * points[..., 1]


def as_points(numbers: Array) -> Array:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def _falloff(places: Array, centre: complex, reach: float) -> Array:
    return np.exp(-((np.abs(places - centre) / reach) ** 2))


@dataclass(frozen=True)
class _Push:
    """Moves the tissue around a point."""

    centre: complex
    reach: float
    by: complex

    def source(self, places: Array) -> Array:
        return places - self.by * _falloff(places, self.centre, self.reach)

    def destination(self, places: Array) -> Array:
        moved = places
        for _ in range(_INVERSION_ROUNDS):
            moved = places + self.by * _falloff(moved, self.centre, self.reach)
        return moved


@dataclass(frozen=True)
class _Twist:
    """Turns the tissue around a point, clockwise on the screen."""

    centre: complex
    reach: float
    radians: float

    def source(self, places: Array) -> Array:
        return self._turned(places, -self.radians)

    def destination(self, places: Array) -> Array:
        return self._turned(places, self.radians)

    def _turned(self, places: Array, radians: float) -> Array:
        angle = radians * _falloff(places, self.centre, self.reach)
        return self.centre + (places - self.centre) * (np.cos(angle) + 1j * np.sin(angle))


@dataclass(frozen=True)
class Warp:
    """Steps that are applied in turn. Without any, nothing moves."""

    steps: tuple[_Push | _Twist, ...] = ()

    @classmethod
    def random(cls, canal: Array, rng: np.random.Generator) -> Self:
        """For an (N, 2) canal that runs from left to right."""
        internal, external = as_complex(canal[[0, -1]]).tolist()
        chord = external - internal

        def push(place: complex, reach: float, by: complex) -> _Push:
            """In chords from the internal os: the real part is along the canal, and the imaginary part below it."""
            by *= min(_MAX_PUSH_PER_REACH * reach / abs(by), 1)
            return _Push(internal + place * chord, reach * abs(chord), by * chord)

        steps: list[_Push | _Twist] = []
        for _ in range(rng.integers(1, 5)):
            anywhere = complex(rng.uniform(-0.4, 1.3), rng.uniform(-0.4, 0.8))
            steps.append(push(anywhere, rng.uniform(0.3, 0.7), complex(*rng.normal(0, 0.09, 2))))
        if rng.random() < 0.35:
            bend = rng.uniform(-0.15, 0.28) * 1j
            steps.append(push(complex(rng.uniform(0.2, 0.8)), rng.uniform(0.35, 0.6), bend))
        if rng.random() < 0.25:
            # A contraction thickens the anterior lower segment, which then bulges into the cavity.
            inner_wall = complex(rng.uniform(-0.4, -0.1), rng.uniform(-0.35, -0.1))
            bulge = complex(rng.uniform(-0.3, -0.05), rng.uniform(0.1, 0.35))
            steps.append(push(inner_wall, rng.uniform(0.35, 0.55), bulge))
        if rng.random() < 0.4:
            steeper = np.radians(rng.uniform(-45, 25))
            steps.append(_Twist(internal + chord / 2, rng.uniform(0.8, 1.6) * abs(chord), float(steeper)))
        return cls(tuple(steps))

    def source(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Where the tissue at these float32 positions came from."""
        places = x + 1j * y
        for step in reversed(self.steps):
            places = step.source(places)
        return places.real.astype(np.float32), places.imag.astype(np.float32)

    def destination(self, points: Array) -> Array:
        """Where the tissue at (N, 2) points goes."""
        places = as_complex(points)
        for step in self.steps:
            places = step.destination(places)
        return as_points(places)
