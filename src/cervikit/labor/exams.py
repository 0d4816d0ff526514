"""The exams table, wide or long, as births whose exams are in order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import isnan, nan

from cervikit.core.cells import TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.tables import AsWritten, plain
from cervikit.labor import charting as cells
from cervikit.labor.columns import ELAPSED, EXAM_COLUMNS, MEASURES, Charting
from cervikit.labor.exam import COMPLETE, FINDINGS, Birth, Exam, Problem
from cervikit.labor.sheet import Sheet

PARSERS = {
    "contractions": cells.count,
    "epidural": cells.choice(yes="epidural,given"),
    "induced": cells.choice(yes="induced,induction", no="spontaneous"),
    "ruptured": cells.choice(yes="ruptured,arom,srom,prom,rom", no="intact,bulging"),
    "oxytocin": cells.choice(),
    "adequate": cells.choice(yes="adequate", no="inadequate"),
    "parity": cells.number(0, 25),
    "simulated": cells.choice(),
}
_NAMES = (*FINDINGS, *PARSERS)
_IN_EXAM = _NAMES.index("parity")  # the columns before this one are Exam's fields, in its order
_STATES = range(_NAMES.index("epidural"), _IN_EXAM)
_TIMES = ("time", *ELAPSED, "date")
_LAYOUTS = [("birth", time, *rest) for rest in (("dilation",), ("measure", "value")) for time in _TIMES]
_SAME_EXAM = 2 / 60  # hours within which a flowsheet's different findings are one exam
_LONGEST_GAP, _LONGEST_SECOND_STAGE = 72, 12
MOST_EXAMS = 500


def read_exams(source: TableLike, charting: Charting) -> tuple[list[Birth], list[Problem], list[str]]:
    """The births, the problems, and notes on what was ignored."""
    sheet = Sheet(source, EXAM_COLUMNS, _LAYOUTS, charting, "the exams table")
    columns, long = sheet.columns, "dilation" not in sheet.columns
    if "date" in columns and not columns.keys() & ELAPSED.keys():
        days, times = columns["date"], columns.get("time", [""] * len(sheet.births))
        columns["time"] = [_joined(day, time) for day, time in zip(days, times, strict=True)]
    heading = next(name for name in _TIMES if name in columns)
    measures, notes = _widen(sheet) if long else (["dilation"] * len(sheet.births), [])
    try:
        habits = cells.Habits.of(set(columns.get("effacement", ())), set(columns.get("station", ())), charting.station)
    except ValueError as error:
        raise CervikitError(f"{sheet.table.label}: {error}") from error
    values = list(
        zip(*(sheet.numbers(name, parser) for name, parser in (habits.parsers() | PARSERS).items()), strict=True)
    )
    moments, rows = sheet.moments(heading, ELAPSED.get(heading)), defaultdict(list)
    births: dict[str, Birth] = {}
    for index, (name, moment) in enumerate(zip(sheet.births, moments, strict=True)):
        if not measures[index]:
            continue
        if moment is None:
            if not columns[heading][index]:
                sheet.report(index, "the time is empty")
            continue
        if name not in births:
            births[name] = Birth(name, [], moment.timestamped, moment.has_offset)
        if sheet.on_clock_of(births[name], index, moment):
            rows[name].append((moment.hours, index))
    for name, birth in births.items():
        groups = _same_exam(sorted(rows[name]), measures if long else None)
        if len(groups) > MOST_EXAMS and sum(measures[group[1][0]] in FINDINGS for group in groups) > MOST_EXAMS:
            sheet.report(groups[0][1][0], f"this birth has more than {MOST_EXAMS} exams; is its id really one birth's?")
        else:
            _assemble(birth, groups, values, measures, sheet, columns[heading])
    return [birth for birth in births.values() if birth.exams], sheet.problems, notes


def _joined(day: str, time: str) -> str:
    """A date and a time of day from separate columns, unless the time has its date already."""
    return time if len(time) > 14 else f"{day.removesuffix(' 00:00:00')} {time}".strip()


def _widen(sheet: Sheet) -> tuple[list[str], list[str]]:
    """Give each of a flowsheet's measures a column. Returns each row's measure, empty if it is not ours."""
    known = {plain(alias): name for name, aliases in MEASURES.items() for alias in (name, *aliases)}
    known |= {plain(theirs): name for name, theirs in sheet.charting.columns.items() if name in MEASURES}
    labels = {label: known.get(plain(label), "") for label in dict.fromkeys(sheet.columns["measure"])}
    measures = [labels[label] for label in sheet.columns["measure"]]
    if "dilation" not in labels.values():
        raise CervikitError(
            f"{sheet.table.label}: no measure is named dilation; map yours with --columns dilation=NAME"
        )
    for name in filter(None, set(labels.values())):
        sheet.columns[name] = [
            text * (measure == name) for measure, text in zip(measures, sheet.columns["value"], strict=True)
        ]
    ignored = sorted(label for label, name in labels.items() if not name)
    return measures, [f"Measures that were not read ({len(ignored)}): {', '.join(ignored[:8])}."] if ignored else []


def _same_exam(rows: list[tuple[float, int]], measures: list[str] | None) -> list[tuple[float, list[int]]]:
    """Rows at one time are one exam. So are a flowsheet's different findings, typed one after the other."""
    groups: list[tuple[float, list[int]]] = []
    for hours, index in rows:
        start, members = groups[-1] if groups else (nan, [])
        if hours == start or (
            measures
            and hours - start <= _SAME_EXAM
            and measures[index] in FINDINGS
            and measures[index] not in (seen := {measures[member] for member in members})
            and not seen.isdisjoint(FINDINGS)
        ):
            members.append(index)
        else:
            groups.append((hours, [index]))
    return groups


