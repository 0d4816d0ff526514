"""A folder of `measure` results, with its reviews. A review is kept beside the automatic result and never alters it."""

import base64
import json
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import write_json
from cervikit.core.image import Scale, encode_png
from cervikit.core.inputs import natural_order
from cervikit.core.records import FORMAT_VERSION, Record
from cervikit.core.run_folder import command_of, read_records
from cervikit.core.tables import write_table
from cervikit.ultrasound import measurement
from cervikit.ultrasound.clear import CRITERIA
from cervikit.ultrasound.finding import Finding
from cervikit.ultrasound.measurement import length_values

Row = dict[str, Any]
COMMAND = "ultrasound measure"
_REVIEWS = "reviews"
_REVIEWED = (
    "length_mm",
    "length_px",
    "straight_mm",
    "caliper_mm",
    "short",
    "internal_os_x",
    "internal_os_y",
    "external_os_x",
    "external_os_y",
)
REVIEW_COLUMNS = ("review", "corrected", *(f"reviewed_{name}" for name in _REVIEWED))
COLUMNS = (
    "file",
    "frame",
    "status",
    "reason",
    *measurement.COLUMNS,
    *CRITERIA,
    "time_s",
    "study",
    "output",
    *REVIEW_COLUMNS,
)


class Results:
    """`records` are by their key. A review belongs to an image's content: it returns if that content does."""

    def __init__(self, folder: Path | str, records: list[Record] | None = None) -> None:
        self.folder, self._lock = Path(folder), threading.Lock()
        if command_of(self.folder) != COMMAND:
            raise CervikitError(f"{folder}: this is not a folder of results from `{COMMAND}`")
        if records is None:
            records = sorted(read_records(self.folder, COMMAND), key=lambda record: natural_order(record.file))
        self.records = {record.key: record for record in _numbered(records)}
        stored = {path.name for path in (self.folder / _REVIEWS).glob("*.json")}
        self._reviewed = {
            key: self._summary(record)
            for key, record in self.records.items()
            if stored and self._path(record).name in stored
        }

    def reviewed(self, record: Record) -> Row:
        """The REVIEW_COLUMNS; empty if there is no review."""
        return self._reviewed.get(record.key, {})

    def rows(self) -> list[Row]:
        """The rows of measurements.csv, with the reviews as they are now."""
        merged = (record.row() | self.reviewed(record) for record in self.records.values())
        return [{column: row.get(column) for column in COLUMNS} for row in merged]

    def picture(self, record: Record) -> Path | None:
        """The scan area without outlines or, failing that, the overlay."""
        name = record.outputs.get("scan-areas") or record.outputs.get("overlays")
        return self.folder / name if name else None

    def finding(self, record: Record, size: tuple[int, int] | None = None) -> Finding:
        """As reviewed, or else as measured. `size` is needed for an image that was refused before it had a mask."""
        if self.reviewed(record):
            stored = self._read(record)
            mask = _decoded(base64.b64decode(stored["mask"]), self._path(record))
            traces = (
                None if stored[name] is None else np.array(stored[name]) for name in ("painted_trace", "hand_trace")
            )
            others = {name: stored[name] for name in ("uterus", "corrected", "verdict", "reason")}
            return Finding(mask, next(traces), next(traces), _scale(stored, record), **others)
        return automatic_finding(self.folder, record, size)

    def save(self, record: Record, finding: Finding | None) -> None:
        """None, or a finding with neither correction nor verdict, removes the review."""
        with self._lock:
            if finding and finding.state:
                # A scale that the reviewer did not set follows the results, which may be redone with a better one.
                own_scale = finding.scale and finding.scale.source == "reviewer"
                stored = {
                    "format_version": FORMAT_VERSION,
                    "file": record.file,
                    "frame": record.frame,
                    "content_hash": record.content_hash,
                }
                stored |= {name: getattr(finding, name) for name in ("verdict", "corrected", "uterus", "reason")}
                stored["mm_per_pixel"] = [finding.scale.x, finding.scale.y] if finding.scale and own_scale else None
                for name, trace in (("painted_trace", finding.painted_trace), ("hand_trace", finding.hand_trace)):
                    stored[name] = None if trace is None else trace.round(3).tolist()
                write_json(
                    self._path(record),
                    stored | {"mask": base64.b64encode(encode_png(finding.painted)).decode()},
                    durable=True,
                )
                self._reviewed[record.key] = self._summary(record)
            else:
                self._path(record).unlink(missing_ok=True)
                self._reviewed.pop(record.key, None)
            self.write_reviews()

    def write_reviews(self) -> None:
        if (self.folder / _REVIEWS).is_dir():
            rows = (record.row() | self._reviewed[key] for key, record in self.records.items() if key in self._reviewed)
            write_table(
                self.folder / _REVIEWS / "reviews.csv", ("file", "frame", "status", "length_mm", *REVIEW_COLUMNS), rows
            )

    def _summary(self, record: Record) -> Row:
        stored = self._read(record)
        trace = stored["hand_trace"] or stored["painted_trace"]
        values = (
            length_values(np.array(trace), _scale(stored, record)) if trace and stored["verdict"] != "rejected" else {}
        )
        summary = {"review": stored["verdict"] or "corrected", "corrected": stored["corrected"]}
        return summary | {f"reviewed_{name}": values.get(name) for name in _REVIEWED}

    def _read(self, record: Record) -> Row:
        path = self._path(record)
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise CervikitError(f"{path}: the review was written by a newer cervikit; upgrade it")
            return {
                name: stored[name]
                for name in (
                    "verdict",
                    "corrected",
                    "uterus",
                    "reason",
                    "mm_per_pixel",
                    "painted_trace",
                    "hand_trace",
                    "mask",
                )
            }
        except (KeyError, TypeError, ValueError) as error:
            raise CervikitError(f"{path}: the review of {record.file} is damaged; restore or delete it") from error

    def _path(self, record: Record) -> Path:
        return self.folder / _REVIEWS / f"{record.key}-{record.content_hash[:24]}.json"


