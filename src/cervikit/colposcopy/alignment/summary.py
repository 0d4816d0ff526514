"""The tables and the report at the top of a run folder, from its sequences' results."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cervikit.colposcopy.alignment import lesion_tables, tables
from cervikit.colposcopy.alignment.results import SequenceResult
from cervikit.core.files import JsonObject
from cervikit.core.reports.html import write_report
from cervikit.core.tables.writing import write_rows

COMMAND = "colposcopy align"
TABLES = (
    "frames.csv",
    "curves.csv",
    "whitening.csv",
    "sequences.csv",
    "lesions.csv",
    "lesion_curves.csv",
    "features.csv",
)
_MAX_SHOWN = 8  # sequences whose pictures are in the run's own report
_MAX_LISTED = 500


@dataclass(frozen=True)
class Contents:
    """The order of the `sequences`, and the report's `notes`. run.json keeps them for when a correction rewrites it."""

    sequences: list[str]
    notes: list[str]

    def stored(self) -> JsonObject:
        return {"sequences": self.sequences, "notes": self.notes}

    @classmethod
    def of_last_run(cls, folder: Path) -> "Contents":
        """Empty if no run has finished."""
        try:
            stored = json.loads((folder / "run.json").read_bytes())["report"]
            return cls(stored["sequences"], stored["notes"])
        except (FileNotFoundError, KeyError, ValueError):
            return cls([], [])

    def in_order(self, results: list[SequenceResult]) -> list[SequenceResult]:
        places = {name: place for place, name in enumerate(self.sequences)}
        return sorted(results, key=lambda result: places.get(result.name, len(places)))


def write_summary(folder: Path, results: list[SequenceResult], notes: list[str]) -> None:
    sequence_rows = list(tables.sequence_rows(results))
    write_rows(folder / "frames.csv", tables.FrameRow, tables.frame_rows(results))
    write_rows(folder / "curves.csv", tables.CurveRow, tables.curve_rows(results))
    write_rows(folder / "whitening.csv", tables.WhiteningRow, tables.whitening_rows(results))
    write_rows(folder / "sequences.csv", tables.SequenceRow, sequence_rows)
    write_rows(folder / "lesions.csv", lesion_tables.LesionRow, lesion_tables.lesion_rows(results))
    write_rows(folder / "lesion_curves.csv", tables.CurveRow, lesion_tables.lesion_curve_rows(results))
    write_rows(folder / "features.csv", lesion_tables.FeatureRow, lesion_tables.feature_rows(results))
    failures_first = sorted(sequence_rows, key=lambda row: row.failed == 0)
    write_report(
        folder,
        "colposcopy/align.html",
        title="Colposcopy",
        notes=notes,
        counts=Counter(row.result.status for row in tables.frame_rows(results)),
        results=results[:_MAX_SHOWN],
        listing=failures_first[:_MAX_LISTED],
        total=len(results),
    )
