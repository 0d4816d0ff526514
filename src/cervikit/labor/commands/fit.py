"""`cervikit labor fit`: from an export to a model folder."""

from collections.abc import Collection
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
from cervikit.core.tables.reading import listed
from cervikit.labor.cohort.duplicates import without_copies
from cervikit.labor.cohort.inclusion import Cohort
from cervikit.labor.cohort.loading import Export, table_paths
from cervikit.labor.commands.cohort import CohortReader
from cervikit.labor.commands.paper_notes import notes_on_sparse_charting
from cervikit.labor.models.birth_times import why_times_are_biased, without_delivery_times
from cervikit.labor.models.card import NOT_FORECAST, Card, CohortSummary, OutlookCard
from cervikit.labor.models.design import design_of
from cervikit.labor.models.features import PAPER_PREDICTORS
from cervikit.labor.models.forecasters import Method, preprocessed
from cervikit.labor.models.model import SIMULATED, Model
from cervikit.labor.models.outlook import MIN_BIRTHS as MIN_WITH_OUTCOME
from cervikit.labor.models.outlook import OutlookForecaster
from cervikit.labor.models.outlook_design import TO_BIRTH, TO_FULL, outlook_design
from cervikit.labor.models.scope import Scope
from cervikit.labor.models.training import fit_forecasters, fit_outlook
from cervikit.labor.models.weights import WEIGHTS
from cervikit.labor.reading.columns import Charting
from cervikit.labor.reading.mapping.kept import MIN_BIRTHS, for_any_table

_MIN_BIRTHS = 20
_SMALL_COHORT = 200  # births: below this, the card warns that the intervals are rough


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
    impossible row. Where a mapping could help, one is then drafted beside `out`. The model keeps the one it is given.
    """
    out = as_folder(out, "out")
    seed = as_whole_number(seed, "seed")
    skip_rules = as_names(skip_rules, "skip_rules")
    preselected = bool(preselected)
    charting = Charting.of(charting)
    if method not in get_args(Method) or seed < 0:
        raise CervikitError(f"expected a method among {', '.join(get_args(Method))} and a seed of 0 or more")
    reader = CohortReader(
        charting=charting, preselected=preselected, skip_rules=skip_rules, skip_invalid=skip_invalid, out=out
    )
    export, cohort = reader.read(exams, births, traces, min_births=_MIN_BIRTHS)
    simulated = export.simulated

    with RunFolder(out, "labor fit", files=(CARD, WEIGHTS), inputs=table_paths(exams, births, traces)) as folder:
        # These matrices are too small to share among cores, and the result then does not depend on how many there are.
        with one_blas_thread(), progress_bar(2, progress) as advance:
            fitted = fit_forecasters(cohort.births, method, np.random.default_rng(seed))
            advance()
            at_onset = cohort.births if preselected else without_copies(cohort.at_onset)
            if time_bias := why_times_are_biased(at_onset):
                at_onset = without_delivery_times(at_onset)
            outlook = fit_outlook(at_onset, with_caesareans=not preselected, rng=np.random.default_rng([seed, 1]))
            advance()
        # The paper's process learns only from a labor's last 20 hours, and is far off beyond them.
        learnt_from = design_of(fitted.training if method == "default" else preprocessed(fitted.training))
        limits = _limits(cohort, simulated=simulated, preselected=preselected)
        if method != "default":
            limits += notes_on_sparse_charting(fitted.training, learnt_from, PAPER_PREDICTORS)
        card = Card(
            name=f"{method}, SIMULATED births" if simulated else method,
            method=method,
            simulated=simulated,
            labelled_by="the simulator" if simulated else "the cohort's own examiners",
            cohort=CohortSummary.from_json(cohort.describe()),
            preselected=preselected,
            scope=Scope.of(learnt_from, cohort.not_applied),
            how_scored=fitted.how_scored,
            scores=fitted.scores,
            outlook=OutlookCard(
                births=len(at_onset),
                caesareans=sum(birth.facts.vaginal == 0 for birth in at_onset),
                scope=Scope.of(outlook_design(dict(enumerate(outlook.training))), cohort.not_applied),
                scores=outlook.scores,
            ),
            limits=limits + _not_forecast(outlook.part, preselected, time_bias),
            seed=seed,
            terms=export.terms,
        )
        model = Model.write(folder.path, fitted.part, outlook.part, card)
        write_report(folder.path, "labor/fit.html", title="A labor model", notes=card.limits, card=card)
        options = {"method": method, "preselected": preselected, "skip_rules": sorted(skip_rules), "seed": seed}
        folder.describe(model=model.describe(), options=options)
    model.notes = export.notes + _mapping_notes(export, charting.mapping, out) + card.limits
    return model


def _mapping_notes(export: Export, mapping: object, out: Path) -> list[str]:
    notes = []
    if words := sorted({text for meanings in for_any_table(export.terms).values.values() for text in meanings}):
        notes.append(
            f"Mapped values that card.json keeps word for word: {len(words)} ({listed(words)}). "
            "Read them before you share the model, since free text can hold a name."
        )
    if export.held_back:
        notes.append(
            f"Mapped values that the model does not keep, since they may be about one patient: {export.held_back}. "
            f"They are long, like an id or date, or in fewer than {MIN_BIRTHS} births. `predict --mapping` reads them."
        )
    if isinstance(mapping, Path | str) and out.resolve() in Path(mapping).resolve().parents:
        notes.append("The mapping file is in the model's folder, and quotes your tables. Move it before sharing that.")
    return notes


def _not_forecast(outlook: OutlookForecaster, preselected: bool, time_bias: str) -> list[str]:
    too_few = f"fewer than {MIN_WITH_OUTCOME} births"
    limits = []
    if not outlook.hours.is_forecast[TO_FULL]:
        limits.append(f"The hours until full dilation are {NOT_FORECAST}: it is charted for {too_few}.")
    if not outlook.hours.is_forecast[TO_BIRTH]:
        why = time_bias or f"{too_few} have a delivery_time"
        limits.append(f"The hours until the birth are {NOT_FORECAST}: {why}.")
    if not outlook.caesarean:
        why = "the births were preselected" if preselected else f"{too_few} ended in one"
        limits.append(f"The probability of a caesarean is {NOT_FORECAST}: {why}.")
    return limits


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
