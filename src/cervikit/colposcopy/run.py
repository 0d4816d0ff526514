"""`cervikit colposcopy align`: sequences in, a run folder out."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.colposcopy.kinetics import MEASURES
from cervikit.colposcopy.networks import Matcher, PaperNetwork, Segmenter
from cervikit.colposcopy.options import Options
from cervikit.colposcopy.sequence_job import FRAME_FILES, Networks, Row, SequenceJob
from cervikit.colposcopy.sequences import Sequence, find_sequences
from cervikit.core.arrays import Array
from cervikit.core.batch import CRASHED, explain
from cervikit.core.cells import TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_json
from cervikit.core.image import to_grey
from cervikit.core.inputs import Inputs
from cervikit.core.matching import FILE_COLUMN, FileIndex
from cervikit.core.progress import Progress, progress_bar
from cervikit.core.readers import read_image
from cervikit.core.records import FAILED, Record
from cervikit.core.report import write_report
from cervikit.core.run_folder import RunFolder, check_reachable
from cervikit.core.tables import read_table, write_table
from cervikit.core.workers import Shipped, run_tasks, threads_per_task

COMMAND = "colposcopy align"
_QUALITY = ("light", "in_curves", "matched", "likeness", "zoom", "in_view", "glare", "from_default_px", "output")
_METHOD = ("relative_to", "time_unit")
TABLES = {
    "frames": ("sequence", "file", "frame", "time_s", "status", "reason", *_QUALITY),
    "curves": ("sequence", "region", "frame", "time", "whitening", "coverage", "baseline", *_METHOD),
    "whitening": ("sequence", "region", *MEASURES, *_METHOD),
    "sequences": (
        "sequence",
        "status",
        "reason",
        "reference",
        "aligned",
        "unaligned",
        "failed",
        "times_from",
        *_METHOD,
        "light_colour_from",
        "no_whitening",
    ),
}
_STOPPED = "the run was stopped"
_SHOWN, _LISTED = 8, 500


@dataclass(frozen=True)
class Run:
    """The rows of each table, as dictionaries."""

    folder: Path
    frames: list[Row]
    curves: list[Row]
    whitening: list[Row]
    sequences: list[Row]


@dataclass(frozen=True)
class _Task:
    """Everything that a worker needs to do one sequence."""

    out: Path
    options: Options
    models: tuple[Shipped[Segmenter], Shipped[Matcher], Shipped[PaperNetwork] | None]
    regions: dict[str, Array]
    notes: list[str]
    blank: Record
    threads: int
    advance: Callable[[], None] | None = None

    def __call__(self, item: tuple[Sequence, dict[str, float]]) -> Record:
        sequence, times = item
        check_reachable(self.out)
        record = replace(self.blank, file=sequence.name, content_hash=hash_json([sequence.content_hash(), times]))
        if earlier := record.stored(self.out):
            if earlier.still_holds(record, self.out) and all(
                row["status"] != FAILED for row in earlier.values["frames"]
            ):
                return earlier
            earlier.withdraw(self.out)
            # A run that was stopped left no list of what it had written.
            for pattern in FRAME_FILES if earlier.reason == _STOPPED else ():
                for path in (self.out / sequence.name).glob(pattern):
                    path.unlink()
        self.failed(item, _STOPPED).save(self.out)
        segmenter, matcher, paper = self.models
        try:
            job = SequenceJob(
                sequence,
                self.out,
                self.options,
                Networks(segmenter.get(), matcher.get(), paper.get() if paper else None),
                self.regions,
            )
        except Exception as error:
            record = self.failed(item, explain(error).reason)
        else:
            record = replace(record, status="done", values=job.run(times, self.threads, self.advance or (lambda: None)))
            write_report(
                self.out / sequence.name,
                "colposcopy/sequence.html",
                title=sequence.name,
                notes=self.notes,
                record=record,
                root="../",
            )
            record = replace(record, outputs={name: name for name in (*job.outputs, f"{sequence.name}/report.html")})
        record.save(self.out)
        return record

    def failed(self, item: tuple[Sequence, dict[str, float]], reason: str = CRASHED) -> Record:
        rows = [
            {"file": source.name, "frame": number, "status": FAILED, "reason": reason}
            for number, source in enumerate(item[0].files)
        ]
        return replace(
            self.blank,
            file=item[0].name,
            status=FAILED,
            reason=reason,
            values={"frames": rows, "curves": [], "regions": []},
        )


def align(
    sequences: Inputs,
    out: Path | str,
    *,
    times: TableLike | None = None,
    regions: Mapping[str, Array | Path | str] | None = None,
    model: PaperNetwork | Path | str | None = None,
    segmenter: Segmenter | Path | str | None = None,
    scheduler: str | None = None,
    notes: list[str] | None = None,
    progress: Progress = False,
    **options: Any,
) -> Run:
    """`options` are those of `Options`. `regions` are named masks of the reference; `model` is the paper's."""
    settings, found = Options(**options), find_sequences(sequences)
    if model and settings.method == "default":
        raise CervikitError("--model is a network of the paper's kind; add --method paper")
    if times is not None and settings.interval:
        raise CervikitError("give --times or --interval, not both")
    if settings.every and not any(sequence.multi_frame for sequence in found):
        raise CervikitError("--every samples videos, and there is none among the inputs")
    masks, listed = {name: _region(name, mask) for name, mask in (regions or {}).items()}, _read_times(times, found)
    models = (
        Shipped(Segmenter, segmenter),
        Shipped(Matcher, None),
        None if settings.method == "default" else Shipped(PaperNetwork, model),
    )
    described = [part.get().describe() for part in models if part]
    paths = [source.path for sequence in found for source in sequence.files]
    with RunFolder(
        out,
        COMMAND,
        folders=[sequence.name for sequence in found],
        files=[f"{name}.csv" for name in TABLES],
        inputs=paths,
    ) as folder:
        chosen = asdict(settings) | {
            "regions": {name: sha256(mask.tobytes()).hexdigest() for name, mask in masks.items()}
        }
        blank = Record("", 0, "", options_hash=folder.hash_options(chosen), model_hash=hash_json(described))
        records = []
        items = (
            (sequence, {source.name: listed[source.name] for source in sequence.files if source.name in listed})
            for sequence in found
        )
        threads = threads_per_task(len(found), scheduler)
        by_frame = len(found) == 1 and not scheduler
        with progress_bar(
            (None if found[0].multi_frame else len(paths)) if by_frame else len(found), progress
        ) as advance:
            task = _Task(
                folder.path.absolute(),
                settings,
                models,
                masks,
                notes or [],
                blank,
                threads,
                advance if by_frame else None,
            )
            for record in run_tasks(
                task,
                items,
                scheduler=scheduler,
                alone=threads > 1 or by_frame,
                work_s=0.08 * len(paths),
                crashed=task.failed,
            ):
                records.append(record)
                if not by_frame:
                    advance()
        folder.keep_only(records)
        run = _tabulate(folder.path, records)
        for name, columns in TABLES.items():
            write_table(folder.path / f"{name}.csv", columns, getattr(run, name))
        counts = Counter(row["status"] for row in run.frames)
        listing = sorted(run.sequences, key=lambda row: not row["failed"])[:_LISTED]
        write_report(
            folder.path,
            "colposcopy/align.html",
            title="Colposcopy",
            notes=notes,
            counts=counts,
            records=records[:_SHOWN],
            listing=listing,
            total=len(records),
        )
        folder.describe(model=described, options=chosen, counts=counts)
    return run


