"""What a model's cohort held, and where an exam lies outside it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil, floor, isnan
from typing import Self

import numpy as np

from cervikit.labor.birth import Birth
from cervikit.labor.cohort.inclusion import RULES
from cervikit.labor.models.features import FEATURES, Design

_WATCHED = {
    "gap": "hours since the last exam",
    "hours": "hours since the first exam",
    "dilation_last": "last dilation",
    "effacement_last": "last effacement",
    "station_last": "last station",
    "contractions": "contractions",
    "mean_contraction_rate": "contractions an hour",
    "parity": "parity",
    "epidural": "epidural",
    "induced": "induced",
    "ruptured": "ruptured",
}
_PLACES = {name: FEATURES.index(name) for name in _WATCHED}
_FINDINGS = [name for name in _WATCHED if name.endswith("_last")]


@dataclass(frozen=True)
class Scope:
    """`ranges` are rounded outwards to whole numbers, and lack what the cohort never charted."""

    ranges: dict[str, list[int]]
    rules: list[str]  # those applied that can be checked before the birth

    @classmethod
    def of(cls, design: Design, not_applied: Collection[str]) -> Self:
        known = {
            name: column[~np.isnan(column)] for name in _WATCHED if np.isfinite(column := design.column(name)).any()
        }
        ranges = {name: [floor(values.min()), ceil(values.max())] for name, values in known.items()}
        return cls(ranges, [name for name, rule in RULES.items() if rule.early and name not in not_applied])

    def of_birth(self, birth: Birth) -> list[str]:
        broken = (RULES[name] for name in self.rules)
        found = [
            f"not {rule.description}"
            for rule in broken
            if not isnan(fact := birth.fact(rule.fact)) and not rule.holds(fact)
        ]
        return found + ["parous, and the cohort's parity is not recorded"] * (
            birth.fact("parity") > 0 and "parity" not in self.ranges
        )

    def of_exam(self, features: Sequence[float]) -> list[str]:
        found = []
        for name, (low, high) in self.ranges.items():
            if (value := features[_PLACES[name]]) < low or value > high:
                shown = "2 or more" if name == "parity" and value == 2 else f"{value:.3g}"
                found.append(f"{_WATCHED[name]} {shown} (cohort: {low}{f' to {high}' if high > low else ''})")
            elif value != value and name in _FINDINGS:
                found.append(f"no earlier {name.removesuffix('_last')}")
        return found
