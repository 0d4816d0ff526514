"""The exams table, wide or long, as births whose exams are in order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import isnan, nan

from cervikit.core.errors import CervikitError
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.headings import Heading, Vocabulary
from cervikit.core.tables.numerals import doubtful_mark
from cervikit.core.tables.reading import listed
from cervikit.core.tables.writing import AsWritten
from cervikit.labor.birth import COMPLETE, FINDINGS, Birth, Entry, Exam
from cervikit.labor.reading import values as cells
from cervikit.labor.reading.columns import (
    EXAM_COLUMNS,
    FIFTHS_HINT,
    HINTS,
    MEASURES,
    THIRDS_HINT,
    TIME_COLUMNS,
    Charting,
)
from cervikit.labor.reading.exam_times import read_exam_times
from cervikit.labor.reading.parity import ParityColumn
from cervikit.labor.reading.sheet import Sheet

PARSERS = {
    "contractions": cells.count(),
    "epidural": cells.choice(yes="epidural,given", no="no epidural,not given"),
    "induced": cells.choice(yes="induced,induction", no="spontaneous,not induced"),
    "ruptured": cells.choice(yes="ruptured,arom,srom,prom,rom", no="intact,bulging,not ruptured,unruptured"),
    "oxytocin": cells.choice(yes="on,started,running", no="off,stopped"),
    "adequate": cells.choice(yes="adequate", no="inadequate,not adequate"),
    "parity": ParityColumn().read,
    "simulated": cells.choice(),
}
_NAMES = (*FINDINGS, *PARSERS)
_IN_EXAM = _NAMES.index("parity")  # the columns before this one are Exam's fields, in its order
_STATES = range(_NAMES.index("epidural"), _IN_EXAM)
_LAYOUTS = [("birth", time, *rest) for rest in (("dilation",), ("measure", "value")) for time in TIME_COLUMNS]
_SAME_EXAM = 2 / 60  # hours within which a flowsheet's different findings are one exam
_LONGEST_GAP, _LONGEST_SECOND_STAGE = 72, 12
MAX_EXAMS = 500


def open_exams(source: TableLike, charting: Charting) -> Sheet:
    return Sheet(source, EXAM_COLUMNS, _LAYOUTS, charting, "the exams table")


def read_exams(sheet: Sheet) -> list[Birth]:
    """The births that have an exam. Problems and notes are left on the sheet."""
    _check_sheets_agree(sheet)
    columns = sheet.columns
    long = "dilation" not in columns
    stations = sheet.table.headings("station")
    if long:
        measures, labels = _widen(sheet)
        stations += [label for label in labels if label.column == "station"]
    else:
        measures = ["dilation"] * len(sheet.births)
    parsers = _parsers(sheet, _station_scale(sheet, stations))
    numbers = {name: sheet.numbers(name, parser) for name, parser in parsers.items()}
    values = list(zip(*numbers.values(), strict=True))
    times = read_exam_times(sheet, numbers["dilation"])
    sheet.notes += times.notes
    heading, moments = times.column, times.moments
    rows = defaultdict(list)
    births: dict[str, Birth] = {}
    for index, (name, moment) in enumerate(zip(sheet.births, moments, strict=True)):
        if not measures[index]:
            continue
        if moment is None:
            if not columns[heading][index]:
                sheet.report(index, "the time is empty")
            continue
        if name not in births:
            births[name] = Birth(name, [], moment.timestamped, moment.has_offset, in_minutes=heading == "minutes")
        if sheet.on_clock_of(births[name], index, moment):
            rows[name].append((moment.hours, index))
    for name, birth in births.items():
        groups = _same_exam(sorted(rows[name]), measures if long else None)
        if len(groups) > MAX_EXAMS and sum(measures[group[1][0]] in FINDINGS for group in groups) > MAX_EXAMS:
            sheet.report(groups[0][1][0], f"this birth has more than {MAX_EXAMS} exams; is its id really one birth's?")
        else:
            _assemble(birth, groups, values, measures, sheet, columns[heading])
    return [birth for birth in births.values() if birth.exams]


def _check_sheets_agree(sheet: Sheet) -> None:
    """A workbook's sheets are read as one table, so they must give their times and dilations in the same columns."""
    first, *others = sheet.table.parts
    essential = {*TIME_COLUMNS, "dilation"}
    for other in others:
        if differing := sorted(essential & (first.headings.keys() ^ other.headings.keys())):
            raise CervikitError(
                f"{sheet.table.label}: only one of the sheets {first.sheet} and {other.sheet} has a column "
                f"{differing[0]}; give them the same columns, or hide one"
            )


