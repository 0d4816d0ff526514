"""Fine-tune the bundled model on a user's labels."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cervikit.core.datasets.cases import Case
from cervikit.core.models.fingerprints import TrainingImages
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.measurement.from_image import measure_image
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.training.default_model import read_default_network, write_default_model
from cervikit.ultrasound.training.examples import make_example, phantom_examples
from cervikit.ultrasound.training.options import TrainingOptions
from cervikit.ultrasound.training.student import Pool, fit_student

log = logging.getLogger(__name__)
_PHANTOMS, _PHANTOM_SHARE, _UNLABELLED_SHARE = 40, 0.1, 0.3


def fine_tune(
    base: Model, cases: Sequence[Case], options: TrainingOptions, out: Path, checkpoints: Path, card: dict[str, Any]
) -> None:
    """Unlabelled images get a second round, labelled by the first round's model wherever it would measure them."""
    network = read_default_network(base.folder)
    cases = [case for case in cases if case.split == "train"]
    labelled = [case for case in cases if case.has_mask]
    frames = Counter(case.patient for case in labelled)
    examples = [make_example(case.image().pixels, case.mask(), labelled=case.labelled) for case in labelled]
    weights = [1 / frames[case.patient] / len(frames) for case in labelled]
    # Phantoms keep funnels and bladders in the network's memory when the user's images have none.
    pool = Pool(
        examples + phantom_examples(_PHANTOMS, options.seed), weights + [_PHANTOM_SHARE / _PHANTOMS] * _PHANTOMS
    )
    card = card | {"name": f"{base.name}, fine-tuned", "calibration": base.folder.card.get("calibration")}
    card["fine_tuned_from"] = {
        key: base.folder.card.get(key) for key in ("name", "training_data", "labelled_by", "fine_tuned_from")
    }

    def run(name: str, pool: Pool, steps: int, learnt: TrainingImages) -> None:
        checkpoint = checkpoints / f"{name}.safetensors"
        fit_student(
            network, pool, checkpoint, steps=steps, learning_rate=options.learning_rate or 3e-4, seed=options.seed
        )
        write_default_model(network, pool, out / "model", card | learnt.for_card())

    learnt = base.folder.training_images.adding(fingerprints_of(case.image() for case in labelled))
    run("labelled", pool, options.steps, learnt)
    tuned, guessed = Model(out / "model"), []
    for case in cases:
        if not case.has_mask and (result := measure_image(image := case.image(), model=tuned)).geometry:
            assert result.mask is not None
            guessed.append(make_example(image.pixels, result.mask, result.values["uterus_side"]))
            learnt = learnt.adding(fingerprints_of([image]))
    if guessed:
        log.info("second round, with %d images that the model labelled itself", len(guessed))
        shares = [_UNLABELLED_SHARE / len(guessed)] * len(guessed)
        larger_pool = Pool([*pool.examples, *guessed], [*pool.weights, *shares])
        run("unlabelled", larger_pool, max(options.steps // 2, 1), learnt)
