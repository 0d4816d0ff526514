"""Write everything that is derived from the final results: tables, report, corrected pictures and standard files."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

from cervikit.core.files import write_atomically, write_json
from cervikit.core.tables.rows import TableRow
from cervikit.core.tables.writing import line_text, write_rows
from cervikit.ultrasound.results import tables
from cervikit.ultrasound.results.consensus import Consensus
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.results.report import write_measure_report
from cervikit.ultrasound.results.reviewed_outputs import reviewed_outputs
from cervikit.ultrasound.results.standard_files import NEEDS_SOURCE, FindSource, awaiting_source, update_standard_files
from cervikit.ultrasound.review.automatic import REPLACEABLE
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.review.frame_result import output_name
from cervikit.ultrasound.visits.identities import Identities, read_identities
from cervikit.ultrasound.visits.timeline import Visit

_STUDIES = "studies.csv"
TABLES = ("measurements.csv", "cines.csv", _STUDIES)
_IDENTITIES_LOST = (
    f"{_STUDIES} was changed or removed, so it is written without patient_id, study_date and accession. "
    "Measure again with --identify to get them back."
)
_LEDGER = ".cervikit-published.json"
_Source = TypeVar("_Source", Final, Consensus, Visit)
# A review changes a row or two of many thousands, so the others' text is kept: by table, and by what it was made from.
_LINES: dict[type[TableRow], WeakKeyDictionary[Final | Consensus | Visit, str]] = defaultdict(WeakKeyDictionary)


@dataclass(frozen=True)
class _Published:
    """What a review last put in place of one image's automatic outputs. An empty `stamp` means unfinished."""

    file: str
    name: str
    stamp: str


_ENTRIES: WeakKeyDictionary[Final, _Published] = WeakKeyDictionary()


def publish_review(results: FinalResults, source: FindSource | None) -> list[str]:
    """Bring a finished run's outputs up to date with its reviews. Returns a line for each that could not be."""
    described = results.folder / "run.json"
    run = json.loads(described.read_bytes()) if described.exists() else {}
    problems: list[str] = []

    def update_exports(files: Collection[str]) -> None:
        if run and run["options"].get("dicom"):
            problems.extend(update_standard_files(results, files, source))

    def update_awaiting_exports() -> None:
        first_frames = [results.summaries[file].frames[0].record for file in awaiting_source(results)]
        if at_hand := [record.file for record in first_frames if source and source(record)]:
            update_exports(at_hand)

    def update_report() -> None:
        # These stay in the report until they are mended, whoever's review caused them.
        awaiting = [f"{file}: {NEEDS_SOURCE}" for file in awaiting_source(results)]
        notes = dict.fromkeys([*run.get("notes", ()), *problems, *awaiting])
        write_measure_report(results, list(notes), run["model"] and run["model"]["name"])

    def update_studies() -> None:
        check = results.register.identity_check
        identities = read_identities(results.folder / _STUDIES, check) if check else None
        if check and identities is None:
            problems.append(_IDENTITIES_LOST)
        _write_studies(results, identities)

    steps: list[Callable[[], None]] = [
        partial(apply_reviews, results, update_exports),
        update_awaiting_exports,
        partial(_write_reviews, results),
    ]
    if run:  # the tables of a run that never finished would pass for complete
        steps += [partial(_write_measurements, results), partial(_write_cines, results), update_studies]
        steps.append(update_report)
    for step in steps:
        try:
            step()
        except OSError as error:
            problems.append(f"{Path(error.filename or 'an output').name} could not be updated: {error.strerror}")
    return problems


def write_tables(results: FinalResults, identities: Identities | None) -> None:
    for write in (_write_reviews, _write_measurements, _write_cines):
        write(results)
    _write_studies(results, identities)


