"""Every model's errors on one set of births, summed up by fold, by birth and by gap."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation.folds import Predicted
from cervikit.labor.evaluation.names import COMPARED_MODELS, EXTERNAL, RIVALS
from cervikit.labor.evaluation.rows import ErrorsOf, FoldRow, GapRow, ModelRow
from cervikit.labor.models.scores import GAP_GROUPS, gap_group_numbers

_MIN_SPREAD = 1e-12  # differences that are all alike have no t statistic
_MIN_DIFFERENCE = 0.001  # cm, or stations: predictions are given to three decimals


class _Accuracy(NamedTuple):
    """Each has a row for each group of exams, and a column for each model."""

    exams: pd.DataFrame
    rmse: pd.DataFrame
    mae: pd.DataFrame


class Errors:
    """For one output, from each fold's predictions of one set under one protocol."""

    def __init__(self, folds: Sequence[Predicted], *, data: str, protocol: str, output: str) -> None:
        self._data = data
        self._protocol = protocol
        self._output = output
        self._errors = pd.concat(_frame(fold, number, output) for number, fold in enumerate(folds, 1))
        self._by_fold = self._accuracy("fold", groups=range(1, len(folds) + 1))
        self._models = [model for model in COMPARED_MODELS if self._by_fold.exams[model].any()]

    def fold_rows(self) -> list[FoldRow]:
        rows = []
        for model in self._models:
            for fold, exams in self._by_fold.exams[model].to_dict().items():
                rmse = float(self._by_fold.rmse[model][fold])
                mae = float(self._by_fold.mae[model][fold])
                rows.append(FoldRow(of=self._of(model), fold=fold, exams=exams, rmse=rmse, mae=mae))
        return rows

    def gap_rows(self) -> list[GapRow]:
        by_gap = self._accuracy("gap_group", groups=range(len(GAP_GROUPS)))
        rows = []
        for model in self._models:
            for number, hours in enumerate(GAP_GROUPS):
                if exams := int(by_gap.exams[model][number]):
                    rmse = float(by_gap.rmse[model][number])
                    rows.append(GapRow(of=self._of(model), hours=hours, exams=exams, rmse=rmse))
        return rows

    def model_rows(self) -> list[ModelRow]:
        return [self._model_row(model) for model in self._models]

    def _model_row(self, model: str) -> ModelRow:
        exams, rmse, mae = self._by_fold
        rival = RIVALS[self._output].get(model)
        row = ModelRow(
            of=self._of(model),
            # Every fold predicts the same external exams.
            exams=int(exams[model].iloc[0] if self._data == EXTERNAL else exams[model].sum()),
            rmse=float(rmse[model].mean()),
            rmse_sd=float(rmse[model].std()),
            mae=float(mae[model].mean()),
            mae_sd=float(mae[model].std()),
            versus=rival,
        )
        if rival is None or not self._ever_differ(model, rival):
            return row
        return replace(
            row,
            p_rmse=_paired_p(rmse[model] - rmse[rival]),
            p_mae=_paired_p(mae[model] - mae[rival]),
            p_births=_paired_p(self._differences_by_birth(model, rival)),
        )

    def _ever_differ(self, model: str, rival: str) -> bool:
        """Between models that predict alike at every exam, a test could only find their rounding errors."""
        return bool((self._errors[model] - self._errors[rival]).abs().max() >= _MIN_DIFFERENCE)

    def _differences_by_birth(self, model: str, rival: str) -> pd.Series:
        """In the sum of each birth's squared errors. An external birth's is averaged over the folds."""
        differences = self._errors[model] ** 2 - self._errors[rival] ** 2
        by_birth = differences.groupby(level=["fold", "birth"]).sum()
        return by_birth.groupby(level="birth").mean() if self._data == EXTERNAL else by_birth

    def _accuracy(self, level: str, groups: range) -> _Accuracy:
        errors = self._errors
        return _Accuracy(
            exams=errors.groupby(level=level).count().reindex(groups, fill_value=0),
            rmse=(errors**2).groupby(level=level).mean().reindex(groups) ** 0.5,
            mae=errors.abs().groupby(level=level).mean().reindex(groups),
        )

    def _of(self, model: str) -> ErrorsOf:
        return ErrorsOf(data=self._data, protocol=self._protocol, model=model, output=self._output)


def _frame(fold: Predicted, number: int, output: str) -> pd.DataFrame:
    """A row for each exam and a column for each model, with NaN where there is no finding or no prediction."""
    column = OUTPUTS.index(output)
    errors = {model: (normal.means - fold.findings)[:, column] for model, normal in fold.normals.items()}
    index = pd.MultiIndex.from_arrays(
        [np.full(len(fold.births), number), fold.births, gap_group_numbers(fold.gaps)],
        names=["fold", "birth", "gap_group"],
    )
    return pd.DataFrame(errors, index=index).reindex(columns=list(COMPARED_MODELS))


def _paired_p(differences: pd.Series) -> float | None:
    known = differences.dropna().to_numpy()
    if len(known) < 2 or np.ptp(known) <= _MIN_SPREAD:
        return None
    return float(stats.ttest_1samp(known, 0).pvalue)
