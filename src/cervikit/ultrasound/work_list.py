"""The order in which results are best reviewed."""

from collections import defaultdict
from typing import Any

from cervikit.core.records import FAILED, REFUSED, Record
from cervikit.ultrasound.results import Results
from cervikit.ultrasound.summary import shortest_good

_CONCERNS = ("may be open", "short", REFUSED, "", FAILED)


def work_list(results: Results) -> list[dict[str, Any]]:
    """One entry for each file. The order is the automatic results', so it holds still while a reviewer works."""
    files: dict[str, list[Record]] = defaultdict(list)
    for record in results.records.values():
        files[record.file].append(record)
    entries: list[tuple[int, float, int, dict[str, Any]]] = []
    for frames in files.values():
        chosen = shortest_good([record.row() for record in frames]).get("frame") if len(frames) > 1 else None
        record = next((record for record in frames if record.frame == chosen), frames[0])
        found = {"may be open": "may_be_open", "short": "short"}
        concern = next(
            (name for name, column in found.items() if any(frame.values.get(column) for frame in frames)), None
        )
        concern = concern or ("" if record.status == "measured" else record.status)
        record = next((frame for frame in (record, *frames) if results.reviewed(frame)), record)
        review = results.reviewed(record)
        lengths = {
            name: review.get(f"reviewed_{name}") if review else record.values.get(name)
            for name in ("length_mm", "length_px")
        }
        entry = {
            "key": record.key,
            "file": record.file,
            "frames": len(frames),
            "concern": concern,
            "review": review.get("review"),
        }
        entries.append(
            (
                _CONCERNS.index(concern),
                -max(frame.values.get("doubt") or 0 for frame in frames),
                len(entries),
                entry | lengths,
            )
        )
    return [entry for *_, entry in sorted(entries)]
