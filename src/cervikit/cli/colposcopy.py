"""`cervikit colposcopy`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer
from typer import Argument, Option

from cervikit import CervikitError
from cervikit.cli.corrections import parse_corrections
from cervikit.cli.options import Model, Out, Patients, Prune, Scheduler, finish
from cervikit.core.runs.records import FAILED

app = typer.Typer(help="Align colposcopy sequences, outline the cervix and map its whitening.", no_args_is_help=True)

Method = Literal["default", "paper", "paper-red", "paper-green", "paper-blue", "paper-grey"]
Sequences = Annotated[
    list[Path], Argument(metavar="SEQUENCE...", help="Folders of photos, videos, or multi-frame TIFF or DICOM files.")
]
Reference = Annotated[
    str | None,
    Option(metavar="FRAME", help="A frame's number, from 0, or a photo's name. Default: the first good one."),
]
Every = Annotated[
    float | None, Option(metavar="SECONDS", help="Take a video's best frame in so many seconds. Default: all.")
]
PaperModel = Annotated[
    str | None, Option("--model", metavar="MODEL", help="The paper's network from `train`. Default: the bundled one.")
]
Segmenter = Annotated[str | None, Option(metavar="MODEL", help="A segmenter from `train`. Default: the bundled one.")]


@app.command()
def align(
    sequences: Sequences,
    out: Out,
    fields: Annotated[bool, Option("--fields", help="Also save each displacement field.")] = False,
    method: Method = "default",
    reference: Reference = None,
    every: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Take a video's best frame in so many seconds, or all with 0. Default: 1."),
    ] = None,
    interval: Annotated[
        float | None, Option(metavar="SECONDS", help="Between frames, in place of their own times.")
    ] = None,
    times: Annotated[
        Path | None, Option(metavar="TABLE", help="The photos' times: the columns file and time_s.")
    ] = None,
    baseline: Annotated[
        int | None, Option(metavar="COUNT", help="How many frames at the start are from before the acid.")
    ] = None,
    acid_time: Annotated[
        str | None,
        Option(metavar="SECONDS", help="When the acid was applied, after the first frame; or `swab`, as one arrives."),
    ] = None,
    sequence_table: Annotated[
        Path | None,
        Option(
            "--sequences",
            metavar="TABLE",
            help="Each sequence's own options: the column sequence, and any of reference, acid_time, baseline, region.",
        ),
    ] = None,
    fixed_light: Annotated[
        bool, Option("--fixed-light", help="The camera's white balance is locked, so the light's colour is constant.")
    ] = False,
    region: Annotated[
        list[str] | None,
        Option(
            metavar="[SEQUENCE=]MASK",
            help="A mask of the reference, for a curve of its own. Name its sequence if there are several. "
            "May be repeated.",
        ),
    ] = None,
    cervix: Annotated[
        list[str] | None, Option(metavar="[SEQUENCE=]MASK", help="A corrected outline. It is kept for later runs.")
    ] = None,
    lesions: Annotated[list[str] | None, Option(metavar="[SEQUENCE=]MASK", help="Corrected lesions, likewise.")] = None,
    os: Annotated[
        list[str] | None, Option(metavar="[SEQUENCE=]X,Y", help="A corrected os, or `hidden`, likewise.")
    ] = None,
    reader: Annotated[str | None, Option(metavar="NAME", help="Who made those corrections.")] = None,
    model: PaperModel = None,
    segmenter: Segmenter = None,
    scheduler: Scheduler = None,
    prune: Prune = False,
) -> None:
    """Align each sequence to its reference, and measure its whitening."""
    from cervikit import colposcopy
    from cervikit.colposcopy.alignment.tables import whitening_rows

    run = colposcopy.align(
        sequences,
        out,
        method=method,
        fields=fields,
        reference=reference,
        every=every,
        interval=interval,
        times=times,
        baseline=baseline,
        acid_time=_acid_time(acid_time),
        sequence_table=sequence_table,
        fixed_light=fixed_light,
        regions=_regions(region or []),
        corrections=parse_corrections(cervix or [], lesions or [], os or []),
        reader=reader,
        prune=prune,
        model=model,
        segmenter=segmenter,
        scheduler=scheduler,
        progress=True,
    )
    notes = list(run.notes)
    failures = []
    for result in run.results:
        failures += [f"{frame.file}: {frame.reason}" for frame in result.frames if frame.status == FAILED]
        notes += [f"{result.name}: {note}" for note in result.notes]
        if result.no_whitening:
            notes.append(f"{result.name}: no whitening curves: {result.no_whitening}")
        elif result.no_lesions:
            notes.append(f"{result.name}: lesions were not searched for: {result.no_lesions}")
    for row in whitening_rows(run.results):
        if row.reason:
            notes.append(f"{row.sequence}: no peak for {row.region}: {row.reason}")
    finish(out, _describe_counts(run.counts), notes=notes, failures=failures)


@app.command()
def export(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A folder that `align` wrote.")], out: Out
) -> None:
    """Write the corrected cervix outlines as a set for `train`."""
    from cervikit import colposcopy

    print(f"Corrected outlines: {colposcopy.export_dataset(results, out)}, in {out}")


@app.command()
def segment(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Photos, videos, or folders of them.")],
    out: Out,
    model: Model = None,
    scheduler: Scheduler = None,
    prune: Prune = False,
) -> None:
    """Outline the cervix in each photo."""
    from cervikit import colposcopy

    found = colposcopy.segment(inputs, out, model=model, scheduler=scheduler, prune=prune, progress=True)
    failures = [f"{outline.file}: {outline.reason}" for outline in found.outlines if outline.status == FAILED]
    finish(out, _describe_counts(found.counts), notes=found.notes, failures=failures)


@app.command()
def train(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Sequences; or images/ with masks/, or COCO files.")],
    out: Out,
    task: Annotated[Literal["align", "segment"] | None, Option(help="Default: segment if DATA has masks.")] = None,
    method: Annotated[
        Literal["default", "paper"], Option(help="Of the segmenter: the small network, or the paper's DETR.")
    ] = "default",
    patients: Patients = None,
    one_image_per_patient: Annotated[
        bool, Option("--one-image-per-patient", help="No patient has two images, so no table is needed.")
    ] = False,
    backbone: Annotated[
        Path | None,
        Option(metavar="DIR", help="A copy of timm/resnet18.a1_in1k or, for the DETR, facebook/detr-resnet-50."),
    ] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="Default: 608x416 for the DETR, 64x48 to align.")] = None,
    every: Every = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="To align: don't start from the bundled weights.")
    ] = False,
    steps: int = 1500,
    seed: int = 0,
    labelled_by: Annotated[str, Option(help="For the model's card.")] = "not stated",
    licence: Annotated[str, Option(help="The data's, for the model's card.")] = "not stated",
) -> None:
    """Train a segmenter, or the paper's registration network. Run it again to resume."""
    from cervikit import colposcopy

    if task is None:
        task = "segment" if any(map(_has_masks, data)) else "align"
    # Each task has its own default size.
    sized: dict[str, Any] = {"size": _size(size)} if size else {}
    if task == "align":
        if patients or backbone or one_image_per_patient:
            raise CervikitError("--patients, --one-image-per-patient and --backbone apply only to --task segment")
        training = colposcopy.train_aligner(
            data,
            out,
            every=every,
            from_scratch=from_scratch,
            steps=steps,
            seed=seed,
            licence=licence,
            progress=True,
            **sized,
        )
    else:
        training = colposcopy.train_segmenter(
            data,
            out,
            method=method,
            patients=patients,
            one_image_per_patient=one_image_per_patient,
            backbone=backbone,
            labelled_by=labelled_by,
            steps=steps,
            seed=seed,
            licence=licence,
            progress=True,
            **sized,
        )
    lines = [f"{score.split}, {score.model}: Dice {score.dice:.3f}" for score in training.split_scores]
    finish(out, "\n".join([*lines, f"Model: {training.model}"]), notes=training.notes)


