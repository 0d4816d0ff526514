"""The rows of predictions.csv, made one exam at a time from its forecasts."""

from collections.abc import Iterator, Sequence
from math import inf, isnan
from typing import Any

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import COMPLETE, OUTPUTS, Birth, Exam
from cervikit.labor.models.forecast import Forecast
from cervikit.labor.models.model import Model
from cervikit.labor.prediction.time_rules import Guidelines, Verdicts

Row = dict[str, Any]
_PER_OUTPUT = ("", "_mean", "_low", "_high", "_percentile", "_population_percentile")
_NUMBERS = tuple(output + suffix for output in OUTPUTS for suffix in _PER_OUTPUT)
GUIDELINE_COLUMNS = Verdicts._fields
COLUMNS = (
    *("birth", "time", *_NUMBERS, "hours", "contractions", "contraction_coverage", "stall_percentile", "slow_progress"),
    *("hours_without_progress", "who", "acog", "outside_cohort", "model", "hours_at_centimetre"),
)
_SLOW_BELOW = 5


def numbers_of(findings: Array, both: Forecast) -> Iterator[list[float]]:
    """For each exam: the table's numbers, then the population's chance of no more dilation than was found."""
    table = np.array([findings, both.mean[0], both.low[0], both.high[0], *both.percentile]).round(3)
    return iter(np.concatenate([table[..., 0], table[..., 1], both.at_most[1:, :, 0]]).T.tolist())


class BirthRows:
    """Follows one birth from its first exam."""

    def __init__(self, birth: Birth, first: Exam, model: Model) -> None:
        self._birth, self._start, self._model = birth.id, first.hours, model
        self._guidelines, self._outside = Guidelines(birth.facts.get("rupture_time", inf)), model.scope.of_birth(birth)
        self.first = self._verdicts(first)
        self._stall_chance = 1.0  # of all the findings since dilation last rose

    def next(self, exam: Exam, features: Sequence[float], numbers: list[float]) -> Row:
        row = self.expected(exam, features, numbers) | self._verdicts(exam)
        if (percentile := row["dilation_population_percentile"]) is not None:
            # Frequent exams cut a stall into steps that are each ordinary, so their chances are multiplied.
            progressed = row["hours_without_progress"] == 0 or exam.dilation == COMPLETE
            row["stall_percentile"] = round(percentile * (1 if progressed else self._stall_chance), 3)
            row["slow_progress"] = row["stall_percentile"] < _SLOW_BELOW
            self._stall_chance = 1.0 if progressed else self._stall_chance * numbers[-1]
        return row

    def expected(self, exam: Exam, features: Sequence[float], numbers: list[float]) -> Row:
        """The row as far as it depends on no finding of this exam's but through `numbers`."""
        values = (*numbers[:-1], round(exam.hours - self._start, 3), exam.contractions, round(exam.coverage, 3))
        row = dict.fromkeys(COLUMNS)
        row.update(
            zip(COLUMNS, (self._birth, exam.time, *(None if isnan(value) else value for value in values)), strict=False)
        )
        row["outside_cohort"] = "; ".join(self._outside + self._model.scope.of_exam(features)) or None
        row["model"] = self._model.name
        return row

    def _verdicts(self, exam: Exam) -> Row:
        return self._guidelines.add(exam)._asdict()
