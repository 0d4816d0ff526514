"""The paper's study on any cohort: cross-validation, an external test, predictor selection, tables and plots."""

from cervikit.labor.evaluation.run import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
