"""`cervikit ultrasound evaluate` and `compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from cervikit import CervikitError
from cervikit.cli import options
from cervikit.cli.options import parse_names, parse_scale

if TYPE_CHECKING:
    from cervikit.ultrasound.evaluation.agreement import Comparison
    from cervikit.ultrasound.evaluation.reader_agreement import RaterAgreement


def evaluate(
    data: Annotated[
        list[Path],
        Argument(metavar="DATA...", help="Results of `measure`; or folders of images/ and masks/, nnU-Net or COCO."),
    ],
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
            help="Sonographers' lengths: length_mm, by file or by visit. DATA is then images, or results of `measure`.",
        ),
    ] = None,
    length: Annotated[
        Literal["as-drawn", "caliper", "traced", "straight", "two-segment"] | None,
        Option(help="Which of ours to compare with theirs. Default: as-drawn, or caliper with --lengths."),
    ] = None,
    reviewed: Annotated[
        bool | None,
        Option(
            "--reviewed/--automatic",
            help="Count reviewers' corrections, or the model's own lengths. Default: reviewed only with --lengths.",
            show_default=False,
        ),
    ] = None,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.Scales = None,
) -> None:
    """Check results against readers, or sonographers' calipers, reports or table; or score a model against masks."""
    from cervikit.core.datasets.layouts import is_labelled_set
    from cervikit.ultrasound import study
    from cervikit.ultrasound.commands.agreement import are_results

    if not (lengths or are_results(data)):
        if mm_per_pixel or scales or length or reviewed is not None:
            raise CervikitError(
                "--length, --reviewed, --automatic, --mm-per-pixel and --scales apply only with --lengths, "
                "or to results of `measure`"
            )
        if any(are_results(path) for path in data):
            raise CervikitError(
                "give one folder of results at a time; to check several archives, measure them together"
            )
        if all(path.is_dir() and not is_labelled_set(path) for path in data):
            raise CervikitError(
                f"{data[0]}: expected images/ and masks/ folders, nnU-Net's dataset.json, or a COCO .json file. "
                "To check against sonographers, run `measure` first and give its results"
            )
        _score_masks(data, out, [model], split, patients, classes, labelled, remove_islands)
        return
    if split or patients or classes or labelled or remove_islands:
        raise CervikitError(
            "--split, --patients, --classes, --labelled and --remove-islands apply only to masks, "
            "not with --lengths or to results of `measure`"
        )
    if lengths:
        agreement = study.evaluate_lengths(
            data,
            lengths,
            out,
            length=length or "caliper",
            reviewed=reviewed is not False,
            model=model,
            mm_per_pixel=parse_scale(mm_per_pixel),
            scales=scales,
            progress=True,
        )
    elif mm_per_pixel or scales:
        raise CervikitError(f"{data[0]}: these are finished results, so a scale can't apply; measure again with it")
    else:
        agreement = study.evaluate_calipers(
            data[0], out, length=length or "as-drawn", reviewed=bool(reviewed), model=model
        )
    lines = list(map(_reader_line, agreement.readers))
    if agreement.pairs:
        lines.append(f"The {agreement.length}, {'as reviewed' if agreement.reviewed else 'as the model gave it'}")
    for comparison in (agreement.by_image, agreement.by_visit):
        if comparison.pairs:
            lines += _headlines(comparison)
    failures = [f"{pair.file}: {pair.reason}" for pair in agreement.pairs if pair.status == "failed"]
    options.finish(out, "\n".join(lines), notes=agreement.notes, failures=failures)


def _reader_line(pair: "RaterAgreement") -> str:
    figures = [f"{pair.n} compared"]
    if pair.icc is not None:
        figures.append(f"ICC {pair.icc:.2f}")
    if pair.lower_limit_mm is not None:
        figures.append(f"limits of agreement {pair.lower_limit_mm:.1f} to {pair.upper_limit_mm:.1f} mm")
    if pair.kappa is not None:
        figures.append(f"kappa at 25 mm {pair.kappa:.2f}")
    line = f"{pair.first} minus {pair.second}: {', '.join(figures)}"
    return f"{line} ({pair.note})" if pair.note else line


def _headlines(comparison: "Comparison") -> list[str]:
    summary = comparison.summary
    lines = [f"By {comparison.by}: {summary.compared} compared, {summary.not_compared} not"]
    if differences := summary.differences:
        bias = comparison.overall["bias_mm"]
        interval = "no interval" if bias.low is None else f"95% interval {bias.low:.1f} to {bias.high:.1f}"
        limits = f"{differences.lower_limit_mm:.1f} to {differences.upper_limit_mm:.1f} mm"
        lines.append(f"  Bias {differences.bias_mm:.1f} mm ({interval}); limits of agreement {limits}")
    if comparison.figures:
        refused = comparison.overall["refused"]
        short = comparison.overall["short_refused_or_missed"]
        line = f"  Refused {refused.count or 0} of {refused.n}"
        lines.append(f"{line}; of {short.n} short, {short.count} refused or missed" if short.n else line)
    return lines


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
