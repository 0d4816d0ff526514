"""The same labor under two ids, which would be trained on and then scored as if it had been held out."""

from collections.abc import Sequence

from cervikit.labor.birth import Birth

_MIN_TELLING_EXAMS = 4  # fewer can be the same by chance


def without_copies(births: Sequence[Birth]) -> list[Birth]:
    """The first birth of each set of copies.

    Elapsed times are often whole hours, and so alike by chance: only timestamped births can be told to be copies.
    """
    distinct: dict[str, Birth] = {}
    for birth in births:
        is_telling = birth.timestamped and len(birth.exams) >= _MIN_TELLING_EXAMS
        distinct.setdefault(_identity(birth, by_course_alone=is_telling), birth)
    return list(distinct.values())


def count_shared(cohort: Sequence[Birth], external: Sequence[Birth]) -> int:
    """How many external births are in the cohort too, however their times are spelled and whatever else is charted."""

    def identity(birth: Birth) -> str:
        return _identity(birth, by_course_alone=len(birth.exams) >= _MIN_TELLING_EXAMS)

    seen = set(map(identity, cohort))
    return sum(identity(birth) in seen for birth in external)


def _identity(birth: Birth, *, by_course_alone: bool) -> str:
    """It is text because NaN, an unknown finding, does not equal itself."""
    course = [(round(exam.hours, 3), exam.dilation, exam.effacement, exam.station) for exam in birth.exams]
    return repr(course) if by_course_alone else repr((birth.id, course))
