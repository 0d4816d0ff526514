"""The ways to align a frame: the default, and the paper's network with its single-channel variants."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, coordinates, size_of, split
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.registration.paper_network import COLOURS, PaperNetwork
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

Method = Literal["default", "paper", "paper-red", "paper-green", "paper-blue", "paper-grey"]
ALL_COLOURS = ""


def channels_of(method: str) -> tuple[str, ...]:
    """The branches of the paper's network that a method runs. Raises CervikitError if there is no such method."""
    if not isinstance(method, str) or method not in get_args(Method):
        raise CervikitError(f"expected a method among {', '.join(get_args(Method))}, not {method!r}")
    if method == "default":
        return ()
    if method == "paper":
        return COLOURS
    return (method.removeprefix("paper-"),)


@dataclass(frozen=True)
class Fields:
    """One field under the name ALL_COLOURS, or one for each of red, green and blue."""

    by_colour: dict[str, Field]

    @classmethod
    def identity(cls, method: str, size: Size) -> "Fields":
        """As many fields as the method gives, none of which moves anything."""
        colours = COLOURS if method == "paper" else (ALL_COLOURS,)
        return cls(dict.fromkeys(colours, Field.identity(size)))

    @property
    def main(self) -> Field:
        """The only field, or green's."""
        return self.by_colour.get(ALL_COLOURS) or self.by_colour["green"]

    def warp(self, pixels: Array) -> tuple[Array, Array]:
        """The aligned frame, and where every colour of it is in view."""
        fields = list(self.by_colour.values())
        valid = np.logical_and.reduce([field.valid for field in fields])
        if len(fields) == 1 or pixels.ndim == 2:
            return self.main.warp(pixels), valid
        channels = [field.warp(channel) for field, channel in zip(fields, cv2.split(pixels), strict=True)]
        return cv2.merge(channels) * valid[..., None], valid


def distance_between(fields: Fields, trusted: Field, cervix: Array) -> float:
    """The median distance over the `cervix` in view, in the frame's pixels, averaged over the colours' fields."""
    judged = (cervix > 0) & trusted.valid
    if not judged.any():
        judged = trusted.valid
    distances = (cv2.magnitude(field.x - trusted.x, field.y - trusted.y) for field in fields.by_colour.values())
    return float(np.mean([np.median(distance[judged]) for distance in distances]))


def paper_fields(network: PaperNetwork, method: str, reference: Array, frame: Array) -> Fields:
    """The network's own answer, unchecked, for two 8-bit RGB images."""
    fixed, fixed_part = network.fitted(reference)
    moving, moving_part = network.fitted(frame)
    width, height = fixed_part
    channels = channels_of(method)
    by_colour = {}
    for channel in channels:
        colour = channel if len(channels) > 1 else ALL_COLOURS
        flow = network.flow(fixed, moving, channel)[:height, :width]
        by_colour[colour] = _as_field(flow, moving_part, size_of(reference), size_of(frame))
    return Fields(by_colour)


def _as_field(flow: Array, moving_part: Size, size: Size, frame_size: Size) -> Field:
    """From the network's pixels, of which the reference fills the `flow`'s size and the frame fills `moving_part`."""
    to_network = np.divide(size_of(flow), size, dtype=np.float32)
    to_frame = np.divide(frame_size, moving_part, dtype=np.float32)
    positions = (coordinates(size) + 0.5) * to_network + cv2.resize(flow, size)
    x, y = split(positions * to_frame - 0.5)
    return Field(x, y, frame_size)
