"""The forecasters that a model folder holds. Each turns a design into a distribution over the grid's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS, RANGES, Birth
from cervikit.labor.cohort.preprocessing import preprocess
from cervikit.labor.models.categorical import CategoricalNetwork
from cervikit.labor.models.categorical_fitting import NetworkSize, fit_categorical
from cervikit.labor.models.design import Design, design_of, sparse_copies
from cervikit.labor.models.features import FEATURES, PAPER_PREDICTORS, POPULATION_FEATURES, columns_of
from cervikit.labor.models.forecast import Distribution, Forecast
from cervikit.labor.models.gaussian_process import GaussianProcess
from cervikit.labor.models.grid import Grid
from cervikit.labor.models.normal import Normal
from cervikit.labor.models.process_fitting import fit_adaptation, fit_process
from cervikit.labor.models.standardiser import Standardiser

Method = Literal["default", "paper", "paper-adapted"]

_LARGE_NETWORK = NetworkSize(members=4, width=48, epochs=16)
_SMALL_NETWORK = NetworkSize(members=2, width=24, epochs=8)
_LAST_OUTPUTS = columns_of(f"{name}_last" for name in OUTPUTS)
_LOWEST, _HIGHEST = np.array([RANGES[name] for name in OUTPUTS], float).T
_MIDDLE = (_LOWEST + _HIGHEST) / 2
_MEAN_SCALE = 2.5  # cm, or stations: roughly the deviation of a process's means


@dataclass(frozen=True)
class NetworkForecaster:
    """A categorical network on some of the features, anchored on the last findings."""

    standardiser: Standardiser
    network: CategoricalNetwork

    @classmethod
    def fit_on_history(cls, design: Design, grid: Grid, rng: np.random.Generator) -> Self:
        """The default model, which sees every feature."""
        return cls._fit(design, FEATURES, grid, _LARGE_NETWORK, rng)

    @classmethod
    def fit_on_last_findings(cls, design: Design, grid: Grid, rng: np.random.Generator) -> Self:
        """The population's model, which does not see how fast this labor has been."""
        return cls._fit(design, POPULATION_FEATURES, grid, _SMALL_NETWORK, rng)

    @classmethod
    def _fit(
        cls, design: Design, names: Sequence[str], grid: Grid, size: NetworkSize, rng: np.random.Generator
    ) -> Self:
        standardiser = Standardiser.fit(design, names, flag_unknown=True)
        inputs = standardiser(design.features)
        anchors = design.features[:, _LAST_OUTPUTS]
        return cls(standardiser, fit_categorical(design, inputs, anchors, grid, size, rng))

    def predict(self, design: Design, start: int = 0) -> Distribution:
        """For the rows from `start` on."""
        features = design.features[start:]
        probabilities = self.network.probabilities(self.standardiser(features), anchors=features[:, _LAST_OUTPUTS])
        means, deviations = Normal.of_means(self.network.grid.means(probabilities))
        return Distribution(means, probabilities, deviations)


@dataclass(frozen=True)
class ProcessForecaster:
    """The paper's process gives the mean, and a small network anchored on that mean gives the probabilities.

    The process's own variance knows nothing of the gap, the range or whole centimetres. So the network learns how
    findings fall around the mean, from exams as they are charted.
    """

    process: GaussianProcess
    adapt: bool  # to the birth's earlier exams: the paper's 5b, and otherwise its 5p
    standardiser: Standardiser
    network: CategoricalNetwork
    contraction_rate: float  # the cohort's, an hour; NaN without counts, and in a model of 0.4.0 or earlier

    @classmethod
    def fit(
        cls, process: GaussianProcess, design: Design, grid: Grid, rng: np.random.Generator, *, adapt: bool
    ) -> Self:
        """Fit the network around a process that is already fitted."""
        standardiser = Standardiser.fit(design, (*POPULATION_FEATURES, "contractions"), flag_unknown=True)
        rate = _contraction_rate(design)
        means = process_prediction(process, _with_counts(design, rate), adapt=adapt).means
        inputs = _with_means(standardiser(design.features), means)
        network = fit_categorical(design, inputs, means, grid, _SMALL_NETWORK, rng)
        return cls(process, adapt, standardiser, network, rate)

    def predict(self, design: Design, start: int = 0) -> Distribution:
        """For the rows from `start` on. Those before them serve only for adaptation."""
        counted = _with_counts(design, self.contraction_rate)
        means, deviations = process_prediction(self.process, counted, start, adapt=self.adapt)
        inputs = _with_means(self.standardiser(design.features[start:]), means)
        return Distribution(means, self.network.probabilities(inputs, anchors=means), deviations)


