"""Means of the frames' scores: for each method, and for each place in a sequence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cervikit.colposcopy.evaluation.scores import NO_METHOD, AlignmentScores, FrameScore
from cervikit.colposcopy.registration.reference import UNALIGNED
from cervikit.core.datasets.score_tables import mean_of_known, score_table
from cervikit.core.models.held_out import Basis, images_for_summary, seen_notes
from cervikit.core.runs.records import FAILED
from cervikit.core.tables.rows import TableRow

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True)
class MethodSummary(TableRow):
    """A row of methods.csv."""

    method: str
    frames: int
    unaligned: int
    means: AlignmentScores
    basis: Basis


@dataclass(frozen=True)
class PositionSummary(TableRow):
    """A row of by_position.csv: one method's means over the frames at one place in their sequences."""

    position: int
    summary: MethodSummary


def marked_in_summary(scores: Sequence[FrameScore]) -> list[FrameScore]:
    """The scores with `in_summary` set, alike for every method. A failure stays as it is."""
    chosen = images_for_summary(((row.sequence, row.position), row.seen_in_training) for row in _not_failed(scores))
    return [
        row if row.status == FAILED else replace(row, in_summary=(row.sequence, row.position) in chosen)
        for row in scores
    ]


def training_notes(scores: Sequence[FrameScore]) -> list[str]:
    by_subject = defaultdict(list)
    for row in _not_failed(scores):
        if row.method != NO_METHOD:
            by_subject[f"the segmenter or the {row.method} method"].append(row)
    return seen_notes(by_subject, "frames")


def summarise_methods(scores: Sequence[FrameScore]) -> list[MethodSummary]:
    return _summarise(score_table(FrameScore, _not_failed(scores)))


def summarise_positions(scores: Sequence[FrameScore]) -> list[PositionSummary]:
    rows = []
    for position, frames in score_table(FrameScore, _not_failed(scores)).groupby("position"):
        rows += [PositionSummary(int(position), summary) for summary in _summarise(frames)]
    return rows


def _not_failed(scores: Sequence[FrameScore]) -> list[FrameScore]:
    return [row for row in scores if row.status != FAILED]


def _summarise(table: "DataFrame") -> list[MethodSummary]:
    summaries = []
    for method, frames in table.groupby("method", sort=False):
        included = frames[frames["in_summary"]]
        if included.empty:
            continue
        means = AlignmentScores(
            dice=mean_of_known(included["dice"]),
            iou=mean_of_known(included["iou"]),
            dice_in_view=mean_of_known(included["dice_in_view"]),
            error_px=mean_of_known(included["error_px"]),
            folded=mean_of_known(included["folded"]),
        )
        summary = MethodSummary(
            method=method,
            frames=len(included),
            unaligned=int((included["status"] == UNALIGNED).sum()),
            means=means,
            basis=Basis.of(frames.itertuples()),
        )
        summaries.append(summary)
    return summaries
