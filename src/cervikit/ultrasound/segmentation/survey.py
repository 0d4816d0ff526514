"""Look at a scan several times: at the whole of it, and then closely at the canal, turned and zoomed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BACKGROUND, POSTERIOR
from cervikit.ultrasound.segmentation.canal_network import CanalNetwork, Judgement, Sighting
from cervikit.ultrasound.segmentation.windows import VIEW_SIZE, Size, Window

CELL = 2  # the side of a cell of the merged class probabilities, in the working copy's pixels
_CLOSE_UPS = ((-9, 1.08), (9, 0.92))  # each one's turn in degrees, and its width
_OVERVIEW_WEIGHT = 0.5  # where a close-up has 1
_SIZE_PER_LIP = 2.0  # a long canal is about twice as long as a lip is thick
_MIN_SIZE_SHARE = 0.08  # of the overview's width
_EDGE_CELLS = 5  # over which a close-up's classes fade, since at its edge it sees too little


@dataclass(frozen=True, eq=False)
class Survey:
    """The sightings of one working copy. The first is the overview, and any others are close-ups."""

    echoes: Array
    sightings: tuple[Sighting, ...]

    @classmethod
    def begin(cls, network: CanalNetwork, echoes: Array) -> Self:
        """The overview alone, with the probe at the top."""
        height, width = echoes.shape
        window = Window.whole((width, height))
        overview = network.look(echoes, window)
        if overview.says(Judgement.PROBE_AT_BOTTOM) > 0.5:
            overview = network.look(echoes, window.upside_down())
        return cls(echoes, (overview,))

    def completed(self, network: CanalNetwork) -> Self:
        """With the close-ups. Each has the uterus on its left, and is aimed by all that was seen before it."""
        upright = self.overview.window.mirrored() if self.has_uterus_on_right else self.overview.window
        survey = self
        for turn, width in _CLOSE_UPS:
            window = upright.close_up(survey.canal, survey.lip_thickness).turned(turn).widened(width)
            survey = replace(survey, sightings=(*survey.sightings, network.look(self.echoes, window)))
        return survey

    @property
    def overview(self) -> Sighting:
        return self.sightings[0]

    @property
    def is_upside_down(self) -> bool:
        return bool(self.overview.window.down[1] < 0)

    @property
    def has_uterus_on_right(self) -> bool:
        return self.overview.says(Judgement.UTERUS_ON_RIGHT) > 0.5

    @cached_property
    def weights(self) -> Array:
        """Of each sighting. They add up to 1."""
        weights = np.ones(len(self.sightings))
        weights[0] = _OVERVIEW_WEIGHT
        return weights / weights.sum()

    def says(self, judgement: Judgement) -> float:
        """The mean probability. That of the uterus's being on the right is for the working copy, not for a view."""
        probabilities = np.array([sighting.says(judgement) for sighting in self.sightings])
        if judgement == Judgement.UTERUS_ON_RIGHT and self.has_uterus_on_right:
            probabilities[1:] = 1 - probabilities[1:]
        return float(self.weights @ probabilities)

    @cached_property
    def canal(self) -> Array:
        """The mean of every sighting's points."""
        return np.tensordot(self.weights, [sighting.canal for sighting in self.sightings], axes=1)

    @cached_property
    def lip_thickness(self) -> float:
        """The diameter of the widest circle in the overview's posterior lip."""
        lip = np.pad(self.overview.classes[POSTERIOR] > 0.5, 1).view(np.uint8)
        radius_cells = float(cv2.distanceTransform(lip, cv2.DIST_L2, cv2.DIST_MASK_5).max())
        cell = self.overview.window.width / self.overview.classes.shape[2]
        return max(2 * radius_cells * cell, _MIN_SIZE_SHARE * self.overview.window.width / _SIZE_PER_LIP)

    @property
    def cervix_size(self) -> float:
        """What distances are judged against. It does not shrink with the canal, or short ones would be refused more."""
        return max(curves.length(self.canal), _SIZE_PER_LIP * self.lip_thickness)

    @cached_property
    def classes(self) -> Array:
        """(5, h, w): the sightings' mean class probabilities over the working copy, in cells."""
        height, width = self.echoes.shape
        size = (max(width // CELL, 1), max(height // CELL, 1))
        total = np.zeros((len(self.overview.classes), *size[::-1]), np.float32)
        for sighting, weight in zip(self.sightings, self.weights.tolist(), strict=True):
            weighted = sighting.classes * weight
            if sighting is not self.overview:
                weighted = weighted * _fading(weighted.shape[1:])
            total += _laid_out(weighted, sighting.window, (width, height), size)
        total[BACKGROUND] += 1e-6  # for a cell that no view reaches
        return total / total.sum(axis=0)


def _fading(shape: tuple[int, ...]) -> Array:
    from_edges = [np.minimum(np.arange(count), np.arange(count)[::-1]) for count in shape]
    return np.minimum(np.minimum.outer(*from_edges) / _EDGE_CELLS, 1).astype(np.float32)


def _laid_out(planes: Array, window: Window, working_size: Size, size: Size) -> Array:
    """From (5, h, w) over a window's view, to cells of this (width, height) over the working copy."""
    corners = np.array([[0, 0], [1, 0], [0, 1]], np.float32)
    in_view = (corners + 0.5) * np.divide(VIEW_SIZE, planes.shape[:0:-1]) - 0.5
    in_cells = (window.from_view(in_view) + 0.5) * np.divide(size, working_size) - 0.5
    matrix = cv2.getAffineTransform(corners, in_cells.astype(np.float32))
    return np.stack([cv2.warpAffine(plane, matrix, size, borderMode=cv2.BORDER_REPLICATE) for plane in planes])
