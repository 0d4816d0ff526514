"""From a model's forecasts to a birth's predictions, one exam after another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cervikit.labor.birth import COMPLETE, Birth, Exam
from cervikit.labor.models.design import DILATION, STATION, Design, design_of
from cervikit.labor.models.forecast import LOW_PERCENTILE
from cervikit.labor.models.model import Model
from cervikit.labor.prediction.rows import Prediction, if_known
from cervikit.labor.prediction.time_rules import Guidelines, Verdicts

STRAY_MEAN = "the process's mean dilation is far outside the interval, so don't use it"
_MAX_STRAY = 1  # cm
_DECIMALS = 3
_BIRTHS_AT_ONCE = 1000  # bounds the memory


class OutputForecast(NamedTuple):
    """One exam's numbers for dilation or for station, rounded."""

    found: float | None
    mean: float | None
    low: float | None
    high: float | None
    percentile: float | None
    population_percentile: float | None
    gp_sd: float | None

    @property
    def has_stray_mean(self) -> bool:
        """The paper's process extrapolates in a very slow labor, but the interval is learnt from what was found."""
        if self.gp_sd is None or self.mean is None or self.low is None or self.high is None:
            return False
        return not self.low - _MAX_STRAY <= self.mean <= self.high + _MAX_STRAY


class ExamForecast(NamedTuple):
    features: list[float]
    dilation: OutputForecast
    station: OutputForecast
    probability_at_most: float  # in the population, of no more dilation than was found


def forecast_exams(model: Model, design: Design, start: int = 0) -> Iterator[ExamForecast]:
    """For the design's rows from `start` on."""
    own, population = model.forecasters.forecast(design, start)
    in_field_order = [
        design.findings[start:],
        own.mean,
        own.low,
        own.high,
        own.percentile,
        population.percentile,
        own.deviation,
    ]
    rounded = np.array(in_field_order).round(_DECIMALS)
    cells = rounded.astype(object)
    cells[np.isnan(rounded)] = None
    numbers = cells.T.tolist()  # by output, exam and field of OutputForecast
    return map(
        ExamForecast,
        design.features[start:].tolist(),
        map(OutputForecast._make, numbers[DILATION]),
        map(OutputForecast._make, numbers[STATION]),
        population.probability_at_most[:, DILATION].tolist(),
    )


def predict_births(births: Sequence[Birth], model: Model) -> Iterator[tuple[Birth, list[Prediction]]]:
    """Each birth, with a prediction for each exam after its first."""
    for start in range(0, len(births), _BIRTHS_AT_ONCE):
        batch = births[start : start + _BIRTHS_AT_ONCE]
        forecasts = forecast_exams(model, design_of(batch))
        for birth in batch:
            first, *later = birth.exams
            course = Course(birth, first, model)
            exams = zip(later, islice(forecasts, len(later)), strict=True)
            yield birth, [course.add(exam, forecast) for exam, forecast in exams]


class Course:
    """Follows one birth from its first exam, with the time rules and the length of a stall."""

    def __init__(self, birth: Birth, first: Exam, model: Model) -> None:
        self._birth_id = birth.id
        self._first = first
        self._card = model.card
        self._birth_outside = model.card.scope.birth_outside(birth)
        self._rules = Guidelines(birth.facts.rupture_time)
        self._first_verdicts = self._rules.add(first)
        self._stall_probability = 1.0  # of all the findings since dilation last rose

    def first_row(self) -> Prediction:
        """The first exam has nothing to be predicted from."""
        row = Prediction.of_rules_alone(self._birth_id, self._first, self._first_verdicts)
        return replace(row, station=if_known(self._first.station), hours=0.0, model=self._card.name)

    def add(self, exam: Exam, forecast: ExamForecast) -> Prediction:
        """Record the next exam."""
        verdicts = self._rules.add(exam)
        return self._row(exam, forecast, verdicts, self._follow_stall(exam, forecast, verdicts))

    def expect(self, exam: Exam, forecast: ExamForecast) -> Prediction:
        """For an exam that has not happened. Nothing is recorded."""
        return self._row(exam, forecast, verdicts=None, stall_percentile=None)

    def _follow_stall(self, exam: Exam, forecast: ExamForecast, verdicts: Verdicts) -> float | None:
        """The stall's percentile. Frequent exams cut a stall into ordinary steps, so their probabilities multiply."""
        percentile = forecast.dilation.population_percentile
        if percentile is None:
            return None
        has_progressed = verdicts.hours_without_progress == 0 or exam.dilation == COMPLETE
        if has_progressed:
            self._stall_probability = 1.0
            return percentile
        stall_percentile = round(percentile * self._stall_probability, _DECIMALS)
        self._stall_probability *= forecast.probability_at_most
        return stall_percentile

    def _row(
        self, exam: Exam, forecast: ExamForecast, verdicts: Verdicts | None, stall_percentile: float | None
    ) -> Prediction:
        dilation = forecast.dilation
        station = forecast.station
        outside = self._birth_outside + self._card.scope.exam_outside(forecast.features)
        if dilation.has_stray_mean:
            outside.append(STRAY_MEAN)
        return Prediction(
            birth=self._birth_id,
            time=exam.time,
            dilation=dilation.found,
            dilation_mean=dilation.mean,
            dilation_low=dilation.low,
            dilation_high=dilation.high,
            dilation_percentile=dilation.percentile,
            dilation_population_percentile=dilation.population_percentile,
            station=station.found,
            station_mean=station.mean,
            station_low=station.low,
            station_high=station.high,
            station_percentile=station.percentile,
            station_population_percentile=station.population_percentile,
            hours=round(exam.hours - self._first.hours, _DECIMALS),
            contractions=if_known(exam.contractions),
            contraction_coverage=if_known(round(exam.coverage, _DECIMALS)),
            stall_percentile=stall_percentile,
            slow_progress=None if stall_percentile is None else stall_percentile < LOW_PERCENTILE,
            hours_without_progress=verdicts.hours_without_progress if verdicts else None,
            who=verdicts.who if verdicts else None,
            acog=verdicts.acog if verdicts else None,
            outside_cohort="; ".join(outside) or None,
            model=self._card.name,
            hours_at_centimetre=verdicts.hours_at_centimetre if verdicts else None,
            stall=verdicts.stall if verdicts else None,
            dilation_gp_sd=dilation.gp_sd,
            station_gp_sd=station.gp_sd,
        )
