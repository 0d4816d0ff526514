"""Score a trained segmenter on the patients that were kept apart, beside two baselines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cervikit.colposcopy.photo import as_photo
from cervikit.colposcopy.segmentation import Segmenter, cervix_mask
from cervikit.core.arrays import Array
from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.metrics import dice, jaccard_from_dice
from cervikit.core.datasets.score_tables import mean_of_known, score_table
from cervikit.core.models.fingerprints import Seen, fingerprint
from cervikit.core.models.held_out import Basis, images_for_summary, seen_notes
from cervikit.core.tables.rows import TableRow

_TRAINED = "trained"
_BUNDLED = "bundled"
_AVERAGE = "average mask"
_AVERAGE_SIZE = (96, 64)
_DECIMALS = 4


@dataclass(frozen=True, kw_only=True)
class SplitScore(TableRow):
    """One model's means on the validation or test patients. A segmenter's card holds these as `figures`."""

    split: str
    model: str  # "trained", "bundled", or the training masks' "average mask"
    images: int
    dice: float | None
    iou: float | None
    basis: Basis


@dataclass(frozen=True, kw_only=True)
class _ImageScore(TableRow):
    model: str
    file: str
    dice: float
    iou: float
    seen_in_training: Seen
    in_summary: bool = True


class SegmenterScorer:
    """The baselines are the bundled segmenter, and the average of the `training_masks`, which are 0 or 255."""

    def __init__(self, trained: Segmenter, training_masks: Sequence[Array]) -> None:
        self._trained = trained
        self._bundled = Segmenter()
        small_masks = [cv2.resize(mask, _AVERAGE_SIZE) / 255 for mask in training_masks]
        self._average = np.asarray(np.mean(small_masks, axis=0, dtype=np.float32))

    def score(self, cases: Sequence[Case], split: str) -> tuple[list[SplitScore], list[str]]:
        """Each model's means on these cases, and notes on any that a model has seen in training."""
        scores = []
        for case in cases:
            scores += self._score_case(case)
        chosen = images_for_summary((score.file, score.seen_in_training) for score in scores)
        scores = [replace(score, in_summary=score.file in chosen) for score in scores]

        means = []
        for model, images in score_table(_ImageScore, scores).groupby("model", sort=False):
            included = images[images["in_summary"]]
            mean = SplitScore(
                split=split,
                model=model,
                images=len(included),
                dice=mean_of_known(included["dice"], _DECIMALS),
                iou=mean_of_known(included["iou"], _DECIMALS),
                basis=Basis.of(images.itertuples()),
            )
            means.append(mean)
        by_subject = {}
        for model in (_TRAINED, _BUNDLED):
            by_subject[f"the {model} model"] = [score for score in scores if score.model == model]
        return means, seen_notes(by_subject, f"{split} images")

    def _score_case(self, case: Case) -> list[_ImageScore]:
        pixels = case.image().pixels
        photo = as_photo(pixels)
        truth = case.mask() > 0
        fingerprints = [fingerprint(pixels)]

        def score(model: str, probabilities: Array, learnt_like: Segmenter) -> _ImageScore:
            overlap = dice(cervix_mask(probabilities, photo.size) > 0, truth)
            return _ImageScore(
                model=model,
                file=case.name,
                dice=overlap,
                iou=jaccard_from_dice(overlap),
                seen_in_training=learnt_like.folder.training_images.include(fingerprints),
            )

        return [
            score(_TRAINED, self._trained.probabilities(photo), self._trained),
            score(_BUNDLED, self._bundled.probabilities(photo), self._bundled),
            score(_AVERAGE, self._average, self._trained),
        ]
