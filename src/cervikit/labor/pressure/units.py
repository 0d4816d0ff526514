"""The units that uterine pressure and its times are written in."""

from cervikit.core.errors import Refusal
from cervikit.core.tables.headings import plain

MMHG_PER_UNIT = {
    "mmhg": 1.0,
    "torr": 1.0,
    "kpa": 7.50062,
    "hpa": 0.750062,
    "mbar": 0.750062,
    "pa": 0.00750062,
    "cmh2o": 0.735559,
    "psi": 51.7149,
}
VOLTAGES = ("mv", "uv", "μv", "v", "volts")
PRESSURE_UNITS = (*MMHG_PER_UNIT, *VOLTAGES)
MONITOR_UNITS = ("nd", "au", "nu", "units")  # not dimensional, arbitrary, no unit

SECONDS_PER_UNIT = {
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hours"), 3600.0),
}
NAME_THE_TIME_UNIT = "head the column time_s, time_ms, time_min or time_h, in that unit"


def mmhg_per(unit: str | None) -> float | None:
    """None for a unit that says nothing of the scale, such as a monitor's "nd". Raises Refusal for a voltage."""
    if plain(unit or "") in VOLTAGES:
        raise Refusal(
            "the signal is a voltage, and without the transducer's gain a contraction can't be told from a ripple; "
            "convert it to mmHg or kPa"
        )
    return MMHG_PER_UNIT.get(plain(unit or ""))
