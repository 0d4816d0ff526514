"""Whether a reading of the times can be trusted, judged by the order in which the rows were written.

Rows are usually written in the order of the labor. If they then run backwards in time, the times may have been misread:
a clock that came round again looks just so. Rows that are merely unsorted have their dilations unsorted too.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate, pairwise
from math import isnan
from typing import NamedTuple

_MIN_SHARE_IN_ORDER = 0.8  # of a table's steps from row to row, for its order to mean something
_MIN_TELLING_STEPS = 20
_EXAMINERS_ERROR_CM = 1
_DOUBTFUL_FALL_CM = 2
_IMPOSSIBLE_FALL_CM = 3  # examiners differ by up to 2
_MIN_LEAP_HOURS = 12  # as a wrong date makes


class _Direction(Enum):
    OLDEST_FIRST = auto()
    NEWEST_FIRST = auto()


class Point(NamedTuple):
    """A row with a dilation. `row` is its index in the table."""

    hours: float
    dilation: float
    row: int


@dataclass(frozen=True)
class Rival:
    """Another reading, under which the step back from one row to the next is a step forward."""

    explains: Callable[[Point, Point], bool]
    advice: str


@dataclass(frozen=True)
class Doubt:
    """`row` is the first that runs backwards. Without a rival reading, nothing explains why."""

    row: int
    rival: Rival | None
    in_dilation: bool = False  # the rows run backwards in that, and not in time


Courses = dict[str, list[Point]]  # each birth's rows with a dilation, as they were written


def courses_of(births: Sequence[str], hours: Sequence[float | None], dilations: Sequence[float]) -> Courses:
    """A row that repeats an earlier one is left out, because exports overlap."""
    points: dict[str, dict[tuple[float, float], Point]] = defaultdict(dict)
    for row, (birth, time, dilation) in enumerate(zip(births, hours, dilations, strict=True)):
        if time is not None and not isnan(dilation):
            points[birth].setdefault((time, dilation), Point(time, dilation, row))
    return {birth: list(course.values()) for birth, course in points.items()}


def most_start_at_zero(courses: Courses) -> bool:
    return sum(map(_starts_at_zero, courses.values())) > len(courses) / 2


def find_doubts(courses: Courses, rivals: Sequence[Rival], *, bare: bool) -> Iterator[Doubt]:
    """One doubt for each birth whose rows make a likelier labor as they were written than sorted by time.

    `bare` times are plain numbers, which are not believed over a rival that is just as likely.
    """
    directions = _directions(courses, rivals)
    for course in courses.values():
        doubt = _doubt_in_any_direction(course, directions, rivals, bare=bare)
        doubt = doubt or _doubt_once_sorted(course, rivals, bare=bare)
        if doubt:
            yield doubt


def disorder(courses: Courses) -> tuple[float, int]:
    """How far dilation falls once the rows are sorted by time, and how many rows that moves. Less is likelier."""
    fall = sum(_fall(sorted(course)) for course in courses.values())
    steps = []
    for course in courses.values():
        steps += [after.hours - before.hours for before, after in pairwise(course)]
    backward = sum(step < 0 for step in steps)
    forward = sum(step > 0 for step in steps)
    return fall, min(backward, forward)


def _starts_at_zero(course: Sequence[Point]) -> bool:
    """Whether the labor begins at time 0, as elapsed times do. A 0 elsewhere in it may be midnight."""
    first, *later = sorted(course)
    if first.hours != 0 or (later and later[-1].dilation < first.dilation):
        return False
    if first == course[0] or all(point.dilation > first.dilation for point in later):
        return True
    return first == course[-1] and course[0].dilation > first.dilation


def _directions(courses: Courses, rivals: Sequence[Rival]) -> tuple[_Direction, ...]:
    """The table's direction, both if it can't be told, and neither if the table is unsorted."""
    time_steps: Counter[_Direction] = Counter()
    dilation_steps: Counter[_Direction] = Counter()
    for course in courses.values():
        for before, after in pairwise(course):
            if after.dilation > before.dilation:
                dilation_steps[_Direction.OLDEST_FIRST] += 1
            elif after.dilation < before.dilation:
                dilation_steps[_Direction.NEWEST_FIRST] += 1
            if after.hours > before.hours and not _rival_for(after, before, rivals):
                time_steps[_Direction.OLDEST_FIRST] += 1
            elif after.hours < before.hours and not _rival_for(before, after, rivals):
                time_steps[_Direction.NEWEST_FIRST] += 1
    by_time = _prevailing(time_steps)
    by_dilation = _prevailing(dilation_steps)
    if by_time is None and time_steps.total() >= _MIN_TELLING_STEPS:
        return ()
    if by_time or by_dilation:
        return tuple(direction for direction in _Direction if direction in (by_time, by_dilation))
    has_steps_both_ways = len(time_steps) == 2
    return () if has_steps_both_ways else tuple(_Direction)


def _prevailing(steps: Counter[_Direction]) -> _Direction | None:
    for direction, count in steps.items():
        if count >= _MIN_SHARE_IN_ORDER * steps.total():
            return direction
    return None


def _doubt_in_any_direction(
    course: Sequence[Point], directions: Sequence[_Direction], rivals: Sequence[Rival], *, bare: bool
) -> Doubt | None:
    for direction in directions:
        is_oldest_first = direction is _Direction.OLDEST_FIRST
        ties_are_doubts = len(directions) == 1 or is_oldest_first
        as_written = course if is_oldest_first else course[::-1]
        if doubt := _doubt(as_written, rivals, bare=bare, ties_are_doubts=ties_are_doubts):
            return doubt
    return None


def _doubt(course: Sequence[Point], rivals: Sequence[Rival], *, bare: bool, ties_are_doubts: bool) -> Doubt | None:
    """For rows that should be oldest first. In a tie, dilation falls no further once they are sorted by time."""
    steps_back = [(before, after) for before, after in pairwise(course) if after.hours < before.hours]
    if not steps_back:
        return None
    _, first_back = steps_back[0]
    fall_as_written = _fall(course)
    fall_as_sorted = _fall(sorted(course))
    explanations = [_rival_for(before, after, rivals) for before, after in steps_back]
    if all(explanations):
        has_steps_forward = len(steps_back) < len(course) - 1
        # Sorting needs more than an examiner's error to speak for it, if it opens a gap of half a day.
        margin = _EXAMINERS_ERROR_CM if _leaps(course) else 0
        is_tie = fall_as_written - fall_as_sorted <= margin and (ties_are_doubts or has_steps_forward)
        if fall_as_sorted > fall_as_written or is_tie:
            return Doubt(first_back.row, explanations[0])
    # A table that is sorted by dilation has small steps back here and there, wherever one finding was far off.
    counts_down = bare and len(steps_back) == len(course) - 1
    if (counts_down or _leaps(course)) and fall_as_sorted >= _IMPOSSIBLE_FALL_CM and fall_as_written == 0:
        return Doubt(first_back.row, None)
    return None


def _doubt_once_sorted(course: Sequence[Point], rivals: Sequence[Rival], *, bare: bool) -> Doubt | None:
    """Sorted by a clock that came round, a labor has its end first, and dilation falls across one long gap."""
    points = sorted(course)
    for cut, (before, after) in enumerate(pairwise(points), 1):
        if before.dilation <= after.dilation:
            continue
        rival = _rival_for(after, before, rivals)
        if rival is None:
            continue
        end_put_last = points[cut:] + points[:cut]
        is_beyond_noise = bare or before.dilation - after.dilation >= _DOUBTFUL_FALL_CM
        if is_beyond_noise and rival.explains(points[-1], points[0]) and _fall(end_put_last) == 0:
            return Doubt(after.row, rival, in_dilation=True)
    return None


def _leaps(course: Sequence[Point]) -> bool:
    return any(after.hours - before.hours >= _MIN_LEAP_HOURS for before, after in pairwise(sorted(course)))


def _rival_for(before: Point, after: Point, rivals: Sequence[Rival]) -> Rival | None:
    return next((rival for rival in rivals if rival.explains(before, after)), None)


def _fall(course: Sequence[Point]) -> float:
    """The most that a dilation lies below an earlier one."""
    dilations = [point.dilation for point in course]
    return max(highest - found for highest, found in zip(accumulate(dilations, max), dilations, strict=True))
