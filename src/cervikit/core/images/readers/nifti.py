"""A NIfTI file of one slice, as ITK-SNAP, 3D Slicer and nnU-Net write masks."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from numpy.lib.recfunctions import structured_to_unstructured

from cervikit.core.images.readers.damage import damage_means
from cervikit.core.images.readers.formats import GZIP_SIGNATURE
from cervikit.core.images.readers.frame import Frame
from cervikit.core.images.readers.plane import Placement, plane_axes

_MM_PER_UNIT = {"meter": 1000.0, "mm": 1.0, "micron": 0.001, "unknown": 1.0}
_RAS_TO_ITK = np.array([-1, -1, 1])


def read(path: Path) -> Iterator[Frame]:
    with path.open("rb") as raw, damage_means("the NIfTI file is truncated or damaged"):
        file = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(GZIP_SIGNATURE) else raw
        header = _header(file.read(Nifti2Header.sizeof_hdr))
        axes = plane_axes(header.get_data_shape())
        stored = np.array(header.data_from_fileobj(file)).squeeze()
        file.read(1)  # reaching the end is what makes gzip compare its checksum
        if stored.dtype.names:  # colour
            stored = structured_to_unstructured(stored)
        placement = _placement(header, axes)
        frame = placement.frame(placement.rows_and_columns(stored))
    yield frame


def _header(start: bytes) -> Any:
    """A NIfTI-1 or NIfTI-2 header, from the start of the file."""
    header_class: Any = Nifti2Header if Nifti2Header.may_contain_header(start) else Nifti1Header
    return header_class(start[: header_class.sizeof_hdr], check=False)


def _placement(header: Any, axes: list[int]) -> Placement:
    space_unit, _ = header.get_xyzt_units()
    mm_per_unit = _MM_PER_UNIT[space_unit]
    has_orientation = header["sform_code"] or header["qform_code"]
    if not has_orientation:
        spacings = np.take(header.get_zooms(), axes).astype(float)
        return Placement(np.diag(spacings), np.zeros(2), mm_per_unit)
    # The affine's first three columns are the steps along the stored axes, and its last is the origin.
    columns = header.get_best_affine()[:3].T * _RAS_TO_ITK
    return Placement(steps=columns[axes], origin=columns[3], mm_per_unit=mm_per_unit)