@app.command()
def evaluate(
    sequences: Sequences,
    out: Out,
    method: Annotated[
        list[str] | None, Option(metavar="METHOD", help="As for `align`. May be repeated. Default: default and paper.")
    ] = None,
    reference: Reference = None,
    every: Every = None,
    model: PaperModel = None,
    segmenter: Segmenter = None,
    scheduler: Scheduler = None,
) -> None:
    """Score alignment by the overlap of cervix masks, and against known motion."""
    from cervikit import colposcopy

    methods = cast(list[Method], method or ["default", "paper"])  # `evaluate` checks them
    found = colposcopy.evaluate(
        sequences,
        out,
        methods=methods,
        reference=reference,
        every=every,
        model=model,
        segmenter=segmenter,
        scheduler=scheduler,
        progress=True,
    )
    lines = []
    for summary in found.method_summaries:
        line = f"{summary.method:12}Dice {summary.means.dice or 0:.3f}"
        if summary.means.error_px is not None:
            line += f", error {summary.means.error_px:.2f} px"
        lines.append(line)
    failures = [f"{score.sequence}: {score.reason}" for score in found.failed]
    finish(out, "\n".join(lines), notes=found.notes, failures=failures)


@app.command()
def simulate(
    out: Out,
    photo: Annotated[Path | None, Option(metavar="FILE", help="The tissue to move. Default: a drawn cervix.")] = None,
    size: Annotated[str, Option(metavar="WxH")] = "1024x768",
    frames: int = 17,
    motion: Annotated[float, Option(help="1 moves the tissue by about 5% of the width.")] = 1.0,
    whitening: Annotated[float, Option(help="The white layer's greatest opacity, from 0 to 1.")] = 0.35,
    seed: int = 0,
) -> None:
    """Write a simulated sequence with its true motion and whitening."""
    from cervikit import colposcopy

    colposcopy.write_simulation(
        out, photo=photo, size=_size(size), frames=frames, motion=motion, whitening=whitening, seed=seed
    )
    finish(out, f"{frames} simulated frames: {out / 'simulated'}")


def _acid_time(text: str | None) -> float | Literal["swab"] | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return cast(Literal["swab"], text)  # `align` checks it


def _has_masks(path: Path) -> bool:
    is_coco_file = path.suffix.lower() == ".json"
    return is_coco_file or any(path.glob("**/masks")) or any(path.glob("**/labels*"))


def _regions(given: list[str]) -> dict[str, Path] | dict[str, dict[str, Path]]:
    """MASK and SEQUENCE=MASK, as `align` takes them. A region is named after its file."""
    without_sequence: dict[str, Path] = {}
    by_sequence: dict[str, dict[str, Path]] = {}
    for text in given:
        if "=" in text and not Path(text).exists():
            sequence, _, text = text.partition("=")
            regions = by_sequence.setdefault(Path(sequence).name, {})
        else:
            regions = without_sequence
        path = Path(text)
        if path.stem in regions:
            raise CervikitError("two regions have the same file name; rename one")
        regions[path.stem] = path
    if without_sequence and by_sequence:
        raise CervikitError("name the sequence of every --region, or of none")
    return by_sequence or without_sequence


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().replace("×", "x").partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise CervikitError(f"expected --size like 1024x768, not {text!r}")
    return int(width), int(height)


def _describe_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.items())
