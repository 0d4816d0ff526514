"""`cervikit colposcopy evaluate`: the paper's protocol for any method, with error against known motion and folding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cervikit.colposcopy import sequence as reading
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.evaluation.plots import plot_dice_by_position
from cervikit.colposcopy.evaluation.scores import FrameScore, SequenceScorer
from cervikit.colposcopy.evaluation.summaries import (
    MethodSummary,
    PositionSummary,
    marked_in_summary,
    summarise_methods,
    summarise_positions,
    training_notes,
)
from cervikit.colposcopy.evaluation.truth import is_truth
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.methods import Method, channels_of
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Found, Paths
from cervikit.core.runs.passed_over import PassedOver, write_passed_over
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.records import FAILED
from cervikit.core.runs.workers import Shipped, run_tasks
from cervikit.core.tables.rows import RowView, views
from cervikit.core.tables.writing import write_rows

COMMAND = "colposcopy evaluate"
_FILES = ("scores.csv", "by_position.csv", "methods.csv")


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The result of `evaluate`. The method "none" is the frames as they were taken.

    Attributes:
        folder: The output folder.
        frame_scores: The rows of scores.csv.
        position_summaries: The rows of by_position.csv.
        method_summaries: The rows of methods.csv.
        notes: What heads the report.
    """

    folder: Path
    frame_scores: list[FrameScore]
    position_summaries: list[PositionSummary]
    method_summaries: list[MethodSummary]
    notes: list[str]

    @property
    def failed(self) -> list[FrameScore]:
        """The frames and sequences that could not be scored."""
        return [row for row in self.frame_scores if row.status == FAILED]

    @cached_property
    def scores(self) -> list[RowView]:
        """`frame_scores` as dictionaries."""
        return views(self.frame_scores)

    @cached_property
    def by_position(self) -> list[RowView]:
        """`position_summaries` as dictionaries."""
        return views(self.position_summaries)

    @cached_property
    def methods(self) -> list[RowView]:
        """`method_summaries` as dictionaries."""
        return views(self.method_summaries)


def evaluate(
    sequences: Paths,
    out: Path | str,
    *,
    methods: Method | Sequence[Method] = ("default", "paper"),
    reference: int | str | None = None,
    every: float | None = None,
    model: PaperNetwork | Path | str | None = None,
    segmenter: Segmenter | Path | str | None = None,
    scheduler: str | None = None,
    progress: Progress = False,
) -> Evaluation:
    """Score alignment by the overlap of cervix masks and, where a sequence has a truth/ folder, against known motion.

    The figures leave out the frames that any of the networks learnt from, unless that would leave none.

    Args:
        sequences: Folders of photos, or videos.
        out: The folder for the tables and the report.
        methods: The methods to compare, named as for `align`.
        reference: The frame that the others are aligned to: its number, from 0, or a photo's name.
        every: Seconds between the frames that are taken from a video.
        model: The paper's network, or its folder. By default the bundled one.
        segmenter: The segmenter whose masks are compared, or its folder. By default the bundled one.
        scheduler: The address of a Dask scheduler, whose workers score the sequences.
        progress: True for a bar, or a function of the sequences done and their total.

    Raises:
        CervikitError: If an option or a model is wrong. A frame or sequence that fails becomes a row of scores.csv.
    """
    if isinstance(methods, str):
        methods = [methods]
    paper_methods = [method for method in methods if channels_of(method)]
    scorer = SequenceScorer(
        methods=tuple(dict.fromkeys(methods)),
        options=Options(reference=reference, every=every),
        segmenter=Shipped(Segmenter, segmenter),
        matcher=Shipped(Matcher, None),
        paper=Shipped(PaperNetwork, model) if paper_methods else None,
    )
    searched = reading.search_photos(sequences)
    found = reading.find_sequences(searched)
    passed_over = _passed_over(searched, found)
    inputs = (source.path for sequence in found for source in sequence.files)
    with RunFolder(out, COMMAND, folders=["plots"], files=_FILES, inputs=inputs) as folder:
        scores: list[FrameScore] = []
        with progress_bar(len(found), progress) as advance:
            for sequence_scores in run_tasks(scorer, found, scheduler=scheduler):
                scores += sequence_scores
                advance()
        scores = marked_in_summary(scores)
        evaluation = Evaluation(
            folder=folder.path,
            frame_scores=scores,
            position_summaries=summarise_positions(scores),
            method_summaries=summarise_methods(scores),
            notes=training_notes(scores) + write_passed_over(folder.path, passed_over),
        )
        _write_outputs(evaluation)
        folder.describe(
            model=[network.get().describe() for network in (scorer.segmenter, scorer.matcher, scorer.paper) if network],
            options={"methods": scorer.methods, "reference": scorer.options.reference, "every": scorer.options.every},
            results=evaluation.methods,
            passed_over=len(passed_over),
        )
    return evaluation


def _passed_over(searched: Found, sequences: list[reading.Sequence]) -> list[PassedOver]:
    """Known motion is read beside its sequence, so it is not passed over. A lone photo has nothing to align with."""
    passed_over = [entry for entry in searched.passed_over if not is_truth(Path(entry.file))]
    for sequence in sequences:
        if len(sequence) == 1 and not sequence.multi_frame:
            passed_over.append(PassedOver(sequence.files[0].name, "its sequence has only one frame"))
    return passed_over


def _write_outputs(evaluation: Evaluation) -> None:
    folder = evaluation.folder
    write_rows(folder / "scores.csv", FrameScore, evaluation.frame_scores)
    write_rows(folder / "by_position.csv", PositionSummary, evaluation.position_summaries)
    write_rows(folder / "methods.csv", MethodSummary, evaluation.method_summaries)
    plot_dice_by_position(evaluation.position_summaries, folder / "plots" / "dice.png")
    write_report(
        folder, "colposcopy/evaluate.html", title="Alignment compared", notes=evaluation.notes, evaluation=evaluation
    )
