"""`cervikit colposcopy align`: sequences in, a run folder out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from cervikit.colposcopy.alignment import lesion_tables, tables
from cervikit.colposcopy.alignment.folder import SequenceFolder
from cervikit.colposcopy.alignment.job import SequenceJob
from cervikit.colposcopy.alignment.losses import find_losses
from cervikit.colposcopy.alignment.networks import Networks
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.alignment.results import DONE, FrameResult, SequenceResult
from cervikit.colposcopy.alignment.reviewing import new_reviews, note_idle_reviews, with_reviews
from cervikit.colposcopy.alignment.sequence_table import SequenceTable, read_sequence_table
from cervikit.colposcopy.alignment.stored import read_result, stored_values
from cervikit.colposcopy.alignment.summary import COMMAND, TABLES, Contents, write_summary
from cervikit.colposcopy.alignment.times_table import TimesLike, read_times
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.methods import Method
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.registration.reference import UNALIGNED
from cervikit.colposcopy.review.corrections import CorrectionsLike, by_sequence
from cervikit.colposcopy.review.store import ReviewStore
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.colposcopy.sequence import Sequence, find_sequences, search_photos
from cervikit.colposcopy.whitening.regions import RegionsLike, read_regions
from cervikit.colposcopy.whitening.timeline import AcidTime
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_json
from cervikit.core.runs.batch import Job, Outcome, Part, Worker, run_batch
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Inputs
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import FAILED, REFUSED, Record
from cervikit.core.runs.workers import Shipped
from cervikit.core.signature import reader_name
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views


@dataclass(frozen=True)
class Run:
    """What `align` wrote into its `folder`: each sequence's result, and the `notes` at the top of the report."""

    folder: Path
    results: list[SequenceResult]
    notes: list[str]

    @cached_property
    def frames(self) -> list[RowView]:
        """The rows of frames.csv, as dictionaries."""
        return views(tables.frame_rows(self.results))

    @cached_property
    def curves(self) -> list[RowView]:
        """The rows of curves.csv, as dictionaries."""
        return views(tables.curve_rows(self.results))

    @cached_property
    def whitening(self) -> list[RowView]:
        """The rows of whitening.csv, as dictionaries."""
        return views(tables.whitening_rows(self.results))

    @cached_property
    def sequences(self) -> list[RowView]:
        """The rows of sequences.csv, as dictionaries."""
        return views(tables.sequence_rows(self.results))

    @cached_property
    def lesions(self) -> list[RowView]:
        """The rows of lesions.csv, as dictionaries."""
        return views(lesion_tables.lesion_rows(self.results))

    @cached_property
    def features(self) -> list[RowView]:
        """The rows of features.csv, as dictionaries."""
        return views(lesion_tables.feature_rows(self.results))

    @property
    def counts(self) -> Counter[str]:
        """How many frames have each status."""
        return Counter(row.result.status for row in tables.frame_rows(self.results))


