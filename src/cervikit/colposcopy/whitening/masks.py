"""Read the mask of a region, and refuse a picture that is none: it would select the whole cervix."""

import os
from pathlib import Path

import numpy as np

from cervikit.colposcopy.photo import Size, size_of
from cervikit.core.arguments import as_array
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import Frame, read_single_frame

MaskLike = Array | Path | str

_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".webp")
# A region's edge may be soft, but at least this share of it is painted in a few flat colours.
_MIN_FLAT_SHARE = 0.5
_MAX_FLAT_COLOURS = 8
_EXPECTED = "expected the region in white or a flat colour, on black or on a transparent background"


def as_mask(mask: MaskLike, label: str) -> Array:
    """(H, W), true wherever the file is not black or the array is above 0.

    Raises CervikitError if it is no mask. `label` names an array there.
    """
    if isinstance(mask, str | os.PathLike):
        return _read_mask(Path(mask))
    values = as_array(mask, label)
    if values.ndim != 2:
        raise CervikitError(f"expected {label} to have the shape (H, W), not {values.shape}")
    region = values > 0
    if not _is_flat(values[region]):
        raise CervikitError(f"{label} is no mask, but has many shades; expected 0 outside the region and 1 inside")
    return region


def check_fits(mask: Array, size: Size, label: str) -> None:
    width, height = size_of(mask)
    if (width, height) != size:
        raise CervikitError(f"{label} is {width} × {height}, but the reference is {size[0]} × {size[1]}")


def _read_mask(path: Path) -> Array:
    frame = read_single_frame(path)
    pixels = np.atleast_3d(frame.image().pixels)  # with its transparent parts black
    brightness = pixels.max(axis=2)
    if not brightness.any():
        return _painted_in_black(frame)
    # Lossy compression leaves faint ripples around a region.
    threshold = brightness.max() // 2 if path.suffix.lower() in _LOSSY_SUFFIXES else 0
    region = brightness > threshold

    colours = pixels[region] @ 256 ** np.arange(pixels.shape[2])  # one number for each
    if not _is_flat(colours):
        raise CervikitError(f"{path}: this is no mask, but a photo or a shaded picture; {_EXPECTED}")
    is_uniform = (pixels == pixels[0, 0]).all()
    if _fills_the_border(region) and not is_uniform and brightness.max() > 1:
        raise CervikitError(f"{path}: this is no mask, since its background is not black; {_EXPECTED}")
    return region


def _painted_in_black(frame: Frame) -> Array:
    """Black paint on a transparent layer shows in the alpha channel alone. Any other black picture is empty."""
    values = frame.values if frame.palette is None else frame.palette.take(frame.values, axis=0, mode="clip")
    has_alpha = values.ndim == 3 and values.shape[2] in (2, 4)
    if not has_alpha:
        return np.zeros(values.shape[:2], bool)
    alpha = values[..., -1]
    return alpha > alpha.min()


def _is_flat(colours: Array) -> bool:
    _, counts = np.unique(colours, return_counts=True)
    commonest = np.sort(counts)[-_MAX_FLAT_COLOURS:]
    return bool(commonest.sum() >= _MIN_FLAT_SHARE * len(colours))


def _fills_the_border(region: Array) -> bool:
    return bool(region[[0, -1]].all() and region[:, [0, -1]].all())
