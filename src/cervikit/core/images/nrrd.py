"""Write NRRD files, as ITK and 3D Slicer read them."""

import io
import re
from collections.abc import Mapping, Sequence

import numpy as np

from cervikit.core.arrays import Array

_TIME_STAMP = re.compile(rb"# on .*\n")  # pynrrd's comment, with which no two runs' files would match
_FASTEST_COMPRESSION = 1
_NO_DIRECTION = (np.nan, np.nan)  # of an axis that is not in space


def encode_nrrd(values: Array, fields: Mapping[str, object], extra: Mapping[str, str] | None = None) -> bytes:
    """8-bit values are compressed, and any others are stored raw, as float32.

    The last axis of `values` is the file's first. `fields` are NRRD's own, in the types that pynrrd takes, and `extra`
    are free pairs of key and value.
    """
    import nrrd

    is_8_bit = values.dtype == np.uint8
    stored = values if is_8_bit else values.astype("<f4")
    header = {"encoding": "gzip" if is_8_bit else "raw", **fields, **(extra or {})}
    file = io.BytesIO()
    nrrd.write(file, stored, header, compression_level=_FASTEST_COMPRESSION, index_order="C")
    return _TIME_STAMP.sub(b"", file.getvalue(), count=1)


def encode_plane(values: Array, cell: Sequence[float] | Array = (1, 1)) -> bytes:
    """An image (H, W) or a field (H, W, 2), placed on the pixels of another image.

    Each of its own pixels covers `cell`, a width and a height in the other's pixels.
    """
    cell_width, cell_height = map(float, cell)
    directions = [(cell_width, 0.0), (0.0, cell_height)]
    kinds = ["domain", "domain"]
    if values.ndim == 3:
        directions.insert(0, _NO_DIRECTION)
        kinds.insert(0, "vector")
    first_centre = [(cell_width - 1) / 2, (cell_height - 1) / 2]
    fields = {"space dimension": 2, "space directions": directions, "kinds": kinds, "space origin": first_centre}
    return encode_nrrd(values, fields)
