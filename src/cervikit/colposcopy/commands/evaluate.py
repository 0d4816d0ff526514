"""`cervikit colposcopy evaluate`: the paper's protocol for any method, with error against known motion and folding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.colposcopy import sequence as reading
from cervikit.colposcopy.alignment.job import find_reference
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.photo import Photo, Size, as_rgb, resized
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.methods import Fields, Method, channels_of, paper_fields
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.registration.reference import Reference
from cervikit.colposcopy.segmentation import Segmenter, cervix_mask
from cervikit.core.arrays import Array
from cervikit.core.datasets.metrics import dice
from cervikit.core.errors import CervikitError
from cervikit.core.models.fingerprints import Seen, fingerprint
from cervikit.core.models.held_out import (
    IMAGE_COLUMNS,
    SUMMARY_COLUMNS,
    count_seen,
    mark_in_summary,
    seen_by_any,
    seen_notes,
)
from cervikit.core.reports.html import write_report
from cervikit.core.runs.batch import explain
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Found, Paths
from cervikit.core.runs.passed_over import PassedOver, write_passed_over
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.records import FAILED
from cervikit.core.runs.workers import Shipped, run_tasks
from cervikit.core.tables.writing import write_table

Row = dict[str, Any]
TRUTH = "truth"
_SCORES = ("dice", "iou", "dice_in_view", "error_px", "folded")
_TABLES = {
    "scores": ("sequence", "file", "frame", "position", "method", "status", "reason", *_SCORES, *IMAGE_COLUMNS),
    "by_position": ("position", "method", "frames", "unaligned", *_SCORES, *SUMMARY_COLUMNS),
    "methods": ("method", "frames", "unaligned", *_SCORES, *SUMMARY_COLUMNS),
}


@dataclass(frozen=True)
class Evaluation:
    """The rows of each table. The method "none" is the frames as they were taken."""

    folder: Path
    scores: list[Row]
    by_position: list[Row]
    methods: list[Row]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Task:
    methods: tuple[str, ...]
    options: Options
    segmenter: Shipped[Segmenter]
    matcher: Shipped[Matcher]
    paper: Shipped[PaperNetwork] | None

    def __call__(self, sequence: reading.Sequence) -> list[Row]:
        try:
            return [{"sequence": sequence.name} | row for row in self._scores(sequence)]
        except Exception as error:
            return [{"sequence": sequence.name, "status": FAILED, "reason": explain(error).reason}]

    def _scores(self, sequence: reading.Sequence) -> Iterator[Row]:
        first = find_reference(sequence, self.options)
        if first.frame is None:
            raise CervikitError(first.reason)
        fixed = as_rgb(first.frame.image().pixels)
        photo = Photo.of(fixed, first.frame.pixel_aspect)
        reference = Reference(photo, segmenter=self.segmenter.get(), matcher=self.matcher.get())
        reference_fingerprint = fingerprint(fixed)
        for position, shot in enumerate(sequence.shots(self.options.every), 1):
            row = {"file": shot.file, "frame": shot.number, "position": position}
            if shot.frame is None:
                yield row | {"status": FAILED, "reason": shot.reason}
            if shot.frame is None or shot.number == first.number:
                continue
            pixels = as_rgb(shot.frame.image().pixels)
            pair = [reference_fingerprint, fingerprint(pixels)]
            truth = None if first.number else _truth(sequence, shot, photo.size)
            for method in ("none", *self.methods):
                fields, reason = self._fields(method, reference, fixed, pixels, shot.frame.pixel_aspect)
                status = {"method": method, "status": "unaligned" if reason else "scored", "reason": reason}
                seen = {"seen_in_training": self._seen(method, pair)}
                yield row | status | _score(reference, pixels, fields, truth) | seen

    def _fields(
        self, method: str, reference: Reference, fixed: Array, pixels: Array, pixel_aspect: float
    ) -> tuple[Fields | None, str]:
        if method == "default":
            alignment = reference.align(Photo.of(pixels, pixel_aspect))
            return alignment.field and Fields({"": alignment.field}), alignment.reason  # type: ignore[return-value]
        return (paper_fields(self.paper.get(), method, fixed, pixels) if self.paper and method != "none" else None), ""

    def _seen(self, method: str, pair: list[str]) -> Seen:
        """Whether the method's network, or the segmenter that scores it, learnt from the frame or its reference."""
        models = [self.segmenter.get().folder]
        if method == "default":
            models.append(self.matcher.get().folder)
        elif self.paper and method != "none":
            models.append(self.paper.get().folder)
        return seen_by_any(model.training_images.include(pair) for model in models)


def _score(reference: Reference, pixels: Array, fields: Fields | None, truth: Array | None) -> Row:
    """A frame that is not aligned counts as not moved."""
    size = reference.photo.size
    wanted = cervix_mask(reference.probabilities, size) > 0
    aligned, valid = fields.warp(pixels) if fields else (resized(pixels, size), np.ones_like(wanted))
    found = cervix_mask(reference.segmenter.probabilities(Photo.of(aligned, reference.photo.pixel_aspect)), size) > 0
    overlap = dice(found, wanted)
    parts = list(fields.by_colour.values()) if fields else [Field.identity(size)]
    error = np.nan
    if truth is not None:
        error = float(np.mean([np.nanmean(np.linalg.norm(part.displacement - truth, axis=2)) for part in parts]))
    return {
        "dice": float(overlap),
        "iou": float(overlap / (2 - overlap)),
        "dice_in_view": float(dice(found & valid, wanted & valid)),
        "error_px": error,
        "folded": float(np.mean([part.folded for part in parts])),
    }


