"""Times as they are typed at a bedside: a date for the first exam, and the clock alone from then on."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from cervikit.labor.reading.clock_changes import may_span_clock_change
from cervikit.labor.reading.clock_times import MAX_HOURS_OUTSIDE_EXAMS, hour_of_day
from cervikit.labor.reading.times import EPOCH, Clock, iso_text

_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
_MAX_GAP = timedelta(hours=12)  # from there on, the day before or a forgotten PM is as likely
_ON_A_CLOCK = re.compile(r"[0-9][:h][0-9]{2}|[0-9] ?[ap]\.?m|^[0-9]{2}[.,]?[0-9]{2}$", re.IGNORECASE)


def typed_hour(text: str) -> float | None:
    """The time of day, if the text is nothing else. `2.5` and `8` are not, since they may be elapsed hours."""
    return hour_of_day(text) if _ON_A_CLOCK.search(text) else None


def dated(text: str, clock: Clock) -> datetime | None:
    """None for a text that is no date with its time."""
    try:
        return clock.as_written(text) if typed_hour(text) is None and clock.read(text).timestamped else None
    except ValueError:
        return None


def after(earlier: datetime, hour: float, clock: Clock) -> str:
    """The next time that the clock shows `hour`. Raises ValueError with the end of a sentence if that is in doubt."""
    earlier = _on_the_wall(earlier, clock)
    when = _on_day_of(earlier, hour)
    if when < earlier:
        when += _DAY
    if when - earlier >= _MAX_GAP:
        raise ValueError(
            f"could be before or after the exam above, at {iso_text(earlier)}. "
            "Type its date too, in that form and on a 24-hour clock"
        )
    return _checked(earlier, when)


def near(exams: Sequence[datetime], hour: float, clock: Clock) -> str:
    """The one time near these exams at which the clock showed `hour`. Raises ValueError like `after`."""
    on_the_wall = [_on_the_wall(exam, clock) for exam in exams]
    first = min(on_the_wall, key=_wall_hours)
    start = _wall_hours(first) - MAX_HOURS_OUTSIDE_EXAMS
    end = max(map(_wall_hours, on_the_wall)) + MAX_HOURS_OUTSIDE_EXAMS
    candidates = [_on_day_of(first, hour) + day * _DAY for day in range(-1, 3)]
    within = [when for when in candidates if start <= _wall_hours(when) <= end]
    if len(within) != 1:
        raise ValueError(f"could be on more than one day. Type its date too, as in {iso_text(candidates[1])}")
    return _checked(first, within[0])


def _on_the_wall(when: datetime, clock: Clock) -> datetime:
    """Where the zone is known, its own rules give each time's offset."""
    return when.astimezone(clock.zone).replace(tzinfo=None) if when.tzinfo and clock.zone else when


def _on_day_of(when: datetime, hour: float) -> datetime:
    return when.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(seconds=round(3600 * hour))


def _wall_hours(when: datetime) -> float:
    return (when.replace(tzinfo=None) - EPOCH) / _HOUR


def _checked(known: datetime, when: datetime) -> str:
    """`when` has taken over any UTC offset of `known`, which holds only if the clocks have not changed."""
    if when.tzinfo and may_span_clock_change(_wall_hours(known), _wall_hours(when)):
        raise ValueError("may be after a change of the clocks. Give the time zone, or type its date and UTC offset")
    return iso_text(when)
