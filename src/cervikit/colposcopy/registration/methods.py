"""The ways to align a frame: the default, and the paper's network with its single-channel variants."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from cervikit.colposcopy.photo import coordinates, resized, size_of, split
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.registration.paper_network import CHANNELS, PaperNetwork
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

Method = Literal["default", "paper", "paper-red", "paper-green", "paper-blue", "paper-grey"]


def channels_of(method: str) -> tuple[str, ...]:
    """The branches of the paper's network that a method runs."""
    if not isinstance(method, str) or method not in get_args(Method):
        raise CervikitError(f"expected a method among {', '.join(get_args(Method))}, not {method!r}")
    return () if method == "default" else CHANNELS[:3] if method == "paper" else (method.removeprefix("paper-"),)


@dataclass(frozen=True)
class Fields:
    """One field for all colours, under the name "", or one for each."""

    by_colour: dict[str, Field]

    @property
    def main(self) -> Field:
        return self.by_colour.get("") or self.by_colour["green"]

    def warp(self, pixels: Array) -> tuple[Array, Array]:
        """The aligned frame, and where every colour of it is in view."""
        valid = np.logical_and.reduce([field.valid for field in self.by_colour.values()])
        if len(self.by_colour) == 1 or pixels.ndim == 2:
            return self.main.warp(pixels), valid
        parts = [field.warp(part) for field, part in zip(self.by_colour.values(), cv2.split(pixels), strict=True)]
        return cv2.merge(parts) * valid[..., None], valid


def distance_between(fields: Fields, trusted: Field, cervix: Array) -> float:
    """The median distance over the `cervix` in view, in the frame's pixels, averaged over the colours' fields."""
    judged = (cervix > 0) & trusted.valid
    if not judged.any():
        judged = trusted.valid
    distances = (cv2.magnitude(field.x - trusted.x, field.y - trusted.y) for field in fields.by_colour.values())
    return float(np.mean([np.median(distance[judged]) for distance in distances]))


def paper_fields(network: PaperNetwork, method: str, reference: Array, frame: Array) -> Fields:
    """The network's own answer, unchecked, for two 8-bit RGB images."""
    size, frame_size, channels = size_of(reference), size_of(frame), channels_of(method)
    fixed, moving, fields = resized(reference, network.size), resized(frame, network.size), {}
    for channel in channels:
        flow = cv2.resize(network.flow(fixed, moving, channel), size) / np.array(network.size, np.float32)
        shares = (coordinates(size) + 0.5) / np.array(size, np.float32) + flow
        x, y = split(shares * np.array(frame_size, np.float32) - 0.5)
        fields[channel if len(channels) > 1 else ""] = Field(x, y, frame_size)
    return Fields(fields)
