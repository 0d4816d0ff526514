"""An NRRD file of one slice, with the segments and layers of 3D Slicer's .seg.nrrd."""

import bz2
import gzip
import re
from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers.damage import damage_means
from cervikit.core.images.readers.frame import Frame, Segment
from cervikit.core.images.readers.plane import Placement, plane_axes
from cervikit.core.limits import MAX_INFLATED_BYTES, check_limit, check_size

Header = Mapping[str, Any]

_SPATIAL_KINDS = ("domain", "space", "time", "???", "none")
_MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "": 1.0, "um": 0.001, "micron": 0.001, "microns": 0.001}
_INFLATERS: dict[str, Any] = {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}
# The signs that turn a space's first two coordinates into ITK's.
_SIGNS = {"right-anterior-superior": (-1, -1), "ras": (-1, -1), "left-anterior-superior": (1, -1), "las": (1, -1)}
_CHUNK_BYTES = 1 << 20


def read(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file, damage_means("the NRRD file is truncated or damaged"):
        header = nrrd.read_header(file)
        if "data file" in header or "datafile" in header:
            raise CervikitError("the NRRD header keeps its pixels in another file; save it as one .nrrd file")
        sizes = header["sizes"].tolist()
        kinds = header.get("kinds", ["domain"] * len(sizes))
        # The other axis, if there is one, holds colours or layers.
        axes = plane_axes([size if kind in _SPATIAL_KINDS else 1 for size, kind in zip(sizes, kinds, strict=True)])
        _check_inflated_size(file, header)
        stored = np.moveaxis(nrrd.read_data(header, file), axes, (0, 1))
        placement = _placement(header, axes)
        layers = _uncropped(placement.rows_and_columns(stored.reshape(*stored.shape[:2], -1)), header)
        segments = _segments(header, layers)
        if layers.shape[2] > 1 and not segments and ("list" in kinds or layers.shape[2] not in (3, 4)):
            raise CervikitError(f"the NRRD file holds {layers.shape[2]} values a pixel, and is no image or mask")
        values = layers.max(axis=2) if segments or layers.shape[2] == 1 else layers
        frame = placement.frame(values, segments, calibrated=header.get("cervikit_units") == "mm")
    yield frame


def _check_inflated_size(file: BinaryIO, header: Header) -> None:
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


def _placement(header: Header, axes: list[int]) -> Placement:
    unit = header.get("space units", header.get("units", [""]))[-1]
    mm_per_unit = _MM_PER_UNIT.get(unit, np.nan)  # a spacing in an unknown unit, such as pixels, is no scale
    if "space directions" not in header:
        spacings = np.take(header.get("spacings", np.ones(header["dimension"])), axes)
        return Placement(np.diag(np.nan_to_num(spacings, nan=1.0)), np.zeros(2), mm_per_unit)
    steps = np.array([header["space directions"][axis] for axis in axes], float)
    signs = np.ones(steps.shape[1])
    signs[:2] = _SIGNS.get(header.get("space", "").lower(), (1, 1))
    return Placement(steps * signs, header.get("space origin", 0) * signs, mm_per_unit)


def _uncropped(layers: Array, header: Header) -> Array:
    """Slicer may store only the box around the segments, with that box's place in the image and the image's extent."""
    left, top = map(int, header.get("Segmentation_ReferenceImageExtentOffset", "0 0").split()[:2])
    right = bottom = 0
    parameters = header.get("Segmentation_ConversionParameters", "")
    if geometry := re.search(r"Reference image geometry\|(?:[^;|]+;){16}\d+;(\d+);\d+;(\d+);", parameters):
        right = int(geometry[1]) + 1 - left - layers.shape[1]
        bottom = int(geometry[2]) + 1 - top - layers.shape[0]
    margins = np.maximum([(top, bottom), (left, right), (0, 0)], 0)
    height, width, _ = (layers.shape + margins.sum(axis=1)).tolist()
    check_size(width * layers.shape[2], height)
    return np.pad(layers, margins)


def _segments(header: Header, layers: Array) -> tuple[Segment, ...]:
    """Those that are not empty. Before Slicer 4.11, each had a layer to itself and no label value."""
    segments = []
    for index in takewhile(lambda index: f"Segment{index}_Name" in header, count()):
        own_layer = index if layers.shape[2] > 1 else 0
        layer = layers[..., int(header.get(f"Segment{index}_Layer", own_layer))]
        label_value = int(header.get(f"Segment{index}_LabelValue", layer.max() or 1))
        segments.append(Segment(header[f"Segment{index}_Name"], label_value, layer))
    return tuple(segment for segment in segments if segment.pixels.any())
