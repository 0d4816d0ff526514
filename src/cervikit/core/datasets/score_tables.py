"""Rows of scores as a data frame, to be grouped and averaged. A score that is not defined is NaN there."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cervikit.core.tables.rows import TableRow, views

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def score_table(kind: type[TableRow], rows: Iterable[TableRow]) -> "DataFrame":
    """The columns are `kind`'s, even if there is no row."""
    from pandas import DataFrame

    return DataFrame(views(rows), columns=list(kind.columns()))


def mean_of_known(scores: "Series", decimals: int | None = None) -> float | None:
    """None if no score is known."""
    known = scores.dropna()
    if known.empty:
        return None
    mean = float(known.mean())
    return mean if decimals is None else round(mean, decimals)
