"""The births table: facts for the inclusion rules, and the times of epidural, rupture and delivery."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, isfinite, isnan, nan
from typing import Any

from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.headings import Vocabulary
from cervikit.core.tables.numerals import as_number, decimal_mark
from cervikit.labor.birth import Birth
from cervikit.labor.reading import one_labor, twins
from cervikit.labor.reading.clock_times import place_event
from cervikit.labor.reading.columns import (
    BIRTH_COLUMNS,
    EVENT_COLUMNS,
    EXAM_COLUMNS,
    HINTS,
    HOURS_HINT,
    MINUTES_HINT,
    Charting,
)
from cervikit.labor.reading.event_times import DELIVERY, EVENT_OF_STATE, Contradiction, contradictions
from cervikit.labor.reading.parsers import PARSED_COLUMNS, parser_for
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.times import Moment
from cervikit.labor.reading.values import NOT_ASSESSED


@dataclass(frozen=True)
class _Restatement:
    """A column that states a fact in another way."""

    column: str
    fact: str
    convert: Callable[[float], float]


_RESTATEMENTS = (
    _Restatement("fetuses", "singleton", lambda count: float(count == 1)),
    _Restatement("nulliparous", "parity", lambda yes: 1 - yes),
    _Restatement("delivery_mode", "vaginal", float),
    _Restatement("caesarean", "vaginal", lambda yes: 1 - yes),
)
_MAX_DAYS_FROM_EXAMS = 200  # membranes can rupture months before labor
_MAX_HOURS_AFTER_EXAMS = 72
_MIN_TIMES_TO_DOUBT_A_COLUMN = 10
_YES_NO_CODES = {"", "0", "1", "2", "9", "y", "n", "yes", "no", "t", "f", "x", "true", "false"}
_TWO_DELIVERIES = (
    "birth {} has another row that differs, so it may span two deliveries. "
    "Twins need their delivery_time, birth_order or fetuses"
)
_NEVER = ("n", "no", "false")


def open_births(source: TableLike, charting: Charting, only_birth: str = "") -> Sheet:
    """Beside exams that have no ids, and are all of `only_birth`, the table needs none either."""
    ids = () if only_birth else ("birth",)
    layouts = [(*ids, name) for name in ("delivery_mode", *BIRTH_COLUMNS) if name != "birth"]
    exam_columns = {name: EXAM_COLUMNS[name] for name in ("dilation", "sve", "measure")}
    of_exams = Vocabulary(exam_columns, charting.terms.headings, HINTS)
    sheet = Sheet(source, BIRTH_COLUMNS, layouts, charting, "the births table", of_exams, only_birth)
    if not sheet.has_ids:
        one_labor.check_no_ids(source, sheet, BIRTH_COLUMNS)
    return sheet


def add_births_table(births: list[Birth], sheet: Sheet, *, with_hindsight: bool = True) -> set[str]:
    """Put each row's facts on its birth. Returns the facts that the table has; problems and notes stay on the sheet.

    Without `with_hindsight`, nothing that came after an exam changes what is known at it, or costs it its birth.
    """
    by_id = {birth.id: birth for birth in births}
    rows = _rows_by_birth(sheet)
    event_columns = _find_event_columns(sheet)
    facts = _read_facts(sheet)
    is_by_the_clock = any(birth.times_of_day for birth in births)
    events = {
        event: _clock_moments(sheet, event, births[0]) if is_by_the_clock else _event_moments(sheet, event, column)
        for event, column in event_columns.items()
    }

    def stated_in(index: int, birth: Birth) -> dict[str, float]:
        stated = {fact: values[index] for fact, values in facts.items() if not isnan(values[index])}
        for event, moments in events.items():
            if event_columns[event] in sheet.table.part(index).headings:
                hours = _event_hours(birth, event, moments[index], sheet, index)
                if hours is not None:
                    stated[event] = hours
        return stated

    multiples = set()
    for birth_id in (birth_id for birth_id in rows if birth_id in by_id):
        birth = by_id[birth_id]
        stated: dict[str, Any] = {}
        for indices in rows[birth_id]:
            of_rows = [stated_in(index, birth) for index in indices]
            places = [
                sheet.columns["birth_order"][index] if "birth_order" in sheet.columns else "" for index in indices
            ]
            if len(indices) == 1:
                stated |= of_rows[0]
            elif twins.are_one_birth(of_rows, places):
                stated |= twins.combined(of_rows, places)
                multiples.add(birth_id)
            else:
                sheet.report(indices[1], _TWO_DELIVERIES.format(birth_id))
        is_over = DELIVERY in events and any(sheet.columns[DELIVERY][indices[0]] for indices in rows[birth_id])
        birth.facts = replace(birth.facts, listed=True, is_over=is_over, **stated)
    listed = [birth for birth in births if birth.facts.listed]
    _drop_contradicted_times(listed, rows, sheet, with_hindsight=with_hindsight)
    for birth in listed:
        _mark_exams(birth)
    if unlisted := len(by_id.keys() - rows.keys()):
        sheet.notes.append(f"Births with exams but no row in the births table: {unlisted}.")
    sheet.problems = [problem for problem in sheet.problems if problem.birth in by_id]
    if not multiples:
        return {*facts, *events}

    sheet.notes.append(f"Births with a row for each of several babies, read as one birth: {len(multiples)}.")
    if "singleton" not in facts:  # the table has shown itself to have a row for each baby
        for birth in births:
            if birth.facts.listed and birth.id not in multiples:
                birth.facts = replace(birth.facts, singleton=1.0)
    return {*facts, *events, "singleton"}


def _rows_by_birth(sheet: Sheet) -> dict[str, list[list[int]]]:
    """Each birth's distinct rows, by sheet. A workbook's sheets must agree in the columns that they share."""
    rows: dict[str, list[list[int]]] = {}
    for index, birth_id in enumerate(sheet.births):
        earlier = rows.setdefault(birth_id, [])
        if earlier and sheet.table.part(earlier[-1][0]) is sheet.table.part(index):
            if all(_rows_differ(sheet, other, index) for other in earlier[-1]):
                earlier[-1].append(index)
        elif any(all(_rows_differ(sheet, other, index) for other in of_sheet) for of_sheet in earlier):
            sheet.report(index, _TWO_DELIVERIES.format(birth_id))
        else:
            earlier.append([index])
    return rows


def _rows_differ(sheet: Sheet, first: int, second: int) -> bool:
    shared = sheet.table.part(first).headings.keys() & sheet.table.part(second).headings.keys()
    return any(sheet.columns[name][first] != sheet.columns[name][second] for name in shared)


def _read_facts(sheet: Sheet) -> dict[str, list[float]]:
    """Each row's value of each of the `Facts` that the table states, but for the times."""
    facts = {
        name: sheet.numbers(name, parser_for(name, sheet.columns[name], heading=sheet.heading(name)))
        for name in PARSED_COLUMNS
        if name in sheet.columns
    }
    for restatement in _RESTATEMENTS:
        if restatement.column not in facts:
            continue
        restated = [value if isnan(value) else restatement.convert(value) for value in facts.pop(restatement.column)]
        stated = facts.setdefault(restatement.fact, restated)
        for index, other in enumerate(restated):
            if isnan(stated[index]):
                stated[index] = other
            elif not isnan(other) and bool(stated[index]) != bool(other):
                heading = sheet.heading(restatement.column)
                sheet.report(index, f"{heading} contradicts another column on {restatement.fact}", skippable=True)
                stated[index] = nan
    return facts


