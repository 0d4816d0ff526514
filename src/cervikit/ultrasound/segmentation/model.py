"""A segmentation model, loaded once and run through ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.models.folder import BUNDLED, CARD, ModelFolder
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.core.runs.workers import usable_cores
from cervikit.ultrasound.geometry.classes import BACKGROUND, NAMES
from cervikit.ultrasound.segmentation.scan_area import ScanArea, normalise

TASK = "ultrasound segmentation"
BUNDLED_MODEL = BUNDLED / "ultrasound"
MAX_DEFAULT_THREADS = 4

# The columns of `Prediction.views`.
IS_CERVIX = 0
UTERUS_ON_RIGHT = 1

_TIE_BREAK_WEIGHT = 0.9  # votes differ by whole numbers, so probabilities weighted below 1 only break ties
_MIN_WINNING_SCORE = 0.2  # one of five classes that never exceeds a fifth wins nowhere
_MIN_CERVIX_PROBABILITY = 1e-3  # keeps a division finite
_NEGLIGIBLE_SCORE = 0.01
_MIRRORED = 1  # the mirrored image's place in a batch


def min_max(resized: Array) -> Array:
    """The paper's normalisation: 8-bit echoes as float32 from 0 to 1."""
    darkest = int(resized.min())
    brightest = int(resized.max())
    return (resized.astype(np.float32) - darkest) / max(brightest - darkest, 1)


NORMALISATIONS: dict[str, Callable[[Array], Array]] = {"bright end": normalise, "min-max": min_max}


@dataclass(frozen=True)
class Calibration:
    """What a network's doubt meant on patients that it had not seen.

    `error_per_doubt` is the half-width of a 90% interval for the length, in thicknesses of the posterior lip, for each
    unit of doubt. An image whose doubt exceeds `refuse_above` is refused.
    """

    error_per_doubt: float
    refuse_above: float

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Calibration":
        return cls(error_per_doubt=float(stored["error_per_doubt"]), refuse_above=float(stored["refuse_above"]))

    def to_json(self) -> JsonObject:
        """A model card's `calibration`."""
        return {"error_per_doubt": self.error_per_doubt, "refuse_above": self.refuse_above}


@dataclass(frozen=True)
class Prediction:
    """What a model saw in one scan area. Its ensemble has one member for each network and mirroring.

    `members` are their class probabilities over the area, (N, 5, h, w). `views`, if the networks judge the view, are
    their probabilities that this is a cervix and that the uterus is on the right, (N, 2). With `vote`, the class that
    most members choose wins, and otherwise the one with the highest mean probability.
    """

    members: Array
    views: Array | None
    vote: bool

    def mask(self, size: tuple[int, int]) -> Array:
        """The class of each pixel, for an area of this (width, height)."""
        scores = self.members.mean(axis=0)
        if self.vote:
            choices = self.members.argmax(axis=1)
            votes = np.stack([(choices == value).sum(axis=0) for value in range(len(NAMES))])
            scores = votes + _TIE_BREAK_WEIGHT * scores
        return strongest_class(scores.astype(np.float32), size, cervix_first=self.views is not None)


def strongest_class(scores: Array, size: tuple[int, int], *, cervix_first: bool) -> Array:
    """The argmax of (5, h, w) scores, enlarged to `size` first so that edges fall between the network's cells.

    At an os the two lips split their probability and background would win, shortening the canal. With `cervix_first`
    the other classes together are set against the background, and only then against each other.
    """
    background = _background_against_cervix(scores) if cervix_first else scores[BACKGROUND]
    best_score = cv2.resize(background, size)
    mask = np.zeros(best_score.shape, np.uint8)
    for value in range(1, len(NAMES)):
        if scores[value].max() <= _MIN_WINNING_SCORE:
            continue
        score = cv2.resize(scores[value], size)
        is_ahead: Array = cv2.compare(score, best_score, cv2.CMP_GT)  # 0 or 255
        cv2.max(mask, is_ahead & value, dst=mask)  # values rise, so the latest winner is the largest
        cv2.max(best_score, score, dst=best_score)
    return mask


