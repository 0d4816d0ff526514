"""Contractions in a trace or an array, or a refusal where a unit that is not stated would decide the count."""

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.labor.pressure.trace_times import MAX_STEP_S
from cervikit.labor.pressure.traces import Trace, per_second
from cervikit.labor.pressure.units import MMHG_PER_UNIT, NAME_THE_TIME_UNIT, mmhg_per
from cervikit.labor.pressure.waves import DELAY_S, MIN_RISE, Detection, Waves, find_waves

__all__ = ["Detection", "detect_contractions", "detect_in_trace"]

_NAME_THE_PRESSURE_UNIT = (
    "state the unit, such as mmHg or kPa, in the heading (pressure_kpa), the WFDB header or `unit=`; "
    "a voltage must be converted first"
)
# What a trace can reach, and rest at, in each unit.
_MAX_MMHG = 300
_MAX_KPA = 20
_MAX_RESTING_KPA = 8
_MAX_VOLTAGE = 1
# A wave's rise, in multiples of the noise around it.
_LIKELY_WAVE = 3
_CLEAR_WAVE = 5
_MIN_CLEAR_WAVES = 3

# For a trace whose times are bare numbers. A quiet one has no contraction.
_MIN_BARE_S = 240  # four hours of labor, written in minutes, would pass for a shorter trace
_MIN_BARE_QUIET_S = 600
_MAX_QUIET_RIPPLE = 3  # mmHg, as a standard deviation
_MAX_QUIET_RIPPLE_SHARE = 0.3  # of the mean pressure
_MAX_RIPPLE_TO_SWING = 0.7  # no real trace at hand has more

# For a trace whose times may be sample numbers.
_MONITOR_RATES_HZ = (4, 10, 20, 50, 100, 250, 1000)
_UPSTROKE_S = 40
_CYCLE_S = 300
_MIN_CHANGE_IN_UPSTROKE = 0.6  # as a share of the change over a cycle
# Of the count, at the lowest rate. The more a trace is stretched, the more ripples pass for contractions.
_MIN_SHARE_FOUND_AGAIN = 0.4


def detect_contractions(pressure: Array, hz: float = 1.0, *, unit: str | None = None) -> Detection:
    """Find the contractions in uterine pressure.

    Args:
        pressure: Shape (samples,), evenly spaced, with NaN where it is missing.
        hz: Samples a second; at least 0.1.
        unit: Such as "mmHg" or "kPa". Without one, the pressure is taken for mmHg or a monitor's like units.

    Raises:
        Refusal: If there are too few samples a second, the unit is a voltage, or there is no unit and the pressure
            does not look like mmHg.
        CervikitError: For an argument of the wrong kind or shape.
    """
    try:
        pressure = np.asarray(pressure, float)
    except (TypeError, ValueError) as error:
        raise CervikitError("expected the pressures as a row of numbers") from error
    if pressure.ndim != 1 or not len(pressure) or not hz > 0:
        raise CervikitError(f"expected one row of pressures and a rate above 0, not {pressure.shape} and {hz}")
    if hz < 1 / MAX_STEP_S:
        raise Refusal(f"a sample every {1 / hz:g} seconds is too few to find contractions; `hz` is samples a second")
    factor = mmhg_per(unit)
    if unit is not None and factor is None:
        raise CervikitError(f"expected the unit to be one of {', '.join(MMHG_PER_UNIT)}, not {unit!r}")
    pressure = pressure * (factor or 1)
    if hz != 1:
        pressure = per_second(np.arange(len(pressure)) / hz, pressure)
    return detect_in_trace(Trace(pressure, in_mmhg=factor is not None))


def detect_in_trace(trace: Trace) -> Detection:
    """Raises Refusal if the trace does not look right in a unit that had to be assumed."""
    waves = find_waves(trace.pressure)
    found = waves.contractions()
    if found.coverage == 0:
        return found
    if trace.may_count_samples:
        _check_not_stretched(waves, found)
    if not trace.in_mmhg:
        _check_scale(waves, found)
    if trace.seconds_assumed:
        _check_not_squeezed(waves, found)
    return found


