"""The births table: facts for the inclusion rules, and the times of epidural and rupture."""

import re
from math import inf, isnan

from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.headings import Vocabulary, plain
from cervikit.core.tables.numerals import as_number, decimal_mark
from cervikit.labor.birth import Birth
from cervikit.labor.reading import values as cells
from cervikit.labor.reading.columns import BIRTH_COLUMNS, EXAM_COLUMNS, HINTS, HOURS_HINT, MINUTES_HINT, Charting
from cervikit.labor.reading.delivery_mode import is_vaginal
from cervikit.labor.reading.exams import PARSERS
from cervikit.labor.reading.parity import ParityColumn
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.times import Moment

_VERTEX = "vertex,cephalic,vtx,cephalic vertex"
_NOT_VERTEX = (
    "breech,frank breech,complete breech,footling breech,transverse,transverse lie,oblique,face,brow,compound,"
    "shoulder,other"
)
_PRESENTATION = cells.choice(yes=_VERTEX, no=_NOT_VERTEX, unclear=("t", "x"))  # T is also a transverse lie
_FACTS = {
    "gestational_age": cells.weeks,
    "live_birth": cells.choice(yes="live,live birth,liveborn,living,alive", no="stillbirth,stillborn,fetal demise"),
    "singleton": cells.choice(yes="singleton,single", no="twin,twins,triplets,multiple"),
    "fetuses": cells.number(1, 9),
    "vertex": cells.choice(yes=_VERTEX, no=_NOT_VERTEX),
    "nulliparous": cells.choice(),
    "delivery_mode": is_vaginal,
    "vaginal": cells.choice(),
    "caesarean": cells.choice(),
    "apgar_5": cells.number(0, 10),
    "shoulder_dystocia": cells.choice(),
    "maternal_icu": cells.choice(),
    "newborn_icu": cells.choice(),
} | {name: PARSERS[name] for name in ("induced", "simulated")}
# Other ways to state a fact: the column, the fact, and the conversion.
_RESTATED = (
    ("fetuses", "singleton", lambda value: float(value == 1)),
    ("nulliparous", "parity", lambda value: 1 - value),
    ("delivery_mode", "vaginal", float),
    ("caesarean", "vaginal", lambda value: 1 - value),
)
EVENTS = {"epidural": "epidural_time", "ruptured": "rupture_time"}
_FARTHEST_EVENT = 24 * 200  # membranes can rupture months before labor
_MAX_HOURS_AFTER_EXAMS = 72
_NO_TIMES = {"", "0", "1", "2", "9", "y", "n", "yes", "no", "t", "f", "x", "true", "false"}
_NEVER = ("n", "no", "false")


def open_births(source: TableLike, charting: Charting) -> Sheet:
    layouts = [("birth", name) for name in ("delivery_mode", *BIRTH_COLUMNS) if name != "birth"]
    of_exams = Vocabulary({name: EXAM_COLUMNS[name] for name in ("dilation", "measure")}, charting.columns, HINTS)
    return Sheet(source, BIRTH_COLUMNS, layouts, charting, "the births table", foreign=of_exams)


def add_births_table(births: list[Birth], sheet: Sheet) -> set[str]:
    """Put each row's facts on its birth. Returns the facts that the table has; problems and notes stay on the sheet."""
    by_id = {birth.id: birth for birth in births}
    rows = _rows_by_birth(sheet)
    sources = _find_event_times(sheet)
    facts = _read_facts(sheet)
    times = {name: _event_moments(sheet, name, column) for name, column in sources.items()}
    for name, indices in rows.items():
        if (birth := by_id.get(name)) is None:
            continue
        birth.facts["listed"] = 1
        for index in indices:
            birth.facts |= {fact: values[index] for fact, values in facts.items() if not isnan(values[index])}
            for event, moments in times.items():
                if sources[event] in sheet.table.part(index).headings:
                    _add_event(birth, event, moments[index], sheet, index)
        _mark_exams(birth)
    if unlisted := len(by_id.keys() - rows.keys()):
        sheet.notes.append(f"Births with exams but no row in the births table: {unlisted}.")
    sheet.problems = [problem for problem in sheet.problems if problem.birth in by_id]
    return {*facts, *times}


