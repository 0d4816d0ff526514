"""What 3D Slicer adds to an NRRD file's header in a .seg.nrrd: named segments, their layers, and a crop."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.readers.frame import Segment
from cervikit.core.limits import check_size

NrrdHeader = Mapping[str, Any]  # as pynrrd reads it

# The 16 numbers of a matrix, and then the first and last index along each axis.
_IMAGE_GEOMETRY = re.compile(
    r"Reference image geometry\|(?:[^;|]+;){16}\d+;(?P<last_column>\d+);\d+;(?P<last_row>\d+);"
)


def uncropped(layers: Array, header: NrrdHeader) -> Array:
    """The layers (H, W, N) on the whole image's grid. Slicer may store only the box around the segments."""
    height, width, layer_count = layers.shape
    left, top = map(int, header.get("Segmentation_ReferenceImageExtentOffset", "0 0").split()[:2])
    right = 0
    bottom = 0
    geometry = _IMAGE_GEOMETRY.search(header.get("Segmentation_ConversionParameters", ""))
    if geometry:
        right = int(geometry["last_column"]) + 1 - left - width
        bottom = int(geometry["last_row"]) + 1 - top - height
    margins = np.maximum([(top, bottom), (left, right), (0, 0)], 0)
    full_height, full_width, _ = (layers.shape + margins.sum(axis=1)).tolist()
    check_size(full_width * layer_count, full_height)
    return np.pad(layers, margins)


def named_segments(layers: Array, header: NrrdHeader) -> tuple[Segment, ...]:
    """Those that are not empty. Before Slicer 4.11, each had a layer to itself and no label value."""
    segments = []
    index = 0
    while f"Segment{index}_Name" in header:
        default_layer = index if layers.shape[2] > 1 else 0
        layer = layers[..., int(header.get(f"Segment{index}_Layer", default_layer))]
        label_value = int(header.get(f"Segment{index}_LabelValue", layer.max() or 1))
        segments.append(Segment(header[f"Segment{index}_Name"], label_value, layer))
        index += 1
    return tuple(segment for segment in segments if segment.pixels.any())
