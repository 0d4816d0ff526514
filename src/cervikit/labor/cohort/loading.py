"""A hospital's export, read whole: exams, births and traces joined."""

import os
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.runs.inputs import natural_order
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.reading import listed
from cervikit.labor.birth import Birth, Problem
from cervikit.labor.reading.births import add_births_table, open_births
from cervikit.labor.reading.columns import BIRTH_COLUMNS, EXAM_COLUMNS, PRESSURE_COLUMNS, TRACE_COLUMNS, Charting
from cervikit.labor.reading.exams import open_exams, read_exams
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.times import may_span_clock_change

_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Export:
    """`births` are those without a fatal problem, in natural order. `facts` are None without a births table."""

    births: list[Birth]
    facts: set[str] | None
    problems: list[Problem]
    notes: list[str]

    @property
    def invalid(self) -> set[str]:
        return {problem.birth for problem in self.problems if problem.fatal}

    @property
    def simulated(self) -> bool:
        return any(birth.fact("simulated") == 1 for birth in self.births)

    def check(self, advice: str) -> None:
        if fatal := [problem for problem in self.problems if problem.fatal]:
            more = len(fatal) - _PROBLEMS_SHOWN
            lines = [*map(str, fatal[:_PROBLEMS_SHOWN]), *[f"... and {more} more."] * (more > 0), advice]
            raise CervikitError("\n".join(lines).strip())

    def problem_rows(self) -> list[dict[str, object]]:
        return [
            problem._asdict()
            | {"table": Path(problem.table).name, "effect": "birth left out" if problem.fatal else "value unknown"}
            for problem in self.problems
        ]


PROBLEM_COLUMNS = ("birth", "table", "row", "reason", "effect")


def table_paths(*tables: TableLike | None) -> list[Path]:
    return [Path(table) for table in tables if isinstance(table, os.PathLike | str)]


def read_export(
    exams: TableLike,
    births: TableLike | None = None,
    traces: TableLike | None = None,
    charting: Charting | None = None,
) -> Export:
    charting = Charting.of(charting)
    exams_sheet = open_exams(exams, charting)
    births_sheet = None if births is None else open_births(births, charting)
    found = read_exams(exams_sheet)
    _check_mapping(exams_sheet, births_sheet, has_traces=traces is not None)
    problems = exams_sheet.problems
    notes = exams_sheet.notes
    facts = None
    if births_sheet:
        facts = add_births_table(found, births_sheet)
        problems += births_sheet.problems
        notes += births_sheet.notes
    if traces is not None:
        from cervikit.labor.pressure.counts import add_traces_table

        more_problems, more_notes = add_traces_table(found, traces, charting)
        problems, notes = problems + more_problems, notes + more_notes
    invalid = {problem.birth for problem in problems if problem.fatal}
    found = sorted((birth for birth in found if birth.id not in invalid), key=lambda birth: natural_order(birth.id))
    if unsure := sum(map(may_be_an_hour_out, found)):
        notes.append(f"Births on a night when some countries change their clocks: {unsure}. Give --timezone.")
    if conflicts := [problem for problem in problems if not problem.fatal]:
        first = conflicts[0]._replace(table=Path(conflicts[0].table).name)
        notes.append(f"Values that count as unknown: {len(conflicts)}. The first is in {first}.")
    return Export(found, facts, sorted(problems, key=lambda problem: problem[1:3]), notes)


def _check_mapping(exams: Sheet, births: Sheet | None, *, has_traces: bool) -> None:
    """A heading that the user mapped must be in one of the tables that could have its column."""
    expected = EXAM_COLUMNS.keys() | (BIRTH_COLUMNS.keys() if births else set())
    if has_traces:
        expected -= TRACE_COLUMNS.keys() | PRESSURE_COLUMNS.keys()
    sheets = [exams, births] if births else [exams]
    for name, heading in exams.charting.columns.items():
        if name in expected and not any(name in sheet.mapped for sheet in sheets):
            labels = " or ".join(sheet.table.label for sheet in sheets)
            found = [heading.text for sheet in sheets for heading in sheet.table.parts[0].headings.values()]
            reasons = [f"--columns gives {heading!r} for {name}, but it is not in {labels}."]
            reasons.append(f"Columns that were read: {listed(found)}.")
            reasons += [note for sheet in sheets for note in sheet.notes]
            raise CervikitError(" ".join(reasons))


def may_be_an_hour_out(birth: Birth) -> bool:
    local = birth.timestamped and not birth.has_offset
    return local and may_span_clock_change(birth.exams[0].hours, birth.exams[-1].hours)