def _background_against_cervix(probabilities: Array) -> Array:
    """A score for the background that beats the strongest other class just where it beats all of them together.

    With b the background's probability and s the strongest other one, b * s / (1 - b) > s is the same as b > 1 - b.
    """
    background = probabilities[BACKGROUND]
    strongest = probabilities[1:].max(axis=0)
    score = background * (strongest / np.maximum(1 - background, _MIN_CERVIX_PROBABILITY))
    return np.where(strongest < _NEGLIGIBLE_SCORE, 1, np.minimum(score, 1))


class Model:
    """An ultrasound segmentation model. Load it once: one object can serve many images and many threads.

    `path` is a model's folder, its card.json, the training run that holds it, or another Model. None or "bundled" is
    the bundled model. `threads` is how many each network may use: by default one a core, up to 4.

    Raises CervikitError if that is no ultrasound model, or if its card or one of its files is damaged.
    """

    def __init__(self, path: "ModelLike" = None, *, threads: int | None = None) -> None:
        if threads is not None and (not isinstance(threads, Integral) or threads < 0):
            raise CervikitError(f"expected threads to be a whole number above 0, not {threads!r}")
        self.folder: ModelFolder = ModelFolder.open(_folder_of(path), TASK, bundled=BUNDLED_MODEL)
        with self.folder.reading_card() as card:
            preprocessing = card["preprocessing"]
            width, height = map(int, preprocessing["size"])
            self._size = (width, height)
            self._normalise = NORMALISATIONS[preprocessing["normalisation"]]
            self._mirror = bool(preprocessing["mirror"])
            self.name = str(card["name"])
            network_files = list(card["networks"])
            self.calibration = Calibration.from_json(card["calibration"]) if card.get("calibration") else None
            if tuple(card["classes"]) != NAMES:
                raise ValueError("classes")
            if not network_files:
                raise ValueError("networks")
        threads = int(threads or min(usable_cores(), MAX_DEFAULT_THREADS))
        self._networks = [
            OnnxNetwork(self.folder.read(name), str(self.folder.path / name), threads) for name in network_files
        ]

    def predict(self, area: ScanArea) -> Prediction:
        """Run each network on a scan area, and on its mirror image too if the card says so."""
        image = self._normalise(area.resized(self._size))
        images = [image, image[:, ::-1]] if self._mirror else [image]
        batch = np.stack(images)[:, None]
        members = []
        views = []
        for network in self._networks:
            outputs = network(batch)
            members.append(self._unmirrored_probabilities(outputs[0]))
            if len(outputs) > 1:
                views.append(self._unmirrored_views(outputs[1]))
        return Prediction(
            members=np.concatenate(members),
            views=np.concatenate(views) if views else None,
            vote=len(self._networks) > 1,
        )

    def _unmirrored_probabilities(self, probabilities: Array) -> Array:
        if self._mirror:
            probabilities[_MIRRORED] = probabilities[_MIRRORED, :, :, ::-1]
        return probabilities

    def _unmirrored_views(self, views: Array) -> Array:
        if self._mirror:
            views[_MIRRORED, UTERUS_ON_RIGHT] = 1 - views[_MIRRORED, UTERUS_ON_RIGHT]
        return views


ModelLike = Model | Path | str | None


@cache
def bundled_model() -> Model:
    return Model()


def as_model(model: ModelLike) -> Model:
    """The bundled model is loaded once, but a folder afresh on every call."""
    if model is None:
        return bundled_model()
    return model if isinstance(model, Model) else Model(model)


def _folder_of(model: ModelLike) -> Path | str | None:
    if isinstance(model, Model):
        return model.folder.path
    if isinstance(model, str | Path) and Path(model).name == CARD:
        return Path(model).parent
    return model
