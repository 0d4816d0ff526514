"""Rebuild the bundled ultrasound model. See README.md beside this file."""

import argparse
import json
import logging
from collections import Counter
from pathlib import Path

import cv2
import torch
from frames import FIGURES, FOLDS, Frame, find_frames
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from cervikit.core.images.image import Image
from cervikit.core.models.fingerprints import TrainingImages
from cervikit.core.models.folder import ModelFolder
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.segmentation.model import TASK
from cervikit.ultrasound.training.default_model import write_default_model
from cervikit.ultrasound.training.examples import make_example, phantom_examples
from cervikit.ultrasound.training.network import CervixNet
from cervikit.ultrasound.training.student import Pool, fit_student
from cervikit.ultrasound.training.teacher import Teacher

log = logging.getLogger("recipe")


def pool_of(frames: list[Frame], work: Path, phantoms: int = 0) -> Pool:
    """Each patient weighs about the same, however many frames she has; a drawn label outweighs a teacher's."""
    examples, trust = [], []
    for frame in frames:
        mask = frame.mask() if frame.labeller else cv2.imread(str(teacher_label(frame, work)), cv2.IMREAD_GRAYSCALE)
        examples.append(make_example(frame.pixels(), mask, frame.uterus))
        usable = examples[-1].canal is not None or frame.labeller == "no cervix"
        trust.append(usable * (4 if frame.labeller else 1))
    totals: Counter[str] = Counter()
    for frame, weight in zip(frames, trust, strict=True):
        totals[frame.patient] += weight
    weights = [
        patient_weight(frame) * weight / max(totals[frame.patient], 1)
        for frame, weight in zip(frames, trust, strict=True)
    ]
    return Pool(examples + phantom_examples(phantoms, seed=0), weights + [1.2 / max(phantoms, 1)] * phantoms)


def patient_weight(frame: Frame) -> float:
    if frame.labeller == "no cervix":
        return 0.1
    return 1.0 if frame.name.startswith("fugc") else 0.55  # one image is soon learnt by heart


def teacher_label(frame: Frame, work: Path) -> Path:
    return work / "teacher" / f"{frame.name}.png"


def spread_labels(frames: list[Frame], work: Path, seed: int) -> None:
    missing = [frame for frame in frames if not frame.labeller and not teacher_label(frame, work).exists()]
    if not missing:
        return
    teacher = Teacher()
    teacher.fit(pool_of([frame for frame in frames if frame.labeller in ("radiologist", "model")], work), seed=seed)
    for frame in missing:
        teacher_label(frame, work).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(teacher_label(frame, work)), teacher.label(frame.pixels()))
    log.info("the teacher labelled %d frames", len(missing))


def training_images(frames: list[Frame]) -> dict:
    return TrainingImages(frozenset(fingerprints_of(Image(frame.pixels()) for frame in frames))).for_card()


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
    frames = [frame for frame in frames if frame.labeller or frame.name.startswith("fugc")]
    if options.fingerprint:
        ModelFolder.open(options.fingerprint, TASK).amend(**training_images(frames))
        return
    spread_labels(frames, options.work, options.seed)
    pool = pool_of(frames, options.work, phantoms=300)
    torch.manual_seed(options.seed)
    network = CervixNet()
    network.load_imagenet(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    checkpoint = options.work / "checkpoint.safetensors"
    fit_student(network, pool, checkpoint, steps=options.steps, learning_rate=2e-3, seed=options.seed)

    card = json.loads(Path(__file__).with_name("card.json").read_text())
    card["recipe"] = {
        "frames": Counter(frame.labeller or "teacher" for frame in frames),
        "steps": options.steps,
        "seed": options.seed,
    }
    # A fold's model is what the figures and calibration are made from, so it has neither.
    card |= {"name": f"fold {options.fold}"} if options.fold else json.loads(FIGURES.read_text())
    if not any(frame.name.startswith("fetal-planes") for frame in frames):
        card["figures"], card["checked_on"] = (
            {},
            ["Nothing: it was built from FUGC alone, so the bundled model's figures do not hold."],
        )
        card["training_data"] = [source for source in card["training_data"] if source["name"] != "FETAL_PLANES_DB"]
    write_default_model(network, pool, options.work / "model", card | training_images(frames))


if __name__ == "__main__":
    main()
