"""Means of the images' scores: for each model, each class, and each split of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cervikit.core.datasets.score_tables import mean_of_known, score_table
from cervikit.core.models.held_out import Basis
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.evaluation.metrics import DiceByClass
from cervikit.ultrasound.evaluation.scores import ClassScore, ImageScore, MaskClass, class_scores

if TYPE_CHECKING:
    from pandas import Series


@dataclass(frozen=True, kw_only=True)
class ModelSummary(TableRow):
    """One model's counts, and its mean FUGC scores."""

    model: str
    images: int
    refused: int
    fugc_dice: float | None
    fugc_hausdorff: float | None
    basis: Basis


@dataclass(frozen=True, kw_only=True)
class ClassSummary(TableRow):
    """A row of summary.csv: the mean and standard deviation of one model's scores on one class."""

    model: str
    mask_class: MaskClass
    images: int  # in which either mask has the class
    missed: int  # of those, in which only one has it
    dice: float | None
    dice_sd: float | None
    jaccard: float | None
    jaccard_sd: float | None
    hausdorff: float | None
    hausdorff_sd: float | None
    hausdorff_95: float | None
    hausdorff_95_sd: float | None
    hausdorff_average: float | None
    hausdorff_average_sd: float | None
    basis: Basis


@dataclass(frozen=True, kw_only=True)
class SplitScore(TableRow):
    """One model's Dice on a training run's validation or test patients. A model's card holds these as `figures`."""

    model: str
    split: str
    images: int
    refused: int
    dice: DiceByClass
    basis: Basis


def summarise_model(model: str, scores: Sequence[ImageScore]) -> ModelSummary:
    included = [score for score in scores if score.in_summary]
    table = score_table(ImageScore, included)
    return ModelSummary(
        model=model,
        images=len(included),
        refused=sum(score.is_refused for score in included),
        fugc_dice=mean_of_known(table["fugc_dice"]),
        fugc_hausdorff=mean_of_known(table["fugc_hausdorff"]),
        basis=Basis.of(scores),
    )


def summarise_classes(scores: Sequence[ClassScore]) -> list[ClassSummary]:
    table = score_table(ClassScore, scores).dropna(subset="dice")
    summaries = []
    for (model, class_name), group in table.groupby(["model", "class"], sort=False):
        included = group[group["in_summary"]]
        if included.empty:
            continue
        summary = ClassSummary(
            model=model,
            mask_class=MaskClass(class_name),
            images=len(included),
            missed=int(included["hausdorff"].isna().sum()),
            dice=mean_of_known(included["dice"]),
            dice_sd=_sd_of_known(included["dice"]),
            jaccard=mean_of_known(included["jaccard"]),
            jaccard_sd=_sd_of_known(included["jaccard"]),
            hausdorff=mean_of_known(included["hausdorff"]),
            hausdorff_sd=_sd_of_known(included["hausdorff"]),
            hausdorff_95=mean_of_known(included["hausdorff_95"]),
            hausdorff_95_sd=_sd_of_known(included["hausdorff_95"]),
            hausdorff_average=mean_of_known(included["hausdorff_average"]),
            hausdorff_average_sd=_sd_of_known(included["hausdorff_average"]),
            basis=Basis.of(group.itertuples()),
        )
        summaries.append(summary)
    return summaries


def summarise_split(model: str, split: str, scores: Sequence[ImageScore]) -> SplitScore:
    included = [score for score in scores if score.in_summary]
    return SplitScore(
        model=model,
        split=split,
        images=len(included),
        refused=sum(score.is_refused for score in included),
        dice=DiceByClass.mean_of(score_table(ClassScore, class_scores(included))),
        basis=Basis.of(scores),
    )


def _sd_of_known(scores: "Series") -> float | None:
    known = scores.dropna()
    return float(known.std()) if len(known) > 1 else None