def _check_scale(waves: Waves, found: Detection) -> None:
    """A count stands only if the signal has the size of one in mmHg, and a count of none only if it has no waves."""
    level = waves.smooth[waves.has_signal]
    resting, high = np.percentile(level, [5, 95])
    top = np.abs(level).max()
    if high - resting > _MAX_MMHG:
        raise Refusal(f"the pressure swings by {high - resting:.0f}, too much for mmHg; {_NAME_THE_PRESSURE_UNIT}")
    could_be_kpa = top <= _MAX_KPA and resting <= _MAX_RESTING_KPA
    has_waves = (waves.rises >= _LIKELY_WAVE * waves.noise).any() or waves.high_enough(MMHG_PER_UNIT["kpa"]).any()
    if top <= _MAX_VOLTAGE or (could_be_kpa and has_waves):
        raise Refusal(
            f"the pressure reaches only {top:.2g}, as it would in kPa or mV and not in mmHg; {_NAME_THE_PRESSURE_UNIT}"
        )
    clear_rises = waves.rises[waves.rises >= _CLEAR_WAVE * waves.noise]
    if not len(found.peaks) and len(clear_rises) >= _MIN_CLEAR_WAVES:
        raise Refusal(
            f"{len(clear_rises)} waves look like contractions, but rise by only about {np.median(clear_rises):.2g} "
            f"where one in mmHg rises by {MIN_RISE}; {_NAME_THE_PRESSURE_UNIT}"
        )


def _check_not_squeezed(waves: Waves, found: Detection) -> None:
    """Minutes or hours that are taken for seconds make the trace brief, and its contractions a fast ripple."""
    duration_s = len(waves.pressure)
    min_duration_s = _MIN_BARE_S if len(found.peaks) else _MIN_BARE_QUIET_S
    if duration_s < min_duration_s:
        raise Refusal(
            f"the trace would last only {duration_s} seconds, "
            f"so its times may be minutes or hours; {NAME_THE_TIME_UNIT}"
        )
    ripple = waves.ripple[waves.has_signal]
    smooth = waves.smooth[waves.has_signal]
    if ripple.std() <= min(_MAX_QUIET_RIPPLE, _MAX_QUIET_RIPPLE_SHARE * np.abs(smooth).mean()):
        return
    swing = np.median(np.abs(smooth - np.median(smooth)))
    mostly_ripple = np.median(np.abs(ripple)) > _MAX_RIPPLE_TO_SWING * swing and ripple.std() > smooth.std() / 2
    if mostly_ripple or not len(found.peaks):
        raise Refusal(
            "the pressure would swing much faster than a uterus does, "
            f"so its times may be minutes or hours; {NAME_THE_TIME_UNIT}"
        )


def _check_not_stretched(waves: Waves, found: Detection) -> None:
    """Sample numbers or milliseconds that are taken for seconds make contractions too slow, or hide them."""
    count = len(found.peaks)
    too_slow = _large_change(waves, _UPSTROKE_S) < _MIN_CHANGE_IN_UPSTROKE * _large_change(waves, _CYCLE_S)
    positions = np.arange(len(waves.pressure))
    for hz in _MONITOR_RATES_HZ:
        if len(positions) / hz < DELAY_S:
            break
        pressure_at_rate = per_second(positions / hz, waves.pressure)
        count_at_rate = len(find_waves(pressure_at_rate).contractions().peaks)
        enough = _MIN_SHARE_FOUND_AGAIN * count * min(_MONITOR_RATES_HZ) / hz
        if count_at_rate > count or (too_slow and count_at_rate >= max(enough, _MIN_CLEAR_WAVES)):
            raise Refusal(
                "the pressure's waves would be slower than contractions, "
                f"so its times may count samples or milliseconds; {NAME_THE_TIME_UNIT}"
            )


def _large_change(waves: Waves, lag_s: int) -> float:
    """The 90th percentile of how much the pressure changes in this time."""
    both_have_signal = waves.has_signal[lag_s:] & waves.has_signal[:-lag_s]
    changes = np.abs(waves.smooth[lag_s:] - waves.smooth[:-lag_s])[both_have_signal]
    return float(np.percentile(changes, 90)) if len(changes) else 0.0