def align(
    sequences: Inputs,
    out: Path | str,
    *,
    method: Method = "default",
    reference: int | str | None = None,
    fields: bool = False,
    every: float | None = None,
    times: TimesLike | None = None,
    interval: float | None = None,
    fallback_interval: float | None = None,
    baseline: int | None = None,
    acid_time: AcidTime | None = None,
    fixed_light: bool = False,
    regions: RegionsLike | None = None,
    sequence_table: TableLike | None = None,
    corrections: CorrectionsLike | None = None,
    reader: str | None = None,
    model: PaperNetwork | Path | str | None = None,
    segmenter: Segmenter | Path | str | None = None,
    scheduler: str | None = None,
    notes: list[str] | None = None,
    prune: bool = False,
    progress: Progress = False,
) -> Run:
    """Align each sequence to its reference, measure its whitening, and outline its lesions.

    Args:
        sequences: Folders of photos, videos, or multi-frame TIFF or DICOM files.
        out: The folder for the results. A second run into it redoes only what changed.
        method: "default"; or the paper's network, as "paper" or with one channel, such as "paper-green".
        reference: A frame's number, from 0, or a photo's name. Default: the first that shows the cervix well.
        fields: Also save each displacement field.
        every: Take a video's best frame in so many seconds, or all its frames with 0. Default: 1.
        times: A table of `file` and `time_s`, or a dictionary of seconds by file name.
        interval: The seconds between frames, in place of their own times.
        fallback_interval: The same, but only for sequences that have no times of their own.
        baseline: How many frames at the start are from before the acid.
        acid_time: When the acid was applied, in seconds after the first frame; or "swab", for when a swab arrives.
        fixed_light: The camera's white balance is locked.
        regions: Masks of the reference by name, each a file or an array (H, W). With several sequences, one such
            dictionary for each sequence's name.
        sequence_table: A table of `sequence` and any of `reference`, `acid_time`, `baseline` and `region`. A cell that
            is filled in replaces the option for that sequence.
        corrections: A `Correction` or, with several sequences, one for each name. They are kept as reviews in `out`.
        reader: Whose reviews those are, and any edits of the masks in `out`. Default: the unnamed reader's.
        model: The paper's network or its folder. Default: the bundled one.
        segmenter: A segmenter or its folder. Default: the bundled one.
        scheduler: The address of a Dask scheduler to do the work.
        notes: Sentences for the top of each report.
        prune: Let the run remove finished results that it would not make again.
        progress: Show a bar; or a function that is given the steps done and their total.

    Raises:
        CervikitError: An argument is wrong, or the run would remove finished results. A sequence or a frame that
            fails raises nothing: its row has the reason.
    """
    options = Options(
        method=method,
        reference=reference,
        fields=fields,
        every=every,
        interval=interval,
        fallback_interval=fallback_interval,
        baseline=baseline,
        acid_time=acid_time,
        fixed_light=fixed_light,
    )
    if model is not None and method == "default":
        raise CervikitError("--model is a network of the paper's kind; add --method paper")
    reader = reader_name(reader)
    notes = [notes] if isinstance(notes, str) else list(notes or ())
    found = search_photos(sequences)
    found_sequences = find_sequences(found)
    table = read_sequence_table(sequence_table, found_sequences)
    plans = _make_plans(found_sequences, options, times, regions, table)
    job = _AlignJob(
        options=options,
        segmenter=Shipped(Segmenter, segmenter),
        matcher=Shipped(Matcher, None),
        paper=None if method == "default" else Shipped(PaperNetwork, model),
        notes=notes,
    )
    models = job.describe_models()

    folder = RunFolder(
        out,
        COMMAND,
        folders=[plan.name for plan in plans],
        files=TABLES,
        inputs=[source.path for source in found.inputs],
    )
    given = by_sequence(corrections, [plan.name for plan in plans])
    reviews = new_reviews(folder, ReviewStore(folder.path), plans, given, options, job.networks())
    if not prune:
        stop_unless_pruning(folder.path, find_losses(folder, plans, options, job.networks()), prune=prune)
    with folder:
        store = ReviewStore(folder.path)  # the page may have saved a review before the folder was locked
        for review in reviews:
            store.save(review, reader)
        plans = with_reviews(plans, store)
        records = run_batch(
            plans,
            job,
            folder,
            options=options.stored(),
            model_hash=hash_json(models),
            scheduler=scheduler,
            progress=progress,
        )
        results = [read_result(record) for record in records]
        run_notes = notes + table.notes + write_passed_over(folder.path, found.passed_over)
        run_notes += note_idle_reviews(store, results)
        if method != "default":
            run_notes.append("The paper's network aligned these frames. It can shift a lesion, and lower its peak.")
        run = Run(folder.path, results, run_notes)
        write_summary(folder.path, results, run_notes)
        region_hashes = {plan.name: plan.region_hashes() for plan in plans if plan.regions}
        folder.describe(
            model=models,
            options=options.stored() | {"regions": region_hashes, "sequences": table.options},
            counts=run.counts,
            passed_over=len(found.passed_over),
            report=Contents([result.name for result in results], run_notes).stored(),
        )
    return run


@dataclass(frozen=True, kw_only=True)
class _AlignJob(Job[Plan]):
    """Gives the batch one record for each sequence."""

    options: Options
    segmenter: Shipped[Segmenter]
    matcher: Shipped[Matcher]
    paper: Shipped[PaperNetwork] | None
    notes: list[str]

    def parts(self, item: Plan, worker: Worker) -> Iterator[Part]:
        yield Part(partial(self._align, item, worker))

    def values_without_result(self, item: Plan, outcome: Outcome) -> JsonObject:
        is_refused = outcome.status == REFUSED
        frames = [
            FrameResult(
                file=source.name, frame=number, status=UNALIGNED if is_refused else FAILED, reason=outcome.reason
            )
            for number, source in enumerate(item.sequence.files)
        ]
        file_hashes = item.file_hashes if is_refused else None
        return stored_values(
            SequenceResult(name=item.name, status=outcome.status, frames=frames, file_hashes=file_hashes)
        )

    def is_complete(self, record: Record) -> bool:
        return read_result(record).count(FAILED) == 0

    def steps(self, item: Plan) -> int | None:
        return None if item.sequence.multi_frame else len(item.sequence)

    def describe_models(self) -> list[dict[str, str]]:
        return [model.get().describe() for model in (self.segmenter, self.matcher, self.paper) if model]

    def networks(self) -> Networks:
        return Networks(self.segmenter.get(), self.matcher.get(), self.paper.get() if self.paper else None)

    def _align(self, plan: Plan, worker: Worker) -> Outcome:
        folder = SequenceFolder(worker.out, plan.name)
        folder.remove_leftovers()
        result = SequenceJob(plan, folder, self.options, self.networks()).run(worker, self.notes)
        return Outcome(DONE, values=stored_values(result), outputs={name: name for name in folder.outputs})


def _make_plans(
    sequences: list[Sequence],
    options: Options,
    times: TimesLike | None,
    regions: RegionsLike | None,
    table: SequenceTable,
) -> list[Plan]:
    if times is not None and options.interval:
        raise CervikitError("give --times or --interval, not both")
    if options.every and not any(sequence.multi_frame for sequence in sequences):
        raise CervikitError("--every samples videos, and there is none among the inputs")
    masks = read_regions(regions, table.regions, sequences)
    all_times = read_times(times, sequences)
    plans = []
    for sequence in sequences:
        listed_times = {source.name: all_times[source.name] for source in sequence.files if source.name in all_times}
        own_options = table.options.get(sequence.name, {})
        plans.append(Plan(sequence, listed_times, masks[sequence.name], own_options=own_options))
    return plans
