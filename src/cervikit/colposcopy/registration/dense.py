"""The dense stage: bend the warp until the tissue's fine texture lines up.

With r the reference's texture and f the frame's, the spline of the warp T minimises

    Σ_cells trust Σ_p (r(p) - f(T(p)))²  +  the coarse stage's matches  +  STIFFNESS * the spline's roughness

by a few Gauss-Newton steps, from a small copy of the images to the full one. Within a cell the displacement d is taken
as constant. With g the mean of both textures' gradients, and e = r - f(T), a step then observes it with the weight

    W = trust Σ_p g gᵀ          and          W o = trust Σ_p g e + W d

A cell's trust rises with how alike the textures already are there:

    trust ∝ weight * rho² / (MAX_CORRELATION - rho)          rho = 2 Σ r f / Σ (r² + f²), or 0 if that is negative

Texture has its contrast made even. So a change of light does not move the warp, and neither does the edge of a
whitening, which the reference lacks.

A spline that is supple enough for real tissue also follows the camera's noise. So each step at the full size is
solved again with a much stiffer one, which is taken wherever the two differ by no more than noise would make them.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, size_of
from cervikit.colposcopy.registration.coarse import Coarse
from cervikit.colposcopy.registration.spline import NormalEquations, Warp
from cervikit.core.arrays import Array

STIFFNESS = 30
STEADY_STIFFNESS = 1000
NOISE_SHIFT = 0.4  # working pixels; a knot that strays further from the stiff spline's is following the tissue
TEXTURE_GAIN = 125  # how much a pixel of texture is believed, where a match between patches has a weight of 1
MAX_CORRELATION = 1.05  # above 1, so that even a perfect likeness has a finite trust
OFF_CERVIX_WEIGHT = 0.15

# A level is how many times the working image has been halved.
_MAX_STEPS = {2: 1, 1: 3, 0: 3}  # by level
_SETTLED_SHIFTS = {2: 0.8, 1: 0.4, 0: 0.25}  # working pixels; a level ends once a step moves the cervix less
_CORRELATION_WINDOW_CELLS = {0: 3, 1: 3, 2: 5}  # by level; the smallest copy has only four pixels in a cell
_LIKENESS_LEVEL = 1
_MAX_ZOOM_AT_SAME_LEVEL = 1.5  # a closer view is sampled from the next level, since it would alias
_CELL = 8  # working pixels
_STEADYING_WINDOW = (5, 5)  # knots

# Vessels are plainest in green. Some blue and red average its noise down.
_COLOUR_SHARES = np.array([[0.15, 0.5, 0.35]], np.float32)
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 12)  # the offset keeps the noise of dark pixels small
_NOISE_VARIANCE = 0.004**2  # texture weaker than this is mostly noise, and is not amplified
_MIN_CELL_ENERGY = 0.02  # so that a cell with no texture has no correlation
_MIN_TOTAL_ENERGY = 1e-6
_HALF_CLEAR = 127

_SPECULUM_LEVEL = 1
_MAX_STILL_DIFFERENCE = 0.06  # Σ (r - f)² over Σ (r + f)², before any warp
_CERVIX_EDGE_CELLS = np.ones((5, 5), np.uint8)
_MIN_INNER_CERVIX_PROBABILITY = 0.8
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Level:
    """A photo at one size."""

    log_grey: Array  # the logarithm turns a change of light into an offset
    clear: Array  # 255 where there is no glare


Pyramid = list[Level]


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


@dataclass(frozen=True)
class _Comparison:
    """The two textures under one warp, as each cell's means. Gradients are per pixel of the level."""

    sum_energy: Array  # (r + f)²
    error_energy: Array  # (r - f)²
    gradient_products: Array  # g gᵀ, (2, 2, rows, columns)
    gradient_errors: Array  # g e, (2, rows, columns)


def vessel_grey(rgb: Array) -> Array:
    """The one channel whose texture is compared."""
    return cv2.transform(rgb, _COLOUR_SHARES)


