"""The standard files of a whole run."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.batch import explain
from cervikit.core.files import write_atomically, write_json
from cervikit.core.inputs import Input
from cervikit.core.records import Record
from cervikit.core.run_folder import check_reachable
from cervikit.core.workers import run_tasks
from cervikit.ultrasound.finding import Finding
from cervikit.ultrasound.results import Results, Row, automatic_finding
from cervikit.ultrasound.standards import FOLDERS, standard_files

_MANIFEST = ".cervikit-standard.json"
_SECONDS_EACH = 0.04


@dataclass(frozen=True)
class _Task:
    out: Path

    def __call__(self, item: tuple[Record, Path | None, Finding | None]) -> str:
        """Returns why not, if they could not be made."""
        record, source, reviewed = item
        check_reachable(self.out)
        try:
            files = standard_files(record, reviewed or automatic_finding(self.out, record), source)
        except Exception as error:
            return f"{record.file}: no standard files were written: {explain(error).reason}"
        for kind, content in files.items():
            write_atomically(self.out / kind.replace("/", f"/{_name(record)}"), content)
        return ""


def _name(record: Record) -> str:
    return record.values["output"] or record.key


def records_to_hand_on(results: Results, cines: list[Row]) -> list[Record]:
    """What a reviewer accepted or corrected; in other files, the image or a cine's chosen frame, unless rejected."""
    chosen, records = {cine["file"]: cine.get("frame") for cine in cines}, results.records.values()
    reviewed = {
        record.key: record.file for record in records if results.reviewed(record).get("reviewed_length_px") is not None
    }
    decided = set(reviewed.values())
    return [
        record
        for record in records
        if record.key in reviewed
        or (
            record.status == "measured"
            and chosen.get(record.file, 0) == record.frame
            and record.file not in decided
            and not results.reviewed(record)
        )
    ]


def write_standard_files(
    results: Results, records: list[Record], sources: list[Input], scheduler: str | None
) -> list[str]:
    """Replace those of any earlier run, which may no longer hold. Returns a line for each failure."""
    out = results.folder
    with suppress(FileNotFoundError):
        for name in json.loads((out / _MANIFEST).read_bytes()):
            if Path(name).parent.name in FOLDERS and len(Path(name).parts) == 2:
                (out / name).unlink(missing_ok=True)
    if not records:
        (out / _MANIFEST).unlink(missing_ok=True)
        return []
    # Listed before they are written, so that a killed run leaves none behind unlisted.
    kinds = ("dicom/{}_sr.dcm", "dicom/{}_seg.dcm", "fhir/{}.json", "slicer/{}.seg.nrrd")
    write_json(out / _MANIFEST, [kind.format(_name(record)) for record in records for kind in kinds])
    paths = {source.name: source.path for source in sources}
    items = (
        (record, paths.get(record.file), results.finding(record) if results.reviewed(record) else None)
        for record in records
    )
    done = run_tasks(
        _Task(out.absolute()), items, scheduler=scheduler, alone=len(records) < 125, work_s=_SECONDS_EACH * len(records)
    )
    return list(filter(None, done))
