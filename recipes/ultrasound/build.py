"""Rebuild the bundled ultrasound model. See README.md beside this file."""

import argparse
import json
import logging
from collections import Counter
from pathlib import Path

import cv2
import torch
from frames import DRAWN, FIGURES, FOLDS, NO_CERVIX, Frame, find_frames
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from teacher import Teacher

from cervikit.core.files import JsonObject
from cervikit.core.images.image import Image
from cervikit.core.models.fingerprints import TrainingImages
from cervikit.core.models.folder import ModelFolder
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.segmentation.model import TASK
from cervikit.ultrasound.training.default_model import write_default_model
from cervikit.ultrasound.training.examples import Example, make_example, phantom_examples
from cervikit.ultrasound.training.fitting import fit_network
from cervikit.ultrasound.training.network import CervixNet
from cervikit.ultrasound.training.pool import Pool

log = logging.getLogger("recipe")

PHANTOMS = 300
PHANTOM_WEIGHT = 1.2  # all together, where one of FUGC's patients weighs 1
DRAWN_LABEL_TRUST = 4  # where a teacher's label has 1


def pool_of(frames: list[Frame], work: Path) -> Pool:
    """Each patient weighs about the same, however many frames she has. Her frames share that weight by their trust."""
    examples = [example_of(frame, work) for frame in frames]
    trust = {frame: label_trust(frame, example) for frame, example in zip(frames, examples, strict=True)}
    patient_trust: Counter[str] = Counter()
    for frame in frames:
        patient_trust[frame.patient] += trust[frame]
    weights = [patient_weight(frame) * trust[frame] / max(patient_trust[frame.patient], 1) for frame in frames]
    return Pool(examples, weights)


def example_of(frame: Frame, work: Path) -> Example:
    mask = frame.mask() if frame.labeller else cv2.imread(str(teacher_label(frame, work)), cv2.IMREAD_GRAYSCALE)
    return make_example(frame.pixels(), mask, frame.uterus)


def label_trust(frame: Frame, example: Example) -> int:
    if example.canal is None and frame.labeller != NO_CERVIX:
        return 0  # a cervix whose mask has no canal to trace
    return DRAWN_LABEL_TRUST if frame.labeller else 1


def patient_weight(frame: Frame) -> float:
    if frame.labeller == NO_CERVIX:
        return 0.1
    return 1.0 if frame.is_fugc else 0.55  # one image is soon learnt by heart


def teacher_label(frame: Frame, work: Path) -> Path:
    return work / "teacher" / f"{frame.name}.png"


def spread_labels(frames: list[Frame], work: Path, seed: int) -> None:
    """Have the teacher label every frame that has no label yet."""
    missing = [frame for frame in frames if not frame.labeller and not teacher_label(frame, work).exists()]
    if not missing:
        return
    teacher = Teacher()
    teacher.fit(pool_of([frame for frame in frames if frame.labeller in DRAWN], work), seed=seed)
    for frame in missing:
        path = teacher_label(frame, work)
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), teacher.label(frame.pixels()))
    log.info("the teacher labelled %d frames", len(missing))


def training_images(frames: list[Frame]) -> TrainingImages:
    return TrainingImages().adding(fingerprints_of(Image(frame.pixels()) for frame in frames))


def card_for(frames: list[Frame], fold: str | None, steps: int, seed: int) -> JsonObject:
    card = json.loads(Path(__file__).with_name("card.json").read_text())
    card["recipe"] = {"frames": Counter(frame.labeller or "teacher" for frame in frames), "steps": steps, "seed": seed}
    if fold:
        # A fold's model is what the figures and calibration are made from, so it has neither.
        card["name"] = f"fold {fold}"
    else:
        card |= json.loads(FIGURES.read_text())
    if all(frame.is_fugc for frame in frames):
        card["figures"] = {}
        card["checked_on"] = ["Nothing: it was built from FUGC alone, so the bundled model's figures do not hold."]
        card["training_data"] = [source for source in card["training_data"] if source["name"] != "FETAL_PLANES_DB"]
    return card | training_images(frames).for_card()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--work", type=Path, help="for the teacher's labels, the checkpoint and model/")
    target.add_argument("--fingerprint", type=Path, metavar="MODEL", help="only list the training images in its card")
    parser.add_argument("--fold", choices=FOLDS, help="leave this fold's patients out")
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)

    frames = [frame for frame in find_frames(options.data) if frame.patient not in FOLDS.get(options.fold, ())]
    # Only FUGC's unlabelled frames have labelled neighbours for the teacher to go by.
    frames = [frame for frame in frames if frame.labeller or frame.is_fugc]
    if options.fingerprint:
        ModelFolder.open(options.fingerprint, TASK).amend(**training_images(frames).for_card())
        return
    spread_labels(frames, options.work, options.seed)
    pool = pool_of(frames, options.work).adding(phantom_examples(PHANTOMS, seed=0), PHANTOM_WEIGHT)
    torch.manual_seed(options.seed)
    network = CervixNet()
    network.load_imagenet(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    checkpoint = options.work / "checkpoint.safetensors"
    fit_network(network, pool, checkpoint, steps=options.steps, learning_rate=2e-3, seed=options.seed)
    card = card_for(frames, options.fold, options.steps, options.seed)
    write_default_model(network, pool, options.work / "model", card)


if __name__ == "__main__":
    main()
