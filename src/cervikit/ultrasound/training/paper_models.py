"""The paper's search over settings, and its networks as model folders: alone, and as a voting ensemble."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.labelled.cases import Case
from cervikit.core.model_folder import ModelFolder
from cervikit.core.training.export import Probabilities, to_onnx
from cervikit.ultrasound.classes import NAMES
from cervikit.ultrasound.model import TASK, min_max
from cervikit.ultrasound.study.options import TrainingOptions
from cervikit.ultrasound.training.architectures import SIZE, Settings, search_space
from cervikit.ultrasound.training.paper import Sample, fit_paper_network

_TECHNICAL = {
    "task": TASK,
    "classes": NAMES,
    "preprocessing": {"size": SIZE, "normalisation": "min-max", "mirror": False},
}


def train_paper_models(
    cases: Sequence[Case], options: TrainingOptions, out: Path, checkpoints: Path, card: dict[str, Any]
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
    images = np.stack([min_max(sample.echoes) for sample in validation[:2]])[:, None]
    epochs, files, members = [], {}, []
    for architecture in options.architectures:
        best: dict[str, Any] = {"dice": -1.0}
        for settings in _trials(architecture, options):
            checkpoint = checkpoints / f"{settings.label}.safetensors"
            network, history = fit_paper_network(
                settings, train, validation, checkpoint, epochs=options.epochs, seed=options.seed
            )
            epochs += [{"trial": settings.label} | asdict(settings) | epoch for epoch in history]
            if (overlap := max(epoch["validation_dice"] for epoch in history)) > best["dice"]:
                best = {"dice": overlap, "settings": settings, "network": network}
        name = f"{architecture}.onnx"
        files[name], check = to_onnx(Probabilities(best["network"]), images, batch=1)
        members.append(
            asdict(best["settings"]) | {"validation_dice": round(best["dice"], 4), "onnx_against_torch": check}
        )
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
