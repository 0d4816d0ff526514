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
# Scans are often filed as secondary captures ("OT", "SC"), so a missing "US" proves nothing.
_OTHER_MODALITIES = ("CR", "CT", "DX", "ES", "MG", "MR", "NM", "PT", "RF", "XA")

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
    """Contrasts are shares of the local brightness, so that the gain does not matter."""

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
    sample = image.pixels[area.box.slices][::8, ::8]
    return bool(np.ptp(sample, axis=2).mean() > _MAX_GREY_CHROMA)


def shows_ultrasound(image: Image, area: ScanArea) -> bool:
    return image.modality not in _OTHER_MODALITIES and measure_texture(area).is_ultrasound


def measure_texture(area: ScanArea) -> Texture:
    shrink = min(1, _WORKING_SIDE / max(area.box.size))
    width, height = (max(round(side * shrink), 1) for side in area.box.size)
    echoes = area.resized((width, height)).astype(np.float32)
    outline = cv2.resize(area.inside, (width, height), interpolation=cv2.INTER_NEAREST)
    inside = cv2.erode(outline, _MARGIN, borderValue=(0,)) > 0
    if not inside.any():
        return Texture()
    brightness = _blurred(echoes, 4)
    dark_end, bright_end = np.percentile(brightness[inside], (10, 95))
    lit = inside & (brightness >= max(_DIMMEST_ECHO, _LIT_LEVEL * bright_end))
    if np.count_nonzero(lit) < _MIN_LIT_PIXELS:
        return Texture()

    detail = _blurred(echoes, 0.8) - _blurred(echoes, 2.5)
    fine = np.abs(detail[lit])
    coarse = np.abs(_blurred(echoes, 3) - _blurred(echoes, 9))[lit]
    level = brightness[lit] + 5
    grain = _Grain(detail)
    return Texture(
        lit_share=float(lit[inside].mean()),
        speckle=float(np.percentile(fine / level, 30)),
        structure=float(np.median(coarse / level)),
        grain_alignment=grain.alignment(lit),
        grain_levelness=grain.levelness(lit),
        fan=grain.fan(inside),
        edge_excess=float(np.percentile(fine, 99) / (np.median(fine) + 0.1)),
        dark_end=float(dark_end / bright_end),
        text_share=area.text_share,
        periodicity=_periodicity(detail * inside),
    )


class _Grain:
    """The direction of the fine detail at each pixel. Angles are doubled, so that opposite gradients agree."""

    def __init__(self, detail: Array) -> None:
        dx = cv2.Sobel(detail, cv2.CV_32F, 1, 0)
        dy = cv2.Sobel(detail, cv2.CV_32F, 0, 1)
        strength = dx**2 + dy**2 + 1
        self.cosine = (dy**2 - dx**2) / strength
        self.sine = 2 * dx * dy / strength

    def alignment(self, within: Array) -> float:
        cosine = cv2.blur(self.cosine * within, _NEIGHBOURHOOD)[within]
        sine = cv2.blur(self.sine * within, _NEIGHBOURHOOD)[within]
        share = cv2.blur(within.astype(np.float32), _NEIGHBOURHOOD)[within]
        return float(np.median(np.hypot(cosine, sine) / share))

    def levelness(self, within: Array) -> float:
        return abs(float(self.cosine[within].mean()))

    def fan(self, within: Array) -> float:
        """The least tilt towards a probe above the middle, among the four quarters. A tilted page fails on one side."""
        height, width = within.shape
        tilts = []
        for rows in (np.s_[: height // 2], np.s_[height // 2 :]):
            for columns, sign in ((np.s_[: 2 * width // 5], -1), (np.s_[3 * width // 5 :], 1)):
                sines = self.sine[rows, columns][within[rows, columns]]
                tilts.append(sign * float(sines.mean()) if len(sines) >= _MIN_LIT_PIXELS else 0.0)
        return min(tilts)


def _periodicity(detail: Array) -> float:
    """The share of the detail's power that lies in its strongest wave."""
    power = np.abs(np.fft.rfft2(detail, (_WORKING_SIDE, _WORKING_SIDE))) ** 2
    return float(cv2.boxFilter(power, -1, (3, 3), normalize=False).max() / (power.sum() + 1))


def _blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)
