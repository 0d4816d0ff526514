"""`cervikit ultrasound`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from cervikit import CervikitError
from cervikit.cli import options
from cervikit.cli.options import parse_names, parse_scale

if TYPE_CHECKING:
    from cervikit.ultrasound.results.tables import MeasurementRow

app = typer.Typer(help="Cervical length and shape from transvaginal ultrasound.", no_args_is_help=True)


@app.command()
def measure(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images, DICOM files, videos, or folders of them.")
    ],
    out: options.Out,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.Scales = None,
    override_scale: Annotated[
        bool, Option("--override-scale", help="Use your scale even where a file has one.")
    ] = False,
    from_masks: Annotated[bool, Option("--from-masks", help="The inputs are masks; no model is used.")] = False,
    classes: options.Classes = None,
    model: options.Model = None,
    uterus: Annotated[
        Literal["left", "right"] | None, Option(help="Its side of the image. Default: detect it.")
    ] = None,
    dicom: Annotated[bool, Option("--dicom", help="Also write DICOM SEG and SR, FHIR and .seg.nrrd.")] = False,
    salt_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="A secret that makes patient keys equal across runs.", exists=True, dir_okay=False),
    ] = None,
    prune: options.Prune = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Segment each image and measure its cervix."""
    from cervikit import ultrasound

    run = ultrasound.measure(
        inputs,
        out,
        mm_per_pixel=parse_scale(mm_per_pixel),
        scales=scales,
        override_scale=override_scale,
        from_masks=from_masks,
        classes=classes,
        model=model,
        uterus=uterus,
        dicom=dicom,
        prune=prune,
        salt=salt_file.read_bytes() if salt_file else None,
        scheduler=scheduler,
        progress=True,
    )
    rows = run.measurements
    failures = [f"{row.file}: {row.reason}" for row in rows if row.status == "failed"] + run.export_failures
    if len(rows) == 1 and not failures:
        print(_one_result(rows[0]))
    options.finish(out, _tally(rows), notes=run.notes, failures=failures)


def _one_result(row: "MeasurementRow") -> str:
    from cervikit.ultrasound.measurement.caliper import length_text

    final = row.final
    if row.final_status == "rejected":
        return "Rejected by a reviewer"
    if row.final_status != "measured":
        return f"Refused: {row.reason}"
    if final.caliper_mm is None:
        return f"{final.length_px:.0f} pixels (no scale)"
    return f"{length_text(final.caliper_mm, final.length_px)} by calipers ({final.length_mm:.1f} mm traced)"


def _tally(rows: Sequence["MeasurementRow"]) -> str:
    """Of the final results, as in the report."""
    counts = Counter(row.final_status for row in rows)
    tally = ", ".join(f"{counts[status]} {status}" for status in ("measured", "refused", "failed"))
    if counts["rejected"]:
        tally += f", {counts['rejected']} rejected"
    if reviewed := sum(row.reviewed is not None for row in rows):
        tally += f"; {reviewed} reviewed"
    if short := sum(bool(row.final.short) for row in rows):
        tally += f"; {short} short"
    return tally


