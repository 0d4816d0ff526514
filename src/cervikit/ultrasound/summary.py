"""One length for a cine, and one for a DICOM study: the shortest good one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cervikit.core.records import Record

Row = dict[str, Any]

AGREEMENT = 0.10  # CLEAR asks for repeated measurements within 10% of each other
_SUPPORT = 0.05
_COLUMNS = (
    "measured",
    "length_mm",
    "length_px",
    "caliper_mm",
    "short",
    "agreeing",
    "lowest_mm",
    "flagged_short",
    "note",
)
CINE_COLUMNS = ("file", "frames", *_COLUMNS, "frame", "study")
STUDY_COLUMNS = ("study", "patient_key", "study_key", "files", *_COLUMNS, "file", "frame")


def summarise_cines(records: Iterable[Record]) -> list[Row]:
    return [
        {"file": file, "frames": len(rows), "study": rows[0].get("study")} | shortest_good(rows)
        for file, rows in _grouped((record.row() for record in records), "file").items()
        if rows[0].get("in_sequence")
    ]


def summarise_studies(records: Iterable[Record]) -> list[Row]:
    """A cine counts once, by its own summary, so that its many frames can't outvote the stills."""
    studies = []
    for study, rows in _grouped((record.row() for record in records), "study").items():
        files = [shortest_good(frames) for frames in _grouped(rows, "file").values()]
        # Pixels of different images can't be compared, but an open canal is open at any scale.
        summary = shortest_good([file for file in files if file.get("length_mm") is not None or file.get("short")])
        if not summary["measured"] and any(file["measured"] for file in files):
            summary["note"] = "no image has both a good length and a scale"
        keys = {name: rows[0][name] for name in ("patient_key", "study_key")}
        studies.append({"study": study, "files": len(files), "file": rows[0]["file"]} | keys | summary | _lowest(rows))
    return studies


def shortest_good(rows: Sequence[Row]) -> Row:
    """The shortest length that another confirms within 10%; in a long cine, that 1 frame in 20 does."""
    rows = [row for row in rows if row.get("length_px") is not None]
    if not rows:
        return {"measured": 0, "note": "nothing was measured"}
    unit = "length_mm" if all(row.get("length_mm") is not None or not row["length_px"] for row in rows) else "length_px"
    rows.sort(key=lambda row: row.get(unit) or 0)
    lengths = np.array([row.get(unit) or 0 for row in rows])
    agreeing = np.searchsorted(lengths, lengths * (1 + AGREEMENT), "right") - np.arange(len(rows))
    good = np.flatnonzero(agreeing >= min(len(rows), max(2, math.ceil(_SUPPORT * len(rows)))))
    summary = {"measured": len(rows)} | _lowest(rows)
    if not len(good):
        return summary | {"note": "the lengths do not agree within 10%; review them"}
    chosen, note = int(good[0]), "one measurement only" if len(rows) == 1 else ""
    if chosen:
        note = f"{chosen} shorter, unconfirmed, left out; review {'it' if chosen == 1 else 'them'}"
    kept = {name: rows[chosen].get(name) for name in ("file", "frame", "length_mm", "length_px", "caliper_mm", "short")}
    return summary | kept | {"agreeing": int(agreeing[chosen]), "note": note}


def _lowest(rows: Sequence[Row]) -> Row:
    """What the summary may have left out stays in sight."""
    lengths = [row["length_mm"] for row in rows if row.get("length_mm") is not None]
    return {"lowest_mm": min(lengths, default=None), "flagged_short": sum(bool(row.get("short")) for row in rows)}


def _grouped(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        if row.get(column) is not None:
            groups[row[column]].append(row)
    return groups
