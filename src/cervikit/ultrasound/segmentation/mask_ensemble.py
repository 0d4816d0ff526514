"""Networks that give only masks: the paper's, and those that were fine-tuned with cervikit 0.2.0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.segmentation.class_scores import strongest_class
from cervikit.ultrasound.segmentation.scan_area import ScanArea, normalise

# The columns of `Prediction.views`.
IS_CERVIX = 0
UTERUS_ON_RIGHT = 1

_TIE_BREAK_WEIGHT = 0.9  # votes differ by whole numbers, so probabilities weighted below 1 only break ties
_MIRRORED = 1  # the mirrored image's place in a batch


def min_max(resized: Array) -> Array:
    """The paper's normalisation: 8-bit echoes as float32 from 0 to 1."""
    darkest = int(resized.min())
    brightest = int(resized.max())
    return (resized.astype(np.float32) - darkest) / max(brightest - darkest, 1)


NORMALISATIONS: dict[str, Callable[[Array], Array]] = {"bright end": normalise, "min-max": min_max}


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


@dataclass(frozen=True, kw_only=True)
class MaskEnsemble:
    """`size` is the networks' input, and `mirror` says whether each also takes the mirror image."""

    networks: Sequence[OnnxNetwork]
    size: tuple[int, int]
    normalise: Callable[[Array], Array]
    mirror: bool

    def predict(self, area: ScanArea) -> Prediction:
        """Run each network on a scan area, and on its mirror image too if the card says so."""
        image = self.normalise(area.resized(self.size))
        images = [image, image[:, ::-1]] if self.mirror else [image]
        batch = np.stack(images)[:, None]
        members = []
        views = []
        for network in self.networks:
            outputs = network(batch)
            members.append(self._unmirrored_probabilities(outputs[0]))
            if len(outputs) > 1:
                views.append(self._unmirrored_views(outputs[1]))
        return Prediction(
            members=np.concatenate(members),
            views=np.concatenate(views) if views else None,
            vote=len(self.networks) > 1,
        )

    def _unmirrored_probabilities(self, probabilities: Array) -> Array:
        if self.mirror:
            probabilities[_MIRRORED] = probabilities[_MIRRORED, :, :, ::-1]
        return probabilities

    def _unmirrored_views(self, views: Array) -> Array:
        if self.mirror:
            views[_MIRRORED, UTERUS_ON_RIGHT] = 1 - views[_MIRRORED, UTERUS_ON_RIGHT]
        return views
