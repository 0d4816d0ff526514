"""Score models' masks against a labelled set, image by image."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.metrics import dice
from cervikit.core.models.fingerprints import Seen
from cervikit.core.models.held_out import images_for_summary
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.records import MEASURED
from cervikit.core.runs.workers import usable_cores
from cervikit.core.tables.rows import NOT_A_COLUMN, RowView, TableRow
from cervikit.ultrasound.evaluation.metrics import MaskMetrics, mask_metrics, region_hausdorff
from cervikit.ultrasound.evaluation.seen import image_fingerprints
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, LIPS, NAMES, POSTERIOR
from cervikit.ultrasound.measurement.from_image import measure_image, raw_mask
from cervikit.ultrasound.segmentation.model import Model

LIPS_ONLY = tuple(value in (BACKGROUND, *LIPS) for value in range(len(NAMES)))  # the classes that FUGC labels


@dataclass(frozen=True)
class MaskClass(TableRow):
    """The column `class`, which Python lets no field be called."""

    name: str

    @classmethod
    def columns(cls) -> tuple[str, ...]:
        return ("class",)

    def view(self) -> RowView:
        return {"class": self.name}


@dataclass(frozen=True, kw_only=True)
class ImageScore(TableRow):
    """A row of images.csv: one model on one image. FUGC's scores are None unless the set labels both lips."""

    model: str
    file: str
    status: str  # of the model's measurement
    reason: str
    fugc_dice: float | None
    fugc_hausdorff: float | None  # pixels
    seen_in_training: Seen
    in_summary: bool = True
    patient: str = field(metadata=NOT_A_COLUMN)  # the file, if she is not known
    by_class: Mapping[str, MaskMetrics] = field(metadata=NOT_A_COLUMN)  # for the classes that the set labels

    @property
    def is_refused(self) -> bool:
        return self.status != MEASURED


@dataclass(frozen=True, kw_only=True)
class ClassScore(TableRow):
    """A row of scores.csv: one model on one class of one image."""

    model: str
    file: str
    mask_class: MaskClass
    metrics: MaskMetrics
    seen_in_training: Seen
    in_summary: bool
    patient: str = field(metadata=NOT_A_COLUMN)


def score_models(
    models: Mapping[str, Model], cases: Sequence[Case], *, remove_islands: bool = False, progress: Progress = False
) -> dict[str, list[ImageScore]]:
    """Each model's score on each case. An image that a model refuses to measure is scored like the rest."""
    scores = []
    with ThreadPoolExecutor(usable_cores()) as pool, progress_bar(len(models) * len(cases), progress) as advance:
        for name, model in models.items():
            for score in pool.map(partial(_score_case, name, model, remove_islands=remove_islands), cases):
                scores.append(score)
                advance()
    chosen = images_for_summary((score.file, score.seen_in_training) for score in scores)
    by_model: dict[str, list[ImageScore]] = {name: [] for name in models}
    for score in scores:
        by_model[score.model].append(replace(score, in_summary=score.file in chosen))
    return by_model


def class_scores(images: Iterable[ImageScore]) -> list[ClassScore]:
    scores = []
    for image in images:
        for name, metrics in image.by_class.items():
            score = ClassScore(
                model=image.model,
                file=image.file,
                mask_class=MaskClass(name),
                metrics=metrics,
                seen_in_training=image.seen_in_training,
                in_summary=image.in_summary,
                patient=image.patient,
            )
            scores.append(score)
    return scores


def as_labelled(mask: Array, labelled: Sequence[bool]) -> Array:
    """Put a prediction in the terms of a set that lacks some classes: bladder to anterior, canal to the nearer lip."""
    mask = mask.copy()
    if not labelled[BLADDER]:
        mask[mask == BLADDER] = ANTERIOR
    if not labelled[CANAL] and CANAL in mask:
        canal = mask == CANAL
        anterior_is_nearer = _distance_to(mask, ANTERIOR) <= _distance_to(mask, POSTERIOR)
        mask[canal] = np.where(anterior_is_nearer[canal], ANTERIOR, POSTERIOR)
    is_labelled = np.take(labelled, mask)
    return np.where(is_labelled, mask, BACKGROUND).astype(np.uint8)


def _distance_to(mask: Array, value: int) -> Array:
    return cv2.distanceTransform((mask != value).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _score_case(name: str, model: Model, case: Case, *, remove_islands: bool) -> ImageScore:
    image = case.image()
    truth = case.mask()
    result = measure_image(image, model=model)
    predicted = as_labelled(raw_mask(image, model, clean=remove_islands), case.labelled)
    by_class = {
        NAMES[value]: mask_metrics(predicted == value, truth == value)
        for value in range(1, len(NAMES))
        if case.labelled[value]
    }
    fugc_dice = None
    fugc_hausdorff = None
    if all(case.labelled[lip] for lip in LIPS):
        predicted_lips = as_labelled(predicted, LIPS_ONLY)
        true_lips = as_labelled(truth, LIPS_ONLY)
        fugc_dice = _fugc_dice(predicted_lips, true_lips)
        fugc_hausdorff = _fugc_hausdorff(predicted_lips, true_lips)
    return ImageScore(
        model=name,
        file=case.name,
        status=result.status,
        reason=result.reason,
        fugc_dice=fugc_dice,
        fugc_hausdorff=fugc_hausdorff,
        seen_in_training=model.folder.training_images.include(image_fingerprints(image, result.areas)),
        patient=case.patient or case.name,
        by_class=by_class,
    )


def _fugc_dice(predicted: Array, truth: Array) -> float:
    """The mean over the two lips. One that is in neither mask scores 1."""
    overlaps = [dice(predicted == lip, truth == lip) for lip in LIPS]
    return float(np.mean(np.nan_to_num(overlaps, nan=1)))


def _fugc_hausdorff(predicted: Array, truth: Array) -> float:
    """The mean over each lip and their union."""
    distances = [_fugc_distance(predicted == lip, truth == lip) for lip in LIPS]
    distances.append(_fugc_distance(predicted != BACKGROUND, truth != BACKGROUND))
    return float(np.mean(distances))


def _fugc_distance(predicted: Array, truth: Array) -> float:
    """A region that is in only one of the masks costs the image's diagonal."""
    if predicted.any() and truth.any():
        return region_hausdorff(predicted, truth)
    if predicted.any() or truth.any():
        return float(np.hypot(*truth.shape))
    return 0.0
