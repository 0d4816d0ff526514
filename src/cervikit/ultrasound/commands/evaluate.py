"""`evaluate` and `compare`: models against a labelled set."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.metrics import METRICS
from cervikit.core.datasets.unused import unused_files, without_masks
from cervikit.core.errors import CervikitError
from cervikit.core.models.held_out import IMAGE_COLUMNS, SUMMARY_COLUMNS, count_seen, scored_on, seen_notes
from cervikit.core.reports.html import write_report
from cervikit.core.reports.plots import panels, plain, save_figure
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.writing import write_table
from cervikit.ultrasound.evaluation.dataset import load_cases
from cervikit.ultrasound.evaluation.scores import Row, score_models
from cervikit.ultrasound.evaluation.statistics import compare_models
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.segmentation.user_masks import ClassesLike

ModelLike = Model | Path | str | None
_TABLES = {
    "scores.csv": ("model", "file", "class", *METRICS, *IMAGE_COLUMNS),
    "images.csv": ("model", "file", "status", "reason", "fugc_dice", "fugc_hausdorff", *IMAGE_COLUMNS),
    "summary.csv": (
        "model",
        "class",
        "images",
        "missed",
        *(f"{name}{part}" for name in METRICS for part in ("", "_sd")),
        *SUMMARY_COLUMNS,
    ),
    "tests.csv": ("metric", "test", "first", "second", "patients", "mean_difference", "p", "p_bonferroni", "scored_on"),
}
_TESTED_METRICS = METRICS[:3]


@dataclass(frozen=True)
class Evaluation:
    """`models` has each model's counts and FUGC scores; `notes` head the report; the others are tables."""

    folder: Path
    models: list[Row]
    summary: list[Row]
    scores: list[Row]
    tests: list[Row]
    notes: list[str] = field(default_factory=list)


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
    """Score each model on the labelled images of `split`, or on all. As in the paper, islands stay by default.

    The figures leave out the images that any of the models learnt from, unless that would leave none.
    """
    loaded = _named(models)
    sets = as_paths(data)
    every_case = load_cases(sets, classes=classes, labelled=labelled, patients=patients)
    in_split = [case for case in every_case if not split or case.split == split]
    cases = [case for case in in_split if case.has_mask]
    if not cases:
        raise CervikitError(
            f"no labelled image is in the split {split!r}; give a training run's split.csv as --patients"
        )
    passed_over = unused_files(sets, every_case, patients) + without_masks(in_split)
    with RunFolder(out, "ultrasound evaluate", files=(*_TABLES, "scores.png")) as folder:
        results = score_models(loaded, cases, remove_islands=remove_islands, progress=progress)
        images: list[Row] = [{"model": name} | row for name, rows in results.items() for row in rows]
        scores = [score for image in images for score in _by_class(image)]
        tests = _tests(results)
        notes = seen_notes(results) + write_passed_over(folder.path, passed_over)
        if tests and not all(case.patient for case in cases):
            notes.append("No patients table was given, so the tests treat each image as another patient.")
        overall = [_overall(name, rows) for name, rows in results.items()]
        evaluation = Evaluation(folder.path, overall, _summary(scores), scores, tests, notes)
        for (name, columns), rows in zip(_TABLES.items(), (scores, images, evaluation.summary, tests), strict=True):
            write_table(folder.path / name, columns, rows)
        _plot(evaluation.summary, folder.path / "scores.png")
        write_report(
            folder.path,
            "ultrasound/evaluate.html",
            title="Segmentation scores",
            notes=notes,
            evaluation=evaluation,
            refused=[row for row in images if row["status"] != "measured"],
            remove_islands=remove_islands,
        )
        folder.describe(
            models={name: model.folder.hash for name, model in loaded.items()},
            options={"split": split, "remove_islands": remove_islands},
            results=overall,
            passed_over=len(passed_over),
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


def _by_class(image: Row) -> list[Row]:
    """An image's rows of scores.csv."""
    shared = {column: image[column] for column in ("model", "file", *IMAGE_COLUMNS)}
    return [shared | {"class": name} | metrics for name, metrics in image["classes"].items()]


def _in_summary(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["in_summary"]]


def _tests(results: Mapping[str, list[Row]]) -> list[Row]:
    if len(results) < 2:
        return []
    chosen = {name: _in_summary(rows) for name, rows in results.items()}
    tests = []
    for metric in _TESTED_METRICS:
        for test in compare_models({name: _by_patient(rows, metric) for name, rows in chosen.items()}, metric):
            models = (test["first"], test["second"]) if "first" in test else chosen
            marks = (row["seen_in_training"] for name in models for row in chosen[name])
            tests.append(test | {"scored_on": scored_on(marks)})
    return tests


def _by_patient(rows: list[Row], metric: str) -> Array:
    """Frames of one patient are not independent, so each patient gives one value: her mean over frames and classes."""
    values: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        values[row["patient"]] += [metrics[metric] for metrics in row["classes"].values()]
    return np.array([_mean(found) for found in values.values()], float)


def _overall(name: str, scored: list[Row]) -> Row:
    rows = _in_summary(scored)
    counts = {"model": name, "images": len(rows), "refused": sum(row["status"] != "measured" for row in rows)}
    means = {score: _mean([row.get(score) for row in rows]) for score in ("fugc_dice", "fugc_hausdorff")}
    return counts | means | count_seen(scored)


def _summary(scores: list[Row]) -> list[Row]:
    groups = defaultdict(list)
    for row in scores:
        if np.isfinite(row["dice"]):
            groups[row["model"], row["class"]].append(row)
    summary = []
    for (model, name), scored in groups.items():
        rows = _in_summary(scored)
        if not rows:
            continue
        row = {
            "model": model,
            "class": name,
            "images": len(rows),
            "missed": sum(not np.isfinite(row["hausdorff"]) for row in rows),
        }
        for metric in METRICS:
            known = [row[metric] for row in rows if np.isfinite(row[metric])]
            row |= {metric: _mean(known), f"{metric}_sd": float(np.std(known, ddof=1)) if len(known) > 1 else None}
        summary.append(row | count_seen(scored))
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
            label = plain(model)
            if any(row["seen_in_training"] for row in rows):
                label += " (scored on its training images)"
            panel.bar(positions, [row[metric] for row in rows], 0.75 / len(models), yerr=spread, label=label)
        panel.set(
            title=f"{title}, mean and SD",
            xticks=range(len(classes)),
            xticklabels=classes,
            ylim=(0, 1 if metric == "dice" else None),
        )
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
