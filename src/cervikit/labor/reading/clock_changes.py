"""Whether local times, whose zone is unknown, may be affected by daylight saving. Times are hours since 1970."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from cervikit.labor.reading.times import EPOCH

# Each changes its clocks on a night, or at a local hour, of its own.
_ZONES = (
    "America/New_York",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Helsinki",
    "Australia/Sydney",
    "Pacific/Auckland",
)
_LATEST_CHANGE_O_CLOCK = 4


def may_span_clock_change(first: float, last: float) -> bool:
    """Whether the clocks change between these local times in North America, Europe, Australia or New Zealand."""
    start = _local(first)
    end = _local(last).replace(fold=1)  # in an hour that comes twice, it may be the second time
    return any(zone.utcoffset(start) != zone.utcoffset(end) for zone in map(ZoneInfo, _ZONES))


def is_repeated_hour(first: float, last: float) -> bool:
    """Whether both local times lie in an hour that comes twice somewhere, as the clocks go back."""
    if last % 24 >= _LATEST_CHANGE_O_CLOCK:
        return False
    return any(_comes_twice(first, zone) and _comes_twice(last, zone) for zone in map(ZoneInfo, _ZONES))


def _comes_twice(hours: float, zone: ZoneInfo) -> bool:
    when = _local(hours).replace(tzinfo=zone)
    return bool(when.dst()) and not when.replace(fold=1).dst()


def _local(hours: float) -> datetime:
    return EPOCH + timedelta(hours=hours)
