"""The change in the light's own colour from frame to frame. It is never taken from the cervix itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.colposcopy.whitening.colour import MIN_REDNESS, MIN_SHARE
from cervikit.core.arrays import Array

_FROM_SURROUNDINGS = "the tissue around the cervix"
_FROM_STEEL = "the speculum"
_FROM_USER = "--fixed-light"

_MAX_TISSUE_PALLOR = 1 - 1.5 * MIN_REDNESS
_MIN_PALLOR = 0.05  # to divide by
_DENSEST_SHARE = 0.4  # of the surroundings' ratios, whose mean is taken
# These three are in logarithms of pallor and of contrast.
_MAX_LOCKED_CHANGE = 0.04  # of the speculum, between frames of a camera whose white balance is locked
_MIN_WHITENING_CHANGE = 0.05  # of the surroundings; a smaller one is too slight to tell its cause
_MAX_WHITENING_SLOPE = -0.3  # of contrast on pallor


@dataclass(frozen=True)
class Change:
    """The factors by which the surroundings' `pallor` and `contrast` have grown; NaN if too little is in view."""

    pallor: float = np.nan
    contrast: float = np.nan


@dataclass(frozen=True)
class Light:
    """`casts` are the factors on each frame's pallor that are the light's doing, NaN where that is unknown.

    `source` says what they were read from, and `assumed` that some frame's rests on the user's word alone.
    """

    casts: Array
    source: str
    assumed: bool = False


def compare_surroundings(pallor: Array, baseline: Array) -> Change:
    """How the tissue around the cervix has changed since a frame of the baseline."""
    shared = np.isfinite(pallor) & (baseline < _MAX_TISSUE_PALLOR)
    if shared.mean() < MIN_SHARE:
        return Change()
    now = pallor[shared].astype(float)
    before = baseline[shared].astype(float)
    return Change(_densest_mean(now / np.maximum(before, _MIN_PALLOR)), _spread(now) / _spread(before))


def read_light(surroundings: Sequence[Change], steel: Sequence[float], *, fixed: bool) -> Light:
    """From each frame's surroundings and its steel's pallor, both relative to one frame of the baseline.

    A frame's colour is never taken from its neighbours: an automatic white balance changes just when the view does.
    """
    from_steel = np.array(steel)
    from_tissue = _unless_whitened(surroundings)
    by_steel = np.isnan(from_tissue) & np.isfinite(from_steel)
    casts = np.where(by_steel, from_steel, from_tissue)
    if fixed and not _shows_a_change(from_steel):
        return Light(np.ones(len(casts)), _FROM_USER, assumed=bool(np.isnan(casts).any()))
    sources = []
    if np.isfinite(from_tissue).any():
        sources.append(_FROM_SURROUNDINGS)
    if by_steel.any():
        sources.append(_FROM_STEEL)
    return Light(casts, " and ".join(sources))


def _densest_mean(ratios: Array) -> float:
    """The mean where the ratios lie closest together, which passes over a whitening that spills past the outline."""
    ordered = np.sort(ratios)
    count = int(_DENSEST_SHARE * len(ordered))
    widths = ordered[count:] - ordered[:-count]
    start = int(widths.argmin())
    return float(ordered[start : start + count].mean())


def _spread(pallor: Array) -> float:
    low, high = np.percentile(pallor, [10, 90])
    return float(high - low + 1e-3)


def _unless_whitened(surroundings: Sequence[Change]) -> Array:
    """The factors by which the tissue around the cervix paled; all NaN if that was the acid's doing.

    A paler light stretches the tissue's differences in pallor, whereas a white layer hides them. So it was the acid
    if the least-squares slope of contrast on pallor is clearly negative.
    """
    factors = np.array([change.pallor for change in surroundings], float)
    contrasts = np.array([change.contrast for change in surroundings], float)
    known = np.isfinite(factors)
    if not known.any():
        return factors
    pallor = _centred_logarithm(factors[known])
    contrast = _centred_logarithm(contrasts[known])
    if np.ptp(pallor) > _MIN_WHITENING_CHANGE and pallor @ contrast < _MAX_WHITENING_SLOPE * (pallor @ pallor):
        return np.full(len(factors), np.nan)
    return factors


def _centred_logarithm(values: Array) -> Array:
    logarithms = np.log(values)
    return logarithms - logarithms.mean()


def _shows_a_change(steel: Array) -> bool:
    """Steel does not whiten, so where it changes colour the light did, whatever the user says."""
    known = steel[np.isfinite(steel)]
    return len(known) > 1 and bool(np.ptp(np.log(known)) > _MAX_LOCKED_CHANGE)
