"""An NRRD file of one slice, with the segments and layers of 3D Slicer's .seg.nrrd."""

import bz2
import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers.damage import damage_means
from cervikit.core.images.readers.frame import Frame
from cervikit.core.images.readers.plane import Placement, plane_axes
from cervikit.core.images.readers.slicer import NrrdHeader, named_segments, uncropped
from cervikit.core.limits import MAX_INFLATED_BYTES, check_limit

_SPATIAL_KINDS = ("domain", "space", "time", "???", "none")
_MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "": 1.0, "um": 0.001, "micron": 0.001, "microns": 0.001}
_INFLATERS: dict[str, Any] = {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}
# The signs that turn a space's first two coordinates into ITK's.
_SIGNS = {"right-anterior-superior": (-1, -1), "ras": (-1, -1), "left-anterior-superior": (1, -1), "las": (1, -1)}
_COLOUR_CHANNELS = (3, 4)
_CHUNK_BYTES = 1 << 20


def read(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file, damage_means("the NRRD file is truncated or damaged"):
        header = nrrd.read_header(file)
        if "data file" in header or "datafile" in header:
            raise CervikitError("the NRRD header keeps its pixels in another file; save it as one .nrrd file")
        axes = plane_axes(_spatial_sizes(header))
        _check_inflated_size(file, header)
        stored = np.moveaxis(nrrd.read_data(header, file), axes, (0, 1))
        stored = stored.reshape(*stored.shape[:2], -1)  # the last axis holds colours or layers
        placement = _placement(header, axes)
        layers = uncropped(placement.rows_and_columns(stored), header)
        segments = named_segments(layers, header)
        values = layers.max(axis=2) if segments else _grey_or_colour(layers, header)
        frame = placement.frame(values, segments, calibrated=header.get("cervikit_units") == "mm")
    yield frame


def _spatial_sizes(header: NrrdHeader) -> list[int]:
    """Each axis's size, with 1 for an axis that is not in space."""
    sizes = header["sizes"].tolist()
    if "kinds" not in header:
        return sizes
    return [size if kind in _SPATIAL_KINDS else 1 for size, kind in zip(sizes, header["kinds"], strict=True)]


def _grey_or_colour(layers: Array, header: NrrdHeader) -> Array:
    channels = layers.shape[2]
    if channels == 1:
        return layers[..., 0]
    if channels not in _COLOUR_CHANNELS or "list" in header.get("kinds", ()):
        raise CervikitError(f"the NRRD file holds {channels} values a pixel, and is no image or mask")
    return layers


def _check_inflated_size(file: BinaryIO, header: NrrdHeader) -> None:
    """pynrrd inflates whatever is there, however little the header announces, and misses a lost checksum."""
    if header["encoding"] not in _INFLATERS:
        return
    start = file.tell()
    size = 0
    with _INFLATERS[header["encoding"]](file) as inflated:
        while chunk := inflated.read(_CHUNK_BYTES):
            size += len(chunk)
            check_limit(size, MAX_INFLATED_BYTES, "bytes in the NRRD file once unpacked")
    file.seek(start)


def _placement(header: NrrdHeader, axes: list[int]) -> Placement:
    unit = header.get("space units", header.get("units", [""]))[-1]
    mm_per_unit = _MM_PER_UNIT.get(unit, np.nan)  # a spacing in an unknown unit, such as pixels, is no scale
    if "space directions" not in header:
        spacings = np.take(header.get("spacings", np.ones(header["dimension"])), axes)
        return Placement(np.diag(np.nan_to_num(spacings, nan=1.0)), np.zeros(2), mm_per_unit)
    steps = np.array([header["space directions"][axis] for axis in axes], float)
    signs = np.ones(steps.shape[1])
    signs[:2] = _SIGNS.get(header.get("space", "").lower(), (1, 1))
    return Placement(steps * signs, header.get("space origin", 0) * signs, mm_per_unit)
