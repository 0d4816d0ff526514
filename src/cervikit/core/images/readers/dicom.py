"""DICOM images and cines, with the scale of their ultrasound regions.

pydicom's own messages can quote header bytes, so none of them is passed on.
"""

import io
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    JPEGBaseline8Bit,
    MPEGTransferSyntaxes,
)

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.images.readers.damage import damage_means
from cervikit.core.images.readers.dicom_geometry import calibrated_panes, check_not_volume, pixel_aspect
from cervikit.core.images.readers.dicom_times import frame_times, instance_number, raw_value, taken_s
from cervikit.core.images.readers.frame import Frame
from cervikit.core.limits import MAX_FRAMES, MAX_INFLATED_BYTES, check_limit, check_size

_RESIZED_VIDEO = "the video in the DICOM file has another size than its header says, so it was resized after the scan"


def read(path: Path) -> Iterator[Frame]:
    with damage_means("the DICOM header is truncated or damaged"):
        dataset = open_dataset(path)
        check_size(dataset.Columns, dataset.Rows)
        count = int(dataset.get("NumberOfFrames") or 1)
        check_limit(count, MAX_FRAMES, "frames")
        check_not_volume(dataset, count)
        times = frame_times(dataset, count)
        described = _described(dataset, count)
    if dataset.file_meta.TransferSyntaxUID in MPEGTransferSyntaxes:
        yield from _video_frames(dataset, described, times)
        return
    for index, values in enumerate(_decoded(dataset, count)):
        yield replace(described, values=values, index=index, time_s=times[index])


def _described(dataset: pydicom.Dataset, count: int) -> Frame:
    """What all the file's frames share, without pixels."""
    panes, scale_note = calibrated_panes(dataset)
    return Frame(
        np.empty(0),
        in_sequence=count > 1,
        regions=panes,
        scale_note=scale_note,
        patient=raw_value(dataset, "PatientID"),
        study=raw_value(dataset, "StudyInstanceUID"),
        taken_s=taken_s(dataset),
        instance_number=instance_number(dataset),
        pixel_aspect=pixel_aspect(dataset, panes),
        modality=raw_value(dataset, "Modality").decode(errors="replace"),
    )


def _decoded(dataset: pydicom.Dataset, count: int) -> Iterator[Array]:
    syntax = dataset.file_meta.TransferSyntaxUID
    undecodable = f"the DICOM pixels are truncated, damaged or in a form that can't be decoded ({_known_name(syntax)})"
    with damage_means(undecodable):
        _check_whole(dataset, count)
        # Pillow's JPEG decoder and OpenCV's colour conversion are several times as fast as pydicom's choices.
        plugin = "pillow" if syntax == JPEGBaseline8Bit else ""
        decoded = get_decoder(syntax).iter_array(dataset, raw=True, decoding_plugin=plugin, **as_pixel_options(dataset))
    for _ in range(count):
        with damage_means(undecodable):
            values = _as_displayed(*next(decoded), dataset)
        yield values


def _video_frames(dataset: pydicom.Dataset, described: Frame, times: list[float | None]) -> Iterator[Frame]:
    """MPEG-2, H.264 or HEVC: one stream, which may be cut into fragments anywhere."""
    from cervikit.core.images.readers.video import read_stream

    with damage_means("the video in the DICOM file is truncated or damaged"):
        encapsulated = io.BytesIO(dataset.PixelData)
        parse_basic_offsets(encapsulated)
        stream = io.BytesIO(b"".join(generate_fragments(encapsulated)))
    count = 0
    for count, picture in enumerate(read_stream(stream), 1):
        frame = replace(described, values=picture.values, index=picture.index, in_sequence=True, time_s=picture.time_s)
        if count <= len(times) and times[picture.index] is not None:
            frame = replace(frame, time_s=times[picture.index])
        if frame.regions and frame.values.shape[:2] != (dataset.Rows, dataset.Columns):
            frame = replace(frame, regions=(), scale_note=_RESIZED_VIDEO)
        if not frame.regions and frame.pixel_aspect == 1:
            frame = replace(frame, pixel_aspect=picture.pixel_aspect)
        yield frame
    if count < len(times):
        raise CervikitError(f"the video in the DICOM file is truncated: it ends after {count} of {len(times)} frames")


def _check_inflated_size(path: Path) -> None:
    """pydicom inflates a deflated file whole, before its header can be looked at."""
    with path.open("rb") as file:
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian and (chunk := file.read(16384)):
            size += len(inflater.decompress(chunk))
            check_limit(size, MAX_INFLATED_BYTES, "bytes in the deflated DICOM file")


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
