"""How to train, checked before any data is read."""

from dataclasses import dataclass

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject

ARCHITECTURES = ("segresnet", "unet", "residual-unet", "dynunet", "attention-unet", "unetr")
PAPER_ENSEMBLE = ("attention-unet", "dynunet", "segresnet")
OPTIMISERS = ("adam", "sgd")
_POSITIVE = ("learning_rate", "steps", "epochs", "residual_units", "trials")
_ONLY_FOR_FINE_TUNING = ("steps",)
_ONLY_FOR_THE_PAPER = ("epochs", "optimiser", "dropout", "residual_units", "search")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The settings of `train`. Raises CervikitError for one that is out of range, or does not apply to the method.

    Attributes:
        architectures: The paper's networks to train from scratch; several vote. With none, a model is fine-tuned.
        seed: Sets the split and all other randomness.
        learning_rate: By default 0.0003 for fine-tuning, and 0.001 for the paper's networks.
        steps: Of fine-tuning, with 16 views each.
        epochs: The most that one of the paper's networks trains for.
        optimiser: "adam" or "sgd", for the paper's networks.
        dropout: From 0 to below 1, for the paper's networks.
        residual_units: Of the residual UNet.
        search: Try the paper's grid of optimisers, rates, dropouts and residual units in place of those given.
        trials: Try only this many points of the grid for each architecture, drawn at random.
    """

    architectures: tuple[str, ...] = ()
    seed: int = 0
    learning_rate: float | None = None
    steps: int = 600
    epochs: int = 50
    optimiser: str = "adam"
    dropout: float = 0.1
    residual_units: int = 2
    search: bool = False
    trials: int | None = None

    def __post_init__(self) -> None:
        self._check_names()
        self._check_ranges()
        if self.trials and not self.search:
            raise CervikitError("--trials limits a search; add --search")
        if self.architectures:
            self._check_unchanged(_ONLY_FOR_FINE_TUNING, "fine-tuning")
        else:
            self._check_unchanged(_ONLY_FOR_THE_PAPER, "the paper's networks; add --method paper or --architecture")

    def to_json(self) -> JsonObject:
        """As run.json has them. Their hash also names a fine-tuning run's checkpoints."""
        return {
            "architectures": self.architectures,
            "seed": self.seed,
            "learning_rate": self.learning_rate,
            "steps": self.steps,
            "epochs": self.epochs,
            "optimiser": self.optimiser,
            "dropout": self.dropout,
            "residual_units": self.residual_units,
            "search": self.search,
            "trials": self.trials,
        }

    def _check_names(self) -> None:
        for name in self.architectures:
            if name not in ARCHITECTURES:
                raise CervikitError(f"expected an architecture among {', '.join(ARCHITECTURES)}, not {name!r}")
        if len(set(self.architectures)) < len(self.architectures):
            raise CervikitError("an architecture is named twice")
        if self.optimiser not in OPTIMISERS:
            raise CervikitError(f"expected the optimiser adam or sgd, not {self.optimiser!r}")

    def _check_ranges(self) -> None:
        for name in _POSITIVE:
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise CervikitError(f"expected {name} to be above 0, not {value}")
        if not 0 <= self.dropout < 1 or self.seed < 0:
            raise CervikitError(
                f"expected a dropout from 0 to below 1 and a seed from 0, not {self.dropout} and {self.seed}"
            )

    def _check_unchanged(self, names: tuple[str, ...], applies_to: str) -> None:
        for name in names:
            default = getattr(TrainingOptions, name)
            if getattr(self, name) != default:
                raise CervikitError(f"--{name.replace('_', '-')} applies only to {applies_to}")
