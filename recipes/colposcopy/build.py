"""Rebuild one of the colposcopy networks. See README.md beside this file."""

import argparse
import json
import logging
from pathlib import Path

import cv2
import numpy as np
import torch
from annocerv import AnnoCerv, case_of
from exams import training_sequences
from huggingface_hub import snapshot_download
from matcher import SIZE, MatcherNet, export_matcher, fit_matcher
from matcher_views import Pair
from safetensors.torch import load_file

from cervikit.colposcopy.network import NETWORK
from cervikit.colposcopy.photo import Photo, size_of
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.registration.reference import Reference
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.colposcopy.training.examples import LabelledPhoto
from cervikit.colposcopy.training.models import make_paper_network, make_segmenter
from cervikit.core.files import JsonObject
from cervikit.core.models.fingerprints import TrainingImages, fingerprint
from cervikit.core.models.folder import ModelFolder

log = logging.getLogger("recipe")

TASKS = {"segmenter": Segmenter.TASK, "detr": Segmenter.TASK, "matcher": Matcher.TASK, "paper": PaperNetwork.TASK}
CARDS = json.loads(Path(__file__).with_name("cards.json").read_text())
RESNET_18 = "timm/resnet18.a1_in1k"
DETR = "facebook/detr-resnet-50"
MATCHER_STEPS = (800, 2400)  # of each round
UNKNOWN_POSITION = np.float32(-1e4)


def pretrained(name: str) -> Path:
    return Path(snapshot_download(name, allow_patterns=["config.json", "model.safetensors"]))


def card(network: str, data: AnnoCerv) -> JsonObject:
    return CARDS["all"] | CARDS[network] | training_images(data).for_card()


def training_images(data: AnnoCerv) -> TrainingImages:
    return TrainingImages().adding(fingerprint(data.pixels(name)) for name in data.names(data.training))


def build_segmenter(network: str, data: AnnoCerv, work: Path) -> None:
    is_detr = network == "detr"
    make_segmenter(
        [LabelledPhoto.of(data.pixels(name), data.mask(name)) for name in data.names(data.training)],
        work / "model",
        checkpoints=work / "checkpoints",
        card=card(network, data),
        detr_size=(192, 128) if is_detr else None,
        backbone=pretrained(DETR if is_detr else RESNET_18),
        steps=150 if is_detr else 1500,
        seed=0,
    )


def build_matcher(data: AnnoCerv, work: Path) -> None:
    """First on altered copies of single photos; then also on the real pairs that the first round can align."""
    photos = {name: Photo.of(data.pixels(name)) for name in data.names(data.training)}
    torch.manual_seed(0)
    network = MatcherNet()
    network.load_imagenet(load_file(pretrained(RESNET_18) / "model.safetensors"))

    def train_round(number: int, sources: list[list[Pair]], out: Path) -> None:
        checkpoint = work / f"round{number}.safetensors"
        fit_matcher(network, sources, checkpoint, steps=MATCHER_STEPS[number], learning_rate=2e-3, seed=number)
        exported = export_matcher(network, list(photos.values())[::4])
        technical = {"task": Matcher.TASK, "preprocessing": {"size": SIZE}}
        ModelFolder.write(out, card("matcher", data) | technical | exported.for_card(), {NETWORK: exported.content})

    copies = [Pair.of_one(case_of(name), photo) for name, photo in photos.items()]
    train_round(0, [copies], work / "round0")
    real = real_pairs(data, photos, Matcher(work / "round0"))
    train_round(1, [copies, real, real], work / "model")  # two pairs in three are real


class SamePatient(Reference):
    MIN_EVIDENCE = 6.0  # the hard pairs teach most, and none of these can be of another cervix


def real_pairs(data: AnnoCerv, photos: dict[str, Photo], matcher: Matcher) -> list[Pair]:
    both_ways = []
    for first, second in data.pairs(data.training):
        both_ways += [(first, second), (second, first)]
    pairs = []
    for first, second in both_ways:
        field = SamePatient(photos[first].pixels, matcher=matcher).align(photos[second].pixels).field
        if field:
            # Only the cervix is sure to have been followed.
            in_cervix = cv2.resize(data.mask(first), size_of(photos[first].pixels)) > 0
            positions = np.where(in_cervix[..., None], np.dstack([field.x, field.y]), UNKNOWN_POSITION)
            pairs.append(Pair(case_of(first), photos[first], photos[second], positions))
    log.info("%d of %d real pairs were aligned", len(pairs), len(both_ways))
    return pairs


def build_paper_network(data: AnnoCerv, work: Path) -> None:
    """On sequences simulated from the photos, since the photos of one case are too few and too far apart."""
    photos = [(data.pixels(name), data.mask(name)) for name in data.names(data.training)]
    make_paper_network(
        training_sequences(photos, (64, 48)),
        work / "model",
        checkpoints=work / "checkpoints",
        card=card("paper", data),
        base=None,
        grey_steps=16_000,
        steps=1500,
        seed=0,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=TASKS)
    parser.add_argument("data", type=Path)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--work", type=Path, help="for the checkpoints and model/")
    target.add_argument("--fingerprint", type=Path, metavar="MODEL", help="only list the training images in its card")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)

    data = AnnoCerv(options.data)
    if options.fingerprint:
        model = ModelFolder.open(options.fingerprint, TASKS[options.network])
        model.amend(**training_images(data).for_card())
    elif options.network == "matcher":
        build_matcher(data, options.work)
    elif options.network == "paper":
        build_paper_network(data, options.work)
    else:
        build_segmenter(options.network, data, options.work)


if __name__ == "__main__":
    main()