Forecaster = NetworkForecaster | ProcessForecaster


@dataclass(frozen=True)
class Forecasters:
    """A model's pair. `own` knows this birth's course so far; `population` knows only its last findings."""

    own: Forecaster
    population: NetworkForecaster

    @classmethod
    def fit(cls, births: list[Birth], method: Method, rng: np.random.Generator) -> Self:
        design, grid = training_design(births, rng)
        own: Forecaster
        if method == "default":
            own = NetworkForecaster.fit_on_history(design, grid, rng)
        else:
            prepared = design_of(preprocessed(births))
            process = fit_process(prepared, PAPER_PREDICTORS, prepared.complete_outputs(), rng)
            adapt = method == "paper-adapted"
            if adapt:
                process = fit_adaptation(process, prepared, rng)
            own = ProcessForecaster.fit(process, design, grid, rng, adapt=adapt)
        return cls(own, NetworkForecaster.fit_on_last_findings(design, grid, rng))

    def forecast(self, design: Design, start: int = 0) -> tuple[Forecast, Forecast]:
        """The birth's own forecast and the population's, for the rows from `start` on."""
        own = self.own.predict(design, start)
        population = self.population.predict(design, start)
        # For a single exam, summarising both in one pass takes half the time of two.
        stacked = Distribution(
            means=np.array([own.means, population.means]),
            probabilities=np.array([own.probabilities, population.probabilities]),
            deviations=np.array([own.deviations, population.deviations]),
        )
        both = Forecast.of(stacked, self.population.network.grid, design.findings[start:])
        return both[0], both[1]


def forecast(forecaster: Forecaster, design: Design) -> Forecast:
    return Forecast.of(forecaster.predict(design), forecaster.network.grid, design.findings)


def training_design(births: list[Birth], rng: np.random.Generator) -> tuple[Design, Grid]:
    """The exams as `predict` meets them, with sparse copies of some; and the grid of the values that they chart."""
    design = design_of(births)
    copies = sparse_copies(births, rng)
    return design.joined(design_of(list(copies.values()), copies)), Grid.of(design.findings)


def preprocessed(births: list[Birth]) -> list[Birth]:
    """The births as the paper fits and scores them."""
    prepared, _ = preprocess(births)
    return prepared


def process_prediction(process: GaussianProcess, design: Design, start: int = 0, *, adapt: bool) -> Normal:
    """For the rows from `start` on, with the means held to each output's range."""
    means, deviations = process.adapted(design, start) if adapt else process.standard(design[start:])
    return Normal(np.minimum(np.maximum(means, _LOWEST), _HIGHEST), deviations)


def _contraction_rate(design: Design) -> float:
    counts = design.column("contractions")
    hours = design.column("hours")[~np.isnan(counts)].sum()
    return float(np.nansum(counts) / hours) if hours else np.nan


def _with_counts(design: Design, rate: float) -> Design:
    """An unknown count becomes the usual one for its hour. With the mean count, an early exam would look late."""
    is_unknown = np.isnan(design.column("contractions"))
    if not is_unknown.any():
        return design
    features = design.features.copy()
    features[is_unknown, FEATURES.index("contractions")] = rate * design.column("hours")[is_unknown]
    return replace(design, features=features)


def _with_means(inputs: Array, means: Array) -> Array:
    standardised = (means - _MIDDLE) / _MEAN_SCALE
    standardised[np.isnan(standardised)] = 0
    return np.concatenate([inputs, standardised], axis=1)
