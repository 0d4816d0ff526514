"""Fine-tune the bundled model on a user's labels."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cervikit.core.datasets.cases import Case, with_masks
from cervikit.core.datasets.entries import TRAIN
from cervikit.core.files import JsonObject
from cervikit.core.models.fingerprints import TrainingImages
from cervikit.core.runs.progress import Progress
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.measurement.from_image import measure_image
from cervikit.ultrasound.segmentation.canal_network import CanalNetwork
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.training.bank import BANKED_VIEW, fill_bank
from cervikit.ultrasound.training.default_model import BACKBONE, read_heads, write_default_model
from cervikit.ultrasound.training.examples import Example, make_example, phantom_examples
from cervikit.ultrasound.training.fitting import BATCH_SIZE, fit_head
from cervikit.ultrasound.training.options import TrainingOptions
from cervikit.ultrasound.training.pool import Pool

log = logging.getLogger(__name__)

_LEARNING_RATE = 3e-4
_VIEWS_PER_STEP = 4  # so each is learnt from about four times
_MAX_VIEWS = 12_000  # 2.6 GB
_PHANTOMS = 40
# The user's labelled images weigh 1 together.
_PHANTOM_WEIGHT = 0.1
_PSEUDO_LABEL_WEIGHT = 0.3
_INHERITED_ENTRIES = ("name", "training_data", "labelled_by", "fine_tuned_from")


def fine_tune(
    base: Model,
    cases: Sequence[Case],
    options: TrainingOptions,
    *,
    model_path: Path,
    checkpoints: Path,
    card: JsonObject,
    progress: Progress = False,
) -> None:
    """Train on the cases of the train split, and write the model.

    Unlabelled images get a second round, labelled by the first round's model wherever it would measure them.
    """
    heads = read_heads(base.folder)
    assert isinstance(base.network, CanalNetwork)
    backbone = base.network.backbone
    card = card | _lineage(base)

    def train_round(name: str, pool: Pool, steps: int, learnt: TrainingImages) -> None:
        bank = np.empty(np.clip(_VIEWS_PER_STEP * steps, BATCH_SIZE, _MAX_VIEWS), BANKED_VIEW)
        fill_bank(bank, pool, backbone, options.seed, progress)
        for member, head in enumerate(heads):
            fit_head(
                head,
                lambda rng, count: rng.choice(bank, count),
                checkpoints / f"{name}{member}.safetensors",
                steps=steps,
                learning_rate=options.learning_rate or _LEARNING_RATE,
                seed=options.seed * len(heads) + member,
                progress=progress,
            )
        write_default_model(base.folder.read(BACKBONE), heads, bank, model_path, card | learnt.for_card())

    labelled = with_masks(cases, TRAIN)
    # Phantoms keep funnels and bladders in the network's memory when the user's images have none.
    pool = _pool_of(labelled).adding(phantom_examples(_PHANTOMS, options.seed), _PHANTOM_WEIGHT)
    learnt = base.folder.training_images.adding(fingerprints_of(case.image() for case in labelled))
    train_round("labelled", pool, options.steps, learnt)

    unlabelled = [case for case in cases if case.split == TRAIN and not case.has_mask]
    examples, fingerprints = _pseudo_label(unlabelled, Model(model_path))
    if examples:
        log.info("second round, with %d images that the model labelled itself", len(examples))
        steps = max(options.steps // 2, 1)
        train_round("unlabelled", pool.adding(examples, _PSEUDO_LABEL_WEIGHT), steps, learnt.adding(fingerprints))


def _lineage(base: Model) -> JsonObject:
    """The card entries that a fine-tuned model takes from its base."""
    card = base.folder.card
    return {
        "name": f"{base.name}, fine-tuned",
        "calibration": card.get("calibration"),
        "fine_tuned_from": {key: card.get(key) for key in _INHERITED_ENTRIES},
    }


def _pool_of(cases: Sequence[Case]) -> Pool:
    """Each patient weighs the same, however many frames she has."""
    frame_counts = Counter(case.patient for case in cases)
    examples = list(map(_example_of, cases))
    weights = [1 / frame_counts[case.patient] / len(frame_counts) for case in cases]
    return Pool(examples, weights)


def _example_of(case: Case) -> Example:
    image = case.image()
    return make_example(image.pixels, case.mask(), labelled=case.labelled, pixel_aspect=image.pixel_aspect)


def _pseudo_label(cases: Sequence[Case], model: Model) -> tuple[list[Example], list[str]]:
    """The images that the model measures, with its own masks; and their fingerprints."""
    examples = []
    fingerprints = []
    for case in cases:
        image = case.image()
        result = measure_image(image, model=model)
        if result.geometry and result.mask is not None:
            side = result.measures.uterus_side
            examples.append(make_example(image.pixels, result.mask, side, pixel_aspect=image.pixel_aspect))
            fingerprints += fingerprints_of([image])
    return examples, fingerprints
