"""NRRD files, as ITK and 3D Slicer read them. pynrrd would stamp each with the time, so that no two runs matched."""

import gzip
from collections.abc import Mapping, Sequence

import numpy as np

from cervikit.core.arrays import Array


def encode_nrrd(values: Array, fields: Mapping[str, object], extra: Mapping[str, str] | None = None) -> bytes:
    """8-bit values are compressed, and any others stored as float32. `extra` are key-value pairs."""
    small = values.dtype == np.uint8
    header: dict[str, object] = {
        "type": "uint8" if small else "float",
        "dimension": values.ndim,
        "sizes": " ".join(map(str, values.shape[::-1])),
    }
    header |= {"endian": "little", "encoding": "gzip" if small else "raw", **fields}
    lines = [f"{name}: {value}" for name, value in header.items()] + [
        f"{name}:={value}" for name, value in (extra or {}).items()
    ]
    content = gzip.compress(values.tobytes(), 1, mtime=0) if small else values.astype("<f4").tobytes()
    return "\n".join(["NRRD0004", *lines, "", ""]).encode() + content


def encode_plane(values: Array, cell: Sequence[float] | Array = (1, 1)) -> bytes:
    """An image (H, W) or a field (H, W, 2), placed on another's pixels, of which each of its own covers `cell`."""
    (x, y), vector = map(float, cell), values.ndim == 3
    fields = {"space dimension": 2, "space directions": f"{'none ' * vector}({x},0) (0,{y})"}
    return encode_nrrd(
        values,
        fields | {"kinds": f"{'vector ' * vector}domain domain", "space origin": f"({(x - 1) / 2},{(y - 1) / 2})"},
    )
