"""A split into train, val and test, with each patient on one side only."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.cases import Case
from cervikit.core.errors import CervikitError

_MAX_STRATA = 10


def split_cases(
    cases: Sequence[Case], wanted: dict[str, float], *, seed: int = 0, one_image_per_patient: bool = False
) -> list[Case]:
    """Keep any splits that the data gives, and deal out the other patients. Patients come back as numbers."""
    if not one_image_per_patient and (nameless := [case.name for case in cases if not case.patient]):
        raise CervikitError(
            f"no patient is known for {len(nameless)} images, such as {nameless[0]}, and a split by image would leak. "
            "Give --patients with the columns file and patient, or --one-image-per-patient if that is so"
        )
    groups = _groups(cases)
    splits = [_given_split(cases, group) for group in groups]
    counts = _stratum_counts(cases, groups)
    free = [index for index, split in enumerate(splits) if not split and counts[index].any()]
    # Where the data has its own test set, the rest is dealt to training and validation alone.
    shares = {name: share for name, share in wanted.items() if name == "train" or name not in splits}
    if free and len(free) < len(shares.keys() - set(splits)):
        raise CervikitError(
            f"{len(free)} labelled patients are too few to split into {', '.join(shares)}; "
            "label more, or say which goes where in a split column of the patients table"
        )
    for index, split in zip(free, _deal(counts[free], shares, np.random.default_rng(seed)), strict=True):
        splits[index] = split
    result = list(cases)
    for number, (group, split) in enumerate(zip(groups, splits, strict=True), 1):
        for index in group:
            result[index] = replace(cases[index], patient=str(number), split=split or "train")
    return result


def _groups(cases: Sequence[Case]) -> list[list[int]]:
    """Images that share a patient, or their very pixels, stay together."""
    from scipy.sparse import coo_array, csgraph

    first: dict[tuple[str, str], int] = {}
    links = [
        (index, first.setdefault(key, index))
        for index, case in enumerate(cases)
        for key in (("patient", case.patient), ("pixels", case.digest))
        if key[1]
    ]
    graph = coo_array((np.ones(len(links)), tuple(zip(*links, strict=True))), shape=(len(cases),) * 2)
    groups = defaultdict(list)
    for index, group in enumerate(csgraph.connected_components(graph, directed=False)[1]):
        groups[group].append(index)
    return list(groups.values())


def _given_split(cases: Sequence[Case], group: list[int]) -> str:
    given = {cases[index].split: cases[index].name for index in group if cases[index].split}
    if len(given) > 1:
        places = " and ".join(f"{name} in {split}" for split, name in given.items())
        raise CervikitError(f"one patient, or one image, is on two sides of the split: {places}")
    return next(iter(given), "")


def _stratum_counts(cases: Sequence[Case], groups: list[list[int]]) -> Array:
    """(groups, strata) counts of labelled images. A measurement with many values is balanced by its quartiles."""
    values = [case.stratum.casefold() for case in cases]
    strata = np.unique(values, return_inverse=True)[1]
    if strata.max() >= _MAX_STRATA:
        with suppress(ValueError):
            numbers = np.array([float(value.replace(",", ".") or "nan") for value in values])
            strata = np.digitize(numbers, np.nanpercentile(numbers, [25, 50, 75]))
    labelled = np.array([case.has_mask for case in cases])
    return np.array([np.bincount(strata[group], labelled[group], strata.max() + 1) for group in groups])


def _deal(counts: Array, shares: dict[str, float], rng: np.random.Generator) -> list[str]:
    """Largest patients first, each to the side that most lacks her strata."""
    weights = np.array(list(shares.values())) / sum(shares.values())
    lacking = weights[:, None] * counts.sum(axis=0)
    sides = np.zeros(len(counts), int)
    order = sorted(rng.permutation(len(counts)), key=lambda index: -counts[index].sum())
    empty = np.ones(len(shares), bool)
    for dealt, index in enumerate(order):
        need = lacking @ counts[index] / counts[index].sum() + 0.25 * lacking.sum(axis=1)
        if len(order) - dealt <= empty.sum():
            need[~empty] = -np.inf
        sides[index] = need.argmax()
        lacking[sides[index]] -= counts[index]
        empty[sides[index]] = False
    return [list(shares)[side] for side in sides]
