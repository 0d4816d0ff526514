"""A hospital's export, read whole: exams, births and traces joined."""

from dataclasses import dataclass
from pathlib import Path

from cervikit.core.cells import TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.inputs import natural_order
from cervikit.labor.births import add_births_table
from cervikit.labor.columns import Charting
from cervikit.labor.exam import Birth, Problem
from cervikit.labor.exams import read_exams
from cervikit.labor.times import may_span_clock_change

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
    return [Path(table) for table in tables if isinstance(table, Path | str)]


def read_export(
    exams: TableLike,
    births: TableLike | None = None,
    traces: TableLike | None = None,
    charting: Charting | None = None,
) -> Export:
    charting = charting or Charting()
    found, problems, notes = read_exams(exams, charting)
    facts = None
    if births is not None:
        facts, more_problems, more_notes = add_births_table(found, births, charting)
        problems, notes = problems + more_problems, notes + more_notes
    if traces is not None:
        from cervikit.labor.counts import add_traces_table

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


def may_be_an_hour_out(birth: Birth) -> bool:
    local = birth.timestamped and not birth.has_offset
    return local and may_span_clock_change(birth.exams[0].hours, birth.exams[-1].hours)
