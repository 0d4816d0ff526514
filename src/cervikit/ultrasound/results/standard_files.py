"""The standard files of a results folder: one set for each file that has a length, and a report for each visit."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.arrays import Array
from cervikit.core.files import write_atomically, write_json
from cervikit.core.images.readers import is_dicom
from cervikit.core.runs.batch import explain
from cervikit.core.runs.folder import check_reachable
from cervikit.core.runs.records import Record
from cervikit.core.runs.workers import run_tasks
from cervikit.ultrasound.formats.origin import Origin
from cervikit.ultrasound.formats.standards import (
    FOLDERS,
    IMAGE_KINDS,
    REPORT,
    VISIT_REPORT,
    standard_files,
    visit_files,
)
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.automatic import AutomaticOutputs
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.review.finding import Finding, decode_png
from cervikit.ultrasound.review.frame_result import output_name
from cervikit.ultrasound.visits.summary import Summary

FindSource = Callable[[Record], Path | None]  # the file that a record was measured from, if it is at hand
NEEDS_SOURCE = "DICOM output needs the source file; start `serve` with --inputs and the images' folder"

_MANIFEST = ".cervikit-standard.json"
_AWAITING = ".cervikit-awaiting-source.json"
_ALL_KINDS = (*IMAGE_KINDS, VISIT_REPORT)


@dataclass(frozen=True)
class _ImageExport:
    """The files of one image, or of the frame that gave a cine's length."""

    final: Final
    origin: Origin | None
    kinds = IMAGE_KINDS
    if_failed = "no standard files were written"

    def files(self, folder: Path) -> dict[str, bytes]:
        record = self.final.record
        finding = _finding(folder, self.final)
        return standard_files(record, finding, self.origin, _scan(folder, record), by_paper=self.final.is_by_paper)


@dataclass(frozen=True)
class _VisitExport:
    """A visit's report, which is named after the image that gave its length."""

    final: Final
    origin: Origin
    doubts: Sequence[str]
    kinds = (VISIT_REPORT,)
    if_failed = "its visit's report was not written"

    def files(self, folder: Path) -> dict[str, bytes]:
        finding = _finding(folder, self.final)
        return visit_files(self.final.record, finding, self.origin, self.doubts, by_paper=self.final.is_by_paper)


_Export = _ImageExport | _VisitExport


@dataclass(frozen=True)
class _Task:
    out: Path

    def __call__(self, export: _Export) -> str:
        """Write an export's files, and delete those that it no longer has. Returns why not, if that failed."""
        record = export.final.record
        check_reachable(self.out)
        files = {}
        failure = ""
        try:
            files = export.files(self.out)
        except Exception as error:
            failure = f"{record.file}: {export.if_failed}: {explain(error, record.file).reason}"
        for kind, content in files.items():
            write_atomically(self.out / _name(record, kind), content)
        _delete(self.out, [_name(record, kind) for kind in export.kinds if kind not in files])
        return failure


def files_with_standard_files(folder: Path, records: Iterable[Record]) -> list[str]:
    """Which of the records' files an earlier run wrote standard files for."""
    listed = {name for name in _listed(folder) if (folder / name).exists()}
    return list(dict.fromkeys(record.file for record in records if listed and listed & _names([record], _ALL_KINDS)))


def write_standard_files(results: FinalResults, source: FindSource, scheduler: str | None) -> list[str]:
    """Write every file's and visit's, in place of an earlier run's. Returns a line for each failure."""
    chosen = [summary.chosen for summary in results.summaries.values() if summary.chosen]
    origins = {final.record.key: _own_origin(final.record, source) for final in chosen}
    images = [_ImageExport(final, origins[final.record.key]) for final in chosen]
    visits = _visit_exports(results.studies, lambda record: origins[record.key])
    (results.folder / _AWAITING).unlink(missing_ok=True)
    return _replace(results.folder, _listed(results.folder), [*images, *visits], scheduler)


