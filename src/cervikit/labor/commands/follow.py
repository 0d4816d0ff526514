"""One labor that is typed or mended by hand, with all that `predict` and `guidelines` say of it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from cervikit.core.errors import CervikitError
from cervikit.core.tables.reading import cleaned
from cervikit.core.tables.writing import table_text
from cervikit.labor.birth import Problem
from cervikit.labor.cohort.loading import Export, read_export
from cervikit.labor.commands.predict import model_notes
from cervikit.labor.durations.parity import PAROUS, parity_groups
from cervikit.labor.models.model import SIMULATED, Model
from cervikit.labor.prediction.assessment import Assessment
from cervikit.labor.prediction.course import predict_births
from cervikit.labor.prediction.forecasts import ForecastRow, forecast_births
from cervikit.labor.prediction.rows import Prediction
from cervikit.labor.reading import typed_times
from cervikit.labor.reading.columns import EVENT_COLUMNS, Charting
from cervikit.labor.reading.times import Clock
from cervikit.labor.reading.transcript import VALUE_COLUMNS, Cells, Transcript, is_doubted

UNNAMED = "This labor"
_EXAMS_TABLE = "the exams table"  # as the readers call rows that come from no file
_OF_THE_BIRTH = re.compile(r"(?:parity|simulated) ")  # these are written on every row
_PLACE = re.compile(r"^the (?:exams|births) table(?:, row (?P<row>[0-9]+))?: ")
_TWO_ROWS = re.compile(r"rows ((?:[0-9]+ and )+[0-9]+) conflict")
_IN_DOUBT = "is in doubt. Correct it, or take out the question mark if it is right"
_NEEDS_A_DATE = "The time zone is not used, because the times have no date. Type the first exam's date before its time."


@dataclass(frozen=True)
class Followed:
    """`predictions` has a row for every exam. The first, and all without a model, hold only the time rules."""

    assessment: Assessment
    predictions: list[Prediction]
    forecasts: list[ForecastRow]
    notes: list[str]


@dataclass(frozen=True)
class SavedTables:
    """As CSV. There is a births table only where the exams table could not hold all."""

    exams: str
    births: str | None


def follow(labor: Transcript, model: Model | None, charting: Charting) -> Followed:
    """Raises CervikitError for the first cell that can't be read. Messages count the exams from 1."""
    export = _read(labor, model, charting)
    (birth,) = export.births
    assessment = Assessment.of(birth, parity_groups([birth], export.sources.births, charting)[birth.id])
    judged = zip(birth.exams, assessment.exams, strict=True)
    predictions = [Prediction.of_rules_alone(birth.id, exam, row.verdicts) for exam, row in judged]

    notes = [SIMULATED] if model and model.simulated else []
    notes += [note for note in export.notes if not note.startswith("Values that count as unknown")]
    notes += map(_problem_text, export.problems)  # each of them, where that note has only the first
    if birth.times_of_day and charting.timezone:
        notes.append(_NEEDS_A_DATE)
    if model is None:
        return Followed(assessment, predictions, [], notes)
    _, predictions[1:] = next(predict_births([birth], model))
    forecasts = next(forecast_births([birth], model))
    return Followed(assessment, predictions, forecasts, notes + model_notes(predictions[1:], export, model))


def saved_tables(labor: Transcript, model: Model | None, charting: Charting) -> SavedTables:
    """They need no option to be read back. A labor that can't be read is written as it was typed, so none is lost."""
    with suppress(CervikitError):
        export = _read(labor, model, charting)
        (labor,) = transcripts(export, [export.births[0].id], with_offsets=True)
    exams, births = _tables(labor)
    columns = dict.fromkeys(["birth", "time", *VALUE_COLUMNS, *(name for row in exams for name in row)])
    used = [name for name in columns if any(name in row for row in exams)]
    return SavedTables(table_text(used, exams), table_text(list(births[0]), births) if births else None)


def transcripts(export: Export, ids: Sequence[str], *, with_offsets: bool = False) -> list[Transcript]:
    """Those births of an export that was read with `keep_rows`."""
    if export.transcriber is None:
        raise ValueError("expected an export that was read with keep_rows")
    parities = parity_groups(export.transcriber.births, export.sources.births, export.sources.charting)
    labors = []
    for birth_id in ids:
        labor = export.transcriber.of(birth_id, with_offsets=with_offsets)
        if parities.get(birth_id) == PAROUS:  # which is read as a parity of 1, and may be any above 0
            labor = replace(labor, parity=None, details=labor.details | {"nulliparous": "no"})
        labors.append(labor)
    return labors