def _truth(sequence: reading.Sequence, shot: reading.Shot, size: Size) -> Array | None:
    import nrrd

    path = sequence.files[0].path.parent / TRUTH / f"{shot.stem}.nrrd"
    if not path.exists():
        return None
    try:
        truth = nrrd.read(str(path), index_order="C")[0]
    except (nrrd.NRRDError, StopIteration, ValueError) as error:
        raise CervikitError(f"{TRUTH}/{path.name} could not be read") from error
    if truth.shape != (*size[::-1], 2):
        raise CervikitError(f"{TRUTH}/{path.name} is not a field on the first frame's grid")
    return truth


def evaluate(
    sequences: Paths,
    out: Path | str,
    *,
    methods: Sequence[Method] = ("default", "paper"),
    reference: int | str | None = None,
    every: float | None = None,
    model: PaperNetwork | Path | str | None = None,
    segmenter: Segmenter | Path | str | None = None,
    scheduler: str | None = None,
    progress: Progress = False,
) -> Evaluation:
    paper = Shipped(PaperNetwork, model) if any(list(map(channels_of, methods))) else None
    task = _Task(
        tuple(dict.fromkeys(methods)),
        Options(reference=reference, every=every),
        Shipped(Segmenter, segmenter),
        Shipped(Matcher, None),
        paper,
    )
    searched = reading.search_photos(sequences)
    found = reading.find_sequences(searched)
    passed_over = _passed_over(searched, found)
    scores: list[Row] = []
    described = [part.get().describe() for part in (task.segmenter, task.matcher, paper) if part]
    inputs = (source.path for sequence in found for source in sequence.files)
    with RunFolder(
        out, "colposcopy evaluate", folders=("plots",), files=[f"{name}.csv" for name in _TABLES], inputs=inputs
    ) as folder:
        with progress_bar(len(found), progress) as advance:
            for rows in run_tasks(task, found, scheduler=scheduler):
                scores += rows
                advance()
        notes = _mark_frames_in_summary(scores) + write_passed_over(folder.path, passed_over)
        by_position = _means(scores, "position", "method")
        evaluation = Evaluation(folder.path, scores, by_position, _means(scores, "method"), notes)
        for name, columns in _TABLES.items():
            write_table(folder.path / f"{name}.csv", columns, getattr(evaluation, name))
        _plot(evaluation.by_position, folder.path / "plots" / "dice.png")
        failed = [row for row in scores if row["status"] == FAILED]
        write_report(
            folder.path,
            "colposcopy/evaluate.html",
            title="Alignment compared",
            notes=notes,
            evaluation=evaluation,
            failed=failed,
        )
        folder.describe(
            model=described,
            options={"methods": task.methods, "reference": reference, "every": every},
            results=evaluation.methods,
            passed_over=len(passed_over),
        )
    return evaluation


def _passed_over(searched: Found, sequences: list[reading.Sequence]) -> list[PassedOver]:
    """A lone photo has nothing to be aligned with. Known motion is read beside its sequence, and is not passed over."""
    lone = [sequence.files[0] for sequence in sequences if len(sequence) == 1 and not sequence.multi_frame]
    unread = [entry for entry in searched.passed_over if not _is_truth(Path(entry.file))]
    return unread + [PassedOver(source.name, "its sequence has only one frame") for source in lone]


def _is_truth(path: Path) -> bool:
    return path.parent.name == TRUTH and path.suffix == ".nrrd"


def _mark_frames_in_summary(scores: list[Row]) -> list[str]:
    """Set `in_summary`, alike for every method, and return the notes on it."""
    by_method = defaultdict(list)
    for row in scores:
        if row["status"] != FAILED:
            by_method[row["method"]].append(row)
    mark_in_summary(by_method.values())
    named = {f"the segmenter or the {method} method": rows for method, rows in by_method.items() if method != "none"}
    return seen_notes(named, "frames")


def _means(scores: Iterable[Row], *keys: str) -> list[Row]:
    groups = defaultdict(list)
    for row in scores:
        if row["status"] != FAILED:
            groups[tuple(row[key] for key in keys)].append(row)
    means = []
    for group, scored in sorted(groups.items(), key=lambda item: item[0][:-1]):
        rows = [row for row in scored if row["in_summary"]]
        if not rows:
            continue
        known = {name: [row[name] for row in rows if np.isfinite(row[name])] for name in _SCORES}
        counts = {"frames": len(rows), "unaligned": sum(bool(row["reason"]) for row in rows)}
        means.append(
            dict(zip(keys, group, strict=True))
            | counts
            | {name: float(np.mean(values)) if values else None for name, values in known.items()}
            | count_seen(scored)
        )
    return means


def _plot(rows: list[Row], path: Path) -> None:
    from cervikit.core.reports.plots import panels, save_figure

    figure, axes = panels(2)
    for panel, name, label in zip(
        axes,
        ("dice", "dice_in_view"),
        ("Dice with the reference's cervix", "The same, within the frame's view"),
        strict=True,
    ):
        for method in dict.fromkeys(row["method"] for row in rows):
            own = [row for row in rows if row["method"] == method]
            panel.plot([row["position"] for row in own], [row[name] for row in own], "o-", markersize=3, label=method)
        panel.set(xlabel="Place in the sequence", ylabel=label)
        panel.locator_params("x", integer=True)
    if rows:
        axes[0].legend(frameon=False)
    save_figure(figure, path)
