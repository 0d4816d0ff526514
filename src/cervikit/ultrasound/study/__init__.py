"""The paper's study on anyone's data: labelled sets, raters, splits, scores and statistics. None of it needs torch."""

from cervikit.ultrasound.study.agreement import Agreement, evaluate_lengths
from cervikit.ultrasound.study.evaluation import Evaluation, compare, evaluate
from cervikit.ultrasound.study.options import PAPER_ENSEMBLE, TrainingOptions
from cervikit.ultrasound.study.training_run import Training, train

__all__ = [
    "PAPER_ENSEMBLE",
    "Agreement",
    "Evaluation",
    "Training",
    "TrainingOptions",
    "compare",
    "evaluate",
    "evaluate_lengths",
    "train",
]