def apply_reviews(results: FinalResults, then: Callable[[Collection[str]], None] | None = None) -> None:
    """Make masks/, overlays/ and geometry/ show each image's final result.

    Only what changed since the last time is written, and `then` is given those files' names. A ledger says what
    is in place; an entry is marked unfinished first, so that after a kill it is done again.
    """
    path = results.folder / _LEDGER
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    published = {key: _Published(entry["file"], entry["name"], entry["stamp"]) for key, entry in stored.items()}
    reviewed = [final for final in results.finals() if final.review or not final.is_automatic]
    wanted = {final.record.key: _entry(results, final) for final in reviewed}
    changed = {key for key in published.keys() | wanted.keys() if published.get(key) != wanted.get(key)}
    if not changed:
        return
    _delete_additions(results, [published[key].name for key in changed & published.keys()])
    touched = {key: wanted.get(key) or published[key] for key in changed}
    unfinished = {key: _Published(entry.file, entry.name, "") for key, entry in touched.items()}
    _write_ledger(path, published | unfinished)
    for key in changed & results.records.keys():
        _put_in_place(results, results.final(results.records[key]))
    results.automatic.keep_only([final.record for final in reviewed if not final.is_automatic])
    if then:
        then({entry.file for entry in touched.values()} & results.summaries.keys())
    _write_ledger(path, wanted)


def _entry(results: FinalResults, final: Final) -> _Published:
    if final not in _ENTRIES:
        # A run that measures the image again puts the automatic outputs back, and saves its record anew.
        measured_ns = final.record.path(results.folder).stat().st_mtime_ns
        _ENTRIES[final] = _Published(final.record.file, output_name(final.record), f"{final.revision}-{measured_ns}")
    return _ENTRIES[final]


def _write_ledger(path: Path, entries: dict[str, _Published]) -> None:
    write_json(
        path, {key: {"file": entry.file, "name": entry.name, "stamp": entry.stamp} for key, entry in entries.items()}
    )


def _delete_additions(results: FinalResults, names: Collection[str]) -> None:
    """A review can add outputs that no record has, such as the geometry of a refused image."""
    owned = {output for record in results.records.values() for output in record.outputs.values()}
    for name in names:
        for kind, suffix in REPLACEABLE.items():
            output = f"{kind}/{Path(name).name}{suffix}"
            if output not in owned:
                (results.folder / output).unlink(missing_ok=True)


def _put_in_place(results: FinalResults, final: Final) -> None:
    if final.is_automatic:
        results.automatic.restore(final.record)
        return
    results.automatic.set_aside(final.record)
    outputs = reviewed_outputs(results, final)
    for kind, suffix in REPLACEABLE.items():
        path = results.folder / kind / f"{output_name(final.record)}{suffix}"
        if kind in outputs:
            write_atomically(path, outputs[kind])
        else:
            path.unlink(missing_ok=True)


def _write_measurements(results: FinalResults) -> None:
    path = results.folder / "measurements.csv"
    _write_kept(path, tables.MeasurementRow, results.finals(), lambda final: [tables.measurement_row(results, final)])


def _write_kept(
    path: Path, kind: type[TableRow], sources: Iterable[_Source], rows_of: Callable[[_Source], Sequence[TableRow]]
) -> None:
    kept = _LINES[kind]
    lines = [line_text(kind.columns())]
    for source in sources:
        if source not in kept:
            kept[source] = "".join(line_text(row.view().values()) for row in rows_of(source))
        lines.append(kept[source])
    write_atomically(path, "".join(lines))


def _write_cines(results: FinalResults) -> None:
    write_rows(results.folder / "cines.csv", tables.CineRow, tables.cine_rows(results))


def _write_studies(results: FinalResults, identities: Identities | None) -> None:
    kind = tables.StudyRow if identities is None else tables.IdentifiedStudyRow
    _write_kept(results.folder / _STUDIES, kind, results.visits, lambda visit: [tables.study_row(visit, identities)])


def _write_reviews(results: FinalResults) -> None:
    folder = results.reviews.folder
    if folder.is_dir():
        reviewed = [final for final in results.finals() if final.state]
        _write_kept(folder / "reviews.csv", tables.ReviewRow, reviewed, lambda final: [tables.review_row(final)])
        _write_kept(folder / "readings.csv", tables.ReadingRow, results.consensus.values(), tables.reading_rows)
