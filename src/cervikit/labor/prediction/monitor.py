"""Follow one labor, an exam at a time."""

import re
from collections import deque
from datetime import datetime, timedelta
from functools import lru_cache
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.errors import CervikitError
from cervikit.core.tables.cells import as_text
from cervikit.core.tables.numerals import as_number
from cervikit.core.tables.reading import cleaned
from cervikit.labor.birth import CHARTED, FINDINGS, Birth, Exam
from cervikit.labor.models.features import Design, History
from cervikit.labor.models.gaussian_process import TASK_LENGTH
from cervikit.labor.models.model import Model
from cervikit.labor.prediction.rows import COLUMNS, BirthRows, Row, numbers_of
from cervikit.labor.reading.columns import Charting
from cervikit.labor.reading.exams import PARSERS, second_delivery
from cervikit.labor.reading.times import Clock
from cervikit.labor.reading.values import Habits, StationScale, parse_cell

Time = float | str | datetime | timedelta


class Monitor:
    """Gives the rows that `predict` would. Values are numbers, or text as in an exams table. One thread only."""

    def __init__(
        self,
        model: Model | Path | str,
        *,
        birth: str = "",
        parity: int | str | None = None,
        charting: Charting | None = None,
    ) -> None:
        self._model = model if isinstance(model, Model) else Model(model)
        self._charting = Charting.of(charting)
        self._birth = Birth(as_text(birth), [], facts={"parity": self._parsed("parity", parity)})
        self._history, self._count = History(self._birth.fact("parity")), 0.0
        self._rows: BirthRows | None = None
        self._recent: deque[np.ndarray] = deque(maxlen=TASK_LENGTH - 1)

    def expect(self, time: Time, **known: Any) -> Row:
        """What an exam at `time` would be expected to find. Nothing is recorded."""
        if self._rows is None or not known.keys().isdisjoint(FINDINGS):
            raise CervikitError("`expect` follows at least one exam, and takes no findings; give those to `add`")
        exam = self._exam(time, known)
        return self._rows.expected(exam, *self._forecast(exam)[:2])

    def add(self, time: Time, **values: Any) -> Row:
        """Record an exam, given by the exams table's column names. The first has nothing to be predicted from."""
        exam = self._exam(time, values)
        if self._rows is None:
            self._rows = BirthRows(self._birth, exam, self._model)
            found = {name: None if isnan(value := getattr(exam, name)) else value for name in ("dilation", "station")}
            row = dict.fromkeys(COLUMNS) | {"birth": self._birth.id, "time": time, "hours": 0.0} | found
            row |= self._rows.first | {"model": self._model.name}
        else:
            features, numbers, line = self._forecast(exam)
            row = self._rows.next(exam, features, numbers)
            self._recent.append(line)
        self._history.add(exam)
        self._birth.exams.append(exam)
        self._count = max(self._count, exam.contractions)
        return row

    def _forecast(self, exam: Exam) -> tuple[list[float], list[float], np.ndarray]:
        features = self._history.features(exam)
        line = np.array([*features, exam.dilation, exam.station])
        table = np.array([*self._recent, line])
        design = Design(table[:, :-2], table[:, -2:], np.zeros(len(table), int))
        return features, next(numbers_of(table[-1:, -2:], self._model.predictors.forecast(design, last=1))), line

    def _exam(self, time: Time, values: dict[str, Any]) -> Exam:
        if unknown := values.keys() - set(CHARTED):
            raise CervikitError(f"an exam has no {min(unknown)!r}; expected some of {', '.join(CHARTED)}")
        birth = self._birth
        text = f"{time / np.timedelta64(1, 'h')} h" if isinstance(time, timedelta | np.timedelta64) else as_text(time)
        if re.match("0[0-9]", text) and as_number(text) is not None:
            raise CervikitError(f"time {text!r} looks like a time of day; give it with its date, or as elapsed hours")
        try:
            moment = Clock.of([text], self._charting.date_order, self._charting.timezone).read(text)
        except ValueError as error:
            raise CervikitError(f"time {text!r}: {error}") from error
        exam = Exam(moment.hours, time=time, **{name: self._parsed(name, value) for name, value in values.items()})  # type: ignore[arg-type]
        if not birth.exams:
            birth.timestamped, birth.has_offset = moment[1:]
        elif moment[1:] != (birth.timestamped, birth.has_offset):
            raise CervikitError(f"time {text!r} is not of the same kind as this birth's earlier times")
        elif exam.hours <= birth.exams[-1].hours:
            raise CervikitError(f"time {text!r} is not after the last exam's")
        elif reason := second_delivery(birth.exams[-1], exam):
            raise CervikitError(f"this seems to be another delivery: {reason}. Start a new Monitor")
        elif exam.contractions < self._count:
            raise CervikitError(f"contractions fall from {self._count:g}; expected a count since the first exam")
        return exam

    def _parsed(self, name: str, value: Any) -> float:
        try:
            return _read(name, as_text(value), self._charting.station)
        except ValueError as error:
            raise CervikitError(f"{name} {value!r} {error}") from error


@lru_cache(4096)
def _read(name: str, text: str, station: StationScale) -> float:
    return parse_cell((Habits(station).parsers() | PARSERS)[name], cleaned(text))
