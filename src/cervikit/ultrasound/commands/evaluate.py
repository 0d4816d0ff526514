"""`evaluate` and `compare`: models against a labelled set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from cervikit.core.datasets.unused import unused_files, without_masks
from cervikit.core.errors import CervikitError
from cervikit.core.models.held_out import seen_notes
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.core.tables.writing import write_rows
from cervikit.ultrasound.evaluation.dataset import load_cases
from cervikit.ultrasound.evaluation.plots import plot_class_scores
from cervikit.ultrasound.evaluation.scores import ClassScore, ImageScore, class_scores, score_models
from cervikit.ultrasound.evaluation.statistics import ModelTest, compare_models
from cervikit.ultrasound.evaluation.summaries import ClassSummary, ModelSummary, summarise_classes, summarise_model
from cervikit.ultrasound.segmentation.model import Model, ModelLike
from cervikit.ultrasound.segmentation.user_masks import ClassesLike

COMMAND = "ultrasound evaluate"
_FILES = ("scores.csv", "images.csv", "summary.csv", "tests.csv", "scores.png")


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The result of `evaluate` or `compare`.

    Attributes:
        folder: The output folder.
        model_summaries: Each model's counts and mean FUGC scores.
        class_summaries: The rows of summary.csv.
        image_scores: The rows of images.csv.
        class_scores: The rows of scores.csv.
        model_tests: The rows of tests.csv.
        notes: What heads the report.
    """

    folder: Path
    model_summaries: list[ModelSummary]
    class_summaries: list[ClassSummary]
    image_scores: list[ImageScore]
    class_scores: list[ClassScore]
    model_tests: list[ModelTest]
    notes: list[str]

    @cached_property
    def models(self) -> list[RowView]:
        """`model_summaries` as dictionaries."""
        return views(self.model_summaries)

    @cached_property
    def summary(self) -> list[RowView]:
        """`class_summaries` as dictionaries."""
        return views(self.class_summaries)

    @cached_property
    def scores(self) -> list[RowView]:
        """`class_scores` as dictionaries."""
        return views(self.class_scores)

    @cached_property
    def tests(self) -> list[RowView]:
        """`model_tests` as dictionaries."""
        return views(self.model_tests)


def evaluate(
    data: Paths,
    out: Path | str,
    *,
    model: ModelLike = None,
    split: str | None = None,
    patients: TableLike | None = None,
    classes: ClassesLike | None = None,
    labelled: Sequence[str] | None = None,
    remove_islands: bool = False,
    progress: Progress = False,
) -> Evaluation:
    """Score one model, by default the bundled one. The other arguments and the errors are those of `compare`."""
    return compare(
        data,
        out,
        models=[model],
        split=split,
        patients=patients,
        classes=classes,
        labelled=labelled,
        remove_islands=remove_islands,
        progress=progress,
    )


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
    progress: Progress = False,
) -> Evaluation:
    """Score each model on the same labelled images, and test their differences. Distances are in pixels.

    The figures leave out the images that any of the models learnt from, unless that would leave none.

    Args:
        data: Labelled sets: folders of images/ and masks/, nnU-Net folders or COCO files.
        out: The folder for the tables and the report.
        models: Models or their folders, with None or "bundled" for the bundled one. A mapping gives them names.
        split: Score only "train", "val" or "test".
        patients: A table with `file` and `patient`, and perhaps `split`, such as a training run's split.csv.
        classes: What the masks' values mean, as for `measure`.
        labelled: The classes that the masks mark. By default, those found in them.
        remove_islands: Score after island removal. The paper scores before it.
        progress: True for a bar, or a function of the images scored and their total.

    Raises:
        CervikitError: If a model can't be loaded, the data has faults, or the split has no labelled image.
    """
    named_models = _load_models(models)
    sets = as_paths(data)
    every_case = load_cases(sets, classes=classes, labelled=labelled, patients=patients)
    in_split = [case for case in every_case if not split or case.split == split]
    cases = [case for case in in_split if case.has_mask]
    if not cases:
        raise CervikitError(
            f"no labelled image is in the split {split!r}; give a training run's split.csv as --patients"
        )
    passed_over = unused_files(sets, every_case, patients) + without_masks(in_split)
    with RunFolder(out, COMMAND, files=_FILES) as folder:
        by_model = score_models(named_models, cases, remove_islands=remove_islands, progress=progress)
        image_scores = list(chain.from_iterable(by_model.values()))
        by_class = class_scores(image_scores)
        tests = compare_models(by_class)
        notes = seen_notes(by_model) + write_passed_over(folder.path, passed_over)
        if tests and not all(case.patient for case in cases):
            notes.append("No patients table was given, so the tests treat each image as another patient.")
        evaluation = Evaluation(
            folder=folder.path,
            model_summaries=[summarise_model(name, scores) for name, scores in by_model.items()],
            class_summaries=summarise_classes(by_class),
            image_scores=image_scores,
            class_scores=by_class,
            model_tests=tests,
            notes=notes,
        )
        _write_outputs(evaluation, remove_islands)
        folder.describe(
            models={name: model.folder.hash for name, model in named_models.items()},
            options={"split": split, "remove_islands": remove_islands},
            results=evaluation.models,
            passed_over=len(passed_over),
        )
    return evaluation


def _load_models(models: Sequence[ModelLike] | Mapping[str, ModelLike]) -> dict[str, Model]:
    """By the name that they were given, or else their card's. A name that is taken gets the model's number."""
    labelled_models = list(models.items()) if isinstance(models, Mapping) else [("", model) for model in models]
    if not labelled_models:
        raise CervikitError("expected at least one model")
    named: dict[str, Model] = {}
    for number, (label, given) in enumerate(labelled_models, 1):
        model = given if isinstance(given, Model) else Model(given, threads=1)  # the images share out the cores
        name = label or model.name
        if name in named:
            name = f"{name} ({number})"
        named[name] = model
    return named


def _write_outputs(evaluation: Evaluation, remove_islands: bool) -> None:
    folder = evaluation.folder
    write_rows(folder / "scores.csv", ClassScore, evaluation.class_scores)
    write_rows(folder / "images.csv", ImageScore, evaluation.image_scores)
    write_rows(folder / "summary.csv", ClassSummary, evaluation.class_summaries)
    write_rows(folder / "tests.csv", ModelTest, evaluation.model_tests)
    plot_class_scores(evaluation.class_summaries, folder / "scores.png")
    write_report(
        folder,
        "ultrasound/evaluate.html",
        title="Segmentation scores",
        notes=evaluation.notes,
        evaluation=evaluation,
        refused=[score for score in evaluation.image_scores if score.is_refused],
        remove_islands=remove_islands,
    )