def _tabulate(folder: Path, records: list[Record]) -> Run:
    tables: dict[str, list[Row]] = {name: [] for name in TABLES}
    for record in records:
        values, counts = record.values, Counter(row["status"] for row in record.values["frames"])
        shared = {"sequence": record.file} | {name: values.get(name) for name in _METHOD}
        summary = record.row() | {status: counts[status] for status in ("aligned", "unaligned", FAILED)}
        for name, rows in zip(TABLES, (values["frames"], values["curves"], values["regions"], [summary]), strict=True):
            tables[name] += [{column: shared.get(column, row.get(column)) for column in TABLES[name]} for row in rows]
    return Run(folder, **tables)


def _region(name: str, mask: Array | Path | str) -> Array:
    pixels = to_grey(read_image(mask).pixels) if isinstance(mask, Path | str) else np.asarray(mask)
    if pixels.ndim != 2 or not pixels.any():
        raise CervikitError(f"the region {name} is empty, or is not one image")
    return pixels > 0


def _read_times(table: TableLike | None, sequences: list[Sequence]) -> dict[str, float]:
    if table is None:
        return {}
    paths = {
        source.name: source.path for sequence in sequences if not sequence.multi_frame for source in sequence.files
    }
    index, times = FileIndex(paths, paths), dict[str, float]()
    for row in read_table(table, FILE_COLUMN | {"time_s": ("time", "seconds", "time sec")}):
        name, seconds = index.find(row.text("file"), row.place), row.number("time_s", "s")
        if name and seconds is not None and times.setdefault(name, seconds) != seconds:
            raise CervikitError(f"{row.place}: {name} has another time in an earlier row")
    if missing := [name for name in paths if name not in times]:
        raise CervikitError(
            f"{table if isinstance(table, Path | str) else 'the times table'}: there is no time for {missing[0]}"
        )
    return times
