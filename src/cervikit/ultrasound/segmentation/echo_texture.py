"""Whether an area shows ultrasound at all. A picture of anything else is likely to name the patient."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Image
from cervikit.ultrasound.segmentation.scan_area import ScanArea

NOT_ULTRASOUND = "this does not look like an ultrasound image, so no picture of it is kept"

_WORKING_SIDE = 384
_MARGIN = np.ones((9, 9), np.uint8)
_NEIGHBOURHOOD = (49, 49)
_DIMMEST_ECHO = 12
_LIT_LEVEL = 0.3  # of the bright end
_MIN_LIT_PIXELS = 50
_MAX_GREY_CHROMA = 15
_CHROMA_STRIDE = 8
# The Gaussians, in working pixels. Each kind of detail is the difference between two of them.
_BRIGHTNESS_SIGMA = 4
_FINE_SIGMAS = (0.8, 2.5)
_COARSE_SIGMAS = (3, 9)
_DARK_PERCENTILE = 10
_BRIGHT_PERCENTILE = 95
_SPECKLE_PERCENTILE = 30
_STRONG_EDGE_PERCENTILE = 99
# Grey levels added to a divisor, so that noise in a dark or blank area makes no contrast.
_BRIGHTNESS_FLOOR = 5
_DETAIL_FLOOR = 0.1
# Scans are often filed as secondary captures ("OT", "SC"), so a missing "US" proves nothing.
OTHER_MODALITIES = ("CR", "CT", "DX", "ES", "MG", "MR", "NM", "PT", "RF", "XA")

# Each limit lies between the scans of FUGC and FETAL_PLANES_DB, and photos or simulated paperwork.
_SURE_FAN = 0.05
_MIN_LIT_SHARE = 0.15
_MIN_SPECKLE = 0.012
_MAX_SPECKLE = 0.085
_MIN_STRUCTURE = 0.04
_MIN_ALIGNMENT = 0.17
_MAX_ALIGNMENT = 0.58
_MIN_LEVELNESS = 0.07
_MAX_EDGE_EXCESS = 13
_MAX_PERIODICITY = 0.05
_MAX_DARK_END = 0.45
_MAX_TEXT_SHARE = 0.12


@dataclass(frozen=True)
class Texture:
    """What tells echoes from photos and paper. Contrasts are shares of the local brightness, whatever the gain."""

    lit_share: float = 0.0  # around a dark page, only the desk is lit
    speckle: float = 0.0  # the fine contrast that most of the lit area exceeds; paper and skin are smooth
    structure: float = 0.0  # the median contrast between neighbouring tissues; grainy paper has none
    grain_alignment: float = 0.0  # 0 to 1; speckle lies across the beam, and a camera's noise in no direction
    grain_levelness: float = 0.0  # how far it runs level (or upright) throughout, as below a probe
    fan: float = 0.0  # how far it lies on arcs around a probe
    edge_excess: float = 0.0  # the strongest fine contrast over the median; print has a few strong edges
    dark_end: float = 0.0  # as a share of the bright end; a scan has fluid or shadow, and a page is evenly lit
    text_share: float = 0.0
    periodicity: float = 0.0  # rows of print repeat evenly, even where they are too small or askew to be found as text

    @property
    def is_ultrasound(self) -> bool:
        if self.fan >= _SURE_FAN and self.text_share <= _MAX_TEXT_SHARE:
            return True  # however washed out it is
        has_echoes = _MIN_SPECKLE <= self.speckle <= _MAX_SPECKLE and self.structure >= _MIN_STRUCTURE
        has_beam = self.grain_alignment >= _MIN_ALIGNMENT or self.grain_levelness >= _MIN_LEVELNESS
        is_page = (
            self.edge_excess > _MAX_EDGE_EXCESS
            or self.lit_share < _MIN_LIT_SHARE
            or self.dark_end > _MAX_DARK_END
            or self.text_share > _MAX_TEXT_SHARE
            or self.periodicity > _MAX_PERIODICITY
            or self.grain_alignment > _MAX_ALIGNMENT
        )
        return has_echoes and has_beam and not is_page


def is_colourful(image: Image, area: ScanArea) -> bool:
    """True of a photo, and of a scan on a tinted display."""
    if image.pixels.ndim == 2:
        return False
    sample = image.pixels[area.box.slices][::_CHROMA_STRIDE, ::_CHROMA_STRIDE]
    return bool(np.ptp(sample, axis=2).mean() > _MAX_GREY_CHROMA)


def shows_ultrasound(image: Image, area: ScanArea) -> bool:
    """False for another modality, and for an area without the texture of echoes."""
    return image.modality not in OTHER_MODALITIES and measure_texture(area).is_ultrasound


def measure_texture(area: ScanArea) -> Texture:
    """An area with next to nothing lit gets zeros, which are not ultrasound."""
    shrink = min(1, _WORKING_SIDE / max(area.box.size))
    width, height = (max(round(side * shrink), 1) for side in area.box.size)
    echoes = area.resized((width, height)).astype(np.float32)
    outline = cv2.resize(area.inside, (width, height), interpolation=cv2.INTER_NEAREST)
    inside = cv2.erode(outline, _MARGIN, borderValue=(0,)) > 0
    if not inside.any():
        return Texture()
    brightness = _blurred(echoes, _BRIGHTNESS_SIGMA)
    dark_end, bright_end = np.percentile(brightness[inside], (_DARK_PERCENTILE, _BRIGHT_PERCENTILE))
    lit = inside & (brightness >= max(_DIMMEST_ECHO, _LIT_LEVEL * bright_end))
    if np.count_nonzero(lit) < _MIN_LIT_PIXELS:
        return Texture()

    detail = _band_pass(echoes, *_FINE_SIGMAS)
    fine = np.abs(detail[lit])
    coarse = np.abs(_band_pass(echoes, *_COARSE_SIGMAS)[lit])
    level = brightness[lit] + _BRIGHTNESS_FLOOR
    grain = _Grain(detail)
    return Texture(
        lit_share=float(lit[inside].mean()),
        speckle=float(np.percentile(fine / level, _SPECKLE_PERCENTILE)),
        structure=float(np.median(coarse / level)),
        grain_alignment=grain.alignment(lit),
        grain_levelness=grain.levelness(lit),
        fan=grain.fan(inside),
        edge_excess=float(np.percentile(fine, _STRONG_EDGE_PERCENTILE) / (np.median(fine) + _DETAIL_FLOOR)),
        dark_end=float(dark_end / bright_end),
        text_share=area.text_share,
        periodicity=_periodicity(np.where(inside, detail, 0)),
    )


class _Grain:
    """The direction of the fine detail at each pixel.

    With θ the gradient's angle from the vertical, `cosine` and `sine` are those of 2θ, so that opposite gradients
    agree. Both fade to 0 where the gradient is weak.
    """

    def __init__(self, detail: Array) -> None:
        dx = cv2.Sobel(detail, cv2.CV_32F, 1, 0)
        dy = cv2.Sobel(detail, cv2.CV_32F, 0, 1)
        strength = dx**2 + dy**2 + 1
        self.cosine = (dy**2 - dx**2) / strength
        self.sine = 2 * dx * dy / strength

    def alignment(self, within: Array) -> float:
        """How far neighbouring pixels share one direction: the median length of their mean (cosine, sine)."""
        weight = within.astype(np.float32)
        cosine = cv2.blur(self.cosine * weight, _NEIGHBOURHOOD)[within]
        sine = cv2.blur(self.sine * weight, _NEIGHBOURHOOD)[within]
        share = cv2.blur(weight, _NEIGHBOURHOOD)[within]
        return float(np.median(np.hypot(cosine, sine) / share))

    def levelness(self, within: Array) -> float:
        return abs(float(self.cosine[within].mean()))

    def fan(self, within: Array) -> float:
        """The least tilt towards a probe above the middle, among the four quarters. A tilted page fails on one side."""
        height, width = within.shape
        left = slice(None, 2 * width // 5)  # the middle fifth lies level, straight below the probe
        right = slice(3 * width // 5, None)
        tilts = []
        for rows in (slice(None, height // 2), slice(height // 2, None)):
            tilts.append(-self._mean_sine(within, rows, left))
            tilts.append(self._mean_sine(within, rows, right))
        return min(tilts)

    def _mean_sine(self, within: Array, rows: slice, columns: slice) -> float:
        sines = self.sine[rows, columns][within[rows, columns]]
        return float(sines.mean()) if len(sines) >= _MIN_LIT_PIXELS else 0.0


def _periodicity(detail: Array) -> float:
    """The share of the detail's power that lies in its strongest wave."""
    power = np.abs(np.fft.rfft2(detail, (_WORKING_SIDE, _WORKING_SIDE))) ** 2
    with_neighbours = cv2.boxFilter(power, -1, (3, 3), normalize=False)  # a wave seldom falls on one frequency
    return float(with_neighbours.max() / (power.sum() + 1))


def _band_pass(values: Array, fine_sigma: float, coarse_sigma: float) -> Array:
    return _blurred(values, fine_sigma) - _blurred(values, coarse_sigma)


def _blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)
