"""Rebuild one of the colposcopy networks. See README.md beside this file."""

import argparse
import json
import logging
from pathlib import Path

import cv2
import numpy as np
import torch
from annocerv import AnnoCerv
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from cervikit.colposcopy.network import NETWORK
from cervikit.colposcopy.photo import Photo, resized, size_of
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.paper_network import CHANNELS, PaperNetwork
from cervikit.colposcopy.registration.reference import Reference
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.colposcopy.simulation.sequence import simulate
from cervikit.colposcopy.training.matcher import SIZE, MatcherNet, Pair, export_matcher, fit_matcher
from cervikit.colposcopy.training.models import train_paper_network, train_segmenter
from cervikit.core.models.fingerprints import TrainingImages, fingerprint
from cervikit.core.models.folder import ModelFolder

log = logging.getLogger("recipe")
MATCHER_STEPS = (800, 2400)
TASKS = {"segmenter": Segmenter.TASK, "detr": Segmenter.TASK, "matcher": Matcher.TASK, "paper": PaperNetwork.TASK}
CARDS = json.loads(Path(__file__).with_name("cards.json").read_text())


def pretrained(name: str) -> Path:
    return Path(snapshot_download(name, allow_patterns=["config.json", "model.safetensors"]))


def card(name: str, data: AnnoCerv) -> dict:
    return CARDS["all"] | CARDS[name] | training_images(name, data)


def photos_learnt_by(network: str, data: AnnoCerv) -> list[str]:
    if network == "paper":
        return [data.cases[case][0] for case in data.training]
    return data.names(data.training)


def training_images(network: str, data: AnnoCerv) -> dict:
    names = photos_learnt_by(network, data)
    return TrainingImages(frozenset(fingerprint(data.pixels(name)) for name in names)).for_card()


def segmenter(data: AnnoCerv, work: Path, *, detr: bool = False) -> None:
    photos = {name: Photo.of(data.pixels(name)) for name in data.names(data.training)}
    examples = [(photo, cv2.resize(data.mask(name), size_of(photo.pixels))) for name, photo in photos.items()]
    backbone = pretrained("microsoft/resnet-50" if detr else "timm/resnet18.a1_in1k")
    size, steps = ((224, 160), 450) if detr else (None, 1500)
    train_segmenter(
        examples,
        work / "checkpoints",
        work / "model",
        card("detr" if detr else "segmenter", data),
        detr_size=size,
        backbone=backbone,
        steps=steps,
        seed=0,
    )


def matcher(data: AnnoCerv, work: Path) -> None:
    """First on altered copies of single photos; then also on the real pairs that the round before can align."""
    photos = {name: Photo.of(data.pixels(name)) for name in data.names(data.training)}
    sources = [[Pair.of_one(name.partition("/")[0], photo) for name, photo in photos.items()]]
    torch.manual_seed(0)
    network = MatcherNet()
    network.load_imagenet(load_file(pretrained("timm/resnet18.a1_in1k") / "model.safetensors"))
    for number, steps in enumerate(MATCHER_STEPS):
        if number:
            sources[1:] = [real_pairs(data, photos, Matcher(work / f"round{number - 1}"))] * 2
        fit_matcher(network, sources, work / f"round{number}.safetensors", steps=steps, learning_rate=2e-3, seed=number)
        content, check = export_matcher(network, list(photos.values())[::4])
        technical = {"task": Matcher.TASK, "preprocessing": {"size": SIZE}, "onnx_against_torch": check}
        ModelFolder.write(
            work / (f"round{number}" if steps != MATCHER_STEPS[-1] else "model"),
            card("matcher", data) | technical,
            {NETWORK: content},
        )


class SamePatient(Reference):
    MIN_EVIDENCE = 6.0  # the hard pairs teach most, and none of these can be of another cervix


def real_pairs(data: AnnoCerv, photos: dict[str, Photo], earlier: Matcher) -> list[Pair]:
    pairs = []
    for both in data.pairs(data.training):
        for first, second in (both, both[::-1]):
            found = SamePatient(photos[first].pixels, matcher=earlier).align(photos[second].pixels)
            if found.field:
                # Only the cervix is sure to have been followed.
                inside = cv2.resize(data.mask(first), size_of(photos[first].pixels))[..., None] > 0
                positions = np.where(inside, np.dstack([found.field.x, found.field.y]), np.float32(-1e4))
                pairs.append(Pair(first.partition("/")[0], photos[first], photos[second], positions))
    log.info("%d of %d real pairs were aligned", len(pairs), 2 * len(data.pairs(data.training)))
    return pairs


def paper(data: AnnoCerv, work: Path) -> None:
    """On sequences simulated from the photos, since the photos of one case are too few and too far apart."""
    names = photos_learnt_by("paper", data)
    sequences = [
        simulate(resized(data.pixels(name), (384, 256)), size=(256, 192), seed=seed).frames
        for seed, name in enumerate(names)
    ]
    train_paper_network(
        sequences,
        work / "checkpoints",
        work / "model",
        card("paper", data),
        channels=CHANNELS,
        base=None,
        steps=5000,
        seed=0,
    )


if __name__ == "__main__":
    recipes = {
        "segmenter": segmenter,
        "detr": lambda *given: segmenter(*given, detr=True),
        "matcher": matcher,
        "paper": paper,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=recipes)
    parser.add_argument("data", type=Path)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--work", type=Path, help="for the checkpoints and model/")
    target.add_argument("--fingerprint", type=Path, metavar="MODEL", help="only list the training images in its card")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)
    data = AnnoCerv(options.data)
    if options.fingerprint:
        ModelFolder.open(options.fingerprint, TASKS[options.network]).amend(**training_images(options.network, data))
    else:
        recipes[options.network](data, options.work)
