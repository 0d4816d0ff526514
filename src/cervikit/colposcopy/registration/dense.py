"""The dense stage: bend the warp until the tissue's fine texture lines up.

Only texture is compared, with its contrast made even, and each patch counts by how alike it already is. So a change of
light has no pull, and neither has the edge of a whitening, which the reference lacks.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, size_of
from cervikit.colposcopy.registration.coarse import Coarse
from cervikit.colposcopy.registration.spline import Evidence, Warp
from cervikit.core.arrays import Array

Pyramid = list[tuple[Array, Array]]
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 12)
_SCHEDULE = (2, 1, 1, 1, 0)  # how many times the working image is halved, for each step
_CELL = 8  # working pixels
_FAINTEST = 0.004**2  # texture weaker than this is mostly noise
_STIFFNESS = 30
_STILL, _AROUND = 0.06, np.ones((5, 5), np.uint8)
_GAIN = 2000  # how much more a pixel of texture is believed than a match between patches


@dataclass(frozen=True)
class Dense:
    """`likeness` is the correlation of the aligned textures over the cervix in view, at half the working size."""

    warp: Warp
    likeness: float
    coarse: Coarse

    @property
    def evidence(self) -> float:
        """That this is the same tissue: patches can match by chance, and so can a little texture, but rarely both."""
        return self.coarse.patches * self.likeness


def pyramid(photo: Photo) -> Pyramid:
    """At each level, the logarithm of green, where vessels are plainest, and 255 where there is no glare."""
    levels = [(cv2.LUT(cv2.extractChannel(photo.pixels, 1), _LOGARITHM), cv2.bitwise_not(photo.glare))]
    for _ in range(max(_SCHEDULE) + 1):
        half = (levels[-1][0].shape[1] // 2, levels[-1][0].shape[0] // 2)
        levels.append((cv2.resize(levels[-1][0], half), cv2.resize(levels[-1][1], half)))
    return levels


class Texture:
    """The reference's side of the comparison, computed once."""

    def __init__(self, photo: Photo, cervix: Array) -> None:
        self._levels = [_texture(light) * (clear > 127) for light, clear in pyramid(photo)[:-1]]
        width, height = size_of(photo.pixels)
        self._grid = (width // _CELL, height // _CELL)
        self._cervix = cv2.resize(cervix, self._grid)

    def weights(self, levels: Pyramid) -> Array:
        """How much each cell counts: fully on the cervix, a little around it, and not at all on the speculum.

        The speculum is whatever lies at the cervix's edge or beyond, and has stayed put in the picture.
        """
        weights, ours = 0.15 + 0.85 * self._cervix, self._levels[1]
        if levels[1][0].shape != ours.shape:
            return weights
        theirs = _texture(levels[1][0])
        alike, unlike = (cv2.blur(self._pooled(part, part), (2, 2)) for part in (ours + theirs, ours - theirs))
        still = (unlike < _STILL * alike) & (cv2.erode(self._cervix, _AROUND) < 0.8)
        return weights * (1 - cv2.dilate(still.view(np.uint8), _AROUND[:3, :3]))

    def refine(self, coarse: Coarse, levels: Pyramid, weights: Array) -> Dense:
        warp, likeness = coarse.warp, {}
        for level in _SCHEDULE:
            ours = self._levels[level]
            # A closer view is sampled from a coarser level, which would otherwise alias.
            light, clear = levels[level + (warp.zoom > 1.5)]
            scale = light.shape[1] / levels[0][0].shape[1]
            x, y = warp.pixel_positions(size_of(ours), (scale, scale))
            theirs = _texture(cv2.remap(light, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
            usable = cv2.erode(cv2.remap(clear, x, y, cv2.INTER_NEAREST), np.ones((3, 3), np.uint8)) > 127
            evidence, likeness[level] = self._compare(ours, theirs, usable & (ours != 0), weights, warp, level)
            warp = warp.fitted(_STIFFNESS, coarse.evidence, evidence)
        return Dense(warp.unfolded(), likeness[1], coarse)

    def _pooled(self, first: Array, second: Array) -> Array:
        return cv2.resize(cv2.multiply(first, second), self._grid, interpolation=cv2.INTER_AREA)

    def _compare(
        self, ours: Array, theirs: Array, usable: Array, weights: Array, warp: Warp, level: int
    ) -> tuple[Evidence, float]:
        """One Gauss-Newton step, pooled over cells."""
        weight, both = usable.astype(np.float32), ours + theirs
        across, down = (cv2.Sobel(both, -1, *order, ksize=3, scale=1 / 16) * weight for order in ((1, 0), (0, 1)))
        both, error = both * weight, (ours - theirs) * weight

        alike, unlike = self._pooled(both, both), self._pooled(error, error)
        counted = self._cervix * (weights > 0)
        likeness = float(np.vdot(counted, alike - unlike) / (np.vdot(counted, alike + unlike) + 1e-6))
        alike, unlike = (cv2.blur(part, (3 + 2 * (level > 1),) * 2) for part in (alike, unlike))
        correlation = np.maximum((alike - unlike) / (alike + unlike + 0.02), 0)
        trust = _GAIN * weights * correlation**2 / (1.05 - correlation) * (_CELL / 4**level) ** 2 / 16
        xx, xy, yy = (trust * self._pooled(*pair) for pair in ((across, across), (across, down), (down, down)))
        shift_x, shift_y = warp.displacement(self._grid)
        pull = [2**level * trust * self._pooled(gradient, error) for gradient in (across, down)]
        return warp.evidence(
            xx, xy, yy, np.array([pull[0] + xx * shift_x + xy * shift_y, pull[1] + xy * shift_x + yy * shift_y])
        ), likeness


def _texture(light: Array) -> Array:
    band = cv2.GaussianBlur(light, (5, 5), 1) - cv2.blur(light, (9, 9))
    return cv2.divide(band, cv2.sqrt(cv2.blur(band * band, (11, 11)) + _FAINTEST))
