"""A labor model: a folder with a card and weights, loaded once."""

from pathlib import Path
from typing import Self

from cervikit.core.arguments import as_folder
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.models.folder import BUNDLED, CARD, ModelFolder
from cervikit.labor.models.card import TASK, Card
from cervikit.labor.models.forecasters import Forecasters, ProcessForecaster
from cervikit.labor.models.outlook import OutlookForecaster
from cervikit.labor.models.weights import WEIGHTS, decode_weights, encode_weights

EXAMPLE = "example"
SIMULATED = "SIMULATED MODEL: fitted to simulated births. Its numbers say nothing about a real labor."
NO_FORECASTS = "This model gives no forecasts, because an earlier version fitted it. Fit it again to get them."
NO_VARIANCE = "This model gives no gp_sd, because an earlier version fitted it. Fit it again to get that."


class Model:
    """A fitted model, for `predict` and `Monitor`.

    `path` is a folder that `fit` wrote, or "example" for the bundled model, which is fitted to simulated births.
    There is no default. Raises CervikitError if the folder is no labor model, or is damaged.

    `card` describes the model's cohort and accuracy. `notes` are empty unless the model comes straight from `fit`.
    """

    def __init__(self, path: Path | str) -> None:
        self.folder = ModelFolder.open(_folder_of(path), TASK)
        with self.folder.reading_card() as stored:
            self.card = Card.from_json(stored)
            self.forecasters, self.outlook = decode_weights(self.folder.read(WEIGHTS), self.card.method)
        self.notes: list[str] = []

    @classmethod
    def write(cls, path: Path, forecasters: Forecasters, outlook: OutlookForecaster | None, card: Card) -> Self:
        """Store a model in the folder `path`, and load it from there."""
        ModelFolder.write(path, card.to_json(), {WEIGHTS: encode_weights(forecasters, outlook)})
        return cls(path)

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def simulated(self) -> bool:
        """Whether it was fitted to simulated births."""
        return self.card.simulated

    @property
    def lacks_own_variance(self) -> bool:
        """Whether it is the paper's 5p, stored by a version that did not keep what its variance needs."""
        own = self.forecasters.own
        return isinstance(own, ProcessForecaster) and not own.adapt and own.process.spread is None

    def describe(self) -> JsonObject:
        """For run.json."""
        return {"name": self.name, "sha256": self.folder.hash, "simulated": self.simulated}


def as_model(model: Model | Path | str) -> Model:
    return model if isinstance(model, Model) else Model(model)


def _folder_of(path: Path | str | None) -> Path:
    if path is None or (isinstance(path, str) and not path):
        raise CervikitError("there is no default labor model: fit one to your cohort, or name the simulated `example`")
    folder = as_folder(path, "the model")
    if path != EXAMPLE:
        return folder
    if (folder / CARD).exists():
        raise CervikitError("`example` names the simulated model; for your own folder of that name, give ./example")
    return BUNDLED / "labor"
