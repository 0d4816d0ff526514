"""How to train, checked before any data is read."""

from dataclasses import dataclass

from cervikit.core.errors import CervikitError

ARCHITECTURES = ("segresnet", "unet", "residual-unet", "dynunet", "attention-unet", "unetr")
PAPER_ENSEMBLE = ("attention-unet", "dynunet", "segresnet")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """With no `architectures`, the bundled model is fine-tuned for `steps`. With several, they vote."""

    architectures: tuple[str, ...] = ()
    seed: int = 0
    learning_rate: float | None = None
    steps: int = 600
    epochs: int = 50
    optimiser: str = "adam"
    dropout: float = 0.1
    residual_units: int = 2
    search: bool = False
    trials: int | None = None  # of the search's grid, drawn at random; all by default

    def __post_init__(self) -> None:
        if unknown := [name for name in self.architectures if name not in ARCHITECTURES]:
            raise CervikitError(f"expected an architecture among {', '.join(ARCHITECTURES)}, not {unknown[0]!r}")
        if len(set(self.architectures)) < len(self.architectures):
            raise CervikitError("an architecture is named twice")
        if self.optimiser not in ("adam", "sgd"):
            raise CervikitError(f"expected the optimiser adam or sgd, not {self.optimiser!r}")
        for name in ("learning_rate", "steps", "epochs", "residual_units", "trials"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise CervikitError(f"expected {name} to be above 0, not {value}")
        if not 0 <= self.dropout < 1 or self.seed < 0:
            raise CervikitError(
                f"expected a dropout from 0 to below 1 and a seed from 0, not {self.dropout} and {self.seed}"
            )
        if self.trials and not self.search:
            raise CervikitError("--trials limits a search; add --search")
        paper_only = ("epochs", "optimiser", "dropout", "residual_units", "search")
        for name in ("steps",) if self.architectures else paper_only:
            if getattr(self, name) != getattr(TrainingOptions, name):
                applies = (
                    "fine-tuning"
                    if self.architectures
                    else "the paper's networks; add --method paper or --architecture"
                )
                raise CervikitError(f"--{name.replace('_', '-')} applies only to {applies}")
