"""Rebuild the bundled ultrasound model, and the folds' models that check it. See README.md beside this file."""

import argparse
import json
import logging
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from backbone import export_backbone
from banks import Bank, backbone_path, drawing_from, teacher_label
from frames import FIGURES, FOLDS, Frame, find_frames
from processes import on_every_core
from teacher import label_scan

from cervikit.core.files import JsonObject, write_atomically
from cervikit.core.images.image import Image
from cervikit.core.models.fingerprints import TrainingImages
from cervikit.core.models.folder import CARD, ModelFolder
from cervikit.ultrasound import Model
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.segmentation.model import TASK
from cervikit.ultrasound.training.default_model import write_default_model
from cervikit.ultrasound.training.fitting import fit_head
from cervikit.ultrasound.training.network import Head

DRAWN_BANKS = 2
TAUGHT_BANKS = 4  # of the drawn and the teachers' labels together
MEMBERS = 2
STEPS = 3900
TEACHER_STEPS = 800
LEARNING_RATE = 3e-3
FINAL = "final"

IsWanted = Callable[[Frame], bool]


def trained_head(banks: list[Bank], is_wanted: IsWanted, home: Path, steps: int, seed: int) -> Head:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    head = Head()
    checkpoint = home / f"member{seed}.safetensors"
    fit_head(head, drawing_from(banks, is_wanted), checkpoint, steps=steps, learning_rate=LEARNING_RATE, seed=seed)
    return head


def write_model(heads: list[Head], bank: Bank, home: Path, card: JsonObject) -> Path:
    backbone = backbone_path(bank.work).read_bytes()
    return write_default_model(backbone, heads, bank.views(), home / "model", card).path


def teach(banks: list[Bank], frames: list[Frame], fold: str | None) -> None:
    """A fold's teacher knows that fold's patients alone, so its labels carry nothing that another fold leaves out."""
    work = banks[0].work
    home = work / f"teacher-{fold}"
    if (home / "done").exists():
        return
    head = trained_head(banks, lambda frame: frame.fold == fold, home, TEACHER_STEPS, seed=0)
    teacher = Model(write_model([head], banks[0], home, {"name": "teacher"}), threads=1)
    for patient in {frame.patient for frame in frames if frame.is_fugc and frame.fold == fold}:
        label_scan(teacher, [frame for frame in frames if frame.patient == patient], work)
    (home / "done").touch()


def train_member(banks: list[Bank], task: tuple[str, int]) -> Head:
    """For the fold of this name, or for the final model, which leaves nothing out."""
    name, seed = task
    return trained_head(banks, lambda frame: frame.fold != name, banks[0].work / name, STEPS, seed)


def training_images(frames: list[Frame]) -> TrainingImages:
    return TrainingImages().adding(fingerprints_of(Image(frame.pixels()) for frame in frames))


def card_for(name: str, frames: list[Frame]) -> JsonObject:
    card = json.loads(Path(__file__).with_name(CARD).read_text())
    learnt = [frame for frame in frames if frame.fold != name]
    card["recipe"] = {"frames": Counter(frame.labeller or "teacher" for frame in learnt), "steps": STEPS}
    if name == FINAL:
        card |= json.loads(FIGURES.read_text())
    else:
        card["name"] = f"fold {name}"  # the figures and the calibration are made from it, so it has neither
    if all(frame.is_fugc for frame in frames):
        card["figures"] = {}
        card["checked_on"] = ["Nothing: it was built from FUGC alone, so the bundled model's figures do not hold."]
        card["training_data"] = [source for source in card["training_data"] if source["name"] != "FETAL_PLANES_DB"]
    return card | training_images(learnt).for_card()


def build(frames: list[Frame], work: Path, names: list[str]) -> None:
    """Every stage keeps its result in `work`, and is passed over if that is there."""
    if not backbone_path(work).exists():
        write_atomically(backbone_path(work), export_backbone())
    drawn = [frame for frame in frames if frame.labeller]
    banks = [Bank(work, number, drawn) for number in range(DRAWN_BANKS)]
    on_every_core(Bank.fill, banks)
    on_every_core(partial(teach, banks, frames), list({frame.fold for frame in frames if frame.is_fugc}))

    labelled = [frame for frame in frames if frame.labeller or teacher_label(frame, work).exists()]
    banks += [Bank(work, DRAWN_BANKS + number, labelled) for number in range(TAUGHT_BANKS)]
    on_every_core(Bank.fill, banks)
    for name in names:
        heads = on_every_core(partial(train_member, banks), [(name, seed) for seed in range(MEMBERS)])
        write_model(heads, banks[0], work / name, card_for(name, labelled))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--work", type=Path, help="for the training views, the teachers' labels and the models")
    target.add_argument("--fingerprint", type=Path, metavar="MODEL", help="only list the training images in its card")
    parser.add_argument("--folds", action="store_true", help="build the folds' models instead of the final one")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    frames = find_frames(options.data)
    if options.fingerprint:
        usable = [frame for frame in frames if frame.labeller or frame.is_fugc]
        ModelFolder.open(options.fingerprint, TASK).amend(**training_images(usable).for_card())
    else:
        build(frames, options.work, list(FOLDS) if options.folds else [FINAL])


if __name__ == "__main__":
    main()
