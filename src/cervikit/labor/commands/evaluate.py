"""`cervikit labor evaluate`."""

import operator
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cervikit.core.arguments import as_folder, as_names, as_whole_number
from cervikit.core.errors import CervikitError
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.progress import progress_bar
from cervikit.core.runs.workers import run_tasks
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.writing import write_table
from cervikit.labor.cohort.duplicates import count_shared
from cervikit.labor.cohort.loading import table_paths
from cervikit.labor.commands.fit import read_cohort
from cervikit.labor.evaluation import folds as protocol
from cervikit.labor.evaluation.selection import SELECTION_COLUMNS, features_of, select_predictors
from cervikit.labor.evaluation.tables import COLUMNS, tabulate
from cervikit.labor.models.scores import Row
from cervikit.labor.reading.columns import Charting

PAPERS_CHOICE = ("dilation", "effacement", "station", "contractions", "epidural", "induced")
_LEAST_BIRTHS_A_FOLD = 5


@dataclass(frozen=True)
class Evaluation:
    """`tables` has the rows of each CSV file, by its stem."""

    folder: Path
    tables: dict[str, list[Row]]
    notes: list[str]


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
    progress: bool = False,
) -> Evaluation:
    """`predictors` are those of the paper's models. `select` chooses them from the data instead."""
    out = as_folder(out, "out")
    folds = as_whole_number(folds, "folds")
    seed = as_whole_number(seed, "seed")
    predictors = as_names(predictors, "predictors")
    skip_rules = as_names(skip_rules, "skip_rules")
    select = bool(select)
    preselected = bool(preselected)
    if not 3 <= folds <= 50 or seed < 0:
        raise CervikitError(f"expected 3 to 50 folds and a seed of 0 or more, not {folds} and {seed}")
    if select and predictors:
        raise CervikitError("give --predictors or --select-predictors, not both")
    if external is None and (external_births is not None or external_traces is not None):
        raise CervikitError("--external-births and --external-traces belong to the exams of --external")
    predictors = list(predictors or PAPERS_CHOICE)
    features_of(predictors)
    rules = (charting, preselected, skip_rules, skip_invalid)
    export, cohort = read_cohort(exams, births, traces, *rules, max(_LEAST_BIRTHS_A_FOLD * folds, 50))
    notes = ["These births are simulated: the figures say nothing about real labors."] * export.simulated + export.notes
    others, outside = {}, None
    if external is not None:
        more, outside = read_cohort(external, external_births, external_traces, *rules, _LEAST_BIRTHS_A_FOLD)
        others[protocol.EXTERNAL] = outside.births
        notes += [f"External set: {note}" for note in more.notes + ["its births are simulated."] * more.simulated]
        if shared := count_shared(cohort.births, outside.births):
            raise CervikitError(f"{shared} births of the external set are also in the cohort, exam for exam")
    columns = COLUMNS | {"selection": SELECTION_COLUMNS}
    inputs = table_paths(exams, births, traces, external, external_births, external_traces)
    with RunFolder(
        out, "labor evaluate", folders=("plots",), files=[f"{name}.csv" for name in columns], inputs=inputs
    ) as folder:
        assigned = protocol.assign_folds(len(cohort.births), folds, seed)
        selection = select_predictors(cohort.births, assigned, seed) if select else []
        predictors = [row["predictor"] for row in selection if row["chosen"]] or predictors

        def job(fold: int) -> Callable[[], protocol.Fold]:
            training, validation, test = protocol.split(cohort.births, assigned, fold)
            sets = {protocol.TEST: test, protocol.VALIDATION: validation} | others
            sets |= {protocol.CAESAREANS: cohort.caesareans[fold::folds]} if cohort.caesareans else {}
            return partial(protocol.run_fold, training, sets, features_of(predictors), (seed, fold))

        results = []
        with progress_bar(folds, progress) as advance:
            for result in run_tasks(operator.call, list(map(job, range(folds))), scheduler=scheduler):
                results.append(result)
                advance()
        tables = tabulate(results) | {"selection": selection}
        for name, rows in tables.items():
            write_table(folder.path / f"{name}.csv", columns[name], rows)

        from cervikit.labor.evaluation.plots import draw_plots

        draw_plots(tables, folder.path / "plots")
        cohorts = {"cohort": cohort.describe(), "external": outside and outside.describe()}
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
