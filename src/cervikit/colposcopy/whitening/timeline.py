"""Which frames are from before the acid, and how long after it the others were taken."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Final, Literal

from cervikit.colposcopy.quality.content import Content
from cervikit.colposcopy.whitening.exam import Exam, Moment
from cervikit.colposcopy.whitening.result import BASELINE, FIRST_FRAME
from cervikit.colposcopy.whitening.swab import accepted_acid_time
from cervikit.core.errors import Refusal

SWAB: Final = "swab"
AcidTime = float | Literal["swab"]

_MAX_ARRIVAL_S = 3  # for a camera that swings from the room onto the cervix to settle


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The frames that enter the curves.

    `times` are since the acid, by frame, in the order taken. `gaps` are the frames after the acid that should have
    entered too, but can't be measured. Each is given as the number of `after_acid` frames that came before it.
    """

    times: dict[int, float]
    baseline: list[int]
    gaps: list[int]
    relative_to: str
    in_seconds: bool

    @property
    def after_acid(self) -> set[int]:
        return {frame for frame, time in self.times.items() if time >= 0 and frame not in self.baseline}

    def due(self, with_value: Collection[int]) -> list[int | None]:
        """All that should have a value after the acid, in order: the frame if it has one, and otherwise None."""
        after_acid = self.after_acid
        due = [frame if frame in with_value else None for frame in self.times if frame in after_acid]
        for place in reversed(self.gaps):
            due.insert(place, None)
        return due


def lay_out(exam: Exam, *, baseline: int | None, acid_time: AcidTime | None) -> Timeline:
    """`baseline` counts the frames before the acid, and `acid_time` is in seconds after the exam's start.

    Either implies the other. Raises Refusal if the frames can give no curve.
    """
    if acid_time is not None and not exam.in_seconds:
        raise Refusal(
            "--acid-time needs times, which these frames lack; give --interval, or count them with --baseline"
        )
    clock = _usable_times(exam.moments)
    if len(clock) < 2:
        raise Refusal("fewer than two frames are aligned and in white light")
    if exam.doubt:
        raise Refusal(exam.doubt)

    if acid_time is not None:
        acid = _time_of_acid(exam, accepted_acid_time(exam) if acid_time == SWAB else acid_time)
        before = _first(exam, baseline) if baseline else _until(exam.moments, acid)
        _check_baseline(before)
    else:
        before = _first(exam, baseline) if baseline else _until_first_usable(exam)
        _check_baseline(before)
        acid = _time_of_last(before)

    times = {frame: round(time - acid, 3) for frame, time in clock.items()}
    baseline_runs_late = any(_is_after(moment, acid) for moment in before)
    is_stated = baseline is not None or acid_time is not None
    if is_stated and (baseline_runs_late or max(times.values()) <= 0):
        raise Refusal("the baseline must end by the time of the acid, and some usable frame must come after it")
    return Timeline(
        times=times,
        baseline=list(_usable_times(before)),
        gaps=_find_gaps(exam.moments[len(before) :], acid),
        relative_to=BASELINE if is_stated else FIRST_FRAME,
        in_seconds=exam.in_seconds,
    )


def _usable_times(moments: list[Moment]) -> dict[int, float]:
    return {
        moment.frame: moment.time
        for moment in moments
        if moment.content is Content.USABLE and moment.frame is not None and moment.time is not None
    }


def _is_after(moment: Moment, time: float) -> bool:
    return moment.time is not None and round(moment.time - time, 3) > 0


def _time_of_acid(exam: Exam, acid_time: float) -> float:
    if exam.start is None:
        raise Refusal(f"--acid-time counts from the first frame, {exam.moments[0].file}, whose time can't be read")
    return exam.start + acid_time


def _time_of_last(baseline: list[Moment]) -> float:
    last = baseline[-1]
    if last.time is None:
        raise Refusal(f"the acid came after {last.file}, whose time can't be read; give --acid-time")
    return last.time


def _first(exam: Exam, count: int) -> list[Moment]:
    """Up to the last of the first `count` frames of the cervix."""
    moments = exam.moments
    arrival = _arrival(exam)
    places = [place for place in range(arrival, len(moments)) if moments[place].content is not Content.NO_CERVIX]
    if exam.counted_from is not None:
        first_frame = (moments[arrival].frame or 0) if arrival else exam.counted_from
        count = max(sum((moments[place].frame or 0) < first_frame + count for place in places), 1)
    return moments[: places[:count][-1] + 1]


def _arrival(exam: Exam) -> int:
    """The place of the first frame of the cervix. The blur of a video's swing from the room is not yet that."""
    contents = [moment.content for moment in exam.moments]
    first = next(place for place, content in enumerate(contents) if content is not Content.NO_CERVIX)
    if not (exam.is_video and exam.in_seconds and first > 0):
        return first
    first_usable = contents.index(Content.USABLE)
    swing_s = (exam.moments[first_usable].time or 0) - (exam.moments[first].time or 0)
    is_swing = swing_s <= _MAX_ARRIVAL_S and Content.COVERED not in contents[first:first_usable]
    return first_usable if is_swing else first


def _until(moments: list[Moment], time: float) -> list[Moment]:
    """Up to the last one that is known to be no later than this time."""
    count = 0
    for number, moment in enumerate(moments, 1):
        if moment.time is not None and not _is_after(moment, time):
            count = number
    return moments[:count]


def _until_first_usable(exam: Exam) -> list[Moment]:
    """The start of an exam for which no baseline was given. A video's next frame is as good as its first."""
    first_usable = [moment.content for moment in exam.moments].index(Content.USABLE)
    lost = [moment for moment in exam.moments[:first_usable] if moment.content.is_lost]
    if lost and not exam.is_video:
        raise Refusal(
            f"the first photo, {lost[0].file}, can't be read or measured, and the next may be from after the acid; "
            "if it is from before, say so with --baseline"
        )
    return exam.moments[: first_usable + 1]


def _check_baseline(before: list[Moment]) -> None:
    if _usable_times(before):
        return
    for moment in before:
        if moment.content.is_lost:
            raise Refusal(f"the baseline in {moment.file} can't be read or measured, and no later frame can replace it")
    raise Refusal("no frame from before the acid is aligned and in white light")


def _find_gaps(moments: list[Moment], acid: float) -> list[int]:
    """A frame with no cervix in view is a gap only if the exam goes on after it."""
    gaps = []
    usable = 0
    blocked_views = 0
    for moment in moments:
        if moment.time is not None and moment.time < acid:
            continue
        if moment.content.is_lost:
            gaps.append(usable)
        elif moment.content is Content.NO_CERVIX:
            blocked_views += 1
        elif moment.content is Content.USABLE:
            gaps += [usable] * blocked_views
            usable += 1
            blocked_views = 0
    return gaps
