"""A labor model: fitted from births, kept as a folder of numbers, and loaded once."""

from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_type_hints

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from cervikit.core.arguments import as_folder
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import BUNDLED, CARD, ModelFolder
from cervikit.labor.birth import Birth
from cervikit.labor.cohort.inclusion import preprocess
from cervikit.labor.models.charted import Grid
from cervikit.labor.models.features import FEATURES, PAPER_PREDICTORS, Design, design_of, thinned_design
from cervikit.labor.models.forecast import Forecast
from cervikit.labor.models.gaussian_process import GaussianProcess
from cervikit.labor.models.predictors import CalibratedProcess, Network
from cervikit.labor.models.scope import Scope

Method = Literal["default", "paper", "paper-adapted"]
TASK, EXAMPLE = "labor progress", "example"
SIMULATED = "SIMULATED MODEL: fitted to simulated births. Its numbers say nothing about a real labor."
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Predictors:
    """`own` knows this birth's course so far; `population` knows only its last findings."""

    own: Network | CalibratedProcess
    population: Network

    @classmethod
    def fit(cls, births: list[Birth], method: Method, rng: np.random.Generator) -> Self:
        design, grid = training_design(births, rng)
        own: Network | CalibratedProcess
        if method == "default":
            own = Network.on_history(design, grid, rng)
        else:
            outputs = np.flatnonzero(np.isfinite(design.findings).any(axis=0)).tolist()
            process = GaussianProcess.fit(design_of(preprocess(births)[0]), PAPER_PREDICTORS, outputs, rng)
            own = CalibratedProcess.fit(process, design, grid, rng, adapt=method == "paper-adapted")
        return cls(own, Network.on_population(design, grid, rng))

    def forecast(self, design: Design, last: int = 0) -> Forecast:
        """Both at once, along a first axis: the birth's own, then the population's."""
        means, probabilities = map(
            np.array, zip(self.own.predict(design, last), self.population.predict(design, last), strict=True)
        )
        return Forecast.of(means, probabilities, self.population.network.grid, design.findings[-last:])


def training_design(births: list[Birth], rng: np.random.Generator) -> tuple[Design, Grid]:
    """The exams as `predict` meets them, and the values that they chart."""
    design = design_of(births)
    return design.joined(thinned_design(births, rng)), Grid.of(design.findings)


def forecast(predictor: Network | CalibratedProcess, design: Design, last: int = 0) -> Forecast:
    return Forecast.of(*predictor.predict(design, last), predictor.network.grid, design.findings[-last:])


class Model:
    """A folder that `fit` wrote, or "example", which is fitted to simulated births. There is no default."""

    def __init__(self, path: Path | str) -> None:
        if path is not None:
            as_folder(path, "the model")
        if not path:
            raise CervikitError(
                "there is no default labor model: fit one to your cohort, or name the simulated `example`"
            )
        if str(path) == EXAMPLE and (Path(path) / CARD).exists() and isinstance(path, str):
            raise CervikitError("`example` names the simulated model; for your own folder of that name, give ./example")
        self.folder = ModelFolder.open(BUNDLED / "labor" if path == EXAMPLE else path, TASK)
        card = self.folder.card
        self.notes: list[str] = []
        try:
            if card["method"] not in get_args(Method) or card["features"] != list(FEATURES):
                raise ValueError("method or features")
            self.name, self.simulated, self.scope = str(card["name"]), bool(card["simulated"]), Scope(**card["scope"])
            arrays, own = load(self.folder.read(WEIGHTS)), Network if card["method"] == "default" else CalibratedProcess
            self.predictors = Predictors(
                _unflattened(own, arrays, "own."), _unflattened(Network, arrays, "population.")
            )
        except (KeyError, TypeError, ValueError, SafetensorError) as error:
            raise CervikitError(
                f"{self.folder.path / CARD}: the card has a missing or unknown entry: {error}"
            ) from error

    @classmethod
    def write(cls, path: Path, predictors: Predictors, card: dict[str, Any]) -> Self:
        ModelFolder.write(path, card | {"task": TASK, "features": FEATURES}, {WEIGHTS: save(_flattened(predictors))})
        return cls(path)

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "sha256": self.folder.hash, "simulated": self.simulated}


def _flattened(part: Any, prefix: str = "") -> dict[str, Array]:
    if not is_dataclass(part):
        return {prefix[:-1]: np.array(part, order="C")}
    return {
        key: array for name, value in vars(part).items() for key, array in _flattened(value, f"{prefix}{name}.").items()
    }


def _unflattened(kind: Any, arrays: dict[str, Array], prefix: str) -> Any:
    if not is_dataclass(kind):
        return arrays[prefix[:-1]]
    types = get_type_hints(kind)
    return kind(*(_unflattened(types[field.name], arrays, f"{prefix}{field.name}.") for field in fields(kind)))  # type: ignore[operator]
