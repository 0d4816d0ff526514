"""`cervikit labor contractions`: traces in, a run folder out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.reports.html import render, write_report
from cervikit.core.runs.batch import Job, Outcome, Part, Worker, dropped_results, run_batch
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Paths
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import REFUSED
from cervikit.core.tables.writing import write_table
from cervikit.labor.pressure.detection import DELAY_S, Detection, detect_in_trace
from cervikit.labor.pressure.recordings import Recording, find_recordings
from cervikit.labor.pressure.traces import read_trace
from cervikit.labor.reading.columns import Charting

COMMAND = "labor contractions"
_TABLES = {
    "contractions.csv": ("record", "start_s", "end_s", "peak_s"),
    "recordings.csv": (
        "record",
        "file",
        "status",
        "reason",
        "duration_s",
        "coverage",
        "contractions",
        "per_10_minutes",
        "note",
    ),
}
_MIN_QUIET_SIGNAL_S = 240
_PLOTS_SHOWN = 200
_STRIP_S, _STEP_S = 5400, 3


@dataclass(frozen=True)
class Contractions:
    """The rows of contractions.csv and recordings.csv, and the notes that head the report."""

    folder: Path
    rows: list[dict[str, Any]]
    recordings: list[dict[str, Any]]
    notes: list[str] = field(default_factory=list)


def contractions(
    traces: Paths,
    out: Path | str,
    *,
    charting: Charting | None = None,
    prune: bool = False,
    scheduler: str | None = None,
    progress: Progress = False,
) -> Contractions:
    """Find the contractions in every trace. `prune` lets go of `out`'s results for traces that are not among these."""
    charting = charting or Charting()
    found, passed_over = find_recordings(traces, own_tables=_TABLES)
    inputs = [path for recording in found for path in recording.files]
    folder = RunFolder(out, COMMAND, folders=("plots",), files=list(_TABLES), inputs=inputs)
    stop_unless_pruning(folder.path, dropped_results(found, folder), prune=prune)
    with folder:
        options = charting.describe()
        records = run_batch(found, _Job(charting), folder, options=options, scheduler=scheduler, progress=progress)
        rows = [
            dict(zip(_TABLES["contractions.csv"], (record.values["record"], *times), strict=True))
            for record in records
            for times in record.values.get("times", ())
        ]
        recordings = [{column: record.row().get(column) for column in _TABLES["recordings.csv"]} for record in records]
        for (name, columns), content in zip(_TABLES.items(), (rows, recordings), strict=True):
            write_table(folder.path / name, columns, content)
        counts = Counter(record.status for record in records)
        notes = write_passed_over(folder.path, passed_over)
        if counts[REFUSED]:
            notes.append(
                f"Recordings that were refused, and have no count: {counts[REFUSED]}; recordings.csv says why."
            )
        shown = sorted(records, key=lambda record: record.status == "measured")[:_PLOTS_SHOWN]
        write_report(
            folder.path,
            "labor/contractions.html",
            title="Contractions",
            notes=notes,
            records=shown,
            counts=counts,
            total=len(rows),
        )
        folder.describe(model=None, options=options, counts=counts, passed_over=len(passed_over), delay_s=DELAY_S)
        return Contractions(folder.path, rows, recordings, notes)


@dataclass(frozen=True)
class _Job(Job[Recording]):
    charting: Charting

    def parts(self, item: Recording, worker: Worker) -> Iterator[Part]:
        yield Part(partial(_detect, item, self.charting))

    def values_without_result(self, item: Recording, outcome: Outcome) -> JsonObject:
        return {"record": item.record}


def _detect(recording: Recording, charting: Charting) -> Outcome:
    source = recording.source
    values: JsonObject = {"record": recording.record}
    try:
        trace = read_trace(source.path, charting)
    except CervikitError as error:
        raise type(error)(str(error).replace(str(source.path), source.name)) from error
    found = detect_in_trace(trace)
    duration_s = len(found.pressure)
    values |= {"duration_s": duration_s, "coverage": round(found.coverage, 3), "note": " ".join(trace.notes)}
    plot = f"plots/{source.stem}.svg"
    files = {plot: _plot(found).encode()}
    # Without enough signal there is no count, which is not a count of none.
    signal_s = round(found.coverage * duration_s)
    if not len(found.peaks) and signal_s < _MIN_QUIET_SIGNAL_S:
        reason = "the pressure signal is flat or missing throughout"
        if signal_s:
            reason = f"there are only {signal_s} seconds of signal, too few to say that there was no contraction"
        return Outcome(REFUSED, reason, values, {"plots": plot}, files)
    values["contractions"] = len(found.peaks)
    values["per_10_minutes"] = round(600 * len(found.peaks) / (found.coverage * duration_s), 2)
    values["times"] = (np.column_stack([found.starts, found.ends, found.peaks]) + trace.first_s).tolist()
    return Outcome("measured", "", values, {"plots": plot}, files)


def _plot(found: Detection) -> str:
    """Strips of 90 minutes, one below the other."""
    heights = np.nan_to_num(np.clip(found.pressure, 0, 127)).astype(int)
    lost = np.flatnonzero(np.diff(np.isfinite(found.lost_at), prepend=False, append=False)).reshape(-1, 2)
    spans = {"found": np.column_stack([found.starts, found.ends]), "lost": lost}
    strips = []
    for start in range(0, len(heights), _STRIP_S):
        line = heights[start : start + _STRIP_S : _STEP_S]
        strip: dict[str, Any] = {
            "minute": start // 60,
            "first": line[0],
            "steps": f" {_STEP_S},".join(["", *map(str, np.diff(line).tolist())]),
        }
        for kind, times in spans.items():
            clipped = np.clip(times - start, 0, _STRIP_S).astype(int)
            strip[kind] = clipped[clipped[:, 1] > clipped[:, 0]].tolist()
        strips.append(strip)
    return render("labor/trace.svg", strips=strips)
