"""The three things that a model folder can hold: each turns a design into probabilities for the charted values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS, RANGES
from cervikit.labor.models.charted import ChartedNetwork, Grid
from cervikit.labor.models.features import FEATURES, POPULATION, Design, columns_of
from cervikit.labor.models.gaussian_process import GaussianProcess
from cervikit.labor.models.inputs import Inputs

_ANCHORS = columns_of(f"{name}_last" for name in OUTPUTS)
LOWEST, HIGHEST = np.array([RANGES[name] for name in OUTPUTS], float).T


@dataclass(frozen=True)
class Network:
    """A network on some of the features, anchored on the last findings."""

    inputs: Inputs
    network: ChartedNetwork

    def predict(self, design: Design, last: int = 0) -> tuple[Array, Array]:
        """Means (N, 2) and probabilities (N, 2, K); with `last`, for that many rows at the end."""
        features = design.features[-last:]
        probabilities = self.network.probabilities(self.inputs(features), features[:, _ANCHORS])
        return np.vecdot(probabilities, self.network.grid.values) * self.network.grid.charted, probabilities

    @classmethod
    def fit(cls, design: Design, names: Sequence[str], grid: Grid, rng: np.random.Generator, **size: Any) -> Self:
        inputs = Inputs.fit(design, names, mark_unknown=True)
        arrays = inputs(design.features), design.features[:, _ANCHORS], design.findings, design.births
        return cls(inputs, ChartedNetwork.fit(*arrays, grid, rng=rng, **size))

    @classmethod
    def on_history(cls, design: Design, grid: Grid, rng: np.random.Generator) -> Self:
        return cls.fit(design, FEATURES, grid, rng, members=4, width=48, epochs=16)

    @classmethod
    def on_population(cls, design: Design, grid: Grid, rng: np.random.Generator) -> Self:
        return cls.fit(design, POPULATION, grid, rng, members=2, width=24, epochs=8)


@dataclass(frozen=True)
class CalibratedProcess:
    """The paper's process gives the mean. Its own variance knows nothing of the gap, the range or whole centimetres,
    so a small network learns how findings fall around that mean, from exams as they are charted."""

    process: GaussianProcess
    adapt: Array  # a boolean
    inputs: Inputs
    network: ChartedNetwork

    def predict(self, design: Design, last: int = 0) -> tuple[Array, Array]:
        means = process_means(self.process, design, bool(self.adapt), last)
        return means, self.network.probabilities(_with_means(self.inputs, design.features[-last:], means), means)

    @classmethod
    def fit(
        cls, process: GaussianProcess, design: Design, grid: Grid, rng: np.random.Generator, *, adapt: bool
    ) -> Self:
        inputs, means = (
            Inputs.fit(design, (*POPULATION, "contractions"), mark_unknown=True),
            process_means(process, design, adapt),
        )
        arrays = _with_means(inputs, design.features, means), means, design.findings, design.births
        return cls(
            process, np.array(adapt), inputs, ChartedNetwork.fit(*arrays, grid, rng=rng, members=2, width=24, epochs=8)
        )


def process_means(process: GaussianProcess, design: Design, adapt: bool, last: int = 0) -> Array:
    means = process.adapted(design, last=last) if adapt else process.standard(design[-last:])
    return np.minimum(np.maximum(means, LOWEST), HIGHEST)


def _with_means(inputs: Inputs, features: Array, means: Array) -> Array:
    scaled = (means - (LOWEST + HIGHEST) / 2) / 2.5
    return np.concatenate([inputs(features), np.where(np.isnan(scaled), 0, scaled)], axis=1)