def update_standard_files(results: FinalResults, files: Collection[str], source: FindSource | None) -> list[str]:
    """Write these files' and their visits' again after a review. Returns a line for each failure."""
    summaries = [results.summaries[file] for file in files]
    chosen = [summary.chosen for summary in summaries if summary.chosen]
    images = [_ImageExport(final, find_origin(results, final.record, source)) for final in chosen]
    failures = _replace(results.folder, _names(_records(summaries), IMAGE_KINDS), images, None)

    # Only now, since the SR that stands in for a visit's source may just have been replaced by another frame's.
    numbers = {results.study_number(summary.frames[0].record) for summary in summaries}
    with_images = (study for study in results.studies if study.frames)
    studies = [study for study in with_images if results.study_number(study.frames[0].record) in numbers]
    visits = _visit_exports(studies, lambda record: find_origin(results, record, source))
    failures += _replace(results.folder, _names(_records(studies), [VISIT_REPORT]), visits, None)

    without_origin = [image.final for image in images if not image.origin]
    reported = {visit.final for visit in visits}
    without_origin += [final for study in studies if (final := _with_millimetres(study)) and final not in reported]
    missing = dict.fromkeys(final.record.file for final in without_origin if final.automatic.is_dicom_image)
    earlier = awaiting_source(results)
    awaiting = sorted({file for file in earlier if file not in files} | missing.keys())
    if awaiting != earlier:
        write_json(results.folder / _AWAITING, awaiting)
    return [f"{file}: {NEEDS_SOURCE}" for file in missing] + failures


def awaiting_source(results: FinalResults) -> list[str]:
    """The files whose DICOM output a review could not write, since they were not at hand."""
    path = results.folder / _AWAITING
    files = json.loads(path.read_bytes()) if path.exists() else []
    return [file for file in files if file in results.summaries]


def files_of_image(results: FinalResults, record: Record, origin: Origin | None) -> dict[str, bytes]:
    """By kind: one image's files and, if it gave its visit's length, the visit's. Nothing is written."""
    final = results.final(record)
    studies = [study for study in results.studies if study.chosen is final]
    files = _ImageExport(final, origin).files(results.folder)
    for visit in _visit_exports(studies, lambda _: origin):
        files |= visit.files(results.folder)
    return files


def remove_standard_files(folder: Path) -> None:
    _delete(folder, _listed(folder))
    (folder / _MANIFEST).unlink(missing_ok=True)
    (folder / _AWAITING).unlink(missing_ok=True)


def find_origin(results: FinalResults, record: Record, source: FindSource | None) -> Origin | None:
    """The record's own DICOM file or, where that is not at hand, an SR of any of its frames."""
    if source and (origin := _own_origin(record, source)):
        return origin
    frames = results.summaries[record.file].frames
    reports = (results.folder / _name(frame.record, REPORT) for frame in frames)
    return next((Origin(path, is_earlier_report=True) for path in reports if path.exists()), None)


def _own_origin(record: Record, source: FindSource) -> Origin | None:
    path = source(record)
    return Origin(path) if path and is_dicom(path) else None


def _visit_exports(studies: Iterable[Summary], origin_of: Callable[[Record], Origin | None]) -> list[_VisitExport]:
    """For the visits whose length is in millimetres, and from a DICOM image."""
    exports = []
    for study in studies:
        chosen = _with_millimetres(study)
        if chosen and (origin := origin_of(chosen.record)):
            exports.append(_VisitExport(chosen, origin, study.doubts))
    return exports


def _with_millimetres(study: Summary) -> Final | None:
    """The image that gave the visit's length. An open canal can be chosen without a scale, and then gave none."""
    return study.chosen if study.chosen and study.chosen.measures.caliper_mm is not None else None


def _finding(folder: Path, final: Final) -> Finding:
    return final.finding(AutomaticOutputs(folder))


def _scan(folder: Path, record: Record) -> Array | None:
    """The stored scan area. A mask that was given as input has none, and a user may have deleted the pictures."""
    path = AutomaticOutputs(folder).path(record, "scan-areas")
    return decode_png(path.read_bytes(), path) if path and path.exists() else None


def _replace(folder: Path, earlier: set[str], exports: Sequence[_Export], scheduler: str | None) -> list[str]:
    wanted = {_name(export.final.record, kind) for export in exports for kind in export.kinds}
    listed = _listed(folder)
    # Listed before they are written, so that a killed run leaves none behind unlisted.
    write_json(folder / _MANIFEST, sorted(listed | wanted))
    done = run_tasks(_Task(folder.absolute()), exports, scheduler=scheduler)
    failures = list(filter(None, done))
    _delete(folder, (earlier & listed) - wanted)
    write_json(folder / _MANIFEST, sorted((listed - earlier) | wanted))
    return failures


def _records(summaries: Iterable[Summary]) -> list[Record]:
    return [frame.record for summary in summaries for frame in summary.frames]


def _name(record: Record, kind: str) -> str:
    return kind.replace("/", f"/{output_name(record)}")


def _names(records: Iterable[Record], kinds: Sequence[str]) -> set[str]:
    return {_name(record, kind) for record in records for kind in kinds}


def _listed(folder: Path) -> set[str]:
    path = folder / _MANIFEST
    names = json.loads(path.read_bytes()) if path.exists() else []
    return {name for name in names if Path(name).parent.as_posix() in FOLDERS}


def _delete(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
