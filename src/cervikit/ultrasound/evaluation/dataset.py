"""Labelled ultrasound sets: their classes, raters and the paper's split."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.entries import TEST, TRAIN, VALIDATION, Labels, Scheme
from cervikit.core.datasets.reading import read_cases
from cervikit.core.errors import CervikitError
from cervikit.core.runs.inputs import Paths
from cervikit.core.tables.cells import TableLike
from cervikit.ultrasound.evaluation.raters import majority_vote
from cervikit.ultrasound.geometry.classes import BLADDER, CANAL, NAMES
from cervikit.ultrasound.segmentation.user_masks import ClassesLike, ClassMapping

SHARES = {TRAIN: 0.7, VALIDATION: 0.2, TEST: 0.1}


def load_cases(
    data: Paths,
    *,
    classes: ClassesLike | None = None,
    labelled: Sequence[str] | None = None,
    patients: TableLike | None = None,
    balance: str | None = None,
) -> list[Case]:
    """`classes` says what the masks' values mean, in place of a set's own labels. The rest is as for `read_cases`."""

    def mask_values(labels: Labels | None, path: Path) -> ClassMapping:
        if classes or labels is None:
            return ClassMapping(classes)
        return _mapping_by_name(labels, path)

    scheme = Scheme(NAMES, mask_values, majority_vote, on_top=(CANAL, BLADDER))
    return read_cases(data, scheme, labelled=labelled, patients=patients, balance=balance)


def _mapping_by_name(labels: Labels, path: Path) -> ClassMapping:
    """Recognise classes in names like "Anterior cervix + LUS"."""
    values_by_class: dict[str, list[int]] = defaultdict(list)
    for label, value in labels.items():
        names = [name for name in NAMES if name in label.lower()]
        if len(names) != 1:
            raise CervikitError(f"{path}: the label {label!r} is not one of {', '.join(NAMES)}; map it with --classes")
        values_by_class[names[0]].append(value)
    return ClassMapping(values_by_class)
