"""`cervikit labor contractions`: traces in, a run folder out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.reports.html import write_report
from cervikit.core.runs.batch import Job, Outcome, Part, Worker, dropped_results, run_batch
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Paths
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import MEASURED, REFUSED, Record
from cervikit.core.tables.rows import NOT_A_COLUMN, RowView, TableRow, views
from cervikit.core.tables.writing import write_rows
from cervikit.labor.pressure.detection import detect_in_trace
from cervikit.labor.pressure.plot import plot_trace
from cervikit.labor.pressure.recordings import Recording, find_recordings
from cervikit.labor.pressure.traces import Trace, read_trace
from cervikit.labor.pressure.waves import DELAY_S
from cervikit.labor.reading.columns import Charting

COMMAND = "labor contractions"
_CONTRACTIONS_CSV = "contractions.csv"
_RECORDINGS_CSV = "recordings.csv"
_TABLES = (_CONTRACTIONS_CSV, _RECORDINGS_CSV)
_PLOTS = "plots"
_MIN_QUIET_SIGNAL_S = 240  # with less signal there is no count, which is not a count of none
_MAX_PLOTS_SHOWN = 200


@dataclass(frozen=True, kw_only=True)
class ContractionRow(TableRow):
    """A row of contractions.csv. Times are seconds on the trace's own clock, or from its first timestamp."""

    record: str
    start_s: float
    end_s: float
    peak_s: float


@dataclass(frozen=True, kw_only=True)
class RecordingRow(TableRow):
    """A row of recordings.csv. Only a recording that was measured has a count."""

    record: str
    file: str
    status: str
    reason: str
    duration_s: int | None = None
    coverage: float | None = None  # the share of the time that has a signal
    contractions: int | None = None
    per_10_minutes: float | None = None  # of signal
    note: str | None = None
    plot: str | None = field(default=None, metadata=NOT_A_COLUMN)  # its path below the run folder


@dataclass(frozen=True)
class Contractions:
    """What `contractions` found.

    Attributes:
        folder: The run folder.
        contraction_rows: The rows of contractions.csv. `rows` has them as dictionaries.
        recording_rows: The rows of recordings.csv. `recordings` has them as dictionaries.
        notes: The notes that head the report.
    """

    folder: Path
    contraction_rows: list[ContractionRow]
    recording_rows: list[RecordingRow]
    notes: list[str]

    @cached_property
    def rows(self) -> list[RowView]:
        return views(self.contraction_rows)

    @cached_property
    def recordings(self) -> list[RowView]:
        return views(self.recording_rows)


def contractions(
    traces: Paths,
    out: Path | str,
    *,
    charting: Charting | None = None,
    prune: bool = False,
    scheduler: str | None = None,
    progress: Progress = False,
) -> Contractions:
    """Find the contractions in every trace. One that is refused or can't be read gets a row with the reason.

    Args:
        traces: WFDB records, tables of time and pressure, or folders of them.
        out: The run folder. Results that it has for unchanged traces are kept.
        charting: The traces' headings, date order and time zone, where they are not plain.
        prune: Let go of `out`'s results for traces that are not among these.
        scheduler: The address of a Dask scheduler to run on.
        progress: Whether to show progress.

    Raises:
        CervikitError: If there is no trace, `out` can't be written, or finished results would be lost without `prune`.
    """
    charting = Charting.of(charting)
    recordings, passed_over = find_recordings(traces, own_tables=_TABLES)
    inputs = [path for recording in recordings for path in recording.files]
    folder = RunFolder(out, COMMAND, folders=(_PLOTS,), files=_TABLES, inputs=inputs)
    stop_unless_pruning(folder.path, dropped_results(recordings, folder), prune=prune)
    with folder:
        options = charting.describe()
        records = run_batch(recordings, _Job(charting), folder, options=options, scheduler=scheduler, progress=progress)
        counts = Counter(record.status for record in records)
        notes = write_passed_over(folder.path, passed_over)
        if refused := counts[REFUSED]:
            notes.append(f"Recordings that were refused, and have no count: {refused}; recordings.csv says why.")
        result = Contractions(folder.path, _contraction_rows(records), list(map(_recording_row, records)), notes)
        _write(result, counts)
        folder.describe(model=None, options=options, counts=counts, passed_over=len(passed_over), delay_s=DELAY_S)
    return result


def _contraction_rows(records: Sequence[Record]) -> list[ContractionRow]:
    rows = []
    for record in records:
        for start_s, end_s, peak_s in record.values.get("times", ()):
            rows.append(ContractionRow(record=record.values["record"], start_s=start_s, end_s=end_s, peak_s=peak_s))
    return rows


def _recording_row(record: Record) -> RecordingRow:
    return replace(RecordingRow.from_view(record.row()), plot=record.outputs.get(_PLOTS))


def _write(result: Contractions, counts: Counter[str]) -> None:
    write_rows(result.folder / _CONTRACTIONS_CSV, ContractionRow, result.contraction_rows)
    write_rows(result.folder / _RECORDINGS_CSV, RecordingRow, result.recording_rows)
    measured_last = sorted(result.recording_rows, key=lambda recording: recording.status == MEASURED)
    write_report(
        result.folder,
        "labor/contractions.html",
        title="Contractions",
        notes=result.notes,
        recordings=measured_last[:_MAX_PLOTS_SHOWN],
        counts=counts,
        total=len(result.contraction_rows),
    )


@dataclass(frozen=True)
class _Job(Job[Recording]):
    charting: Charting

    def parts(self, item: Recording, worker: Worker) -> Iterator[Part]:
        yield Part(partial(_detect, item, self.charting))

    def values_without_result(self, item: Recording, outcome: Outcome) -> JsonObject:
        return {"record": item.record}


def _detect(recording: Recording, charting: Charting) -> Outcome:
    trace = _read(recording, charting)
    found = detect_in_trace(trace)
    count = len(found.peaks)
    duration_s = len(found.pressure)
    signal_s = found.coverage * duration_s
    stored: JsonObject = {
        "record": recording.record,
        "duration_s": duration_s,
        "coverage": round(found.coverage, 3),
        "note": " ".join(trace.notes),
    }
    plot = f"{_PLOTS}/{recording.source.stem}.svg"
    outputs = {_PLOTS: plot}
    contents = {plot: plot_trace(found).encode()}
    if count == 0 and round(signal_s) < _MIN_QUIET_SIGNAL_S:
        return Outcome(REFUSED, _too_little_signal(round(signal_s)), stored, outputs, contents)
    stored["contractions"] = count
    stored["per_10_minutes"] = round(600 * count / signal_s, 2)
    stored["times"] = (np.column_stack([found.starts, found.ends, found.peaks]) + trace.first_s).tolist()
    return Outcome(MEASURED, "", stored, outputs, contents)


def _read(recording: Recording, charting: Charting) -> Trace:
    """An error names the file as the tables do, with no absolute path."""
    source = recording.source
    try:
        return read_trace(source.path, charting)
    except CervikitError as error:
        raise type(error)(str(error).replace(str(source.path), source.name)) from error


def _too_little_signal(signal_s: int) -> str:
    if signal_s == 0:
        return "the pressure signal is flat or missing throughout"
    return f"there are only {signal_s} seconds of signal, too few to say that there was no contraction"
