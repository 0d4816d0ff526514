"""`train`: check the data, split it, train, and score the result on the patients that were kept apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.metrics import dice
from cervikit.core.datasets.split import split_cases
from cervikit.core.datasets.unused import unused_files, without_masks
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.extras import require
from cervikit.core.files import hash_json
from cervikit.core.models.folder import ModelFolder
from cervikit.core.models.held_out import count_seen, seen_notes
from cervikit.core.reports.html import write_report
from cervikit.core.reports.plots import panels, save_figure
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.writing import write_table
from cervikit.ultrasound.evaluation.dataset import SHARES, load_cases
from cervikit.ultrasound.evaluation.raters import fleiss_kappa, majority_vote
from cervikit.ultrasound.evaluation.scores import Row, score_models
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.model import TASK, Model
from cervikit.ultrasound.segmentation.scan_area import find_scan_areas
from cervikit.ultrasound.segmentation.user_masks import ClassesLike
from cervikit.ultrasound.training.options import TrainingOptions

_EPOCH_COLUMNS = ("trial", "epoch", "loss", "validation_loss", "validation_dice")
_LIMITS = [
    "Scored only on the patients kept apart from its own training data.",
    "Research software, not a medical device.",
]


@dataclass(frozen=True)
class Training:
    """`model` is None after a check alone. `figures` are Dice scores on the validation and test patients."""

    folder: Path
    model: Path | None
    splits: list[Row]
    raters: list[Row]
    kappa: float | None
    figures: list[Row]
    notes: list[str] = field(default_factory=list)


def train(
    data: Paths,
    out: Path | str,
    options: TrainingOptions | None = None,
    *,
    patients: TableLike | None = None,
    one_image_per_patient: bool = False,
    balance: str | None = None,
    classes: ClassesLike | None = None,
    labelled: Sequence[str] | None = None,
    base: Path | str | None = None,
    labelled_by: str = "not stated",
    licence: str = "not stated",
    check_only: bool = False,
    scheduler: str | None = None,
) -> Training:
    """Run again with the same data and options, it resumes from `out`'s checkpoints."""
    options = options or TrainingOptions()
    if not check_only:
        require("train")
    if base and options.architectures:
        raise CervikitError("--model is the model to fine-tune; the paper's networks start from scratch")
    if scheduler and not options.architectures:
        raise CervikitError("--scheduler spreads the paper's networks and their search; fine-tuning is one task")
    start = None if options.architectures else Model(base)
    sets = as_paths(data)
    cases = load_cases(sets, classes=classes, labelled=labelled, patients=patients, balance=balance)
    cases = split_cases(cases, SHARES, seed=options.seed, one_image_per_patient=one_image_per_patient)
    _check_trainable(cases, options)
    passed_over = unused_files(sets, cases, patients)
    if options.architectures:
        passed_over += without_masks(cases)
    files = ("split.csv", "raters.csv", "epochs.csv", "epochs.png")
    inputs = [case.entry.path for case in cases] + ([start.folder.path / "card.json"] if start else [])
    with RunFolder(
        out, "ultrasound train", folders=("model", "members", "checkpoints"), files=files, inputs=inputs
    ) as folder:
        write_table(
            folder.path / "split.csv",
            ("file", "patient", "split"),
            ({"file": case.name} | vars(case) for case in cases),
        )
        splits, (raters, kappa) = _count_splits(cases), _rater_agreement(cases)
        write_table(folder.path / "raters.csv", ("rater", "images", *NAMES[1:]), raters)
        notes = write_passed_over(folder.path, passed_over)
        if options.architectures and not all(case.has_mask for case in cases):
            notes.append("The paper's method has no use for unlabelled images, so they were left out.")
        epochs = []
        figures: list[Row] = []
        if not check_only:
            card = {
                "training_data": {"splits": splits, "licence": licence},
                "labelled_by": labelled_by,
                "limits": _LIMITS,
            }
            epochs = _fit(cases, options, start, folder.path, card, scheduler)
            figures, about_figures = _score(cases, folder.path, start)
            notes += about_figures
            write_table(folder.path / "epochs.csv", _EPOCH_COLUMNS, epochs)
        if epochs:
            _plot(epochs, folder.path / "epochs.png")
        model = None if check_only else folder.path / "model"
        training = Training(folder.path, model, splits, raters, kappa, figures, notes)
        write_report(
            folder.path,
            "ultrasound/train.html",
            title="Training",
            notes=notes,
            training=training,
            plot=bool(epochs),
            classes=NAMES[1:],
        )
        model_hash = training.model and ModelFolder.open(training.model, TASK).hash
        folder.describe(
            model={"sha256": model_hash},
            options=asdict(options) | {"balance": balance},
            results=figures,
            passed_over=len(passed_over),
        )
        return training


