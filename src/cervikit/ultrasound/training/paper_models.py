"""The paper's search over settings, and its networks as model folders: alone, and as a voting ensemble."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from cervikit.core.datasets.cases import Case
from cervikit.core.models.fingerprints import TrainingImages
from cervikit.core.models.folder import ModelFolder
from cervikit.core.runs.folder import check_reachable
from cervikit.core.runs.workers import run_tasks
from cervikit.core.training.export import Probabilities, to_onnx
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.model import TASK, min_max
from cervikit.ultrasound.training.architectures import SIZE, Settings, search_space
from cervikit.ultrasound.training.options import TrainingOptions
from cervikit.ultrasound.training.paper import Sample, fit_paper_network

_TECHNICAL = {
    "task": TASK,
    "classes": NAMES,
    "preprocessing": {"size": SIZE, "normalisation": "min-max", "mirror": False},
}


@dataclass(frozen=True)
class _Trial:
    """Its result is its checkpoint, from which a second call takes the network without training."""

    train: list[Sample]
    validation: list[Sample]
    options: TrainingOptions
    out: Path
    checkpoints: Path

    def __call__(self, settings: Settings) -> list[dict[str, Any]]:
        check_reachable(self.out)
        return self.fit(settings)[1]

    def fit(self, settings: Settings) -> tuple[nn.Module, list[dict[str, Any]]]:
        checkpoint = self.checkpoints / f"{settings.label}.safetensors"
        return fit_paper_network(
            settings, self.train, self.validation, checkpoint, epochs=self.options.epochs, seed=self.options.seed
        )


def train_paper_models(
    cases: Sequence[Case],
    options: TrainingOptions,
    out: Path,
    checkpoints: Path,
    card: dict[str, Any],
    scheduler: str | None = None,
) -> list[dict[str, Any]]:
    """Write `members/<architecture>` and `model`, and return every trial's epochs."""
    train, validation = (
        [
            Sample.of(case.image().pixels, case.mask(), case.labelled)
            for case in cases
            if case.has_mask and case.split == split
        ]
        for split in ("train", "val")
    )
    learnt = fingerprints_of(case.image() for case in cases if case.has_mask and case.split == "train")
    card = card | TrainingImages(frozenset(learnt)).for_card()
    images = np.stack([min_max(sample.echoes) for sample in validation[:2]])[:, None]
    trial = _Trial(train, validation, options, out.absolute(), checkpoints.absolute())
    trials = [settings for architecture in options.architectures for settings in _trials(architecture, options)]
    # On one machine the trials take turns, since torch gives each every core.
    histories = list(
        zip(trials, run_tasks(trial, trials, scheduler=scheduler) if scheduler else map(trial, trials), strict=True)
    )
    epochs = [
        {"trial": settings.label} | asdict(settings) | epoch for settings, history in histories for epoch in history
    ]
    files, members = {}, []
    for architecture in options.architectures:
        scores = [
            (max(epoch["validation_dice"] for epoch in history), settings)
            for settings, history in histories
            if settings.architecture == architecture
        ]
        overlap, best = max(scores, key=lambda score: score[0])
        name = f"{architecture}.onnx"
        files[name], check = to_onnx(Probabilities(trial.fit(best)[0]), images, batch=1)
        members.append(asdict(best) | {"validation_dice": round(overlap, 4), "onnx_against_torch": check})
        own = {"name": architecture, "networks": [name], "members": members[-1:]}
        ModelFolder.write(out / "members" / architecture, card | _TECHNICAL | own, {name: files[name]})
    together = {"name": " + ".join(options.architectures), "networks": list(files), "members": members}
    ModelFolder.write(out / "model", card | _TECHNICAL | together, files)
    return epochs


def _trials(architecture: str, options: TrainingOptions) -> list[Settings]:
    given = Settings(
        architecture, options.optimiser, options.learning_rate or 0.001, options.dropout, options.residual_units
    )
    if not options.search:
        return [given]
    space = search_space(architecture)
    return [
        space[index] for index in sorted(np.random.default_rng(options.seed).permutation(len(space))[: options.trials])
    ]
