"""`cervikit colposcopy align`: sequences in, a run folder out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from cervikit.colposcopy.alignment.job import DONE, FRAME_FILES, Networks, Plan, Row, SequenceJob
from cervikit.colposcopy.alignment.losses import find_losses
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.times import TimesLike, read_times
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.registration.reference import UNALIGNED
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.colposcopy.sequence import Sequence, find_sequences, search_photos
from cervikit.colposcopy.whitening.kinetics import MEASURES
from cervikit.colposcopy.whitening.regions import RegionsLike, read_regions
from cervikit.core.arguments import check_option_names
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_json, write_atomically
from cervikit.core.reports.html import write_report
from cervikit.core.runs.batch import Job, Outcome, Part, Worker, run_batch
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Inputs
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import FAILED, REFUSED, Record
from cervikit.core.runs.workers import Shipped
from cervikit.core.tables.writing import write_table

COMMAND = "colposcopy align"
_QUALITY = ("light", "in_curves", "matched", "likeness", "zoom", "in_view", "glare", "from_default_px", "output")
_METHOD = ("relative_to", "time_unit")
TABLES = {
    "frames": ("sequence", "file", "frame", "time_s", "status", "reason", *_QUALITY),
    "curves": ("sequence", "region", "frame", "time", "whitening", "coverage", "baseline", *_METHOD, "reason"),
    "whitening": ("sequence", "region", *MEASURES, *_METHOD, "compared", "reason"),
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
_UNFINISHED = ".unfinished"
_SHOWN, _LISTED = 8, 500


@dataclass(frozen=True)
class Run:
    """The rows of each table, as dictionaries, and the `notes` at the top of the report."""

    folder: Path
    frames: list[Row]
    curves: list[Row]
    whitening: list[Row]
    sequences: list[Row]
    notes: list[str]


@dataclass(frozen=True)
class _Job(Job[Plan]):
    options: Options
    models: tuple[Shipped[Segmenter], Shipped[Matcher], Shipped[PaperNetwork] | None]
    notes: list[str]

    def parts(self, item: Plan, worker: Worker) -> Iterator[Part]:
        yield Part(partial(self._align, item, worker))

    def values_without_result(self, item: Plan, outcome: Outcome) -> JsonObject:
        if outcome.status == REFUSED:
            return _without_results(item.sequence, UNALIGNED, outcome.reason) | {"file_hashes": item.file_hashes}
        return _without_results(item.sequence, FAILED, outcome.reason)

    def is_complete(self, record: Record) -> bool:
        return all(row["status"] != FAILED for row in record.values["frames"])

    def steps(self, item: Plan) -> int | None:
        return None if item.sequence.multi_frame else len(item.sequence)

    def _align(self, plan: Plan, worker: Worker) -> Outcome:
        folder = worker.out / plan.name
        unfinished = folder / _UNFINISHED
        if unfinished.exists():  # a run that was stopped left no list of what it had written
            for path in (path for pattern in FRAME_FILES for path in folder.glob(pattern)):
                path.unlink()
        segmenter, matcher, paper = self.models
        networks = Networks(segmenter.get(), matcher.get(), paper.get() if paper else None)
        job = SequenceJob(plan, worker.out, self.options, networks)
        write_atomically(unfinished, b"")
        values = job.run(worker.threads, worker.advance or (lambda: None)) | {"file_hashes": plan.file_hashes}
        record = Record(plan.name, 0, DONE, values=values)
        write_report(folder, "colposcopy/sequence.html", title=plan.name, notes=self.notes, record=record, root="../")
        unfinished.unlink()
        return Outcome(DONE, "", values, {name: name for name in (*job.outputs, f"{plan.name}/report.html")})


def _without_results(sequence: Sequence, status: str, reason: str) -> Row:
    rows = [
        {"file": source.name, "frame": number, "status": status, "reason": reason}
        for number, source in enumerate(sequence.files)
    ]
    return {"frames": rows, "curves": [], "regions": []}


def align(
    sequences: Inputs,
    out: Path | str,
    *,
    times: TimesLike | None = None,
    regions: RegionsLike | None = None,
    model: PaperNetwork | Path | str | None = None,
    segmenter: Segmenter | Path | str | None = None,
    scheduler: str | None = None,
    notes: list[str] | None = None,
    prune: bool = False,
    progress: Progress = False,
    **options: Any,
) -> Run:
    """Align each sequence to its reference, and measure its whitening. `options` are those of `Options`.

    `times` is a table, or seconds by file name. `regions` are masks of the reference by name; with several sequences,
    one such dictionary for each sequence's name. `model` is the paper's. `prune` lets the run remove finished results
    that it would not make again.
    """
    check_option_names(options, [field.name for field in fields(Options)])
    settings = Options(**options)
    if model is not None and settings.method == "default":
        raise CervikitError("--model is a network of the paper's kind; add --method paper")
    found = search_photos(sequences)
    plans = _plan(find_sequences(found), settings, times, regions)
    models = (
        Shipped(Segmenter, segmenter),
        Shipped(Matcher, None),
        None if settings.method == "default" else Shipped(PaperNetwork, model),
    )
    described = [part.get().describe() for part in models if part]
    folder = RunFolder(
        out,
        COMMAND,
        folders=[plan.sequence.name for plan in plans],
        files=[f"{name}.csv" for name in TABLES],
        inputs=[source.path for source in found.inputs],
    )
    if not prune:
        stop_unless_pruning(folder.path, find_losses(folder, plans, settings), prune=prune)
    notes = [notes] if isinstance(notes, str) else list(notes or ())
    with folder:
        records = run_batch(
            plans,
            _Job(settings, models, notes),
            folder,
            options=asdict(settings),
            model_hash=hash_json(described),
            scheduler=scheduler,
            progress=progress,
        )
        run = _tabulate(folder.path, records, notes + write_passed_over(folder.path, found.passed_over))
        for name, columns in TABLES.items():
            write_table(folder.path / f"{name}.csv", columns, getattr(run, name))
        counts = Counter(row["status"] for row in run.frames)
        write_report(
            folder.path,
            "colposcopy/align.html",
            title="Colposcopy",
            notes=run.notes,
            counts=counts,
            records=records[:_SHOWN],
            listing=sorted(run.sequences, key=lambda row: not row["failed"])[:_LISTED],
            total=len(records),
        )
        region_hashes = {plan.sequence.name: plan.region_hashes() for plan in plans if plan.regions}
        chosen = asdict(settings) | {"regions": region_hashes}
        folder.describe(model=described, options=chosen, counts=counts, passed_over=len(found.passed_over))
    return run


def _plan(
    sequences: list[Sequence], options: Options, times: TimesLike | None, regions: RegionsLike | None
) -> list[Plan]:
    if times is not None and options.interval:
        raise CervikitError("give --times or --interval, not both")
    if options.every and not any(sequence.multi_frame for sequence in sequences):
        raise CervikitError("--every samples videos, and there is none among the inputs")
    masks = read_regions(regions, sequences)
    listed = read_times(times, sequences)
    plans = []
    for sequence in sequences:
        own_times = {source.name: listed[source.name] for source in sequence.files if source.name in listed}
        plans.append(Plan(sequence, own_times, masks[sequence.name]))
    return plans


def _tabulate(folder: Path, records: list[Record], notes: list[str]) -> Run:
    tables: dict[str, list[Row]] = {name: [] for name in TABLES}
    for record in records:
        values, counts = record.values, Counter(row["status"] for row in record.values["frames"])
        shared = {"sequence": record.file} | {name: values.get(name) for name in _METHOD}
        summary = record.row() | {status: counts[status] for status in ("aligned", "unaligned", FAILED)}
        for name, rows in zip(TABLES, (values["frames"], values["curves"], values["regions"], [summary]), strict=True):
            tables[name] += [{column: shared.get(column, row.get(column)) for column in TABLES[name]} for row in rows]
    return Run(folder, notes=notes, **tables)
