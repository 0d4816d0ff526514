"""`cervikit labor fit`: from an export to a model folder."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import get_args

import numpy as np

from cervikit.core.arguments import as_folder, as_names, as_whole_number
from cervikit.core.blas import one_blas_thread
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import CARD
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.tables.cells import TableLike
from cervikit.labor.birth import Birth
from cervikit.labor.cohort.inclusion import Cohort
from cervikit.labor.cohort.loading import table_paths
from cervikit.labor.commands.cohort import CohortReader
from cervikit.labor.models.card import Card, CohortSummary
from cervikit.labor.models.design import design_of
from cervikit.labor.models.forecasters import Forecasters, Method, forecast
from cervikit.labor.models.model import SIMULATED, Model
from cervikit.labor.models.scope import Scope
from cervikit.labor.models.scores import Score, score_forecast
from cervikit.labor.models.weights import WEIGHTS
from cervikit.labor.reading.columns import Charting

_MIN_BIRTHS = 20
_SMALL_COHORT = 200  # births: below this, the card warns that the intervals are rough
_LARGE_COHORT = 3000  # from here on, the births set aside for the card would add nothing to the fit
_MIN_GROUP_EXAMS = 20  # for a group's score on the card


def fit(
    exams: TableLike,
    out: Path | str,
    *,
    births: TableLike | None = None,
    preselected: bool = False,
    traces: TableLike | None = None,
    method: Method = "default",
    charting: Charting | None = None,
    skip_rules: Collection[str] = (),
    skip_invalid: bool = False,
    seed: int = 0,
    progress: Progress = False,
) -> Model:
    """Fit a model to a cohort, score it on births that are set aside, and write it to the folder `out`.

    `exams`, `births` and `traces` are tables: paths, data frames or lists of dictionaries. `charting` says how they are
    written. The paper's inclusion rules are applied, but for those named in `skip_rules`. They need a births table with
    the mode of delivery, unless the exams are `preselected`: only of births that should define what is normal.
    `method` is "default", "paper" or "paper-adapted".

    The model's `notes` say what was noticed in the tables. They may name rows, so they are not in its folder.
    Raises CervikitError if a table can't be read, the cohort is too small, or, without `skip_invalid`, a birth has an
    impossible row.
    """
    out = as_folder(out, "out")
    seed = as_whole_number(seed, "seed")
    skip_rules = as_names(skip_rules, "skip_rules")
    preselected = bool(preselected)
    if method not in get_args(Method) or seed < 0:
        raise CervikitError(f"expected a method among {', '.join(get_args(Method))} and a seed of 0 or more")
    reader = CohortReader(charting=charting, preselected=preselected, skip_rules=skip_rules, skip_invalid=skip_invalid)
    export, cohort = reader.read(exams, births, traces, min_births=_MIN_BIRTHS)
    simulated = export.simulated

    with RunFolder(out, "labor fit", files=(CARD, WEIGHTS), inputs=table_paths(exams, births, traces)) as folder:
        # These matrices are too small to share among cores, and the result then does not depend on how many there are.
        with one_blas_thread():
            fitted = _fit_and_score(cohort.births, method, np.random.default_rng(seed), progress)
        card = Card(
            name=f"{method}, SIMULATED births" if simulated else method,
            method=method,
            simulated=simulated,
            labelled_by="the simulator" if simulated else "the cohort's own examiners",
            cohort=CohortSummary.from_json(cohort.describe()),
            preselected=preselected,
            scope=Scope.of(design_of(fitted.training), cohort.not_applied),
            how_scored=fitted.how_scored,
            scores=fitted.scores,
            limits=_limits(cohort, simulated=simulated, preselected=preselected),
            seed=seed,
        )
        model = Model.write(folder.path, fitted.forecasters, card)
        write_report(folder.path, "labor/fit.html", title="A labor model", notes=card.limits, card=card)
        options = {"method": method, "preselected": preselected, "skip_rules": sorted(skip_rules), "seed": seed}
        folder.describe(model=model.describe(), options=options)
    model.notes = export.notes + card.limits
    return model


@dataclass(frozen=True)
class _Fitted:
    forecasters: Forecasters
    training: list[Birth]
    scores: list[Score]
    how_scored: str


def _fit_and_score(births: list[Birth], method: Method, rng: np.random.Generator, progress: Progress) -> _Fitted:
    """A large cohort sets a tenth aside for the scores. Any other sets a fifth aside, and is then fitted whole."""
    is_large = len(births) >= _LARGE_COHORT
    count_aside = len(births) // (10 if is_large else 5)
    is_aside = rng.permutation(len(births)) < count_aside
    training = list(compress(births, ~is_aside))
    aside = design_of(list(compress(births, is_aside)))
    how_scored = f"On {count_aside} births that were set aside, with every exam as `predict` meets it."

    with progress_bar(1 if is_large else 2, progress) as advance:
        forecasters = Forecasters.fit(training, method, rng)
        expected = forecast(forecasters.own, aside)
        scores = score_forecast(expected, aside.findings, aside.column("gap"), min_group_exams=_MIN_GROUP_EXAMS)
        advance()
        if not is_large:
            training = births
            forecasters = Forecasters.fit(training, method, rng)
            how_scored += " The model was then fitted again with them."
            advance()
    return _Fitted(forecasters, training, scores, how_scored)


def _limits(cohort: Cohort, *, simulated: bool, preselected: bool) -> list[str]:
    limits = []
    if simulated:
        limits.append(SIMULATED)
    if cohort.not_applied:
        limits.append(f"Inclusion rules not applied: {', '.join(cohort.not_applied)}.")
    if preselected and "vaginal" in cohort.not_applied:
        limits.append("The births were declared preselected. Any arrested labor among them has been learnt as normal.")
    if len(cohort.births) < _SMALL_COHORT:
        limits.append(f"With only {len(cohort.births)} births, the intervals and percentiles are rough.")
    return limits