@app.command()
def train(
    data: options.Data,
    out: options.Out,
    method: Annotated[
        Literal["fine-tune", "paper"] | None,
        Option(help="Fine-tune the bundled model (default), or train the paper's ensemble."),
    ] = None,
    architecture: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="segresnet, unet, residual-unet, dynunet, attention-unet or unetr. Repeat it for an ensemble.",
        ),
    ] = None,
    patients: options.Patients = None,
    one_image_per_patient: Annotated[
        bool, Option("--one-image-per-patient", help="No patient has two images, so no table is needed.")
    ] = False,
    balance: Annotated[
        str | None, Option(metavar="COLUMN", help="Balance the split on this column of the patients table.")
    ] = None,
    classes: options.Classes = None,
    labelled: options.Labelled = None,
    check: Annotated[bool, Option("--check", help="Only check the data, split it and compare the raters.")] = False,
    model: options.Model = None,
    steps: Annotated[int, Option(help="Of fine-tuning.")] = 600,
    epochs: Annotated[int, Option(help="At most, for each of the paper's networks.")] = 50,
    optimiser: Literal["adam", "sgd"] = "adam",
    learning_rate: Annotated[
        float | None, Option(help="Default: 0.0003 to fine-tune, 0.001 for the paper's networks.")
    ] = None,
    dropout: float = 0.1,
    residual_units: int = 2,
    search: Annotated[bool, Option("--search", help="Try the paper's grid of those four settings.")] = False,
    trials: Annotated[int | None, Option(help="Try only this many points of the grid for each architecture.")] = None,
    seed: int = 0,
    labelled_by: Annotated[str, Option(help="For the model's card.")] = "not stated",
    licence: Annotated[str, Option(help="The data's, for the model's card.")] = "not stated",
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model on your own labels. Run it again to resume."""
    from cervikit.ultrasound import study

    if architecture and method == "fine-tune":
        raise CervikitError("--architecture names one of the paper's networks, which --method fine-tune does not use")
    settings = study.TrainingOptions(
        architectures=tuple(architecture or (study.PAPER_ENSEMBLE if method == "paper" else ())),
        seed=seed,
        learning_rate=learning_rate,
        steps=steps,
        epochs=epochs,
        optimiser=optimiser,
        dropout=dropout,
        residual_units=residual_units,
        search=search,
        trials=trials,
    )
    training = study.train(
        data,
        out,
        settings,
        patients=patients,
        one_image_per_patient=one_image_per_patient,
        balance=balance,
        classes=classes,
        labelled=parse_names(labelled),
        base=model,
        labelled_by=labelled_by,
        licence=licence,
        check_only=check,
        progress=True,
        scheduler=scheduler,
    )
    summary = f"Model: {training.model}" if training.model else "The data is ready to train on."
    options.finish(out, summary, notes=training.notes)


@app.command()
def evaluate(
    data: options.Data,
    out: options.Out,
    model: options.Model = None,
    split: options.Split = None,
    patients: options.Patients = None,
    classes: options.Classes = None,
    labelled: options.Labelled = None,
    remove_islands: options.RemoveIslands = False,
    lengths: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Sonographers' lengths: file and length_mm. DATA is then images, or results of `measure`.",
        ),
    ] = None,
    length: Annotated[
        Literal["caliper", "traced", "straight", "two-segment"], Option(help="Which of ours to compare with theirs.")
    ] = "caliper",
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.Scales = None,
) -> None:
    """Score a model against masks, or its lengths against sonographers'."""
    from cervikit.ultrasound import study

    if not lengths:
        if mm_per_pixel or scales or length != "caliper":
            raise CervikitError("--length, --mm-per-pixel and --scales apply only with --lengths")
        _score_masks(data, out, [model], split, patients, classes, labelled, remove_islands)
        return
    if split or patients or classes or labelled or remove_islands:
        raise CervikitError(
            "--split, --patients, --classes, --labelled and --remove-islands apply only to masks, not with --lengths"
        )
    scale = parse_scale(mm_per_pixel)
    agreement = study.evaluate_lengths(
        data, lengths, out, length=length, model=model, mm_per_pixel=scale, scales=scales, progress=True
    )
    summary = agreement.summary
    lines = [f"The {agreement.length}: {summary.compared} compared, {summary.not_compared} not"]
    if differences := summary.differences:
        limits = f"{differences.lower_limit_mm:.1f} to {differences.upper_limit_mm:.1f} mm"
        lines.append(f"Bias {differences.bias_mm:.1f} mm; limits of agreement {limits}")
    failures = [f"{pair.file}: {pair.reason}" for pair in agreement.pairs if pair.status == "failed"]
    options.finish(out, "\n".join(lines), notes=agreement.notes, failures=failures)


@app.command()
def compare(
    data: options.Data,
    out: options.Out,
    model: Annotated[
        list[str], Option("--model", metavar="MODEL", help="A model folder, or `bundled`. Give two or more.")
    ],
    split: options.Split = None,
    patients: options.Patients = None,
    classes: options.Classes = None,
    labelled: options.Labelled = None,
    remove_islands: options.RemoveIslands = False,
) -> None:
    """Score several models on the same masks, and test their differences."""
    if len(model) < 2:
        raise CervikitError("give --model at least twice; `evaluate` scores a single model")
    _score_masks(data, out, model, split, patients, classes, labelled, remove_islands)


def _score_masks(
    data: list[Path],
    out: Path,
    models: Sequence[str | None],
    split: str | None,
    patients: Path | None,
    classes: str | None,
    labelled: str | None,
    remove_islands: bool,
) -> None:
    from cervikit.ultrasound import study

    evaluation = study.compare(
        data,
        out,
        models=models,
        split=split,
        patients=patients,
        classes=classes,
        labelled=parse_names(labelled),
        remove_islands=remove_islands,
        progress=True,
    )
    lines = []
    for scored in evaluation.model_summaries:
        line = f"{scored.model}: {scored.images} images, {scored.refused} refused"
        if scored.fugc_dice is not None:
            line += f"; lip Dice {scored.fugc_dice:.3f}, Hausdorff {scored.fugc_hausdorff:.1f} px"
        lines.append(f"{line} (scored on: {scored.basis.scored_on})")
    options.finish(out, "\n".join(lines), notes=evaluation.notes)