def _check_trainable(cases: Sequence[Case], options: TrainingOptions) -> None:
    for split in ("train", "val") if options.architectures else ("train",):
        if not any(case.has_mask and case.split == split for case in cases):
            raise CervikitError(f"no labelled image is in the {split} split")
    for case in cases:
        try:
            if case.has_mask and len(find_scan_areas(case.image().pixels)) > 1:
                raise Refusal("it is a split screen; save each pane as its own image")
        except Refusal as refusal:
            raise CervikitError(f"{case.entry.path}: {refusal}") from refusal


def _fit(
    cases: Sequence[Case], options: TrainingOptions, start: Model | None, out: Path, card: Row, scheduler: str | None
) -> list[Row]:
    from cervikit.ultrasound.training.fine_tune import fine_tune
    from cervikit.ultrasound.training.paper_models import train_paper_models

    # Only the very run that wrote a checkpoint resumes it. A paper trial's own settings are in its file name.
    used = [(case.digest, case.mask_digest, case.labelled, case.patient, case.split) for case in cases]
    run = [asdict(options), start.folder.hash] if start else [options.seed, options.epochs]
    checkpoints = out / "checkpoints" / hash_json([used, run])[:16]
    if not start:
        return train_paper_models(cases, options, out, checkpoints, card, scheduler)
    fine_tune(start, cases, options, out, checkpoints, card)
    return []


def _score(cases: Sequence[Case], out: Path, start: Model | None) -> tuple[list[Row], list[str]]:
    """Score the model, and add the figures to its card. The notes say if it, or its base, has seen those images."""
    trained = Model(out / "model", threads=1)
    models = {"before": start, "trained": trained} if start else {"trained": trained}
    subject = "the model or its base" if start else "the model"
    figures = []
    notes = []
    for split in ("val", "test"):
        kept_apart = [case for case in cases if case.has_mask and case.split == split]
        if not kept_apart:
            continue
        results = score_models(models, kept_apart)
        notes += seen_notes({subject: results["trained"]}, f"{split} images")
        for label, scored in results.items():
            rows = [row for row in scored if row["in_summary"]]
            overlaps = {name: [row["classes"].get(name, {}).get("dice", np.nan) for row in rows] for name in NAMES[1:]}
            counts = {"images": len(rows), "refused": sum(row["status"] != "measured" for row in rows)}
            figures.append({"model": label, "split": split} | counts | _means(overlaps) | count_seen(scored))
    trained.folder.amend(figures=figures)
    return figures, notes


def _means(overlaps: dict[str, list[float]]) -> Row:
    return {
        name: round(float(np.nanmean(values)), 4) if np.isfinite(values).any() else None
        for name, values in overlaps.items()
    }


def _count_splits(cases: Sequence[Case]) -> list[Row]:
    groups = {split: [case for case in cases if case.split == split] for split in SHARES}
    return [
        {
            "split": split,
            "patients": len({case.patient for case in group}),
            "labelled": sum(case.has_mask for case in group),
            "unlabelled": sum(not case.has_mask for case in group),
        }
        for split, group in groups.items()
    ]


def _rater_agreement(cases: Sequence[Case]) -> tuple[list[Row], float | None]:
    """Each rater's Dice against the vote, and Fleiss' kappa, both averaged over the images with several raters."""
    overlaps: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    kappas = []
    for ratings in (case.ratings() for case in cases if len(case.entry.masks) > 1):
        vote = majority_vote(list(ratings.values()))
        kappas.append(fleiss_kappa(list(ratings.values())))
        for rater, mask in ratings.items():
            for value, name in enumerate(NAMES[1:], 1):
                overlaps[rater][name].append(dice(mask == value, vote == value))
    raters = [
        {"rater": rater, "images": len(found[NAMES[1]])} | _means(found) for rater, found in sorted(overlaps.items())
    ]
    return raters, float(np.mean(kappas)) if kappas else None


def _plot(epochs: list[Row], path: Path) -> None:
    figure, axes = panels(3)
    for panel, column in zip(axes, _EPOCH_COLUMNS[2:], strict=True):
        for trial in dict.fromkeys(epoch["trial"] for epoch in epochs):
            own = [epoch for epoch in epochs if epoch["trial"] == trial]
            panel.plot([epoch["epoch"] for epoch in own], [epoch[column] for epoch in own], ".-", label=trial)
        panel.set(title=column.replace("_", " ").capitalize().replace("dice", "Dice"), xlabel="Epoch")
    if len(axes[0].lines) <= 10:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
