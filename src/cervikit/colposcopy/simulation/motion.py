"""How the camera and the tissue move in a simulated sequence."""

from dataclasses import dataclass

import numpy as np

from cervikit.colposcopy.photo import Size, coordinates, split
from cervikit.colposcopy.registration.field import Field
from cervikit.core.arrays import Array

# At a strength of 1: of x and y as shares of the width, of the turn in radians, and of the zoom's logarithm.
_POSE_SPREADS = np.array([0.038, 0.032, 0.045, 0.05])
_WAVES = 5
_AMPLITUDE_SPREAD = 0.003  # of the width
_JOLT = 0.3  # between frames, relative to the drift over the whole exam
_INVERSE_STEPS = 8


@dataclass(frozen=True)
class Motion:
    """Which tissue the pixel p of a frame shows, in the first frame's pixels: a similarity, and waves of deformation.

    tissue(p) = (p − centre) · linear + centre + shift + Σ amplitude · sin(p · frequency + phase)
    """

    size: Size
    linear: Array  # (2, 2)
    shift: Array  # (2,)
    frequencies: Array  # (waves, 2), in radians per pixel
    phases: Array  # (waves,)
    amplitudes: Array  # (waves, 2), in pixels

    def tissue_at(self, points: Array) -> Array:
        centre = np.array(self.size, np.float32) / 2
        deformation = np.sin(points @ self.frequencies.T + self.phases) @ self.amplitudes
        return (points - centre) @ self.linear + centre + self.shift + deformation

    def field(self) -> Field:
        """The truth: where the frame shows each pixel of the first. It is `tissue_at`'s inverse, by iteration."""
        wanted = coordinates(self.size)
        points = wanted
        for _ in range(_INVERSE_STEPS):
            points = points + (wanted - self.tissue_at(points)) @ np.linalg.inv(self.linear)
        x, y = split(points)
        return Field(x, y, self.size)


def random_motions(size: Size, frames: int, strength: float, rng: np.random.Generator) -> list[Motion]:
    """One for each frame. The first moves nothing."""
    width, _ = size
    frequencies = rng.normal(0, 6 / width, (_WAVES, 2)).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, _WAVES).astype(np.float32)
    poses = strength * _wandering(frames, len(_POSE_SPREADS), rng) * _POSE_SPREADS
    all_amplitudes = strength * _wandering(frames, 2 * _WAVES, rng) * _AMPLITUDE_SPREAD
    motions = []
    for (x, y, turn, log_zoom), amplitudes in zip(poses, all_amplitudes, strict=True):
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        motion = Motion(
            size=size,
            linear=(np.exp(log_zoom) * rotation).astype(np.float32),
            shift=(width * np.array([x, y])).astype(np.float32),
            frequencies=frequencies,
            phases=phases,
            amplitudes=(width * amplitudes.reshape(_WAVES, 2)).astype(np.float32),
        )
        motions.append(motion)
    return motions


def _wandering(frames: int, count: int, rng: np.random.Generator) -> Array:
    """(frames, count): values that start at 0, drift by about 1, and jolt between frames."""
    drift = rng.normal(0, 1, (frames, count)).cumsum(axis=0) / np.sqrt(frames / 2)
    path = drift + rng.normal(0, _JOLT, (frames, count))
    return path - path[0]