def _parsers(sheet: Sheet, station: cells.StationScale) -> dict[str, cells.Parser]:
    """Some cells can be read only in the light of the others in their column."""
    texts = {name: set(sheet.columns.get(name, ())) for name in ("effacement", "station", "contractions", "parity")}
    try:
        habits = cells.Habits.of(texts["effacement"], texts["station"], station)
    except ValueError as error:
        raise CervikitError(f"{sheet.table.label}: {error}") from error
    by_column = {"contractions": cells.count(texts["contractions"]), "parity": ParityColumn.of(texts["parity"]).read}
    return habits.parsers() | PARSERS | by_column


def _station_scale(sheet: Sheet, headings: Sequence[Heading]) -> cells.StationScale:
    """The one that the headings state, or else the option's."""
    scales: set[cells.StationScale] = set()
    for heading in headings:
        if re.search(THIRDS_HINT, heading.hint):
            scales.add("thirds")
        elif re.search(FIFTHS_HINT, heading.hint):
            scales.add("fifths")
        else:
            scales.add(sheet.charting.station)
    if len(scales) > 1:
        names = listed([heading.text for heading in headings])
        raise CervikitError(f"{sheet.table.label}: the stations are not all on one scale: {names}")
    return scales.pop() if scales else sheet.charting.station


def _widen(sheet: Sheet) -> tuple[list[str], list[Heading]]:
    """Give each of a flowsheet's measures a column.

    Returns each row's measure, empty if it is not ours, and the labels that were recognised.
    """
    vocabulary = Vocabulary(MEASURES, sheet.charting.columns, HINTS)
    texts = sorted(set(sheet.columns["measure"]))
    labels = [label for text in texts if (label := vocabulary.recognise(text))]
    names = {label.text: label.column for label in labels}
    if "dilation" not in names.values():
        raise CervikitError(
            f"{sheet.table.label}: no measure is named {vocabulary.mapping.get('dilation', 'dilation')}, among "
            f"{listed(texts)}; map yours with --columns dilation=NAME"
        )
    measures = [names.get(text, "") for text in sheet.columns["measure"]]
    for name in set(names.values()):
        pairs = zip(measures, sheet.columns["value"], strict=True)
        sheet.columns[name] = [text if measure == name else "" for measure, text in pairs]
    sheet.mapped |= {label.column for label in labels if label.mapped}
    if ignored := [text for text in texts if text not in names]:
        sheet.notes.append(f"Measures that were not read ({len(ignored)}): {listed(ignored)}.")
    return measures, labels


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
    entries: list[Entry] = []
    indices, restarts = list[int](), False
    for hours, members in groups:
        row = list(values[members[0]]) if len(members) == 1 else _merged(members, values, sheet)
        for position in range(_IN_EXAM, len(_NAMES)):
            if not isnan(row[position]):
                if isnan(birth.fact(_NAMES[position])):
                    birth.facts = replace(birth.facts, **{_NAMES[position]: row[position]})
        if not any(measures[member] in FINDINGS for member in members):
            entries += [
                Entry(hours, _NAMES[position], row[position]) for position in _STATES if not isnan(row[position])
            ]
            continue
        for entry in reversed(entries):
            if isnan(row[position := _NAMES.index(entry.name)]):
                row[position] = entry.value
        restarts |= not indices and sum(not isnan(values[member][0]) for member in members) > 1
        indices.append(members[0])
        time = _as_written(times[members[0]], birth)
        birth.exams.append(Exam(hours, *row[:_IN_EXAM], time=time, entries=tuple(entries)))  # type: ignore[misc, arg-type]
        entries.clear()
    _check_one_delivery(birth, indices, sheet, restarts and not birth.timestamped)
    counted = [(exam.contractions, index) for exam, index in zip(birth.exams, indices, strict=True)]
    for (before, _), (after, index) in pairwise(pair for pair in counted if not isnan(pair[0])):
        if after < before:
            sheet.report(
                index, f"contractions fall from {before:g} to {after:g}; expected a count since the first exam"
            )


def _as_written(text: str, birth: Birth) -> str | float:
    try:
        return text if birth.timestamped or (birth.in_minutes and doubtful_mark(text)) else AsWritten(text)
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
