"""The rows of the evaluation's tables. Errors are in cm or stations, and shares in percent."""

from collections.abc import Sequence
from dataclasses import dataclass

from cervikit.core.tables.rows import TableRow
from cervikit.labor.models.scores import Score


@dataclass(frozen=True, kw_only=True)
class ErrorsOf(TableRow):
    """Whose errors a row describes, in the words of names.py."""

    data: str
    protocol: str
    model: str
    output: str


@dataclass(frozen=True, kw_only=True)
class ModelRow(TableRow):
    """Means and deviations over the folds, and paired t-tests against the model `versus`."""

    of: ErrorsOf
    exams: int
    rmse: float
    rmse_sd: float
    mae: float
    mae_sd: float
    versus: str | None = None
    p_rmse: float | None = None  # this and the next pair the folds
    p_mae: float | None = None
    p_births: float | None = None  # pairs the births' squared errors


@dataclass(frozen=True, kw_only=True)
class FoldRow(TableRow):
    of: ErrorsOf
    fold: int  # from 1
    exams: int
    rmse: float
    mae: float


@dataclass(frozen=True, kw_only=True)
class GapRow(TableRow):
    of: ErrorsOf
    hours: str  # since the last exam, as a range
    exams: int
    rmse: float


@dataclass(frozen=True, kw_only=True)
class CalibrationRow(TableRow):
    data: str
    model: str
    score: Score


@dataclass(frozen=True, kw_only=True)
class CurveRow(TableRow):
    """A model's mean forecast, and the mean finding, in one hour before delivery or the last exam."""

    output: str
    hours_before_end: float  # the middle of that hour
    exams: int
    found: float
    expected: float
    low: float
    high: float
    rmse: float
    model: str
    gp_low: float | None = None  # this and the next bound the 90% interval from a Gaussian process's own variance
    gp_high: float | None = None


@dataclass(frozen=True, kw_only=True)
class VarianceRow(TableRow):
    """A model's own standard deviation, and the 90% interval that it gives: the mean ± 1.645 deviations."""

    of: ErrorsOf
    hours: str  # since the last exam, as a range; or "all"
    exams: int
    sd: float  # the mean over the exams, and then two percentiles
    sd_5th: float
    sd_95th: float
    rmse: float
    coverage: float
    width: float


@dataclass(frozen=True, kw_only=True)
class ErrorSizeRow(TableRow):
    """The exams whose absolute error lies in one range."""

    of: ErrorsOf
    at_least: float
    below: float
    exams: int
    share: float


@dataclass(frozen=True, kw_only=True)
class EffectRow(TableRow):
    """A parameter of the mixed-effects model: centimetres for one unit of a predictor, or a variance in cm²."""

    kind: str
    term: str
    estimate: float | None = None
    standard_error: float | None = None
    p: float | None = None  # Wald's test of a fixed effect against 0


@dataclass(frozen=True, kw_only=True)
class ImportanceRow(TableRow):
    """The mean and deviation over the folds."""

    model: str
    measure: str
    predictor: str
    mean: float
    sd: float


@dataclass(frozen=True, kw_only=True)
class SlowRow(TableRow):
    """How often dilation falls below the 5th percentile."""

    data: str
    percentile: str  # "own" or "population"
    exams: int
    below_5th: float
    births: int
    births_ever_below_5th: float


@dataclass(frozen=True, kw_only=True)
class SelectionRow(TableRow):
    """The validation RMSE of dilation if this predictor is added at this step."""

    step: int
    predictor: str
    rmse: float
    chosen: bool


# By the stem of each CSV file, which is also its field of Tables.
ROW_TYPES: dict[str, type[TableRow]] = {
    "models": ModelRow,
    "folds": FoldRow,
    "gaps": GapRow,
    "calibration": CalibrationRow,
    "curves": CurveRow,
    "importance": ImportanceRow,
    "slow": SlowRow,
    "selection": SelectionRow,
    "paper_curves": CurveRow,
    "variances": VarianceRow,
    "error_sizes": ErrorSizeRow,
    "mixed_effects": EffectRow,
}


@dataclass(frozen=True, kw_only=True)
class Tables:
    models: list[ModelRow]
    folds: list[FoldRow]
    gaps: list[GapRow]
    calibration: list[CalibrationRow]
    curves: list[CurveRow]  # the default's
    importance: list[ImportanceRow]
    slow: list[SlowRow]
    selection: list[SelectionRow]
    paper_curves: list[CurveRow]
    variances: list[VarianceRow]
    error_sizes: list[ErrorSizeRow]
    mixed_effects: list[EffectRow]

    def by_stem(self) -> dict[str, Sequence[TableRow]]:
        return {stem: getattr(self, stem) for stem in ROW_TYPES}
