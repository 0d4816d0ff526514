"""The births table: facts for the inclusion rules, and the times of epidural and rupture."""

from math import inf, isnan

from cervikit.core.cells import TableLike
from cervikit.core.tables import plain
from cervikit.labor import charting as cells
from cervikit.labor.columns import BIRTH_COLUMNS, Charting
from cervikit.labor.exam import Birth, Problem
from cervikit.labor.exams import PARSERS
from cervikit.labor.sheet import Sheet

_FACTS = {
    "gestational_age": cells.weeks,
    "live_birth": cells.choice(yes="live,live birth,liveborn,living,alive", no="stillbirth,stillborn,fetal demise"),
    "singleton": cells.choice(yes="singleton,single", no="twin,twins,triplets,multiple"),
    "fetuses": cells.number(1, 9),
    "vertex": cells.choice(yes="vertex,cephalic,vtx", no="breech,transverse,oblique,face,brow,compound,shoulder,other"),
    "nulliparous": cells.choice(),
    "delivery_mode": cells.vaginal,
    "vaginal": cells.choice(),
    "caesarean": cells.choice(),
    "apgar_5": cells.number(0, 10),
    "shoulder_dystocia": cells.choice(),
    "maternal_icu": cells.choice(),
    "newborn_icu": cells.choice(),
} | {name: PARSERS[name] for name in ("parity", "induced", "simulated")}
# Other ways to state a fact: the column, the fact, and the conversion.
_RESTATED = (
    ("fetuses", "singleton", lambda value: float(value == 1)),
    ("nulliparous", "parity", lambda value: 1 - value),
    ("delivery_mode", "vaginal", float),
    ("caesarean", "vaginal", lambda value: 1 - value),
)
EVENTS = {"epidural": "epidural_time", "ruptured": "rupture_time"}
_FARTHEST_EVENT = 24 * 200  # membranes can rupture months before labor


def add_births_table(
    births: list[Birth], source: TableLike, charting: Charting
) -> tuple[set[str], list[Problem], list[str]]:
    """Put each row's facts on its birth. Returns the facts that the table has, the problems, and notes."""
    sheet = Sheet(
        source,
        BIRTH_COLUMNS,
        [("birth", name) for name in ("delivery_mode", *BIRTH_COLUMNS) if name != "birth"],
        charting,
        "the births table",
    )
    notes = _find_event_times(sheet)
    facts = {name: sheet.numbers(name, parser) for name, parser in _FACTS.items() if name in sheet.columns}
    for column, name, convert in _RESTATED:
        if column in facts:
            facts.setdefault(name, [value if isnan(value) else convert(value) for value in facts[column]])
    times = {name: sheet.moments(name) for name in ("delivery_time", *EVENTS.values()) if name in sheet.columns}
    by_id, rows = {birth.id: birth for birth in births}, dict[str, int]()
    for index, name in enumerate(sheet.births):
        if (birth := by_id.get(name)) is None:
            continue
        if (first := rows.setdefault(name, index)) != index:
            if any(column[first] != column[index] for column in sheet.columns.values()):
                sheet.report(index, f"birth {name} has another row that differs, so it may span two deliveries")
            continue
        birth.facts |= {fact: values[index] for fact, values in facts.items() if not isnan(values[index])}
        birth.facts["listed"] = 1
        for event, moments in times.items():
            if (moment := moments[index]) is None:
                birth.facts |= {event: inf} if event in EVENTS.values() else {}
            elif sheet.on_clock_of(birth, index, moment):
                birth.facts[event] = moment.hours
                if abs(moment.hours - birth.exams[0].hours) > _FARTHEST_EVENT:
                    sheet.report(index, f"{event} is over 200 days from the exams, so it may be another delivery's")
        _mark_exams(birth)
    if unlisted := len(births) - len(rows):
        notes.append(f"Births with exams but no row in the births table: {unlisted}.")
    return {*facts, *times}, [problem for problem in sheet.problems if problem.birth in by_id], notes


def _find_event_times(sheet: Sheet) -> list[str]:
    """A column headed `epidural` may hold its time. A bare yes would tell early exams of what came later."""
    notes = []
    for state, event in EVENTS.items():
        texts = sheet.columns.pop(state, None)
        if texts and event not in sheet.columns:
            if {plain(text) for text in texts} <= {"", "0", "1", "y", "n", "yes", "no", "true", "false"}:
                notes.append(f"The births table's {state} has no times, so it was not used; give {event}.")
            else:
                sheet.columns[event] = texts
        if event in sheet.columns:
            sheet.columns[event] = [text * (plain(text) not in ("n", "no", "false")) for text in sheet.columns[event]]
    return notes


def _mark_exams(birth: Birth) -> None:
    induced = birth.fact("induced")
    events = {state: birth.facts[event] for state, event in EVENTS.items() if event in birth.facts}
    for index, exam in enumerate(birth.exams):
        states = {state: float(hours <= exam.hours or getattr(exam, state) == 1) for state, hours in events.items()}
        birth.exams[index] = exam._replace(induced=exam.induced if isnan(induced) else induced, **states)
