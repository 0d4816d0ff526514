"""`cervikit labor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from cervikit import CervikitError
from cervikit.cli.options import Out, Prune, Scheduler, finish, parse_names

if TYPE_CHECKING:
    from cervikit.labor import Charting, GuidelineResults, Predictions

app = typer.Typer(help="Expected dilation and station in labor, from pelvic exams.", no_args_is_help=True)

Exams = Annotated[
    Path, Argument(metavar="EXAMS", help="CSV, Excel or Parquet: birth, time, dilation, effacement, station.")
]
Births = Annotated[
    Path | None, Option(metavar="TABLE", help="One row a birth: its facts, epidural_time, rupture_time.")
]
Traces = Annotated[
    Path | None, Option(metavar="TABLE", help="Pressure recordings to count in: record, birth, start_time.")
]
Preselected = Annotated[
    bool, Option("--preselected", help="The exams are only of births that should define what is normal.")
]
Columns = Annotated[
    list[str] | None, Option(metavar="MAP", help="Your headings: birth=CSN,dilation=SVE. May be repeated.")
]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="For dates such as 03/04/2026.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="Of timestamps without an offset, like Europe/Paris.")]
Station = Annotated[Literal["fifths", "thirds"], Option(help="The scale of a station written without /3 or /5.")]
SkipRules = Annotated[
    str | None, Option(metavar="RULES", help="Inclusion rules not to apply, like nulliparous,apgar_5.")
]
SkipInvalid = Annotated[
    bool, Option("--skip-invalid", help="Leave out births with impossible rows, instead of stopping.")
]


@app.command()
def fit(
    exams: Exams,
    out: Annotated[Path, Option("--out", metavar="MODEL", help="The folder for the model.")],
    births: Births = None,
    preselected: Preselected = False,
    traces: Traces = None,
    method: Annotated[
        Literal["default", "paper", "paper-adapted"],
        Option(help="The paper's Gaussian process is its 5p, or adapted its 5b."),
    ] = "default",
    columns: Columns = None,
    date_order: DateOrder = None,
    timezone: Timezone = None,
    station: Station = "fifths",
    skip_rules: SkipRules = None,
    skip_invalid: SkipInvalid = False,
    seed: int = 0,
) -> None:
    """Fit a model to your own cohort."""
    from cervikit import labor
    from cervikit.labor.models.scores import ALL

    model = labor.fit(
        exams,
        out,
        births=births,
        preselected=preselected,
        traces=traces,
        method=method,
        charting=_charting(columns, date_order, timezone, station),
        skip_rules=parse_names(skip_rules) or (),
        skip_invalid=skip_invalid,
        seed=seed,
        progress=True,
    )
    cohort = model.card.cohort
    counts = f"{cohort.births} births, {cohort.exams} exams"
    if removed := ", ".join(f"{name} {count}" for name, count in cohort.births_removed.items() if count):
        counts += f"; births removed: {removed}"
    print(counts)
    lines = []
    for score in model.card.scores:
        if score.by == ALL:
            accuracy = f"RMSE {score.rmse:.2f}; {score.coverage:.0f}% in the 90% interval"
            lines.append(f"On births set aside, {score.output}: {accuracy}")
    finish(out, "\n".join(lines), notes=model.notes)


@app.command()
def predict(
    exams: Exams,
    model: Annotated[
        str, Option("--model", metavar="MODEL", help="A folder from `fit`, or `example` for the simulated model.")
    ],
    out: Out,
    births: Births = None,
    traces: Traces = None,
    columns: Columns = None,
    date_order: DateOrder = None,
    timezone: Timezone = None,
    station: Station = "fifths",
    charts: Annotated[bool, Option(help="Draw a chart for each birth.")] = True,
    prune: Prune = False,
) -> None:
    """Set each exam's findings against what was expected before it."""
    from cervikit import labor

    charting = _charting(columns, date_order, timezone, station)
    result = labor.predict(
        exams,
        out,
        model=model,
        births=births,
        traces=traces,
        charting=charting,
        charts=charts,
        prune=prune,
        progress=True,
    )
    _finish(result, f"{len(result.predictions)} exams predicted in {len(result.summaries)} births", out)


@app.command()
def guidelines(
    exams: Exams,
    out: Out,
    births: Births = None,
    columns: Columns = None,
    date_order: DateOrder = None,
    timezone: Timezone = None,
    prune: Prune = False,
) -> None:
    """Apply WHO's and ACOG's time rules, with no model."""
    from cervikit import labor

    charting = _charting(columns, date_order, timezone)
    result = labor.guidelines(exams, out, births=births, charting=charting, prune=prune, progress=True)
    _finish(result, f"{len(result.exams)} exams", out)


@app.command()
def contractions(
    traces: Annotated[
        list[Path], Argument(metavar="TRACE...", help="WFDB records, tables of time and pressure, or folders.")
    ],
    out: Out,
    columns: Columns = None,
    date_order: DateOrder = None,
    timezone: Timezone = None,
    prune: Prune = False,
    scheduler: Scheduler = None,
) -> None:
    """Find the contractions in uterine pressure."""
    from cervikit import labor

    result = labor.contractions(
        traces, out, charting=_charting(columns, date_order, timezone), prune=prune, scheduler=scheduler, progress=True
    )
    failed = [row["reason"] for row in result.recordings if row["status"] == "failed"]
    summary = f"{len(result.rows)} contractions in {len(result.recordings)} recordings, of which {len(failed)} failed"
    finish(out, summary, notes=result.notes, failures=failed)


@app.command()
def simulate(
    out: Out,
    births: Annotated[int, Option(help="How many.")] = 1000,
    arrested: Annotated[float, Option(metavar="SHARE", help="Of labors that arrest and end in a caesarean.")] = 0.0,
    parous: Annotated[float, Option(metavar="SHARE", help="Of women who have given birth before.")] = 0.0,
    seed: int = 0,
) -> None:
    """Write the exams and births tables of a simulated cohort."""
    from cervikit import labor

    cohort = labor.simulate(births, out, arrested=arrested, parous=parous, seed=seed, progress=True)
    print(f"{len(cohort.exam_rows)} exams of {births} simulated births: {out / 'exams.csv'}, {out / 'births.csv'}")


@app.command()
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
    date_order: DateOrder = None,
    timezone: Timezone = None,
    station: Station = "fifths",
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
        charting=_charting(columns, date_order, timezone, station),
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
    finish(out, "\n".join(lines), notes=evaluation.notes)


def _charting(
    columns: list[str] | None,
    date_order: Literal["dmy", "mdy"] | None,
    timezone: str | None,
    station: Literal["fifths", "thirds"] = "fifths",
) -> "Charting":
    from cervikit.labor import Charting

    mapping = {}
    for text in columns or ():
        pairs = text.split(",") if text.count("=") > 1 else [text]  # a lone heading may contain commas
        for pair in pairs:
            ours, _, theirs = pair.partition("=")
            if not theirs.strip():
                raise CervikitError("expected --columns like birth=CSN,dilation=SVE")
            mapping[ours.strip().lower()] = theirs.strip()
    return Charting(columns=mapping, date_order=date_order, timezone=timezone, station=station)


def _finish(result: "Predictions | GuidelineResults", summary: str, out: Path) -> None:
    finish(out, summary, notes=result.notes, failures=[problem for problem in result.problems if problem.fatal])