def _find_event_columns(sheet: Sheet) -> dict[str, str]:
    """The column that holds each event's time.

    One headed `epidural` may hold it. A bare yes there is not used: it would tell early exams of what came later.
    """
    columns = {event: event for event in EVENT_COLUMNS if event in sheet.columns}
    for state, event in EVENT_OF_STATE.items():
        texts = sheet.columns.pop(state, None)
        if texts and event not in columns:
            if {text.casefold() for text in texts} <= _YES_NO_CODES:
                sheet.notes.append(f"The births table's {state} has no times, so it was not used; give {event}.")
            else:
                sheet.columns[event] = texts
                columns[event] = state
    for event in columns:
        sheet.columns[event] = ["" if text.casefold() in _NEVER else text for text in sheet.columns[event]]
    return columns


def _event_moments(sheet: Sheet, event: str, column: str) -> list[Moment | None]:
    if all(re.fullmatch(MINUTES_HINT, heading.hint) for heading in sheet.table.headings(column)):
        return sheet.moments(
            event, per_hour=60, mark=decimal_mark(set(sheet.columns[event])) or ".", may_be_unknown=True
        )
    return sheet.moments(event, may_be_unknown=True)


def _clock_moments(sheet: Sheet, event: str, birth: Birth) -> list[Moment | None]:
    """Beside one labor's times of day."""
    return sheet.parsed(
        event, lambda text: None if text.casefold() in ("", *NOT_ASSESSED) else place_event(text, birth), None
    )


