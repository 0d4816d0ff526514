"""The paper's six MONAI architectures, and the settings that it searched."""

import itertools
from dataclasses import dataclass

from monai.networks import nets
from torch import nn

from cervikit.ultrasound.geometry.classes import NAMES

SIZE = (256, 256)
_CHANNELS, _STRIDES = (16, 32, 64, 128, 256), (2, 2, 2, 2)


@dataclass(frozen=True)
class Settings:
    architecture: str
    optimiser: str = "adam"
    learning_rate: float = 0.001
    dropout: float = 0.1
    residual_units: int = 2  # of the residual UNet

    @property
    def label(self) -> str:
        units = f"-units{self.residual_units}" if self.architecture == "residual-unet" else ""
        return f"{self.architecture}-{self.optimiser}-rate{self.learning_rate:g}-dropout{self.dropout:g}{units}"

    def network(self) -> nn.Module:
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
                    kernel_size=[3] * 5,
                    strides=[1, *_STRIDES],
                    upsample_kernel_size=_STRIDES,
                    dropout=self.dropout,
                )
            case "unetr":
                return nets.UNETR(**shared, img_size=SIZE, dropout_rate=self.dropout)
        raise ValueError(self.architecture)


def search_space(architecture: str) -> list[Settings]:
    units = (2, 4) if architecture == "residual-unet" else (2,)
    grid = itertools.product(("adam", "sgd"), (0.001, 0.01), (0.1, 0.2, 0.3, 0.4), units)
    return [Settings(architecture, *values) for values in grid]
