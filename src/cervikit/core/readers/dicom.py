"""DICOM images and cines, with the scale of their ultrasound regions.

pydicom's own messages can quote header bytes, so none of them is passed on.
"""

import math
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import cv2
import pydicom
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    JPEGBaseline8Bit,
)

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.image import Box, Region, Scale
from cervikit.core.limits import MOST_FRAMES, MOST_INFLATED_BYTES, check_limit, check_size
from cervikit.core.readers.dicom_times import frame_times, instance_number, raw_value, taken_s
from cervikit.core.readers.frame import Frame

_TWO_DIMENSIONAL = 1
_CENTIMETRES = 3
_OVERHANG = 2  # pixels; scanners give a region's last column as the image's width


def read(path: Path) -> Iterator[Frame]:
    with _damage("the DICOM header is truncated or damaged"):
        dataset = open_dataset(path)
        check_size(dataset.Columns, dataset.Rows)
        count = int(dataset.get("NumberOfFrames") or 1)
        check_limit(count, MOST_FRAMES, "frames")
        regions, scale_note = _regions(dataset)
        times = frame_times(dataset, count)
        taken, number = taken_s(dataset), instance_number(dataset)
        patient, study = (raw_value(dataset, keyword) for keyword in ("PatientID", "StudyInstanceUID"))
        syntax = dataset.file_meta.TransferSyntaxUID
    undecodable = f"the DICOM pixels are truncated, damaged or in a form that can't be decoded ({_known_name(syntax)})"
    with _damage(undecodable):
        _check_whole(dataset, count)
        # Pillow's JPEG decoder and OpenCV's colour conversion are several times as fast as pydicom's choices.
        plugin = "pillow" if syntax == JPEGBaseline8Bit else ""
        decoded = get_decoder(syntax).iter_array(dataset, raw=True, decoding_plugin=plugin, **as_pixel_options(dataset))
    for index in range(count):
        with _damage(undecodable):
            values = _as_displayed(*next(decoded), dataset)
        yield Frame(values, index, count > 1, times[index], None, regions, scale_note, patient, study, taken, number)


@contextmanager
def _damage(cause: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except CervikitError:
        raise
    except Exception:  # a parser fed broken bytes can raise anything
        raise CervikitError(cause) from None


def _check_inflated_size(path: Path) -> None:
    """pydicom inflates a deflated file whole, before its header can be looked at."""
    with path.open("rb") as file:
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian and (chunk := file.read(16384)):
            size += len(inflater.decompress(chunk))
            check_limit(size, MOST_INFLATED_BYTES, "bytes in the deflated DICOM file")


def open_dataset(path: Path) -> pydicom.Dataset:
    """Its pixels are read only when asked for."""
    _check_inflated_size(path)
    dataset = pydicom.dcmread(path, force=True, defer_size="4 MB")
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    if "PixelData" not in dataset:
        kind = _known_name(dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID", ""))
        if "Storage" in kind and "Image" not in kind:
            raise Refusal(f"the DICOM file is not an image ({kind})")
        raise CervikitError("the DICOM file is truncated: it ends before its pixels do")
    return dataset


def _check_whole(dataset: pydicom.Dataset, count: int) -> None:
    """The JPEG decoder fills in the missing end of a frame without a word."""
    if dataset.file_meta.TransferSyntaxUID.name.startswith("JPEG"):
        for frame in pydicom.encaps.generate_frames(dataset.PixelData, number_of_frames=count):
            if b"\xff\xd9" not in frame[-16:] and not frame.rstrip(b"\0").endswith(b"\xff\xd9"):
                raise CervikitError("the DICOM file is truncated: a frame ends early")


def _known_name(uid: str) -> str:
    return UID(uid).name if UID(uid).keyword else "unknown"


def _as_displayed(values: Array, properties: dict[str, str | int], dataset: pydicom.Dataset) -> Array:
    match properties["photometric_interpretation"]:
        case "PALETTE COLOR":
            return apply_color_lut(values, dataset)
        case "MONOCHROME1":
            return values.max() - values
        case "YBR_FULL" | "YBR_FULL_422":
            return cv2.cvtColor(values[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    return values


def _regions(dataset: pydicom.Dataset) -> tuple[tuple[Region, ...], str]:
    """The calibrated panes, or none and the reason."""
    found = [region for item in dataset.get("SequenceOfUltrasoundRegions") or () if (region := _spatial(item))]
    image = Box(0, 0, dataset.Columns, dataset.Rows)
    for box, _ in found:
        if box.overlap(image.grown(_OVERHANG)) != box:
            return (), (
                f"the calibrated region reaches ({box.right - 1}, {box.bottom - 1}) in an image of {image.right} × "
                f"{image.bottom} pixels, so the image was cropped or resized after the scan"
            )
    panes: list[Region] = []
    for box, scale in sorted(found, key=lambda region: -region.box.area):
        # A colour box lies inside its pane and shares its scale.
        if not any(box.overlap(pane.box).area > box.area / 2 and _same(scale, pane.scale) for pane in panes):
            panes.append(Region(box.overlap(image), scale))
    if any(first.box.overlap(second.box).area > 0.05 * second.box.area for first, second in combinations(panes, 2)):
        return (), "calibrated regions with different scales overlap"
    return tuple(sorted(panes, key=lambda pane: pane.box)), ""


def _spatial(item: pydicom.Dataset) -> Region | None:
    units = item.get("PhysicalUnitsXDirection"), item.get("PhysicalUnitsYDirection")
    if item.get("RegionSpatialFormat", _TWO_DIMENSIONAL) != _TWO_DIMENSIONAL or units != (_CENTIMETRES, _CENTIMETRES):
        return None
    steps = [abs(item.get(f"PhysicalDelta{axis}") or 0) * 10 for axis in "XY"]
    corners = [item.get(f"RegionLocation{corner}") for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
    if None in corners or not all(0 < step < math.inf for step in steps):
        return None
    box = Box(corners[0], corners[1], corners[2] + 1, corners[3] + 1)
    return Region(box, Scale(steps[0], steps[1], "dicom")) if box.area else None


def _same(first: Scale, second: Scale) -> bool:
    return math.isclose(first.x, second.x, rel_tol=0.005) and math.isclose(first.y, second.y, rel_tol=0.005)