def automatic_finding(folder: Path, record: Record, size: tuple[int, int] | None = None) -> Finding:
    if name := record.outputs.get("masks"):
        mask = _decoded((folder / name).read_bytes(), folder / name)
    elif name := record.outputs.get("overlays"):
        mask = 0 * _decoded((folder / name).read_bytes(), folder / name)
    elif size:
        mask = np.zeros(size[::-1], np.uint8)
    else:
        raise CervikitError("there is no picture of this image to review")
    trace = None
    if name := record.outputs.get("geometry"):
        geometry = json.loads((folder / name).read_bytes())
        trace = np.array(geometry["trace"]) / (geometry["mm_per_pixel"] or 1)
    return Finding(mask, trace, scale=_scale({}, record), uterus=record.values.get("uterus_side"), reason=record.reason)


def _scale(stored: Row, record: Record) -> Scale | None:
    if own := stored.get("mm_per_pixel"):
        return Scale(own[0], own[1], "reviewer")
    values = record.values
    return (
        Scale(values["mm_per_pixel_x"], values["mm_per_pixel_y"], values["scale_source"])
        if values.get("mm_per_pixel_x")
        else None
    )


def _decoded(content: bytes, path: Path) -> Array:
    if not content or (pixels := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)) is None:
        raise CervikitError(f"{path}: the picture is damaged")
    return pixels


def _numbered(records: list[Record]) -> list[Record]:
    """Number the studies in order. Unlike their salted keys, the numbers are the same in every run."""
    numbers: dict[str, int] = {}
    for record in records:
        record.values["output"] = Path(record.outputs["overlays"]).stem if record.outputs else None
        if key := record.values.get("study_key"):
            record.values["study"] = numbers.setdefault(key, len(numbers) + 1)
    return records
