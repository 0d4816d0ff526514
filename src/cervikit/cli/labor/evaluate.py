"""`cervikit labor evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cervikit.cli.labor.options import (
    Births,
    Columns,
    DateOrder,
    Exams,
    Mapping,
    Preselected,
    SkipInvalid,
    SkipRules,
    Station,
    Timezone,
    Traces,
    charting_of,
)
from cervikit.cli.options import Out, Scheduler, finish, parse_names


def evaluate(
    exams: Exams,
    out: Out,
    births: Births = None,
    preselected: Preselected = False,
    traces: Traces = None,
    external: Annotated[
        Path | None, Option(metavar="EXAMS", help="A second cohort, to test each fold's models on.")
    ] = None,
    external_births: Births = None,
    external_traces: Traces = None,
    folds: int = 10,
    predictors: Annotated[str | None, Option(metavar="NAMES", help="For the paper's models. Default: its six.")] = None,
    select_predictors: Annotated[bool, Option("--select-predictors", help="Choose those from the data.")] = False,
    columns: Columns = None,
    mapping: Mapping = None,
    date_order: DateOrder = None,
    timezone: Timezone = None,
    station: Station = None,
    skip_rules: SkipRules = None,
    skip_invalid: SkipInvalid = False,
    seed: int = 0,
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate the default, the paper's model and its baselines."""
    from cervikit import labor
    from cervikit.labor.evaluation.names import AS_CHARTED

    evaluation = labor.evaluate(
        exams,
        out,
        births=births,
        preselected=preselected,
        traces=traces,
        external=external,
        external_births=external_births,
        external_traces=external_traces,
        folds=folds,
        predictors=parse_names(predictors),
        select=select_predictors,
        charting=charting_of(columns, date_order, timezone, station, mapping),
        skip_rules=parse_names(skip_rules) or (),
        skip_invalid=skip_invalid,
        seed=seed,
        scheduler=scheduler,
        progress=True,
    )
    lines = [
        f"{row.of.data:18}{row.of.model:27}{row.of.output:10}RMSE {row.rmse:.3f}"
        for row in evaluation.results.models
        if row.of.protocol == AS_CHARTED
    ]
    finish(out, "\n".join(["With every exam as charted:", *lines]), notes=evaluation.notes)
