"""The AnnoCerv photos, their model-labelled cervix masks, and which cases no bundled network learns from."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from cervikit.core.arrays import Array

OUTLINES = json.loads(Path(__file__).with_name("outlines.json").read_text())
_SQUARE = np.ones((3, 3), np.uint8)
_MIN_FILLED_RATIO = 1.5  # of a closed outline's area to its line's


def case_of(name: str) -> str:
    return name.partition("/")[0]


class AnnoCerv:
    """A photo's name is its path below annocerv/. `cases` has each case's photos, and `lesions` each filled outline."""

    def __init__(self, data: Path | str) -> None:
        self.folder = Path(data) / "annocerv"
        self.cases: dict[str, list[str]] = defaultdict(list)
        for name in OUTLINES:
            self.cases[case_of(name)].append(name)
        outlined = {name: self._lesion(name) for name in OUTLINES}
        self.lesions = {name: lesion for name, lesion in outlined.items() if lesion is not None}
        self.scored_pairs = [pair for pair in self.pairs(self.cases) if set(pair) <= self.lesions.keys()]
        # Every case that the specialists' outlines can score is left out of training.
        self.left_out = sorted({case_of(first) for first, _ in self.scored_pairs})
        others = [case for case in self.cases if case not in self.left_out]
        self.validation = others[4::8]  # which makes the split 7:1:2
        self.training = [case for case in others if case not in self.validation]

    def names(self, cases: list[str]) -> list[str]:
        return [name for case in cases for name in self.cases[case]]

    def pairs(self, cases: Iterable[str]) -> list[tuple[str, str]]:
        """Every two photos of one case."""
        return [pair for case in cases for pair in combinations(self.cases[case], 2)]

    def pixels(self, name: str) -> Array:
        return _read(self.folder / name)

    def mask(self, name: str) -> Array:
        empty = np.zeros(self.pixels(name).shape[:2], np.uint8)
        return cv2.fillPoly(empty, [np.array(OUTLINES[name])], (255,))

    def _lesion(self, name: str) -> Array | None:
        """The specialists' outline, filled; None where there is none, or it is too open to fill."""
        from scipy.ndimage import binary_fill_holes

        path = (self.folder / name.replace("frames", "outlines")).with_suffix(".png")
        if not path.exists():
            return None
        drawn = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0
        line = cv2.dilate(drawn.view(np.uint8), _SQUARE, iterations=2)  # closes small gaps
        area = cv2.erode(binary_fill_holes(line).view(np.uint8), _SQUARE, iterations=2)
        is_closed = line.any() and area.sum() >= _MIN_FILLED_RATIO * line.sum()
        return area > 0 if is_closed else None


@cache
def _read(path: Path) -> Array:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
