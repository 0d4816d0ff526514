"""The paper's protocol for any method: align a frame, segment it anew, and compare with the reference's mask."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cervikit.colposcopy.alignment.networks import Networks
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.alignment.reference_frame import open_reference
from cervikit.colposcopy.evaluation.truth import check_first_frame, read_truth
from cervikit.colposcopy.photo import Photo, as_rgb, resized
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.methods import ALL_COLOURS, Fields, paper_fields
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.registration.reference import UNALIGNED, Reference
from cervikit.colposcopy.segmentation import Segmenter, cervix_mask
from cervikit.colposcopy.sequence import Sampling, Sequence
from cervikit.core.arrays import Array
from cervikit.core.datasets.metrics import dice, jaccard_from_dice
from cervikit.core.models.fingerprints import Seen, fingerprint
from cervikit.core.runs.batch import explain
from cervikit.core.runs.records import FAILED
from cervikit.core.runs.workers import Shipped
from cervikit.core.tables.rows import TableRow

NO_METHOD = "none"  # the frames as they were taken
SCORED = "scored"


@dataclass(frozen=True, kw_only=True)
class AlignmentScores(TableRow):
    """A score that is not defined is NaN for one frame, and None as a mean."""

    dice: float | None  # of the aligned frame's cervix with the reference's
    iou: float | None
    dice_in_view: float | None  # the same, only where the frame has pixels
    error_px: float | None  # the mean distance from the known motion
    folded: float | None  # the share of the field that folds over


@dataclass(frozen=True, kw_only=True)
class FrameScore(TableRow):
    """A row of scores.csv: one method on one frame. A failure has no method, and a whole sequence's has no frame."""

    sequence: str
    file: str | None = None
    frame: int | None = None
    position: int | None = None  # among the sequence's scored frames, from 1
    method: str | None = None
    status: str  # "scored", "unaligned" or "failed"
    reason: str = ""
    scores: AlignmentScores | None = None
    seen_in_training: Seen = None
    in_summary: bool | None = None


@dataclass(frozen=True)
class SequenceScorer:
    """Everything that a worker needs to score one sequence. `paper` is None if no method needs it."""

    methods: tuple[str, ...]
    options: Options
    segmenter: Shipped[Segmenter]
    matcher: Shipped[Matcher]
    paper: Shipped[PaperNetwork] | None

    def __call__(self, sequence: Sequence) -> list[FrameScore]:
        try:
            return list(self._score_frames(sequence))
        except Exception as error:
            return [FrameScore(sequence=sequence.name, status=FAILED, reason=explain(error, sequence.name).reason)]

    def _score_frames(self, sequence: Sequence) -> Iterator[FrameScore]:
        chosen = open_reference(Plan(sequence), self.options, Networks(self.segmenter.get(), self.matcher.get()))
        reference = chosen.prepared
        fixed = chosen.pixels
        reference_fingerprint = fingerprint(fixed)
        if chosen.shot.number == 0:
            check_first_frame(sequence, chosen.shot, chosen.photo.size)

        for position, shot in enumerate(sequence.shots(Sampling.every(self.options.every)), 1):
            row = FrameScore(
                sequence=sequence.name, file=shot.file, frame=shot.number, position=position, status=FAILED
            )
            if shot.frame is None:
                yield replace(row, reason=shot.reason)
                continue
            if shot.number == chosen.shot.number:
                continue
            moving = as_rgb(shot.frame.image().pixels)
            fingerprints = [reference_fingerprint, fingerprint(moving)]
            # Known motion is from the first frame, and says nothing against another reference.
            truth = read_truth(sequence, shot, chosen.photo.size) if chosen.shot.number == 0 else None
            for method in (NO_METHOD, *self.methods):
                fields, reason = self._align(method, reference, fixed, moving, shot.frame.pixel_aspect)
                yield replace(
                    row,
                    method=method,
                    status=UNALIGNED if reason else SCORED,
                    reason=reason,
                    scores=score_alignment(reference, moving, fields, truth),
                    seen_in_training=self._seen_in_training(method, fingerprints),
                )

    def _align(
        self, method: str, reference: Reference, fixed: Array, moving: Array, pixel_aspect: float
    ) -> tuple[Fields | None, str]:
        """The method's fields, and its reason if it gave up."""
        if method == NO_METHOD:
            return None, ""
        if method == "default":
            alignment = reference.align(Photo.of(moving, pixel_aspect))
            fields = Fields({ALL_COLOURS: alignment.field}) if alignment.field else None
            return fields, alignment.reason
        assert self.paper is not None
        return paper_fields(self.paper.get(), method, fixed, moving), ""

    def _seen_in_training(self, method: str, fingerprints: list[str]) -> Seen:
        """Whether the method's network, or the segmenter that scores it, learnt from the frame or its reference."""
        models = [self.segmenter.get().folder]
        if method == "default":
            models.append(self.matcher.get().folder)
        elif self.paper and method != NO_METHOD:
            models.append(self.paper.get().folder)
        answers = {model.training_images.include(fingerprints) for model in models}
        if True in answers:
            return True
        return None if None in answers else False


def score_alignment(reference: Reference, moving: Array, fields: Fields | None, truth: Array | None) -> AlignmentScores:
    """Without `fields`, the frame counts as not moved."""
    size = reference.photo.size
    reference_cervix = cervix_mask(reference.probabilities, size) > 0
    if fields:
        aligned, in_view = fields.warp(moving)
        colour_fields = list(fields.by_colour.values())
    else:
        aligned = resized(moving, size)
        in_view = np.ones_like(reference_cervix)
        colour_fields = [Field.identity(size)]
    probabilities = reference.segmenter.probabilities(Photo.of(aligned, reference.photo.pixel_aspect))
    aligned_cervix = cervix_mask(probabilities, size) > 0
    overlap = dice(aligned_cervix, reference_cervix)
    return AlignmentScores(
        dice=overlap,
        iou=jaccard_from_dice(overlap),
        dice_in_view=dice(aligned_cervix & in_view, reference_cervix & in_view),
        error_px=math.nan if truth is None else _mean_error(colour_fields, truth),
        folded=float(np.mean([field.folded for field in colour_fields])),
    )


def _mean_error(fields: list[Field], truth: Array) -> float:
    """Over the pixels whose motion is known, and then over the colours' fields."""
    errors = [np.nanmean(np.linalg.norm(field.displacement - truth, axis=2)) for field in fields]
    return float(np.mean(errors))
