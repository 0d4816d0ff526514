"""The paper's search over settings, and its networks as model folders: alone, and as a voting ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cervikit.core.datasets.cases import Case, with_masks
from cervikit.core.datasets.entries import TRAIN, VALIDATION
from cervikit.core.files import JsonObject
from cervikit.core.models.fingerprints import TrainingImages
from cervikit.core.models.folder import ModelFolder
from cervikit.core.runs.folder import check_reachable
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.workers import run_tasks
from cervikit.core.training.export import Exported, Probabilities, to_onnx
from cervikit.core.training.run import TrainingRun
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.mask_ensemble import min_max
from cervikit.ultrasound.segmentation.model import TASK
from cervikit.ultrasound.training.architectures import LEARNING_RATE, SIZE, Settings, search_space
from cervikit.ultrasound.training.epochs import Epoch, TrialEpoch
from cervikit.ultrasound.training.options import TrainingOptions
from cervikit.ultrasound.training.paper import Fitted, Sample, fit_paper_network

_CHECKED_IMAGES = 2  # that an ONNX file is compared with torch on


@dataclass(frozen=True)
class _Trainer:
    """Runs a trial, here or on a worker. Its network stays in its checkpoint, from which a second `fit` takes it."""

    train: list[Sample]
    validation: list[Sample]
    options: TrainingOptions
    run_folder: Path
    checkpoints: Path
    progress: Progress = False

    def __call__(self, settings: Settings) -> list[Epoch]:
        check_reachable(self.run_folder)
        return self.fit(settings).history

    def fit(self, settings: Settings) -> Fitted:
        return fit_paper_network(
            settings,
            self.train,
            self.validation,
            self.checkpoints / f"{settings.label}.safetensors",
            epochs=self.options.epochs,
            seed=self.options.seed,
            progress=self.progress,
        )


@dataclass(frozen=True)
class _Trial:
    settings: Settings
    history: list[Epoch]

    @property
    def best_dice(self) -> float:
        return max(epoch.validation_dice for epoch in self.history)


@dataclass(frozen=True)
class _Member:
    """One architecture's best trial, as a member of the ensemble."""

    trial: _Trial
    exported: Exported

    @property
    def architecture(self) -> str:
        return self.trial.settings.architecture

    def for_card(self) -> JsonObject:
        score = {"validation_dice": round(self.trial.best_dice, 4)}
        return self.trial.settings.for_card() | score | self.exported.for_card()


def train_paper_models(
    cases: Sequence[Case],
    options: TrainingOptions,
    run: TrainingRun,
    *,
    checkpoints: Path,
    card: JsonObject,
    scheduler: str | None = None,
    progress: Progress = False,
) -> list[TrialEpoch]:
    """Write the run's `members/<architecture>` and `model`, and return every trial's epochs."""
    training_cases = with_masks(cases, TRAIN)
    learnt = fingerprints_of(case.image() for case in training_cases)
    card = card | TrainingImages(frozenset(learnt)).for_card()
    trainer = _Trainer(
        train=_samples(training_cases),
        validation=_samples(with_masks(cases, VALIDATION)),
        options=options,
        run_folder=run.path.absolute(),
        checkpoints=checkpoints.absolute(),
    )
    trials = _run_trials(trainer, scheduler, progress)

    members = []
    for architecture in options.architectures:
        member = _best_member(trainer, [trial for trial in trials if trial.settings.architecture == architecture])
        _write_model(run.path / "members" / architecture, [member], card)
        members.append(member)
    _write_model(run.model_path, members, card)

    epochs = []
    for trial in trials:
        epochs += [TrialEpoch(trial.settings.label, epoch) for epoch in trial.history]
    return epochs


def _samples(cases: Sequence[Case]) -> list[Sample]:
    return [Sample.of(case.image().pixels, case.mask(), case.labelled) for case in cases]


def _run_trials(trainer: _Trainer, scheduler: str | None, progress: Progress) -> list[_Trial]:
    """Progress counts each trial's epochs or, on a cluster, the trials."""
    planned = []
    for architecture in trainer.options.architectures:
        planned += _settings_to_try(architecture, trainer.options)
    if not scheduler:
        # On one machine the trials take turns, since torch gives each every core.
        local_trainer = replace(trainer, progress=progress)
        return [_Trial(settings, local_trainer(settings)) for settings in planned]
    trials = []
    with progress_bar(len(planned), progress) as advance:
        for settings, history in zip(planned, run_tasks(trainer, planned, scheduler=scheduler), strict=True):
            trials.append(_Trial(settings, history))
            advance()
    return trials


def _settings_to_try(architecture: str, options: TrainingOptions) -> list[Settings]:
    if not options.search:
        learning_rate = options.learning_rate or LEARNING_RATE
        return [Settings(architecture, options.optimiser, learning_rate, options.dropout, options.residual_units)]
    grid = search_space(architecture)
    drawn = np.random.default_rng(options.seed).permutation(len(grid))[: options.trials]
    return [grid[index] for index in sorted(drawn)]


def _best_member(trainer: _Trainer, trials: Sequence[_Trial]) -> _Member:
    best = max(trials, key=lambda trial: trial.best_dice)
    network = trainer.fit(best.settings).network
    images = np.stack([min_max(sample.echoes) for sample in trainer.validation[:_CHECKED_IMAGES]])[:, None]
    return _Member(best, to_onnx(Probabilities(network), images, batch=1))


def _write_model(path: Path, members: Sequence[_Member], card: JsonObject) -> None:
    files = {f"{member.architecture}.onnx": member.exported.content for member in members}
    technical = {
        "task": TASK,
        "classes": NAMES,
        "preprocessing": {"size": SIZE, "normalisation": "min-max", "mirror": False},
        "name": " + ".join(member.architecture for member in members),
        "networks": list(files),
        "members": [member.for_card() for member in members],
    }
    ModelFolder.write(path, card | technical, files)
