"""An image of a labelled set before it is read, and what an instrument says about its masks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cervikit.core.arrays import Array
from cervikit.core.images.readers import Frame

TRAIN = "train"
VALIDATION = "val"
TEST = "test"
# What a folder or a table may call each split.
SPLIT_NAMES = {
    "train": TRAIN,
    "training": TRAIN,
    "val": VALIDATION,
    "valid": VALIDATION,
    "validation": VALIDATION,
    "test": TEST,
}

Labels = Mapping[str, int]  # a set's own name for each value of its masks


@dataclass
class Entry:
    """An image, and a function that reads each rater's mask of it. An unlabelled image has no masks."""

    name: str
    path: Path
    masks: dict[str, Callable[[], Array]] = field(default_factory=dict)
    split: str = ""
    mask_files: list[Path] = field(default_factory=list)
    from_coco: bool = False


class MaskValues(Protocol):
    """Turns the values in one set's masks into an instrument's classes."""

    def read(self, frame: Frame) -> Array:
        """A mask file's classes, (H, W) uint8."""

    def class_of(self, code: int) -> int | None:
        """The class of a COCO category; None if it has none."""


@dataclass(frozen=True)
class Scheme:
    """An instrument's classes, and how a set's masks map onto them."""

    names: Sequence[str]  # by class value, background first
    values: Callable[[Labels | None, Path], MaskValues]  # given the set's labels, if any, and the file that has them
    combine: Callable[[Sequence[Array]], Array]  # several raters' masks into one
    on_top: Collection[int] = ()  # the classes that are drawn over others