def _read(labor: Transcript, model: Model | None, charting: Charting) -> Export:
    _check_no_doubts(labor)
    exams, births = _tables(_with_dates(labor, charting))
    remembered = model.card.terms if model else None
    try:
        export = read_export(exams, births, None, charting, remembered=remembered, with_hindsight=False, keep_rows=True)
    except CervikitError as error:
        raise CervikitError(_PLACE.sub(_exam_of_place, str(error).splitlines()[0])) from error
    if fatal := [problem for problem in export.problems if problem.fatal]:
        raise CervikitError(_problem_text(fatal[0]))
    if not export.births:
        raise CervikitError("there is no exam among these rows; type a dilation")
    return export


def _tables(labor: Transcript) -> tuple[list[Cells], list[Cells] | None]:
    """The rows of the exams table, and of a births table if it needs one."""
    name = {"birth": cleaned(labor.birth) or UNNAMED}
    details = {column: text for column, text in labor.details.items() if text}
    on_each_row = {"simulated": details.pop("simulated")} if "simulated" in details else {}
    if labor.parity is not None:
        details.pop("nulliparous", None)
        on_each_row["parity"] = _parity_text(labor.parity)
    exams = [{"dilation": ""} | exam | name | on_each_row for exam in labor.exams]
    if not any(exam.keys() & {"time", "hours", "minutes", "date"} for exam in exams):
        exams = [{"time": ""} | exam for exam in exams]
    return exams, [name | details] if details else None


def _parity_text(parity: int | str) -> str:
    """In a table, a count of several digits could be TPAL that lost its zeros."""
    text = str(parity)
    is_long_count = len(text) > 1 if isinstance(parity, int) else re.fullmatch("[1-9][0-9]{1,2}", text)
    return f"{text} births" if is_long_count else text


def _check_no_doubts(labor: Transcript) -> None:
    places = {f"exam {number}: ": exam for number, exam in enumerate(labor.exams, 1)}
    places[""] = labor.details | {"parity": str(labor.parity)}
    for place, cells in places.items():
        for column, text in cells.items():
            if is_doubted(text):
                raise CervikitError(f"{place}{column} {text!r} {_IN_DOUBT}")


def _with_dates(labor: Transcript, charting: Charting) -> Transcript:
    """With a date for each time of day, where an exam above has one."""
    events = {name: labor.details[name] for name in EVENT_COLUMNS if name in labor.details}
    times = [exam.get("time", "") for exam in labor.exams]
    try:
        clock = Clock.of([*times, *events.values()], charting.date_order, charting.timezone)
    except ValueError as error:
        raise CervikitError(str(error)) from error
    if not any(typed_times.dated(time, clock) for time in times):
        return labor

    exams = []
    known: list[datetime] = []
    for number, (exam, time) in enumerate(zip(labor.exams, times, strict=True), 1):
        try:
            if (hour := typed_times.typed_hour(time)) is not None:
                if not known:
                    raise ValueError("has no date, as a later exam does. Type its date too")
                time = typed_times.after(known[-1], hour, clock)
                clock.read(time)  # the clocks may have skipped or repeated it
        except ValueError as error:
            raise CervikitError(f"exam {number}: time {time!r} {error}") from error
        if when := typed_times.dated(time, clock):
            known.append(when)
        exams.append(exam | {"time": time})
    for name, time in events.items():
        try:
            if (hour := typed_times.typed_hour(time)) is not None:
                events[name] = typed_times.near(known, hour, clock)
        except ValueError as error:
            raise CervikitError(f"{name} {time!r} {error}") from error
    return replace(labor, exams=exams, details=labor.details | events)


def _problem_text(problem: Problem) -> str:
    """The readers count rows as a spreadsheet does, with the headings in the first."""
    if problem.table != _EXAMS_TABLE or _OF_THE_BIRTH.match(problem.reason):
        return problem.reason
    return f"exam {problem.row - 1}: {_TWO_ROWS.sub(_conflicting_exams, problem.reason)}"


def _conflicting_exams(rows: re.Match[str]) -> str:
    return f"exams {' and '.join(str(int(row) - 1) for row in rows[1].split(' and '))} conflict"


def _exam_of_place(place: re.Match[str]) -> str:
    return f"exam {int(place['row']) - 1}: " if place["row"] else ""
