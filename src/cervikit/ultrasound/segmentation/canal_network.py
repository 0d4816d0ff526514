"""The default network, which finds the canal and the five classes in one view.

It is in two files. The backbone is DINOv2, frozen, and gives the features of each patch. The heads are an ensemble of
small networks that were trained on those features.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.ultrasound.segmentation.windows import VIEW_SIZE, Window

PATCH = 14  # pixels a side
PATCH_GRID = (VIEW_SIZE[0] // PATCH, VIEW_SIZE[1] // PATCH)  # columns, rows
FEATURE_CHANNELS = 2 * 384  # from two of its blocks
CANAL_POINTS = 5


class Judgement(IntEnum):
    """What the network says of a view as a whole, as a probability."""

    IS_CERVIX = 0
    PROBE_AT_BOTTOM = 1
    UTERUS_ON_RIGHT = 2
    INTERNAL_OS_SEEN = 3
    EXTERNAL_OS_SEEN = 4
    IS_OPEN = 5


@dataclass(frozen=True)
class Sighting:
    """What the ensemble's members saw through one window. Points and distances are in the working copy's pixels."""

    window: Window
    canals: Array  # (members, CANAL_POINTS, 2), evenly spaced from the internal to the external os
    scatter: Array  # (members, CANAL_POINTS): the mean distance of each point's heatmap from that point
    classes: Array  # (5, h, w): their mean probabilities, over the view
    judgements: Array  # their mean probabilities

    @property
    def canal(self) -> Array:
        return self.canals.mean(axis=0)

    def says(self, judgement: Judgement) -> float:
        return float(self.judgements[judgement])


def patch_features(backbone: OnnxNetwork, view: Array) -> Array:
    """From an (H, W) view to (patches, channels) int8."""
    features = backbone(view[None, None])[0][0]
    return np.clip(np.rint(features), -127, 127).astype(np.int8)


@dataclass(frozen=True)
class CanalNetwork:
    backbone: OnnxNetwork
    heads: OnnxNetwork

    def look(self, echoes: Array, window: Window) -> Sighting:
        """`echoes` is a working copy."""
        view = window.view(echoes)
        features = patch_features(self.backbone, view)
        classes, canals, scatter, judgements = self.heads(view[None, None], features[None])
        return Sighting(
            window=window,
            canals=window.from_view(canals[0]),
            scatter=scatter[0] * window.width / VIEW_SIZE[0],
            classes=classes[0],
            judgements=judgements[0],
        )
