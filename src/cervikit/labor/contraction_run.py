"""`cervikit labor contractions`: traces in, a run folder out."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.batch import explain
from cervikit.core.errors import Refusal
from cervikit.core.files import hash_file, hash_json
from cervikit.core.inputs import Input, Paths
from cervikit.core.losses import describe_loss, stop_unless_pruning
from cervikit.core.passed_over import write_passed_over
from cervikit.core.progress import Progress, progress_bar
from cervikit.core.records import FAILED, REFUSED, Record
from cervikit.core.report import render, write_report
from cervikit.core.run_folder import RunFolder, check_reachable
from cervikit.core.tables import write_table
from cervikit.core.workers import run_tasks
from cervikit.labor.columns import Charting
from cervikit.labor.detection import DELAY_S, Detection, detect_in_trace
from cervikit.labor.pressure import read_trace
from cervikit.labor.recordings import Recording, find_recordings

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
    files = {recording.source.name: recording.files for recording in found}
    inputs = [path for paths in files.values() for path in paths]
    folder = RunFolder(out, COMMAND, folders=("plots",), files=list(_TABLES), inputs=inputs)
    dropped = folder.dropped(files, lambda name: _content_hash(files[name]))
    stop_unless_pruning(folder.path, describe_loss("the results", dropped), prune=prune)
    with folder:
        options = charting.describe()
        task = _Task(folder.path.absolute(), charting, folder.hash_options(options))
        records = []
        with progress_bar(len(found), progress) as advance:
            for record in run_tasks(task, found, scheduler=scheduler, work_s=0.004 * len(found)):
                records.append(record)
                advance()
        folder.keep_only(records)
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


def _content_hash(files: Sequence[Path]) -> str:
    return hash_json([hash_file(path) for path in files if path.is_file() and os.access(path, os.R_OK)])


@dataclass(frozen=True)
class _Task:
    out: Path
    charting: Charting
    options_hash: str

    def __call__(self, recording: Recording) -> Record:
        check_reachable(self.out)
        source = recording.source
        wanted = Record(
            source.name,
            0,
            "",
            content_hash=_content_hash(recording.files),
            options_hash=hash_json([self.options_hash, recording.name, source.stem]),
        )
        if earlier := wanted.stored(self.out):
            if earlier.still_holds(wanted, self.out):
                return earlier
            earlier.withdraw(self.out)
        record, files = _detect(source, recording.name, self.charting, wanted)
        record.save(self.out, files)
        return record


def _detect(source: Input, name: str, charting: Charting, record: Record) -> tuple[Record, dict[str, bytes]]:
    values: dict[str, Any] = {"record": name}
    try:
        trace = read_trace(source.path, charting)
        found = detect_in_trace(trace)
    except Refusal as refusal:
        return replace(record, status=REFUSED, reason=str(refusal), values=values), {}
    except Exception as error:
        reason = explain(error).reason.replace(str(source.path), source.name)
        return replace(record, status=FAILED, reason=reason, values=values), {}
    duration_s = len(found.pressure)
    values |= {"duration_s": duration_s, "coverage": round(found.coverage, 3), "note": " ".join(trace.notes)}
    plot = f"plots/{source.stem}.svg"
    record = replace(record, outputs={"plots": plot})
    files = {plot: _plot(found).encode()}
    # Without enough signal there is no count, which is not a count of none.
    signal_s = round(found.coverage * duration_s)
    if not len(found.peaks) and signal_s < _MIN_QUIET_SIGNAL_S:
        reason = "the pressure signal is flat or missing throughout"
        if signal_s:
            reason = f"there are only {signal_s} seconds of signal, too few to say that there was no contraction"
        return replace(record, status=REFUSED, reason=reason, values=values), files
    values["contractions"] = len(found.peaks)
    values["per_10_minutes"] = round(600 * len(found.peaks) / (found.coverage * duration_s), 2)
    values["times"] = (np.column_stack([found.starts, found.ends, found.peaks]) + trace.first_s).tolist()
    return replace(record, status="measured", values=values), files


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
