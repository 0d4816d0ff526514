"""A hospital's export, read whole: exams, births and traces joined."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.runs.inputs import natural_order
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.reading import listed
from cervikit.labor.birth import Birth, Problem, ProblemRow
from cervikit.labor.reading.births import add_births_table, open_births
from cervikit.labor.reading.clock_changes import may_span_clock_change
from cervikit.labor.reading.columns import BIRTH_COLUMNS, EXAM_COLUMNS, PRESSURE_COLUMNS, TRACE_COLUMNS, Charting
from cervikit.labor.reading.exams import read_exams
from cervikit.labor.reading.mapping import kept
from cervikit.labor.reading.mapping.asking import Request, Sources
from cervikit.labor.reading.mapping.terms import Terms
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.transcript import Transcriber

_MAX_PROBLEMS_SHOWN = 10
_MAX_VALUES_SHOWN = 30


@dataclass(frozen=True)
class Export:
    """`births` are those without a fatal problem, in natural order.

    `facts` are the names of those that the births table has, and None without a births table.
    `terms` are what a model may keep of the mapping, and `held_back` counts the mapped values that it may not.
    `request` asks for the meaning of the values that cost their births. `transcriber` is there only if asked for.
    """

    births: list[Birth]
    facts: set[str] | None
    problems: list[Problem]
    notes: list[str]
    sources: Sources
    terms: Terms = field(default_factory=Terms)
    held_back: int = 0
    request: Request = field(default_factory=Request)
    transcriber: Transcriber | None = None

    @property
    def invalid(self) -> set[str]:
        """The ids of the births that were left out."""
        return {problem.birth for problem in self.problems if problem.fatal}

    @property
    def simulated(self) -> bool:
        return any(birth.facts.simulated == 1 for birth in self.births)

    def check(self, advice: str) -> None:
        """Raises CervikitError with the first few fatal problems, and then `advice`, if there are any."""
        if fatal := [problem for problem in self.problems if problem.fatal]:
            raise CervikitError(self.request.after("\n".join([*_first_few(fatal), advice]).strip()))

    def left_out_notes(self) -> list[str]:
        """For a command that writes no problems.csv."""
        fatal = [problem._replace(table=Path(problem.table).name) for problem in self.problems if problem.fatal]
        if not fatal:
            return []
        return [f"Births left out for a problem that is not in one cell: {len(self.invalid)}.", *_first_few(fatal)]

    def problem_rows(self) -> list[ProblemRow]:
        return [ProblemRow.of(problem) for problem in self.problems]


def _first_few(problems: list[Problem]) -> list[str]:
    lines = [str(problem) for problem in problems[:_MAX_PROBLEMS_SHOWN]]
    if len(problems) > _MAX_PROBLEMS_SHOWN:
        lines.append(f"... and {len(problems) - _MAX_PROBLEMS_SHOWN} more.")
    return lines


def table_paths(*tables: TableLike | None) -> list[Path]:
    """Of those tables that are files."""
    return [Path(table) for table in tables if isinstance(table, os.PathLike | str)]


def read_export(
    exams: TableLike,
    births: TableLike | None = None,
    traces: TableLike | None = None,
    charting: Charting | None = None,
    *,
    skip_invalid: bool = False,
    out: Path | None = None,
    remembered: Terms | None = None,
    with_hindsight: bool = True,
    keep_rows: bool = False,
) -> Export:
    """Raises CervikitError for a fault in a whole table. One in a row is a problem of that row's birth.

    With `skip_invalid`, a cell that can't be read is unknown instead. Where a mapping could mend a fault, one is
    drafted beside the folder `out`. `remembered` is the mapping that a model kept. Predictions are read without
    `with_hindsight`, so that no later time in the births table changes an exam. With `keep_rows`, each birth can be
    transcribed, be it one that was left out.
    """
    charting = Charting.of(charting)
    remembered = remembered or Terms()
    exams = _rereadable(exams)
    births = None if births is None else _rereadable(births)
    sources = Sources(exams, births, traces, kept.with_terms(charting, kept.for_any_table(remembered)), out)
    try:
        exams_sheet = kept.open_exams_with(remembered, exams, charting)
        sources = replace(sources, charting=exams_sheet.charting)
        export = _read(exams_sheet, sources, skip_invalid=skip_invalid, with_hindsight=with_hindsight)
    except CervikitError as error:
        raise CervikitError(sources.ask_for_mapping().after(str(error))) from error
    if not keep_rows:
        export = replace(export, transcriber=None)  # it holds every cell
    if not any(problem.fatal and problem.skippable for problem in export.problems):
        return export
    request = sources.ask_for_mapping(only_for_values=True)
    notes = []
    if request.draft:
        notes.append(
            f"To keep the births with a cell that can't be read, fill in {request.draft.name}, which is beside the "
            "output folder, and give it as --mapping. Or give --skip-invalid."
        )
    return replace(export, request=request, notes=export.notes + notes)


def _rereadable(table: TableLike) -> TableLike:
    return list(table) if isinstance(table, Iterator) else table


def _read(exams_sheet: Sheet, sources: Sources, *, skip_invalid: bool, with_hindsight: bool) -> Export:
    charting = sources.charting
    traces = sources.traces
    only_birth = "" if exams_sheet.has_ids else exams_sheet.births[0]
    births_sheet = None if sources.births is None else open_births(sources.births, charting, only_birth)
    exams_read = read_exams(exams_sheet)
    found = exams_read.births
    _check_mapping(exams_sheet, births_sheet, has_traces=traces is not None)
    if only_birth and births_sheet and found:
        found[0].id = _only_id(births_sheet)
        exams_sheet.problems = [problem._replace(birth=found[0].id) for problem in exams_sheet.problems]

    sheets = [exams_sheet]
    facts = None
    if births_sheet:
        facts = add_births_table(found, births_sheet, with_hindsight=with_hindsight)
        sheets.append(births_sheet)
    if traces is not None:
        from cervikit.labor.pressure.counts import add_traces_table

        sheets.append(add_traces_table(found, traces, charting))

    problems = [problem for sheet in sheets for problem in sheet.problems]
    if skip_invalid:
        problems = [problem._replace(fatal=False) if problem.skippable else problem for problem in problems]
    invalid = {problem.birth for problem in problems if problem.fatal}
    valid = [birth for birth in found if birth.id not in invalid]
    valid.sort(key=lambda birth: natural_order(birth.id))
    notes = [note for sheet in sheets for note in sheet.notes] + _caveats(valid, problems) + _unread_values(sheets)
    problems.sort(key=lambda problem: (problem.table, problem.row))
    transcriber = Transcriber(exams_read, births_sheet, invalid)
    return Export(valid, facts, problems, notes, sources, *kept.terms_to_keep(sheets), transcriber=transcriber)


def _only_id(births: Sheet) -> str:
    """That of the labor whose exams have none."""
    if len(set(births.births)) > 1:
        raise CervikitError(f"{births.table.label}: there are several births, and the exams do not say whose they are")
    return births.births[0]


def _unread_values(sheets: list[Sheet]) -> list[str]:
    unread = sum((sheet.unread for sheet in sheets), Counter())
    if not unread:
        return []
    shown = [f"{column} {text[:40]!r} ({count})" for (column, text), count in unread.most_common(_MAX_VALUES_SHOWN)]
    if len(unread) > _MAX_VALUES_SHOWN:
        shown.append(f"and {len(unread) - _MAX_VALUES_SHOWN} other values")
    return [f"Cells that could not be read: {unread.total()}. They are {', '.join(shown)}."]


def _caveats(births: list[Birth], problems: list[Problem]) -> list[str]:
    notes = []
    if unsure := sum(map(may_be_an_hour_out, births)):
        notes.append(f"Births on a night when some countries change their clocks: {unsure}. Give --timezone.")
    if conflicts := [problem for problem in problems if not problem.fatal]:
        first = conflicts[0]._replace(table=Path(conflicts[0].table).name)
        notes.append(f"Values that count as unknown: {len(conflicts)}. The first is in {first}.")
    return notes


def _check_mapping(exams: Sheet, births: Sheet | None, *, has_traces: bool) -> None:
    """A heading that the user mapped must be in one of the tables that could have its column."""
    sheets = [exams]
    expected = set(EXAM_COLUMNS)
    if births:
        sheets.append(births)
        expected.update(BIRTH_COLUMNS)
    if has_traces:
        expected.difference_update(TRACE_COLUMNS, PRESSURE_COLUMNS)
    for column, heading in exams.charting.columns.items():
        if column in expected and column not in {found.column for sheet in sheets for found in sheet.mapped}:
            raise CervikitError(_mapping_not_found(column, heading, sheets))


def _mapping_not_found(column: str, heading: str, sheets: list[Sheet]) -> str:
    labels = " or ".join(sheet.table.label for sheet in sheets)
    read = []
    notes = []
    for sheet in sheets:
        read += [found.text for found in sheet.table.parts[0].headings.values()]
        notes += sheet.notes
    reason = f"--columns gives {heading!r} for {column}, but it is not in {labels}."
    return " ".join([reason, f"Columns that were read: {listed(read)}.", *notes])


def may_be_an_hour_out(birth: Birth) -> bool:
    """Whether its times are local ones, across a night when clocks change."""
    is_local = birth.timestamped and not birth.has_offset
    return is_local and may_span_clock_change(birth.exams[0].hours, birth.exams[-1].hours)
