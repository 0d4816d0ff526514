"""Which frames are from before the acid, and how long after it the others were taken."""

from dataclasses import dataclass

from cervikit.colposcopy.quality.content import Content
from cervikit.colposcopy.whitening.result import BASELINE, FIRST_FRAME
from cervikit.core.errors import Refusal


@dataclass(frozen=True, kw_only=True)
class Moment:
    """One frame's place in the exam. `frame` is None for a photo that was passed over."""

    file: str
    frame: int | None
    content: Content
    time: float | None = None


@dataclass(frozen=True, kw_only=True)
class Exam:
    """The `moments` in the order taken, without paperwork. Their times are `in_seconds`, or else count frames.

    `start` is the time that --acid-time counts from. `doubt` says why the order can't be trusted, if it can't.
    """

    moments: list[Moment]
    in_seconds: bool
    start: float | None
    is_video: bool = False
    doubt: str = ""


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The frames that enter the curves.

    `times` are since the acid, by frame, in the order taken. `gaps` counts the frames after the acid that should
    have entered too, but can't be measured.
    """

    times: dict[int, float]
    baseline: list[int]
    gaps: int
    relative_to: str
    in_seconds: bool

    @property
    def after_acid(self) -> set[int]:
        return {frame for frame, time in self.times.items() if time >= 0 and frame not in self.baseline}


def lay_out(exam: Exam, *, baseline: int | None, acid_time: float | None) -> Timeline:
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
        acid = _time_of_acid(exam, acid_time)
        before = exam.moments[:baseline] if baseline else _until(exam.moments, acid)
        _check_baseline(before)
    else:
        before = exam.moments[:baseline] if baseline else _until_first_usable(exam)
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
        gaps=_count_gaps(exam.moments[len(before) :], acid),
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
    lost = [moment for moment in exam.moments[:first_usable] if moment.content is Content.SPOILED]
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
        if moment.content is Content.SPOILED:
            raise Refusal(f"the baseline in {moment.file} can't be read or measured, and no later frame can replace it")
    raise Refusal("no frame from before the acid is aligned and in white light")


def _count_gaps(moments: list[Moment], acid: float) -> int:
    """A frame with no cervix in view is a gap only if the exam goes on after it."""
    gaps = 0
    blocked_views = 0
    for moment in moments:
        if moment.time is not None and moment.time < acid:
            continue
        if moment.content is Content.SPOILED:
            gaps += 1
        elif moment.content is Content.NO_CERVIX:
            blocked_views += 1
        elif moment.content is Content.USABLE:
            gaps += blocked_views
            blocked_views = 0
    return gaps
