"""`cervikit colposcopy align`: sequences in, a run folder out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from cervikit.colposcopy.arguments import check_option_names
from cervikit.colposcopy.kinetics import MEASURES
from cervikit.colposcopy.losses import find_losses
from cervikit.colposcopy.networks import Matcher, PaperNetwork, Segmenter
from cervikit.colposcopy.options import Options
from cervikit.colposcopy.regions import RegionsLike, read_regions
from cervikit.colposcopy.registration import UNALIGNED
from cervikit.colposcopy.sequence_job import DONE, FRAME_FILES, Networks, Plan, Row, SequenceJob
from cervikit.colposcopy.sequences import Sequence, find_sequences, hash_if_readable, search_photos
from cervikit.colposcopy.timing import TimesLike, read_times
from cervikit.core.batch import CRASHED, explain
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import hash_json
from cervikit.core.inputs import Inputs
from cervikit.core.losses import stop_unless_pruning
from cervikit.core.passed_over import write_passed_over
from cervikit.core.progress import Progress, progress_bar
from cervikit.core.records import FAILED, REFUSED, Record
from cervikit.core.report import write_report
from cervikit.core.run_folder import RunFolder, check_reachable
from cervikit.core.tables import write_table
from cervikit.core.workers import Shipped, run_tasks, threads_per_task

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
_STOPPED = "the run was stopped"
_SHOWN, _LISTED = 8, 500
_SECONDS_A_FILE = 0.08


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
class _Task:
    """Everything that a worker needs to do one sequence."""

    out: Path
    options: Options
    models: tuple[Shipped[Segmenter], Shipped[Matcher], Shipped[PaperNetwork] | None]
    notes: list[str]
    model_hash: str
    threads: int = 1
    advance: Callable[[], None] | None = None

    def __call__(self, plan: Plan) -> Record:
        check_reachable(self.out)
        sequence = plan.sequence
        file_hashes = {source.name: hash_if_readable(source.path) for source in sequence.files}
        record = replace(self._blank(plan), content_hash=hash_json(list(file_hashes.values())))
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
        self.failed(plan, _STOPPED).save(self.out)
        segmenter, matcher, paper = self.models
        try:
            networks = Networks(segmenter.get(), matcher.get(), paper.get() if paper else None)
            job = SequenceJob(plan, self.out, self.options, networks)
        except Refusal as refusal:
            values = _without_results(sequence, UNALIGNED, str(refusal)) | {"file_hashes": file_hashes}
            record = replace(record, status=REFUSED, reason=str(refusal), values=values)
        except Exception as error:
            record = self.failed(plan, explain(error).reason)
        else:
            values = job.run(self.threads, self.advance or (lambda: None)) | {"file_hashes": file_hashes}
            record = replace(record, status=DONE, values=values)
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

    def failed(self, plan: Plan, reason: str = CRASHED) -> Record:
        values = _without_results(plan.sequence, FAILED, reason)
        return replace(self._blank(plan), status=FAILED, reason=reason, values=values)

    def _blank(self, plan: Plan) -> Record:
        options_hash = plan.options_hash(self.options)
        return Record(plan.sequence.name, 0, "", options_hash=options_hash, model_hash=self.model_hash)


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
        task = _Task(folder.path.absolute(), settings, models, notes, hash_json(described))
        records = _run_all(task, plans, scheduler, progress)
        folder.keep_only(records)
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


def _run_all(task: _Task, plans: list[Plan], scheduler: str | None, progress: Progress) -> list[Record]:
    """The progress is counted in frames for a single sequence, and otherwise in sequences."""
    files = sum(len(plan.sequence) for plan in plans)
    threads = threads_per_task(len(plans), scheduler)
    by_frame = len(plans) == 1 and not scheduler
    frames = None if plans[0].sequence.multi_frame else files
    records = []
    with progress_bar(frames if by_frame else len(plans), progress) as advance:
        task = replace(task, threads=threads, advance=advance if by_frame else None)
        for record in run_tasks(
            task,
            plans,
            scheduler=scheduler,
            alone=threads > 1 or by_frame,
            work_s=_SECONDS_A_FILE * files,
            crashed=task.failed,
        ):
            records.append(record)
            if not by_frame:
                advance()
    return records


def _tabulate(folder: Path, records: list[Record], notes: list[str]) -> Run:
    tables: dict[str, list[Row]] = {name: [] for name in TABLES}
    for record in records:
        values, counts = record.values, Counter(row["status"] for row in record.values["frames"])
        shared = {"sequence": record.file} | {name: values.get(name) for name in _METHOD}
        summary = record.row() | {status: counts[status] for status in ("aligned", "unaligned", FAILED)}
        for name, rows in zip(TABLES, (values["frames"], values["curves"], values["regions"], [summary]), strict=True):
            tables[name] += [{column: shared.get(column, row.get(column)) for column in TABLES[name]} for row in rows]
    return Run(folder, notes=notes, **tables)
