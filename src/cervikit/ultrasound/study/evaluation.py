"""`evaluate` and `compare`: models against a labelled set."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.cells import TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.inputs import Paths
from cervikit.core.metrics import METRICS
from cervikit.core.plots import panels, plain, save_figure
from cervikit.core.report import write_report
from cervikit.core.run_folder import RunFolder
from cervikit.core.tables import write_table
from cervikit.ultrasound.classes import NAMES
from cervikit.ultrasound.masks import ClassesLike
from cervikit.ultrasound.model import Model
from cervikit.ultrasound.study.dataset import load_cases
from cervikit.ultrasound.study.scores import Row, score_cases
from cervikit.ultrasound.study.statistics import compare_models

ModelLike = Model | Path | str | None
_TABLES = {
    "scores.csv": ("model", "file", "class", *METRICS),
    "images.csv": ("model", "file", "status", "reason", "fugc_dice", "fugc_hausdorff"),
    "summary.csv": (
        "model",
        "class",
        "images",
        "missed",
        *(f"{name}{part}" for name in METRICS for part in ("", "_sd")),
    ),
    "tests.csv": ("metric", "test", "first", "second", "patients", "mean_difference", "p", "p_bonferroni"),
}


@dataclass(frozen=True)
class Evaluation:
    """`models` has each model's counts and FUGC scores; the others are the tables of the same names."""

    folder: Path
    models: list[Row]
    summary: list[Row]
    scores: list[Row]
    tests: list[Row]


def evaluate(data: Paths, out: Path | str, *, model: ModelLike = None, **options: Any) -> Evaluation:
    """Score one model, by default the bundled one. The options are those of `compare`."""
    return compare(data, out, models=[model], **options)


def compare(
    data: Paths,
    out: Path | str,
    *,
    models: Sequence[ModelLike] | Mapping[str, ModelLike],
    split: str | None = None,
    patients: TableLike | None = None,
    classes: ClassesLike | None = None,
    labelled: Sequence[str] | None = None,
    remove_islands: bool = False,
    progress: bool = False,
) -> Evaluation:
    """Score each model on the labelled images of `split`, or on all. As in the paper, islands stay by default."""
    loaded = _named(models)
    cases = [case for case in load_cases(data, classes=classes, labelled=labelled, patients=patients) if case.has_mask]
    if split and not (cases := [case for case in cases if case.split == split]):
        raise CervikitError(
            f"no labelled image is in the split {split!r}; give a training run's split.csv as --patients"
        )
    with RunFolder(out, "ultrasound evaluate", files=(*_TABLES, "scores.png")) as folder:
        results = {
            name: score_cases(model, cases, remove_islands=remove_islands, progress=progress)
            for name, model in loaded.items()
        }
        images: list[Row] = [{"model": name} | row for name, rows in results.items() for row in rows]
        scores = [
            {"model": row["model"], "file": row["file"], "class": name} | metrics
            for row in images
            for name, metrics in row["classes"].items()
        ]
        tests = [
            row
            for metric in (METRICS[:3] if len(loaded) > 1 else ())
            for row in compare_models({name: _by_patient(rows, metric) for name, rows in results.items()}, metric)
        ]
        evaluation = Evaluation(
            folder.path, [_overall(name, rows) for name, rows in results.items()], _summary(scores), scores, tests
        )
        for (name, columns), rows in zip(_TABLES.items(), (scores, images, evaluation.summary, tests), strict=True):
            write_table(folder.path / name, columns, rows)
        _plot(evaluation.summary, folder.path / "scores.png")
        unknown = "No patients table was given, so the tests treat each image as another patient."
        write_report(
            folder.path,
            "ultrasound/evaluate.html",
            title="Segmentation scores",
            notes=[unknown] if tests and not all(case.patient for case in cases) else [],
            evaluation=evaluation,
            refused=[row for row in images if row["status"] != "measured"],
            remove_islands=remove_islands,
        )
        hashes = {name: model.folder.hash for name, model in loaded.items()}
        folder.describe(
            models=hashes, options={"split": split, "remove_islands": remove_islands}, results=evaluation.models
        )
        return evaluation


def _named(models: Sequence[ModelLike] | Mapping[str, ModelLike]) -> dict[str, Model]:
    named: dict[str, Model] = {}
    for label, given in models.items() if isinstance(models, Mapping) else (("", model) for model in models):
        model = given if isinstance(given, Model) else Model(given, threads=1)
        name = label or model.name
        named[f"{name} ({len(named) + 1})" if name in named else name] = model
    if not named:
        raise CervikitError("expected at least one model")
    return named


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None and np.isfinite(value)]
    return float(np.mean(known)) if known else None


def _by_patient(rows: list[Row], metric: str) -> Array:
    """Frames of one patient are not independent, so each patient gives one value: her mean over frames and classes."""
    values: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        values[row["patient"]] += [metrics[metric] for metrics in row["classes"].values()]
    return np.array([_mean(found) for found in values.values()], float)


def _overall(name: str, rows: list[Row]) -> Row:
    counts = {"model": name, "images": len(rows), "refused": sum(row["status"] != "measured" for row in rows)}
    return counts | {score: _mean([row.get(score) for row in rows]) for score in ("fugc_dice", "fugc_hausdorff")}


def _summary(scores: list[Row]) -> list[Row]:
    groups = defaultdict(list)
    for row in scores:
        if np.isfinite(row["dice"]):
            groups[row["model"], row["class"]].append(row)
    summary = []
    for (model, name), rows in groups.items():
        row = {
            "model": model,
            "class": name,
            "images": len(rows),
            "missed": sum(not np.isfinite(row["hausdorff"]) for row in rows),
        }
        for metric in METRICS:
            known = [row[metric] for row in rows if np.isfinite(row[metric])]
            row |= {metric: _mean(known), f"{metric}_sd": float(np.std(known, ddof=1)) if len(known) > 1 else None}
        summary.append(row)
    return summary


def _plot(summary: list[Row], path: Path) -> None:
    figure, axes = panels(2)
    models = list(dict.fromkeys(row["model"] for row in summary))
    classes = [name for name in NAMES if any(row["class"] == name for row in summary)]
    for panel, (metric, title) in zip(
        axes, {"dice": "Dice", "hausdorff": "Hausdorff distance (pixels)"}.items(), strict=True
    ):
        for place, model in enumerate(models):
            rows = [row for row in summary if row["model"] == model and row[metric] is not None]
            positions = [classes.index(row["class"]) + (place + 0.5) * 0.8 / len(models) - 0.4 for row in rows]
            spread = [row[f"{metric}_sd"] or 0 for row in rows]
            panel.bar(positions, [row[metric] for row in rows], 0.75 / len(models), yerr=spread, label=plain(model))
        panel.set(
            title=f"{title}, mean and SD",
            xticks=range(len(classes)),
            xticklabels=classes,
            ylim=(0, 1 if metric == "dice" else None),
        )
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
