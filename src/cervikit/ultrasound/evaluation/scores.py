"""Score one model's masks against a labelled set."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.metrics import dice, mask_metrics, region_hausdorff
from cervikit.core.models.held_out import mark_in_summary
from cervikit.core.runs.progress import progress_bar
from cervikit.core.runs.workers import usable_cores
from cervikit.ultrasound.evaluation.seen import image_fingerprints
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, LIPS, NAMES, POSTERIOR
from cervikit.ultrasound.measurement.from_image import measure_image, raw_mask
from cervikit.ultrasound.segmentation.model import Model

Row = dict[str, Any]


def as_labelled(mask: Array, labelled: Sequence[bool]) -> Array:
    """Put a prediction in the terms of a set that lacks some classes: bladder to anterior, canal to the nearer lip."""
    mask = mask.copy()
    if not labelled[BLADDER]:
        mask[mask == BLADDER] = ANTERIOR
    if not labelled[CANAL] and CANAL in mask:
        to_anterior, to_posterior = (
            cv2.distanceTransform((mask != lip).view(np.uint8), cv2.DIST_L2, 5) for lip in LIPS
        )
        np.copyto(mask, np.where(to_anterior <= to_posterior, ANTERIOR, POSTERIOR), "unsafe", mask == CANAL)
    return np.where(np.take(labelled, mask), mask, BACKGROUND).astype(np.uint8)


def score_models(
    models: Mapping[str, Model], cases: Sequence[Case], *, remove_islands: bool = False, progress: bool = False
) -> dict[str, list[Row]]:
    """Each model's rows. `in_summary` marks the images that figures are made from, which are the same for all."""
    results = {
        name: score_cases(model, cases, remove_islands=remove_islands, progress=progress)
        for name, model in models.items()
    }
    mark_in_summary(results.values())
    return results


def score_cases(
    model: Model, cases: Sequence[Case], *, remove_islands: bool = False, progress: bool = False
) -> list[Row]:
    """One row for each image, with `classes` holding each class's metrics. Refused images are scored like the rest."""

    def score(case: Case) -> Row:
        image, truth = case.image(), case.mask()
        result = measure_image(image, model=model)
        mask = as_labelled(raw_mask(image, model, clean=remove_islands), case.labelled)
        classes = {
            name: mask_metrics(mask == value, truth == value)
            for value, name in enumerate(NAMES)
            if value and case.labelled[value]
        }
        row = {
            "file": case.name,
            "patient": case.patient or case.name,
            "status": result.status,
            "reason": result.reason,
            "seen_in_training": model.folder.training_images.include(image_fingerprints(image, result.areas)),
        }
        return row | {"classes": classes} | (_challenge(mask, truth) if all(case.labelled[lip] for lip in LIPS) else {})

    rows = []
    with ThreadPoolExecutor(usable_cores()) as pool, progress_bar(len(cases), progress) as advance:
        for row in pool.map(score, cases):
            rows.append(row)
            advance()
    return rows


def _challenge(mask: Array, truth: Array) -> Row:
    """FUGC's scores: Dice over the two lips; Hausdorff over each and their union. A missing lip costs the diagonal."""
    lips_only = [value <= POSTERIOR for value in range(len(NAMES))]
    mask, truth = as_labelled(mask, lips_only), as_labelled(truth, lips_only)
    pairs = [(mask == lip, truth == lip) for lip in LIPS] + [(mask > 0, truth > 0)]
    overlaps = np.nan_to_num([dice(*pair) for pair in pairs[:2]], nan=1)
    distances = [
        region_hausdorff(*pair)
        if pair[0].any() and pair[1].any()
        else float(np.hypot(*mask.shape)) * (pair[0] | pair[1]).any()
        for pair in pairs
    ]
    return {"fugc_dice": float(np.mean(overlaps)), "fugc_hausdorff": float(np.mean(distances))}
