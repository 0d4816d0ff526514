"""The training views of a build, on disk, and which patients each was made from."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from frames import NO_CERVIX, Frame

from cervikit.core.arrays import Array
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.ultrasound.training.bank import BANKED_VIEW, fill_bank
from cervikit.ultrasound.training.examples import Example, make_example, phantom_examples
from cervikit.ultrasound.training.fitting import DrawViews
from cervikit.ultrasound.training.pool import Pool

VIEWS_IN_A_BANK = 6000
PHANTOMS = 200
# Where one patient with a cervix weighs 1.
PHANTOMS_WEIGHT = 1.3
OTHER_ANATOMY_WEIGHT = 0.04
DRAWN_LABEL_TRUST = 2  # where a teacher's label has 1
TAUGHT_CLASSES = (True, True, True, True, False)  # a teacher often misses the bladder


@dataclass(frozen=True)
class Bank:
    """One file of views. Its pool is these `frames`, followed by the phantoms."""

    work: Path
    number: int
    frames: list[Frame]

    @property
    def path(self) -> Path:
        return self.work / f"bank{self.number}.npy"

    def fill(self) -> None:
        if self.path.exists():
            return
        views = np.empty(VIEWS_IN_A_BANK, BANKED_VIEW)
        backbone = OnnxNetwork(backbone_path(self.work).read_bytes(), "the backbone", threads=1)
        fill_bank(views, pool_of(self.frames, self.work), backbone, seed=self.number)
        unfinished = self.path.with_suffix(".unfinished.npy")
        np.save(unfinished, views)
        unfinished.replace(self.path)

    def views(self) -> Array:
        return np.load(self.path, mmap_mode="r")

    def rows_made_from(self, is_wanted: Callable[[Frame], bool]) -> Array:
        """The views in which nothing comes from any other real frame."""
        wanted = np.array([*map(is_wanted, self.frames), *[True] * PHANTOMS])
        return np.flatnonzero(wanted[self.views()["examples"]].all(axis=1))


def drawing_from(banks: list[Bank], is_wanted: Callable[[Frame], bool]) -> DrawViews:
    opened = [bank.views() for bank in banks]
    places = [(views, row) for bank, views in zip(banks, opened, strict=True) for row in bank.rows_made_from(is_wanted)]

    def draw(rng: np.random.Generator, count: int) -> Array:
        chosen = [places[index] for index in rng.integers(len(places), size=count)]
        return np.stack([views[row] for views, row in chosen])

    return draw


def backbone_path(work: Path) -> Path:
    return work / "backbone.onnx"


def teacher_label(frame: Frame, work: Path) -> Path:
    return work / "labels" / f"{frame.name}.png"


def pool_of(frames: list[Frame], work: Path) -> Pool:
    """Each patient weighs about the same, however many frames she has. Her frames share that weight by their trust."""
    patient_trust: Counter[str] = Counter()
    for frame in frames:
        patient_trust[frame.patient] += label_trust(frame)
    weights = [patient_weight(frame) * label_trust(frame) / patient_trust[frame.patient] for frame in frames]
    real = Pool([example_of(frame, work) for frame in frames], weights)
    return real.adding(phantom_examples(PHANTOMS, seed=0), PHANTOMS_WEIGHT)


def example_of(frame: Frame, work: Path) -> Example:
    if frame.labeller:
        return make_example(frame.pixels(), frame.mask(), frame.uterus)
    mask = cv2.imread(str(teacher_label(frame, work)), cv2.IMREAD_GRAYSCALE)
    return make_example(frame.pixels(), mask, frame.uterus, TAUGHT_CLASSES)


def label_trust(frame: Frame) -> int:
    return DRAWN_LABEL_TRUST if frame.labeller else 1


def patient_weight(frame: Frame) -> float:
    return OTHER_ANATOMY_WEIGHT if frame.labeller == NO_CERVIX else 1.0
