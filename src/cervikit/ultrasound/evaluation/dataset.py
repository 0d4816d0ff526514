"""Labelled ultrasound sets: their classes, raters and the paper's split."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from cervikit.core.datasets.cases import Case, read_cases
from cervikit.core.datasets.layouts import Scheme
from cervikit.core.errors import CervikitError
from cervikit.core.runs.inputs import Paths
from cervikit.ultrasound.evaluation.raters import majority_vote
from cervikit.ultrasound.geometry.classes import BLADDER, CANAL, NAMES
from cervikit.ultrasound.segmentation.user_masks import ClassesLike, ClassMapping

SHARES = {"train": 0.7, "val": 0.2, "test": 0.1}


def load_cases(data: Paths, *, classes: ClassesLike | None = None, **options: Any) -> list[Case]:
    """The other options are those of `read_cases`."""

    def values(labels: dict[str, Any] | None, path: Path) -> ClassMapping:
        return ClassMapping(classes) if classes or labels is None else _by_name(labels, path)

    return read_cases(data, Scheme(NAMES, values, majority_vote, on_top=(CANAL, BLADDER)), **options)


def _by_name(labels: dict[str, Any], path: Path) -> ClassMapping:
    """Recognise classes in names like "Anterior cervix + LUS"."""
    classes: dict[str, list[Any]] = defaultdict(list)
    for label, value in labels.items():
        names = [name for name in NAMES if re.search(name, label, re.IGNORECASE)]
        if len(names) != 1:
            raise CervikitError(f"{path}: the label {label!r} is not one of {', '.join(NAMES)}; map it with --classes")
        classes[names[0]].append(value)
    return ClassMapping(classes)