def pyramid(photo: Photo) -> Pyramid:
    """Every level that a step uses, and one more for a frame that is zoomed in."""
    levels = [Level(cv2.LUT(vessel_grey(photo.pixels), _LOGARITHM), cv2.bitwise_not(photo.glare))]
    for _ in range(max(_MAX_STEPS) + 1):
        finer = levels[-1]
        width, height = size_of(finer.log_grey)
        half = (width // 2, height // 2)
        levels.append(Level(cv2.resize(finer.log_grey, half), cv2.resize(finer.clear, half)))
    return levels


class Texture:
    """The reference's side of the comparison, computed once. `cervix` is its probabilities, as an image of any size."""

    def __init__(self, photo: Photo, cervix: Array) -> None:
        self._textures = [_texture_without_glare(level) for level in pyramid(photo)[:-1]]
        width, height = size_of(photo.pixels)
        self._grid = (width // _CELL, height // _CELL)
        self._cervix = cv2.resize(cervix, self._grid)

    def weights(self, frame: Pyramid) -> Array:
        """How much each cell counts: fully on the cervix, a little around it, and not at all on the speculum.

        The speculum is whatever lies at the cervix's edge or beyond, and has stayed put in the picture.
        """
        weights = OFF_CERVIX_WEIGHT + (1 - OFF_CERVIX_WEIGHT) * self._cervix
        reference = self._textures[_SPECULUM_LEVEL]
        log_grey = frame[_SPECULUM_LEVEL].log_grey
        if log_grey.shape != reference.shape:
            return weights
        unwarped = even_texture(log_grey)
        sum_energy = cv2.blur(self._energy(reference + unwarped), (2, 2))
        error_energy = cv2.blur(self._energy(reference - unwarped), (2, 2))
        is_still = error_energy < _MAX_STILL_DIFFERENCE * sum_energy
        is_outer = cv2.erode(self._cervix, _CERVIX_EDGE_CELLS) < _MIN_INNER_CERVIX_PROBABILITY
        speculum = cv2.dilate((is_still & is_outer).view(np.uint8), _NEIGHBOURS)
        weights[speculum > 0] = 0
        return weights

    def refine(self, coarse: Coarse, frame: Pyramid, weights: Array) -> Dense:
        """Bend the coarse stage's warp to the textures. `weights` are those for this frame."""
        warp = coarse.warp
        likeness = 0.0
        for level, max_steps in _MAX_STEPS.items():
            for _ in range(max_steps):
                comparison = self._compare(frame, warp, level)
                if level == _LIKENESS_LEVEL:
                    likeness = self._likeness(comparison, weights)
                step = self._gauss_newton_step(comparison, weights, warp, level)
                before = warp
                warp = before.fitted(STIFFNESS, coarse.equations, step)
                if level == 0:
                    warp = _steadied(warp, before.fitted(STEADY_STIFFNESS, coarse.equations, step))
                if self._mean_shift(before, warp, weights) < _SETTLED_SHIFTS[level]:
                    break
        return Dense(warp.unfolded(), likeness, coarse)

    def _mean_shift(self, before: Warp, after: Warp, weights: Array) -> float:
        shifts = np.hypot(*(after.displacement(self._grid) - before.displacement(self._grid)))
        return float(np.vdot(shifts, weights) / (weights.sum() + _MIN_TOTAL_ENERGY))

    def _compare(self, frame: Pyramid, warp: Warp, level: int) -> _Comparison:
        reference = self._textures[level]
        source = frame[level + 1] if warp.zoom > _MAX_ZOOM_AT_SAME_LEVEL else frame[level]
        scale = source.log_grey.shape[1] / frame[0].log_grey.shape[1]
        x, y = warp.pixel_positions(size_of(reference), (scale, scale))
        warped = even_texture(cv2.remap(source.log_grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
        # What lies outside the frame is remapped to 0, like its glare. The reference's glare has a texture of 0.
        is_clear = cv2.erode(cv2.remap(source.clear, x, y, cv2.INTER_NEAREST), _NEIGHBOURS) > _HALF_CLEAR
        usable = (is_clear & (reference != 0)).astype(np.float32)

        total = reference + warped
        error = (reference - warped) * usable
        # Sobel's kernel gives 8 times the gradient, and the total is twice the mean.
        gradient_x = cv2.Sobel(total, -1, dx=1, dy=0, ksize=3, scale=1 / 16) * usable
        gradient_y = cv2.Sobel(total, -1, dx=0, dy=1, ksize=3, scale=1 / 16) * usable
        mixed = self._mean_product(gradient_x, gradient_y)
        return _Comparison(
            sum_energy=self._energy(total * usable),
            error_energy=self._energy(error),
            gradient_products=np.array([[self._energy(gradient_x), mixed], [mixed, self._energy(gradient_y)]]),
            gradient_errors=np.array([self._mean_product(gradient_x, error), self._mean_product(gradient_y, error)]),
        )

    def _likeness(self, comparison: _Comparison, weights: Array) -> float:
        """rho over the whole cervix, less any speculum."""
        counted = np.where(weights > 0, self._cervix, 0)
        shared = np.vdot(counted, comparison.sum_energy - comparison.error_energy)
        total = np.vdot(counted, comparison.sum_energy + comparison.error_energy)
        return float(shared / (total + _MIN_TOTAL_ENERGY))

    def _gauss_newton_step(self, comparison: _Comparison, weights: Array, warp: Warp, level: int) -> NormalEquations:
        correlation = _correlation(comparison, _CORRELATION_WINDOW_CELLS[level])
        trust_per_pixel = TEXTURE_GAIN * weights * correlation**2 / (MAX_CORRELATION - correlation)
        pixel_side = 2**level  # in working pixels, which displacements are counted in
        trust = trust_per_pixel * (_CELL / pixel_side) ** 2  # for a cell's mean, in place of its sum

        cell_weights = trust / pixel_side**2 * comparison.gradient_products
        correction = trust / pixel_side * comparison.gradient_errors
        shift_x, shift_y = warp.displacement(self._grid)
        weighted_observations = correction + cell_weights[:, 0] * shift_x + cell_weights[:, 1] * shift_y
        return warp.normal_equations(cell_weights, weighted_observations)

    def _energy(self, values: Array) -> Array:
        return self._mean_product(values, values)

    def _mean_product(self, first: Array, second: Array) -> Array:
        """For each cell."""
        return cv2.resize(cv2.multiply(first, second), self._grid, interpolation=cv2.INTER_AREA)


def _steadied(supple: Warp, stiff: Warp) -> Warp:
    """The stiff warp + d · m⁴ / (m⁴ + NOISE_SHIFT⁴), for their difference d and its local root mean square m."""
    difference = supple.knots - stiff.knots
    mean_square = cv2.blur(np.square(difference).sum(axis=0), _STEADYING_WINDOW)
    kept_share = mean_square**2 / (mean_square**2 + NOISE_SHIFT**4)
    return replace(stiff, knots=stiff.knots + kept_share * difference)


def _correlation(comparison: _Comparison, window_cells: int) -> Array:
    """rho around each cell. (r + f)² - (r - f)² is 4 r f, and their sum is 2 (r² + f²)."""
    window = (window_cells, window_cells)
    sum_energy = cv2.blur(comparison.sum_energy, window)
    error_energy = cv2.blur(comparison.error_energy, window)
    return np.maximum((sum_energy - error_energy) / (sum_energy + error_energy + _MIN_CELL_ENERGY), 0)


def even_texture(log_grey: Array) -> Array:
    """The detail a few pixels wide, divided by its local root mean square."""
    detail = cv2.GaussianBlur(log_grey, (5, 5), 1) - cv2.blur(log_grey, (9, 9))
    variance = cv2.blur(detail * detail, (11, 11))
    return cv2.divide(detail, cv2.sqrt(variance + _NOISE_VARIANCE))


def _texture_without_glare(level: Level) -> Array:
    return np.where(level.clear > _HALF_CLEAR, even_texture(level.log_grey), 0)