def _assemble(
    birth: Birth,
    groups: list[tuple[float, list[int]]],
    values: Sequence[tuple[float, ...]],
    measures: list[str],
    sheet: Sheet,
    times: list[str],
) -> None:
    """Fill in the birth's exams. What a row without findings says holds until the next exam."""
    waiting: dict[int, float] = {}
    indices, restarts = list[int](), False
    for hours, members in groups:
        row = list(values[members[0]]) if len(members) == 1 else _merged(members, values, sheet)
        for position in range(_IN_EXAM, len(_NAMES)):
            if not isnan(row[position]):
                birth.facts.setdefault(_NAMES[position], row[position])
        if not any(measures[member] in FINDINGS for member in members):
            waiting |= {position: row[position] for position in _STATES if not isnan(row[position])}
            continue
        while waiting:
            position, value = waiting.popitem()
            row[position] = value if isnan(row[position]) else row[position]
        restarts |= not indices and sum(not isnan(values[member][0]) for member in members) > 1
        indices.append(members[0])
        birth.exams.append(Exam(hours, *row[:_IN_EXAM], time=_as_written(times[members[0]], birth)))  # type: ignore[misc]
    _check_one_delivery(birth, indices, sheet, restarts and not birth.timestamped)
    counted = [(exam.contractions, index) for exam, index in zip(birth.exams, indices, strict=True)]
    for (before, _), (after, index) in pairwise(pair for pair in counted if not isnan(pair[0])):
        if after < before:
            sheet.report(
                index, f"contractions fall from {before:g} to {after:g}; expected a count since the first exam"
            )


def _as_written(text: str, birth: Birth) -> str | float:
    try:
        return text if birth.timestamped else AsWritten(text)
    except ValueError:
        return text


def _merged(members: list[int], values: Sequence[tuple[float, ...]], sheet: Sheet) -> list[float]:
    row = []
    for position, name in enumerate(_NAMES):
        found = {value: member for member in reversed(members) if not isnan(value := values[member][position])}
        if len(found) > 1:
            rows = _listed(sheet.table.numbers[member] for member in found.values())
            reason = f"rows {rows} conflict: {name} is {_listed(found)} at one time, so it counts as unknown"
            sheet.report(max(found.values()), reason, fatal=False)
        row.append(next(iter(found)) if len(found) == 1 else nan)
    return row


def _listed(numbers: Iterable[float]) -> str:
    return " and ".join(f"{number:.10g}" for number in sorted(numbers))


def _check_one_delivery(birth: Birth, indices: list[int], sheet: Sheet, restarts: bool) -> None:
    for (before, after), index in zip(pairwise(birth.exams), indices[1:], strict=True):
        if reason := second_delivery(before, after, restarts):
            sheet.report(index, f"birth {birth.id} seems to span two deliveries: {reason}. Give each its own id")
            return


def second_delivery(before: Exam, after: Exam, restarts: bool = False) -> str:
    """Why these successive exams can't be of one labor, if they can't."""
    gap, fall = after.hours - before.hours, before.dilation - after.dilation
    if gap > _LONGEST_GAP:
        return f"{gap:.0f} hours pass between exams"
    if gap > _LONGEST_SECOND_STAGE and before.dilation == COMPLETE and fall >= 4:
        return f"{after.dilation:g} cm is found {gap:.0f} hours after full dilation"
    return f"its time starts twice, and dilation falls by {fall:g} cm" if restarts and fall >= 3 else ""
