"""`cervikit labor evaluate`: cross-validate the default, the paper's model and its baselines."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cervikit.core.arguments import as_folder, as_names, as_whole_number
from cervikit.core.errors import CervikitError
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.progress import Progress
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.core.tables.writing import write_rows
from cervikit.labor.cohort.duplicates import count_shared
from cervikit.labor.cohort.loading import table_paths
from cervikit.labor.commands.cohort import CohortReader
from cervikit.labor.commands.paper_notes import notes_on_sparse_charting
from cervikit.labor.evaluation.effects import effect_rows
from cervikit.labor.evaluation.folds import assign_folds, plan_folds, run_fold
from cervikit.labor.evaluation.rows import ROW_TYPES, Tables
from cervikit.labor.evaluation.running import run_folds
from cervikit.labor.evaluation.selection import PAPERS_CHOICE, features_of, select_predictors
from cervikit.labor.models.design import design_of
from cervikit.labor.models.forecasters import preprocessed
from cervikit.labor.reading.columns import Charting

_MIN_FOLDS = 3  # one each to train, validate and test on
_MAX_FOLDS = 50
_MIN_BIRTHS = 50
_MIN_BIRTHS_PER_FOLD = 5


@dataclass(frozen=True)
class Evaluation:
    """`results` has the rows of each CSV file, and `tables` the same as dictionaries, by the file's stem."""

    folder: Path
    results: Tables
    notes: list[str]

    @cached_property
    def tables(self) -> dict[str, list[RowView]]:
        return {stem: views(rows) for stem, rows in self.results.by_stem().items()}


def evaluate(
    exams: TableLike,
    out: Path | str,
    *,
    births: TableLike | None = None,
    preselected: bool = False,
    traces: TableLike | None = None,
    external: TableLike | None = None,
    external_births: TableLike | None = None,
    external_traces: TableLike | None = None,
    folds: int = 10,
    predictors: Sequence[str] | None = None,
    select: bool = False,
    charting: Charting | None = None,
    skip_rules: Collection[str] = (),
    skip_invalid: bool = False,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = False,
) -> Evaluation:
    """Run the paper's study on a cohort, in `folds` folds by birth, and write its tables and plots to `out`.

    The cohort's tables and options are as for `fit`. The `external` tables are a second cohort, on which each fold's
    models are tested. `predictors` names those of the paper's models, and `select` chooses them from the data instead.
    `scheduler` is the address of a Dask cluster to run the folds on. `progress` counts the folds, afresh for each step
    of the selection.

    Raises CervikitError as `fit` does, and if the external cohort shares births with the first.
    """
    out = as_folder(out, "out")
    folds = as_whole_number(folds, "folds")
    seed = as_whole_number(seed, "seed")
    predictors = as_names(predictors, "predictors")
    skip_rules = as_names(skip_rules, "skip_rules")
    select = bool(select)
    preselected = bool(preselected)
    if not _MIN_FOLDS <= folds <= _MAX_FOLDS or seed < 0:
        raise CervikitError(
            f"expected {_MIN_FOLDS} to {_MAX_FOLDS} folds and a seed of 0 or more, not {folds} and {seed}"
        )
    if select and predictors:
        raise CervikitError("give --predictors or --select-predictors, not both")
    if external is None and (external_births is not None or external_traces is not None):
        raise CervikitError("--external-births and --external-traces belong to the exams of --external")
    if external is not None and external_births is None and not preselected:
        raise CervikitError("the external cohort needs its own births table too; give --external-births")
    predictors = list(predictors or PAPERS_CHOICE)
    features = features_of(predictors)

    reader = CohortReader(
        charting=charting, preselected=preselected, skip_rules=skip_rules, skip_invalid=skip_invalid, out=out
    )
    export, cohort = reader.read(exams, births, traces, min_births=max(_MIN_BIRTHS_PER_FOLD * folds, _MIN_BIRTHS))
    notes = ["These births are simulated: the figures say nothing about real labors."] if export.simulated else []
    notes += export.notes
    external_cohort = None
    if external is not None:
        external_export, external_cohort = reader.read(
            external, external_births, external_traces, min_births=_MIN_BIRTHS_PER_FOLD
        )
        notes += [f"External set: {note}" for note in external_export.notes]
        if external_export.simulated:
            notes.append("External set: its births are simulated.")
        if shared := count_shared(cohort.births, external_cohort.births):
            raise CervikitError(f"{shared} births of the external set are also in the cohort, exam for exam")

    inputs = table_paths(exams, births, traces, external, external_births, external_traces)
    files = [f"{stem}.csv" for stem in ROW_TYPES]
    with RunFolder(out, "labor evaluate", folders=("plots",), files=files, inputs=inputs) as folder:
        assigned = assign_folds(len(cohort.births), folds, seed)
        selection = select_predictors(cohort.births, assigned, seed, scheduler, progress) if select else []
        if chosen := [row.predictor for row in selection if row.chosen]:
            predictors = chosen
            features = features_of(chosen)
        prepared = design_of(preprocessed(cohort.births))
        notes += notes_on_sparse_charting(cohort.births, prepared, features)
        jobs = plan_folds(cohort, external_cohort, assigned, features, seed)
        results = run_folds(run_fold, jobs, births=len(cohort.births), scheduler=scheduler, progress=progress)

        # pandas and Matplotlib are slow to import, and no other labor command needs them.
        from cervikit.labor.evaluation.plots import draw_plots
        from cervikit.labor.evaluation.tables import tabulate

        tables = tabulate(results, selection, effect_rows(prepared, features))
        for stem, rows in tables.by_stem().items():
            write_rows(folder.path / f"{stem}.csv", ROW_TYPES[stem], rows)
        draw_plots(tables, folder.path / "plots")
        cohorts = {"cohort": cohort.describe(), "external": external_cohort.describe() if external_cohort else None}
        write_report(
            folder.path,
            "labor/evaluate.html",
            title="Labor models compared",
            notes=notes,
            tables=tables,
            folds=folds,
            predictors=predictors,
            cohorts=cohorts,
        )
        options = {"folds": folds, "predictors": predictors, "select": select, "preselected": preselected, "seed": seed}
        folder.describe(model=None, options=options, simulated=export.simulated, **cohorts)
    return Evaluation(folder.path, tables, notes)
