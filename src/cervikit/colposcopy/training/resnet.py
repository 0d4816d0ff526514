"""Three stages of a ResNet-18, which the segmenter and the matcher start from."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from cervikit.core.training.layers import Residual
from cervikit.core.training.loop import ParameterGroup

_PRETRAINED_PREFIXES = ("conv1", "bn1", "layer")


class Features(NamedTuple):
    """An image's features at three sizes."""

    at4: Tensor  # (N, 64, H/4, W/4)
    at8: Tensor  # (N, 128, H/8, W/8)
    at16: Tensor  # (N, 256, H/16, W/16)


class Encoder(nn.Module):
    """The base of a network, which adds its own head and `forward`."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128, stride=2), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256, stride=2), Residual(256, 256))

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        """Start from a ResNet-18's weights."""
        own = self.state_dict()
        shared = {name: value for name, value in weights.items() if name in own}
        self.load_state_dict(own | shared)

    def parameter_groups(self, pretrained_rate: float) -> list[ParameterGroup]:
        """The pretrained parameters, which get this share of the learning rate, and the new ones, which get it all."""
        pretrained = []
        new = []
        for name, parameter in self.named_parameters():
            if name.startswith(_PRETRAINED_PREFIXES):
                pretrained.append(parameter)
            else:
                new.append(parameter)
        return [ParameterGroup(pretrained, pretrained_rate), ParameterGroup(new)]

    def encode(self, images: Tensor) -> Features:
        stem = self.bn1(self.conv1(images)).relu_()
        at4 = self.layer1(functional.max_pool2d(stem, 3, stride=2, padding=1))
        at8 = self.layer2(at4)
        return Features(at4, at8, self.layer3(at8))


def doubled(features: Tensor) -> Tensor:
    """At twice the height and width."""
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")
