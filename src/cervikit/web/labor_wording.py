"""The labor library's advice, for someone who has the page's boxes before them and no table's headings."""

import re

from cervikit.web.wording import in_page_words

_TYPE_A_TIME = "Type a date and time such as 2026-03-14 20:30, a time of day such as 20:30, or hours such as 2.5 h"
_OF_TYPED_EXAMS = {
    r"lacks a full date; add one, or head the column .*": f"is not plainly a time. {_TYPE_A_TIME}",
    r"If so, add a column `date`.*": _TYPE_A_TIME,
    r"add its UTC offset": "type it with its date and UTC offset, as in 2026-10-25 02:30+01:00",
    r"the row next to it": "the exam next to it",
    r"Add a column `date`, or put the rows in order on a 24-hour clock": (
        "Type the times on a 24-hour clock, or type the date before the first exam's time and before this one"
    ),
    r"add a column `date` if the rows are out of order": "type each exam's date if they are out of order",
    r", or sort the rows by time if it is right": "",
    r"if it is a rate, head the column `oxytocin_rate`": "if it is a rate, type it under “Rate”",
    r"if it is a date, format it as one": "if it is a date, type it like 2026-03-14 20:30",
    r"; (?:store it as text|retype it)": "; type it again",
    r"Give each its own id": "Check its time, or start a new labor for it",
    r"Births on a night when some countries change their clocks: 1\.": (
        "Some countries change their clocks on this night, so the hours may be out by one."
    ),
    r"The model uses parity\. Births without one.*": "The model uses parity. Without it, the numbers are those of any.",
    r"which these tables lack; it predicts without\..*": "which this labor lacks; it predicts without.",
    r"\bpushing_time\b": "“Pushing began”",
    r"\bdelivery_time\b": "“Time of birth”",
    r"\bepidural_time\b": "“Epidural at”",
    r"\brupture_time\b": "“Rupture at”",
    r"\bgestational_age\b": "“Gestation”",
}
_OF_TABLES = {
    r"Map the column of ids to birth": "Load a mapping that names the column of ids",
    r"Read with what the model keeps: its mapping.*": "Read with the mapping and settings that the model keeps.",
}


def about_typed_exams(text: str) -> str:
    return in_page_words(_replaced(text, _OF_TYPED_EXAMS))


def about_tables(text: str) -> str:
    return in_page_words(_replaced(text, _OF_TABLES))


def _replaced(text: str, wordings: dict[str, str]) -> str:
    for pattern, wording in wordings.items():
        text = re.sub(pattern, wording, text)
    return text