def _event_hours(birth: Birth, event: str, moment: Moment | None, sheet: Sheet, index: int) -> float | None:
    """The event's time on the exams' clock, or None if it is unknown. An implausible one is reported."""
    if moment is None:
        never_happened = event in EVENT_OF_STATE.values() and not sheet.columns[event][index]
        return inf if never_happened else None
    if not sheet.on_clock_of(birth, index, moment):
        return None
    if birth.in_minutes and not _states_its_unit(sheet, event) and as_number(sheet.columns[event][index]):
        reason = f"{event} could be in hours, or in the exams' minutes; head it `{event} (min)` or `(h)`"
        sheet.report(index, reason, skippable=True)
    elif abs(moment.hours - birth.exams[0].hours) > 24 * _MAX_DAYS_FROM_EXAMS:
        sheet.report(
            index, f"{event} is over {_MAX_DAYS_FROM_EXAMS} days from the exams, so it may be another delivery's"
        )
    elif not birth.timestamped and moment.hours > birth.exams[-1].hours + _MAX_HOURS_AFTER_EXAMS:
        sheet.report(index, f"{event} is days after the last exam; is it in minutes, or a time of day?", skippable=True)
    else:
        return moment.hours
    return None


def _states_its_unit(sheet: Sheet, event: str) -> bool:
    return any(re.fullmatch(f"{HOURS_HINT}|{MINUTES_HINT}", heading.hint) for heading in sheet.table.headings(event))


def _drop_contradicted_times(
    births: list[Birth], rows: dict[str, list[list[int]]], sheet: Sheet, *, with_hindsight: bool
) -> None:
    """Each is reported, and is then unknown."""
    kept = 0
    for birth, found in zip(births, _contradictions_by_birth(births), strict=True):
        for event, reason, hindsight in found:
            is_too_late = hindsight and not with_hindsight
            if is_too_late and event in EVENT_OF_STATE.values():  # earlier exams were predicted with it
                kept += 1
                continue
            of_sheets = [indices[0] for indices in rows[birth.id]]
            index = next((index for index in of_sheets if sheet.columns[event][index]), of_sheets[0])
            sheet.report(
                index, f"{reason}; check its date and time", fatal=not is_too_late, skippable=True, column=event
            )
            unknown: dict[str, Any] = {event: nan}
            birth.facts = replace(birth.facts, **unknown)
    if kept:
        sheet.notes.append(
            f"Times of epidural or rupture that only later facts contradict: {kept}. They were used as they stand; "
            "`labor guidelines` lists them."
        )


def _contradictions_by_birth(births: list[Birth]) -> list[list[Contradiction]]:
    """Where most of a column's times are wrong, as when they have lost their hours, the rest fit only by chance."""
    by_birth = list(map(contradictions, births))
    counts = Counter(contradiction.event for found in by_birth for contradiction in found)
    for event, count in counts.items():
        timed = [found for birth, found in zip(births, by_birth, strict=True) if isfinite(birth.fact(event))]
        if count < _MIN_TIMES_TO_DOUBT_A_COLUMN or count <= len(timed) / 2:
            continue
        for found in timed:
            if all(contradiction.event != event for contradiction in found):
                found.append(Contradiction(event, f"{event} stands in a column whose times are mostly impossible"))
    return by_birth


def _mark_exams(birth: Birth) -> None:
    """Tell each exam of the induction, and of the events that came before it."""
    facts = birth.facts
    birth.exams = [
        exam._replace(
            induced=exam.induced if isnan(facts.induced) else facts.induced,
            epidural=_state_at(exam.hours, exam.epidural, facts.epidural_time),
            ruptured=_state_at(exam.hours, exam.ruptured, facts.rupture_time),
        )
        for exam in birth.exams
    ]


def _state_at(hours: float, charted: float, event_hours: float) -> float:
    if isnan(event_hours):
        return charted
    return float(event_hours <= hours or charted == 1)
