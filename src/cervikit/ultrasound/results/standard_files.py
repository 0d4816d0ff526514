"""The standard files of a results folder: one set for each file that has a length."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.files import write_atomically, write_json
from cervikit.core.images.readers import is_dicom
from cervikit.core.runs.batch import explain
from cervikit.core.runs.folder import check_reachable
from cervikit.core.runs.records import Record
from cervikit.core.runs.workers import run_tasks
from cervikit.ultrasound.formats.origin import Origin
from cervikit.ultrasound.formats.standards import FOLDERS, standard_files
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.automatic import AutomaticOutputs
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.review.frame_result import output_name

FindSource = Callable[[Record], Path | None]  # the file that a record was measured from, if it is at hand
NEEDS_SOURCE = "DICOM output needs the source file; start `serve` with --inputs and the images' folder"

_MANIFEST = ".cervikit-standard.json"
_REPORT = "dicom/{}_sr.dcm"
_KINDS = (_REPORT, "dicom/{}_seg.dcm", "fhir/{}.json", "slicer/{}.seg.nrrd")


@dataclass(frozen=True)
class _Task:
    out: Path

    def __call__(self, item: tuple[Final, Origin | None]) -> str:
        """Write one image's files, and delete those that it no longer has. Returns why not, if that failed."""
        final, origin = item
        record = final.record
        check_reachable(self.out)
        files = {}
        failure = ""
        try:
            if final.review:
                finding = final.review.finding(final.automatic)
            else:
                finding = AutomaticOutputs(self.out).finding(final.automatic)
            files = standard_files(record, finding, origin)
        except Exception as error:
            failure = f"{record.file}: no standard files were written: {explain(error, record.file).reason}"
        named = {kind.replace("/", f"/{output_name(record)}"): content for kind, content in files.items()}
        for name, content in named.items():
            write_atomically(self.out / name, content)
        _delete(self.out, _names([record]) - named.keys())
        return failure


def files_with_standard_files(folder: Path, records: Iterable[Record]) -> list[str]:
    """Which of the records' files an earlier run wrote standard files for."""
    listed = {name for name in _listed(folder) if (folder / name).exists()}
    return list(dict.fromkeys(record.file for record in records if listed and listed & _names([record])))


def write_standard_files(results: FinalResults, source: FindSource, scheduler: str | None) -> list[str]:
    """Write every file's, in place of an earlier run's. Returns a line for each failure."""
    chosen = [summary.chosen for summary in results.summaries.values() if summary.chosen]
    items = [(final, _own_origin(final.record, source)) for final in chosen]
    return _replace(results.folder, _listed(results.folder), items, scheduler)


def update_standard_files(results: FinalResults, files: Collection[str], source: FindSource | None) -> list[str]:
    """Write these files' again after a review. Returns a line for each failure."""
    summaries = [results.summaries[file] for file in files]
    earlier = _names(frame.record for summary in summaries for frame in summary.frames)
    chosen = [summary.chosen for summary in summaries if summary.chosen]
    items = [(final, find_origin(results, final.record, source)) for final in chosen]
    missing = [final.record.file for final, origin in items if not origin and final.automatic.is_dicom_image]
    return [f"{file}: {NEEDS_SOURCE}" for file in missing] + _replace(results.folder, earlier, items, None)


def remove_standard_files(folder: Path) -> None:
    _delete(folder, _listed(folder))
    (folder / _MANIFEST).unlink(missing_ok=True)


def find_origin(results: FinalResults, record: Record, source: FindSource | None) -> Origin | None:
    """The record's own DICOM file or, where that is not at hand, an SR of any of its frames."""
    if source and (origin := _own_origin(record, source)):
        return origin
    frames = results.summaries[record.file].frames
    reports = (results.folder / _REPORT.format(output_name(frame.record)) for frame in frames)
    return next((Origin(path, is_earlier_report=True) for path in reports if path.exists()), None)


def _own_origin(record: Record, source: FindSource) -> Origin | None:
    path = source(record)
    return Origin(path) if path and is_dicom(path) else None


def _replace(
    folder: Path, earlier: set[str], items: list[tuple[Final, Origin | None]], scheduler: str | None
) -> list[str]:
    wanted = _names(final.record for final, _ in items)
    listed = _listed(folder)
    # Listed before they are written, so that a killed run leaves none behind unlisted.
    write_json(folder / _MANIFEST, sorted(listed | wanted))
    done = run_tasks(_Task(folder.absolute()), items, scheduler=scheduler)
    failures = list(filter(None, done))
    _delete(folder, (earlier & listed) - wanted)
    write_json(folder / _MANIFEST, sorted((listed - earlier) | wanted))
    return failures


def _names(records: Iterable[Record]) -> set[str]:
    return {kind.format(output_name(record)) for record in records for kind in _KINDS}


def _listed(folder: Path) -> set[str]:
    path = folder / _MANIFEST
    names = json.loads(path.read_bytes()) if path.exists() else []
    return {name for name in names if Path(name).parent.as_posix() in FOLDERS}


def _delete(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
