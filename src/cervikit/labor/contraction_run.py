"""`cervikit labor contractions`: traces in, a run folder out."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.batch import explain
from cervikit.core.cells import TABLE_SUFFIXES
from cervikit.core.files import hash_file, hash_json
from cervikit.core.inputs import Input, Paths, as_paths, find_inputs
from cervikit.core.progress import Progress, progress_bar
from cervikit.core.records import FAILED, REFUSED, Record
from cervikit.core.report import render, write_report
from cervikit.core.run_folder import RunFolder, check_reachable
from cervikit.core.tables import write_table
from cervikit.core.workers import run_tasks
from cervikit.labor.columns import Charting
from cervikit.labor.detection import DELAY_S, Detection, detect_contractions
from cervikit.labor.pressure import read_pressure, record_file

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
    ),
}
_PLOTS_SHOWN = 200
_STRIP_S, _STEP_S = 5400, 3


@dataclass(frozen=True)
class Contractions:
    """The rows of contractions.csv and recordings.csv."""

    folder: Path
    rows: list[dict[str, Any]]
    recordings: list[dict[str, Any]]


def contractions(
    traces: Paths,
    out: Path | str,
    *,
    charting: Charting | None = None,
    scheduler: str | None = None,
    progress: Progress = False,
) -> Contractions:
    charting = charting or Charting()
    sources = find_inputs(map(record_file, as_paths(traces)), _TraceFinder(), "WFDB record or table")
    with RunFolder(
        out, COMMAND, folders=("plots",), files=list(_TABLES), inputs=[source.path for source in sources]
    ) as folder:
        stems = Counter(source.path.stem.casefold() for source in sources)
        records, options = [], charting.describe()
        task = _Task(folder.path.absolute(), charting, folder.hash_options(options))
        items = (
            (source, source.path.stem if stems[source.path.stem.casefold()] == 1 else source.name) for source in sources
        )
        with progress_bar(len(sources), progress) as advance:
            for record in run_tasks(task, items, scheduler=scheduler, work_s=0.004 * len(sources)):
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
        shown = sorted(records, key=lambda record: record.status == "measured")[:_PLOTS_SHOWN]
        write_report(
            folder.path, "labor/contractions.html", title="Contractions", records=shown, counts=counts, total=len(rows)
        )
        folder.describe(model=None, options=options, counts=counts, delay_s=DELAY_S)
        return Contractions(folder.path, rows, recordings)


class _TraceFinder:
    """In a folder with WFDB records, tables are their notes and not traces. Nor are cervikit's own tables."""

    def __init__(self) -> None:
        self._has_records: dict[Path, bool] = {}

    def __call__(self, path: Path) -> bool:
        if path.parent not in self._has_records:
            self._has_records[path.parent] = any(other.suffix.lower() == ".hea" for other in path.parent.iterdir())
        if self._has_records[path.parent]:
            return path.suffix.lower() == ".hea"
        return path.suffix.lower() in TABLE_SUFFIXES and path.name not in _TABLES


@dataclass(frozen=True)
class _Task:
    out: Path
    charting: Charting
    options_hash: str

    def __call__(self, item: tuple[Input, str]) -> Record:
        source, name = item
        check_reachable(self.out)
        # A record's samples are in another file than its header.
        parts = [path for path in (source.path, source.path.with_suffix(".dat")) if os.access(path, os.R_OK)]
        wanted = Record(
            source.name,
            0,
            "",
            content_hash=hash_json(list(map(hash_file, parts))),
            options_hash=hash_json([self.options_hash, name, source.stem]),
        )
        whole = source.path.suffix.lower() != ".hea" or len(parts) == 2
        if earlier := wanted.stored(self.out):
            if whole and earlier.still_holds(wanted, self.out):
                return earlier
            earlier.withdraw(self.out)
        record, files = _detect(source, name, self.charting, wanted)
        record.save(self.out, files)
        return record


def _detect(source: Input, name: str, charting: Charting, record: Record) -> tuple[Record, dict[str, bytes]]:
    values: dict[str, Any] = {"record": name}
    try:
        pressure, first_s = read_pressure(source.path, charting)
        found = detect_contractions(pressure)
    except Exception as error:
        reason = explain(error).reason.replace(str(source.path), source.name)
        return replace(record, status=FAILED, reason=reason, values=values), {}
    values |= {"duration_s": len(pressure), "coverage": round(found.coverage, 3)}
    # With no signal there is no count, which is not a count of none.
    if measured := found.coverage > 0:
        values["contractions"] = len(found.peaks)
        values["per_10_minutes"] = round(600 * len(found.peaks) / (found.coverage * len(pressure)), 2)
        values["times"] = (np.column_stack([found.starts, found.ends, found.peaks]) + first_s).tolist()
    status, reason = ("measured", "") if measured else (REFUSED, "the pressure signal is flat or missing throughout")
    plot = f"plots/{source.stem}.svg"
    record = replace(record, status=status, reason=reason, values=values, outputs={"plots": plot})
    return record, {plot: _plot(found).encode()}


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
