"""The part of an example that another scanner's screen would show, and the network's window on that screen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.segmentation.windows import VIEW_SIZE, Size, Window

_WHOLE_FRAME_PROBABILITY = 0.5  # otherwise the scanner is zoomed in on the cervix
_TURN_SD_DEGREES = 11
_MAX_TURN_DEGREES = 30


@dataclass(frozen=True)
class Screen:
    """A rectangle of this (width, height) in the example's pixels. `window` is the view that just holds it."""

    window: Window
    size: Array

    @classmethod
    def random(cls, frame: Size, canal: Array, rng: np.random.Generator) -> Self:
        """Nearly always, it holds the whole (N, 2) canal."""
        width, height = frame
        span = max(float(curves.norm(canal[-1] - canal[0])), 0.24 * width)
        if rng.random() < _WHOLE_FRAME_PROBABILITY:
            size = np.array([width * rng.uniform(0.85, 1.15), height * rng.uniform(0.85, 1.2)])
        else:
            zoomed_width = min(span / rng.uniform(0.3, 0.7), 1.2 * width)
            zoomed_height = max(zoomed_width / rng.uniform(1.15, 1.7), rng.uniform(1.15, 1.7) * canal[:, 1].max())
            size = np.array([zoomed_width, zoomed_height])

        # The probe swings about its own tip, which is the middle of the frame's top edge.
        turn = np.clip(rng.normal(0, _TURN_SD_DEGREES), -_MAX_TURN_DEGREES, _MAX_TURN_DEGREES)
        axes = Window(np.array([width / 2, 0]), np.array([1.0, 0]), np.array([0, 1.0])).turned(turn)
        canal_right = (canal - axes.centre) @ axes.right
        canal_down = (canal - axes.centre) @ axes.down

        room_beside_cervix = max(size[0] - span, 0) / 2
        centre_right = canal_right.mean() + rng.uniform(-0.6, 0.4) * room_beside_cervix
        max_offset = abs(width - size[0]) / 2 + 0.04 * width
        centre_right = np.clip(centre_right, -max_offset, max_offset)
        top = rng.uniform(-0.05, 0.02) * height
        if rng.random() < 0.2:
            top += rng.uniform(0, 0.5) * canal_down.min()  # crops the probe's face
        top = min(top, canal_down.min() - 0.04 * height)
        centre = axes.centre + centre_right * axes.right + (top + size[1] / 2) * axes.down
        step = (size / VIEW_SIZE).max()
        return cls(Window(centre, step * axes.right, step * axes.down), size)

    def place(self, x: Array, y: Array) -> tuple[Array, Array]:
        """How far these positions are to the right of the screen's centre, and how far below it."""
        centre_x, centre_y = self.window.centre.tolist()
        cos, sin = curves.unit(self.window.right).tolist()
        x = x - centre_x
        y = y - centre_y
        return x * cos + y * sin, y * cos - x * sin

    def shows(self, x: Array, y: Array) -> Array:
        right, down = self.place(x, y)
        return (np.abs(right) <= self.size[0] / 2) & (np.abs(down) <= self.size[1] / 2)

    def random_close_up(self, canal: Array, lip_thickness: float, rng: np.random.Generator) -> Window:
        """It is misplaced by more than a real one, or the network would learn to find the ora at fixed places."""
        window = self.window.close_up(canal, lip_thickness)
        window = window.moved(rng.normal(0, 0.07), rng.normal(0, 0.045))
        return window.turned(rng.normal(0, 12)).widened(float(np.exp(rng.normal(0, 0.15))))


def positions(window: Window) -> tuple[Array, Array]:
    """Where each pixel of the window's view lies in the example: x and y, each (H, W) float32."""
    width, height = VIEW_SIZE
    rows, columns = np.indices((height, width), np.float32)
    (x_per_column, x_per_row, x), (y_per_column, y_per_row, y) = window.matrix.tolist()
    return x + x_per_column * columns + x_per_row * rows, y + y_per_column * columns + y_per_row * rows