def _rows_by_birth(sheet: Sheet) -> dict[str, list[int]]:
    """A birth may have a row in each of a workbook's sheets, but its rows must agree in the columns that they share."""
    rows: dict[str, list[int]] = {}
    for index, name in enumerate(sheet.births):
        earlier = rows.setdefault(name, [])
        if any(_rows_differ(sheet, other, index) for other in earlier):
            sheet.report(index, f"birth {name} has another row that differs, so it may span two deliveries")
        elif not earlier or sheet.table.part(earlier[-1]) is not sheet.table.part(index):
            earlier.append(index)
    return rows


def _rows_differ(sheet: Sheet, first: int, second: int) -> bool:
    shared = sheet.table.part(first).headings.keys() & sheet.table.part(second).headings.keys()
    return any(sheet.columns[name][first] != sheet.columns[name][second] for name in shared)


def _read_facts(sheet: Sheet) -> dict[str, list[float]]:
    parsers = _FACTS | {"parity": ParityColumn.of(set(sheet.columns.get("parity", ()))).read}
    if plain(sheet.heading("vertex")) == "presentation":
        parsers["vertex"] = _PRESENTATION
    facts = {name: sheet.numbers(name, parser) for name, parser in parsers.items() if name in sheet.columns}
    for column, name, convert in _RESTATED:
        if column not in facts:
            continue
        restated = [value if isnan(value) else convert(value) for value in facts[column]]
        stated = facts.setdefault(name, restated)
        for index, (value, other) in enumerate(zip(stated, restated, strict=True)):
            if isnan(value):
                stated[index] = other
            elif not isnan(other) and bool(value) != bool(other):
                sheet.report(index, f"{sheet.heading(column)} contradicts another column on {name}")
    return facts


def _find_event_times(sheet: Sheet) -> dict[str, str]:
    """The column that holds each event's time.

    One headed `epidural` may hold it. A bare yes would tell early exams of what came later.
    """
    sources = {name: name for name in ("delivery_time", *EVENTS.values()) if name in sheet.columns}
    for state, event in EVENTS.items():
        texts = sheet.columns.pop(state, None)
        if texts and event not in sources:
            if {text.casefold() for text in texts} <= _NO_TIMES:
                sheet.notes.append(f"The births table's {state} has no times, so it was not used; give {event}.")
            else:
                sheet.columns[event] = texts
                sources[event] = state
        if event in sources:
            sheet.columns[event] = ["" if text.casefold() in _NEVER else text for text in sheet.columns[event]]
    return sources


def _event_moments(sheet: Sheet, event: str, column: str) -> list[Moment | None]:
    hints = {heading.hint for heading in sheet.table.headings(column)}
    if all(re.fullmatch(MINUTES_HINT, hint) for hint in hints):
        return sheet.moments(event, 60, decimal_mark(set(sheet.columns[event])) or ".")
    return sheet.moments(event)


def _add_event(birth: Birth, event: str, moment: Moment | None, sheet: Sheet, index: int) -> None:
    if moment is None:
        if event in EVENTS.values():
            birth.facts[event] = inf
        return
    if not sheet.on_clock_of(birth, index, moment):
        return
    birth.facts[event] = moment.hours
    is_unit_stated = any(re.fullmatch(f"{HOURS_HINT}|{MINUTES_HINT}", h.hint) for h in sheet.table.headings(event))
    if birth.in_minutes and not is_unit_stated and as_number(sheet.columns[event][index]):
        sheet.report(index, f"{event} could be in hours, or in the exams' minutes; head it `{event} (min)` or `(h)`")
    elif abs(moment.hours - birth.exams[0].hours) > _FARTHEST_EVENT:
        sheet.report(index, f"{event} is over 200 days from the exams, so it may be another delivery's")
    elif not birth.timestamped and moment.hours > birth.exams[-1].hours + _MAX_HOURS_AFTER_EXAMS:
        sheet.report(index, f"{event} is days after the last exam; is it in minutes, or a time of day?")


def _mark_exams(birth: Birth) -> None:
    induced = birth.fact("induced")
    events = {state: birth.facts[event] for state, event in EVENTS.items() if event in birth.facts}
    for index, exam in enumerate(birth.exams):
        states = {state: getattr(exam, state) for state in EVENTS}
        states |= {state: float(hours <= exam.hours or states[state] == 1) for state, hours in events.items()}
        birth.exams[index] = exam._replace(induced=exam.induced if isnan(induced) else induced, **states)
