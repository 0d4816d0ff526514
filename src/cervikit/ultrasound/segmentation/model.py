"""A segmentation model, loaded once and run through ONNX Runtime."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import BUNDLED, CARD, ModelFolder
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.core.runs.workers import usable_cores
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.scan_area import ScanArea, normalise

TASK = "ultrasound segmentation"
BUNDLED_MODEL = BUNDLED / "ultrasound"


def min_max(resized: Array) -> Array:
    """The paper's normalisation."""
    low, high = int(resized.min()), int(resized.max())
    return (resized.astype(np.float32) - low) / max(high - low, 1)


NORMALISATIONS: dict[str, Callable[[Array], Array]] = {"bright end": normalise, "min-max": min_max}


@dataclass(frozen=True)
class Calibration:
    """What a network's doubt meant on patients that it had not seen."""

    error_per_doubt: float
    refuse_above: float


@dataclass(frozen=True)
class Prediction:
    """`opinions` are class probabilities over the scan area, (N, 5, h, w): one for each network and mirroring.

    `views` are each opinion's probabilities that this is a cervix and that the uterus is on the right, (N, 2).
    """

    opinions: Array
    views: Array | None
    vote: bool

    def mask(self, size: tuple[int, int]) -> Array:
        scores = self.opinions.mean(axis=0)
        if self.vote:
            # Votes differ by whole numbers, so the mean probability only breaks ties.
            choices = self.opinions.argmax(axis=1)
            scores = (choices[:, None] == np.arange(len(NAMES))[:, None, None]).sum(axis=0) + 0.9 * scores
        return strongest_class(scores.astype(np.float32), size, cervix_first=self.views is not None)


def strongest_class(scores: Array, size: tuple[int, int], *, cervix_first: bool) -> Array:
    """The argmax of (5, h, w) scores, enlarged to `size` first so that edges fall between the network's cells.

    At an os the two lips split their probability and background would win, shortening the canal. With `cervix_first`
    the other classes together are set against the background, and only then against each other.
    """
    if cervix_first:
        scores = scores.copy()
        scores[0] *= scores[1:].max(axis=0) / np.maximum(1 - scores[0], 1e-3)
        scores[0] = np.minimum(scores[0] + (scores[1:].max(axis=0) < 0.01), 1)
    mask, best = np.zeros(size[::-1], np.uint8), cv2.resize(scores[0], size)
    for value in range(1, len(NAMES)):
        if scores[value].max() > 0.2:
            enlarged = cv2.resize(scores[value], size)
            cv2.max(mask, cv2.compare(enlarged, best, cv2.CMP_GT) & value, dst=mask)
            cv2.max(best, enlarged, dst=best)
    return mask


class Model:
    """The bundled model, or the one in `path`. One object can serve many threads."""

    def __init__(self, path: "ModelLike" = None, *, threads: int | None = None) -> None:
        if threads is not None and (not isinstance(threads, Integral) or threads < 0):
            raise CervikitError(f"expected threads to be a whole number above 0, not {threads!r}")
        self.folder: ModelFolder = ModelFolder.open(_folder_of(path), TASK)
        card = self.folder.card
        try:
            preprocessing = card["preprocessing"]
            width, height = map(int, preprocessing["size"])
            self._size, self._normalise = (width, height), NORMALISATIONS[preprocessing["normalisation"]]
            self._mirror, self.name, names = bool(preprocessing["mirror"]), str(card["name"]), list(card["networks"])
            self.calibration = Calibration(**card["calibration"]) if card.get("calibration") else None
            if tuple(card["classes"]) != NAMES or not names:
                raise ValueError("classes")
        except (KeyError, TypeError, ValueError) as error:
            raise CervikitError(
                f"{self.folder.path / CARD}: the card has a missing or unknown entry: {error}"
            ) from error
        threads = int(threads or min(usable_cores(), 4))
        self._networks = [OnnxNetwork(self.folder.read(name), str(self.folder.path / name), threads) for name in names]

    def predict(self, area: ScanArea) -> Prediction:
        image = self._normalise(area.resized(self._size))
        batch = np.stack([image, image[:, ::-1]] if self._mirror else [image])[:, None]
        opinions, views = [], []
        for network in self._networks:
            probabilities, *view = network(batch)
            if self._mirror:
                probabilities[1] = probabilities[1, :, :, ::-1]
                for judged in view:
                    judged[1, 1] = 1 - judged[1, 1]
            opinions.append(probabilities)
            views += view
        return Prediction(np.concatenate(opinions), np.concatenate(views) if views else None, len(self._networks) > 1)


ModelLike = Model | Path | str | None


@cache
def bundled_model() -> Model:
    return Model()


def as_model(model: ModelLike) -> Model:
    """A folder is loaded afresh on every call."""
    if model is None:
        return bundled_model()
    return model if isinstance(model, Model) else Model(model)


def _folder_of(model: ModelLike) -> Path:
    if isinstance(model, Model):
        return model.folder.path
    if model is not None and not isinstance(model, str | os.PathLike):
        raise CervikitError(f"expected an ultrasound model or its folder, not a {type(model).__name__}")
    if model is None or model == "bundled":
        return BUNDLED_MODEL
    return Path(model).parent if Path(model).name == CARD else Path(model)
