"""The paper's six MONAI architectures, and the settings that it searched."""

import itertools
from dataclasses import dataclass

from monai.networks import nets
from torch import nn

from cervikit.core.files import JsonObject
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.training.options import OPTIMISERS

SIZE = (256, 256)
LEARNING_RATE = 0.001
_CHANNELS = (16, 32, 64, 128, 256)
_STRIDES = (2, 2, 2, 2)

_SEARCHED_LEARNING_RATES = (0.001, 0.01)
_SEARCHED_DROPOUTS = (0.1, 0.2, 0.3, 0.4)
_SEARCHED_RESIDUAL_UNITS = (2, 4)


@dataclass(frozen=True)
class Settings:
    """One network, and how it is trained."""

    architecture: str
    optimiser: str = "adam"
    learning_rate: float = LEARNING_RATE
    dropout: float = 0.1
    residual_units: int = 2  # of the residual UNet

    @property
    def label(self) -> str:
        """Names the trial in epochs.csv, and its checkpoint."""
        units = f"-units{self.residual_units}" if self.architecture == "residual-unet" else ""
        return f"{self.architecture}-{self.optimiser}-rate{self.learning_rate:g}-dropout{self.dropout:g}{units}"

    def for_card(self) -> JsonObject:
        return {
            "architecture": self.architecture,
            "optimiser": self.optimiser,
            "learning_rate": self.learning_rate,
            "dropout": self.dropout,
            "residual_units": self.residual_units,
        }

    def network(self) -> nn.Module:
        """A new network with random weights, from (N, 1, H, W) to class logits (N, 5, H, W)."""
        shared = {"spatial_dims": 2, "in_channels": 1, "out_channels": len(NAMES)}
        levels = {"channels": _CHANNELS, "strides": _STRIDES, "dropout": self.dropout}
        match self.architecture:
            case "segresnet":
                return nets.SegResNet(**shared, dropout_prob=self.dropout)
            case "unet":
                return nets.UNet(**shared, **levels)
            case "residual-unet":
                return nets.UNet(**shared, **levels, num_res_units=self.residual_units)
            case "attention-unet":
                return nets.AttentionUnet(**shared, **levels)
            case "dynunet":
                return nets.DynUNet(
                    **shared,
                    kernel_size=[3] * len(_CHANNELS),
                    strides=[1, *_STRIDES],
                    upsample_kernel_size=_STRIDES,
                    dropout=self.dropout,
                )
            case "unetr":
                return nets.UNETR(**shared, img_size=SIZE, dropout_rate=self.dropout)
        raise ValueError(self.architecture)


def search_space(architecture: str) -> list[Settings]:
    """The paper's grid."""
    unit_counts = _SEARCHED_RESIDUAL_UNITS if architecture == "residual-unet" else (Settings.residual_units,)
    grid = itertools.product(OPTIMISERS, _SEARCHED_LEARNING_RATES, _SEARCHED_DROPOUTS, unit_counts)
    return [Settings(architecture, optimiser, rate, dropout, units) for optimiser, rate, dropout, units in grid]
