"""The rows of predictions.csv and its summary.csv. What is unknown is None."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import floor, isnan
from typing import Self

from cervikit.core.tables.rows import TableRow
from cervikit.labor.birth import COMPLETE, Birth, Exam
from cervikit.labor.prediction.forecasts import ForecastRow
from cervikit.labor.prediction.time_rules import ALERT, ARREST, Verdicts, in_words

# The flag adds up the exams since the last progress, so it is met more often than its 5th percentile suggests.
HOW_OFTEN_SLOW = "In simulated normal labors, about 1 exam in 10 is marked slow, and 1 labor in 5 at some point."
NO_THRESHOLD = "It is no threshold for intervening."


@dataclass(frozen=True, kw_only=True)
class Prediction(TableRow):
    """One exam's findings against what was expected before it. Dilation is in cm, and station in fifths.

    `_low` and `_high` bound the 90% interval. A `_percentile` is the finding's mid-rank, from 0 to 100, given this
    birth's course; a `_population_percentile` is given only its last findings. `_gp_sd` is the Gaussian process's own
    standard deviation for the finding, which only the paper's methods have.
    """

    birth: str
    time: str | float  # as the user wrote it
    dilation: float | None = None
    dilation_mean: float | None = None
    dilation_low: float | None = None
    dilation_high: float | None = None
    dilation_percentile: float | None = None
    dilation_population_percentile: float | None = None
    station: float | None = None
    station_mean: float | None = None
    station_low: float | None = None
    station_high: float | None = None
    station_percentile: float | None = None
    station_population_percentile: float | None = None
    hours: float | None = None  # since the first exam
    contractions: float | None = None
    contraction_coverage: float | None = None
    stall_percentile: float | None = None
    slow_progress: bool | None = None
    hours_without_progress: float | None = None
    who: str | None = None
    acog: str | None = None
    outside_cohort: str | None = None
    model: str | None = None
    hours_at_centimetre: float | None = None
    stall: str | None = None
    dilation_gp_sd: float | None = None
    station_gp_sd: float | None = None

    @property
    def slow_text(self) -> str | None:
        """`slow_progress` in words, where it is met."""
        if not self.slow_progress or self.stall_percentile is None:
            return None
        tenths = floor(10 * self.stall_percentile) / 10  # rounded down, so that 4.96 does not read as the limit
        percentile = f"at percentile {tenths:g}" if tenths else "below percentile 0.1"
        if self.hours_without_progress and self.dilation != COMPLETE:
            return f"Slow: no progress for {in_words(self.hours_without_progress)} is {percentile}"
        return f"Slow: the progress since the last exam is {percentile}"

    @classmethod
    def of_rules_alone(cls, birth: str, exam: Exam, verdicts: Verdicts) -> Self:
        """For an exam that no model has predicted."""
        return cls(
            birth=birth,
            time=exam.time,
            dilation=if_known(exam.dilation),
            hours_without_progress=verdicts.hours_without_progress,
            who=verdicts.who,
            acog=verdicts.acog,
            hours_at_centimetre=verdicts.hours_at_centimetre,
            stall=verdicts.stall,
        )


@dataclass(frozen=True, kw_only=True)
class BirthSummary(TableRow):
    """Whether any of a birth's exams was flagged."""

    birth: str
    exams: int
    slow_progress: bool
    who_alert: bool
    acog_arrest: bool | None  # None if only a missing input stands in the way of a verdict
    outside_cohort: str | None  # at the first exam that was, in predictions.csv or forecasts.csv
    chart: str | None  # a path below the run folder
    model: str

    @classmethod
    def of(
        cls,
        birth: Birth,
        predictions: Sequence[Prediction],
        forecasts: Sequence[ForecastRow],
        *,
        chart: str | None,
        model: str,
    ) -> Self:
        rows: list[Prediction | ForecastRow] = [*predictions, *forecasts]
        rows.sort(key=lambda row: row.hours or 0)
        return cls(
            birth=birth.id,
            exams=len(birth.exams),
            slow_progress=any(row.slow_progress for row in predictions),
            who_alert=any(row.who == ALERT for row in predictions),
            acog_arrest=ever_arrested(row.acog for row in predictions),
            outside_cohort=next((row.outside_cohort for row in rows if row.outside_cohort), None),
            chart=chart,
            model=model,
        )


def if_known(value: float) -> float | None:
    return None if isnan(value) else value


def ever_arrested(acog: Iterable[str | None]) -> bool | None:
    """From a birth's verdicts. None if only a missing input stands in the way of one."""
    verdicts = set(filter(None, acog))
    if ARREST in verdicts:
        return True
    if any(verdict.startswith("missing") for verdict in verdicts):
        return None
    return False
