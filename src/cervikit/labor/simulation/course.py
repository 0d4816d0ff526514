"""How a simulated cervix really dilates, and what examiners chart for it.

The constants are set to published times from 4 to 10 cm (Harper 2012) and examiners' agreement (Buchmann 2007).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import COMPLETE

_CENTIMETRES = np.arange(11)
# Median hours for each centimetre from 0 to 10, in a spontaneous first labor.
_HOURS_PER_CM = np.array([2.6, 2.0, 1.5, 1.15, 0.95, 0.7, 0.52, 0.45, 0.41, 0.44])
_LOG_HOURS_PER_VIGOUR = -0.62
_LOG_HOURS_DEVIATION = 0.45  # of each centimetre by itself
_ACTIVE_FROM_CM = 6  # induced labors differ only before this
_PAROUS_ACTIVE_FACTOR = 0.6
_LATENT_UNTIL_CM = 4
_MAX_LATENT_HOURS_PER_CM = 9  # a longer latent phase is sent home or augmented

_SHARE_OF_ROUGH_EXAMS = 0.22
_ROUGH_ERROR_CM = 1.35  # deviations
_USUAL_ERROR_CM = 0.39


class _EarlyPace(NamedTuple):
    """Before the active phase: the factor on the median hours, and the deviation of its logarithm."""

    factor: float
    log_deviation: float


def _early_pace(parous: bool, induced: bool) -> _EarlyPace:
    if parous:
        return _EarlyPace(1.72, 0.55) if induced else _EarlyPace(0.6, 0.8)
    return _EarlyPace(1.93, 0.3) if induced else _EarlyPace(1.0, 0.45)


@dataclass(frozen=True)
class TrueCourse:
    hours: Array  # at which the cervix reaches each centimetre from 0 to 10
    vigour: float  # standard normal: a vigorous labor is quick throughout

    @classmethod
    def random(cls, parous: bool, induced: bool, rng: np.random.Generator) -> Self:
        vigour = rng.standard_normal()
        noise = rng.normal(0, _LOG_HOURS_DEVIATION, len(_HOURS_PER_CM))
        steps = _HOURS_PER_CM * np.exp(_LOG_HOURS_PER_VIGOUR * vigour + noise)
        early = _early_pace(parous, induced)
        steps[:_ACTIVE_FROM_CM] *= early.factor * np.exp(rng.normal(0, early.log_deviation))
        if parous:
            steps[_ACTIVE_FROM_CM:] *= _PAROUS_ACTIVE_FACTOR
        steps[:_LATENT_UNTIL_CM] = 1 / (1 / steps[:_LATENT_UNTIL_CM] + 1 / _MAX_LATENT_HOURS_PER_CM)
        return cls(np.concatenate([[0], steps.cumsum()]), vigour)

    def hours_at(self, dilation: float) -> float:
        return float(np.interp(dilation, _CENTIMETRES, self.hours))

    def dilation_at(self, hours: Array | float) -> Array:
        return np.interp(np.asarray(hours), self.hours, _CENTIMETRES)


def examine(dilation: Array, rng: np.random.Generator) -> Array:
    """What examiners chart for these true dilations. Most are close, a few are not, and full dilation is plain."""
    standard_errors = rng.standard_normal(dilation.shape)
    is_rough = rng.random(dilation.shape) < _SHARE_OF_ROUGH_EXAMS
    errors = standard_errors * np.where(is_rough, _ROUGH_ERROR_CM, _USUAL_ERROR_CM)
    charted = np.clip(np.rint(dilation + errors), 0, COMPLETE - 1)
    return np.where(dilation >= COMPLETE, COMPLETE, charted)
