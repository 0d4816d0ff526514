"""`cervikit labor fit`: from an export to a model folder."""

from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from cervikit.core.arguments import as_folder, as_names, as_whole_number
from cervikit.core.blas import one_blas_thread
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import CARD
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.tables.cells import TableLike
from cervikit.labor.cohort.duplicates import without_copies
from cervikit.labor.cohort.inclusion import Cohort, check_selection, select
from cervikit.labor.cohort.loading import Export, read_export, table_paths
from cervikit.labor.models.features import design_of
from cervikit.labor.models.model import SIMULATED, WEIGHTS, Method, Model, Predictors, forecast
from cervikit.labor.models.scope import Scope
from cervikit.labor.models.scores import calibration_rows
from cervikit.labor.reading.columns import Charting

_LEAST_BIRTHS, _LEAST_EXAMS = 20, 60
_LARGE_COHORT = 3000  # from here on, the births set aside for the card would add nothing to the fit
_SMALL_COHORT = 200
_LEAST_GROUP = 20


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
) -> Model:
    """The model's `notes` say what was noticed in the tables. They may name rows, so they are not in its folder."""
    out = as_folder(out, "out")
    seed = as_whole_number(seed, "seed")
    skip_rules = as_names(skip_rules, "skip_rules")
    preselected = bool(preselected)
    if method not in get_args(Method) or seed < 0:
        raise CervikitError(f"expected a method among {', '.join(get_args(Method))} and a seed of 0 or more")
    export, cohort = read_cohort(exams, births, traces, charting, preselected, skip_rules, skip_invalid, _LEAST_BIRTHS)
    with RunFolder(out, "labor fit", files=(CARD, WEIGHTS), inputs=table_paths(exams, births, traces)) as folder:
        rng, count = np.random.default_rng(seed), len(cohort.births)
        aside = rng.permutation(count) < count // (10 if count >= _LARGE_COHORT else 5)
        training, checking = (
            [birth for birth, held in zip(cohort.births, aside, strict=True) if held == wanted]
            for wanted in (False, True)
        )
        # These matrices are too small to share among cores, and the result then does not depend on how many there are.
        with one_blas_thread():
            predictors, checked = Predictors.fit(training, method, rng), design_of(checking)
            groups = calibration_rows(
                forecast(predictors.own, checked), checked.findings, checked.column("gap"), least=_LEAST_GROUP
            )
            how = f"On {len(checking)} births that were set aside, with every exam as `predict` meets it."
            if count < _LARGE_COHORT:
                training, how = cohort.births, f"{how} The model was then fitted again with them."
                predictors = Predictors.fit(training, method, rng)
        limits = [SIMULATED] * export.simulated + _limits(cohort, preselected)
        card: dict[str, Any] = {
            "name": f"{method}, SIMULATED births" if export.simulated else method,
            "method": method,
            "simulated": export.simulated,
            "labelled_by": "the simulator" if export.simulated else "the cohort's own examiners",
            "cohort": cohort.describe() | {"preselected": preselected},
            "scope": asdict(Scope.of(design_of(training), cohort.not_applied)),
            "figures": {"method": how, "groups": groups},
            "limits": limits,
            "seed": seed,
        }
        model = Model.write(folder.path, predictors, card)
        write_report(folder.path, "labor/fit.html", title="A labor model", notes=limits, card=card)
        options = {"method": method, "preselected": preselected, "skip_rules": sorted(skip_rules), "seed": seed}
        folder.describe(model=model.describe(), options=options)
        model.notes = export.notes + limits
        return model


def read_cohort(
    exams: TableLike,
    births: TableLike | None,
    traces: TableLike | None,
    charting: Charting | None,
    preselected: bool,
    skip_rules: Collection[str],
    skip_invalid: bool,
    least_births: int,
) -> tuple[Export, Cohort]:
    check_selection(None if births is None else {"vaginal"}, preselected, skip_rules)  # before any slow reading
    export = read_export(exams, births, traces, charting)
    if not skip_invalid:
        export.check("Correct these rows, or give --skip-invalid to leave their births out.")
    cohort = select(export, preselected=preselected, skip_rules=skip_rules)
    distinct = without_copies(cohort.births)
    if copies := len(cohort.births) - len(distinct):
        export.notes.append(f"Births left out because they repeat another, exam for exam, under a second id: {copies}.")
        cohort = replace(cohort, births=distinct, removed=cohort.removed | {"copy of another birth": copies})
    found = sum(not np.isnan(exam.dilation) for birth in cohort.births for exam in birth.exams[1:])
    if len(cohort.births) < least_births or found < _LEAST_EXAMS:
        removed = ", ".join(f"{name}: {count}" for name, count in cohort.removed.items() if count)
        raise CervikitError(
            f"the cohort is too small: {len(cohort.births)} births with {found} dilations to predict, where at least "
            f"{least_births} and {_LEAST_EXAMS} are needed" + (f". Births removed by {removed}" if removed else "")
        )
    return export, cohort


def _limits(cohort: Cohort, preselected: bool) -> list[str]:
    limits = []
    if cohort.not_applied:
        limits.append(f"Inclusion rules not applied: {', '.join(cohort.not_applied)}.")
    if preselected and "vaginal" in cohort.not_applied:
        limits.append("The births were declared preselected. Any arrested labor among them has been learnt as normal.")
    if len(cohort.births) < _SMALL_COHORT:
        limits.append(f"With only {len(cohort.births)} births, the intervals and percentiles are rough.")
    return limits
