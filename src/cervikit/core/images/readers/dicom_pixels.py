"""The pixels of a DICOM image or cine, in any transfer syntax but video."""

from collections.abc import Iterator

import cv2
import pydicom
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.pixels.decoders.base import Decoder
from pydicom.uid import UID, JPEGBaseline8Bit, JPEGExtended12Bit, JPEGLSTransferSyntaxes, JPEGTransferSyntaxes

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers.damage import damage_means
from cervikit.core.images.readers.jpeg_header import read_header

_END_OF_IMAGE = b"\xff\xd9"
_MAX_PADDING_BYTES = 16  # of any value, after a frame's end; zeros may be more
_ANY_PLUGIN = ""


def decoded_frames(dataset: pydicom.Dataset, count: int) -> Iterator[Array]:
    """Each frame as it is displayed: (H, W) grey or (H, W, 3) RGB, at the file's depth."""
    syntax = dataset.file_meta.TransferSyntaxUID
    undecodable = f"the DICOM pixels are truncated, damaged or in a form that can't be decoded ({known_name(syntax)})"
    with damage_means(undecodable):
        if syntax.name.startswith("JPEG"):
            _check_jpeg_frames(dataset, count)
        decoder, plugin = _decoder_and_plugin(dataset)
        # OpenCV converts colour several times as fast as pydicom, so the values are asked for raw.
        decoded = decoder.iter_array(dataset, raw=True, decoding_plugin=plugin, **as_pixel_options(dataset))
    for _ in range(count):
        with damage_means(undecodable):
            stored, properties = next(decoded)
            values = _as_displayed(stored, properties["photometric_interpretation"], dataset)
        yield values


def known_name(uid: str) -> str:
    """The standard's name for a UID. Any other UID may identify someone, and is not quoted."""
    return UID(uid).name if UID(uid).keyword else "unknown"


def _decoder_and_plugin(dataset: pydicom.Dataset) -> tuple[Decoder, str]:
    """JPEG's plugins are named, so that its pixels don't depend on what else is installed."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax == JPEGBaseline8Bit or (syntax == JPEGExtended12Bit and dataset.BitsStored <= 8):
        return get_decoder(syntax), "pillow"
    if syntax in JPEGLSTransferSyntaxes:
        return get_decoder(syntax), "pyjpegls"
    if syntax in JPEGTransferSyntaxes:
        from cervikit.core.images.readers import dicom_jpeg  # FFmpeg is slow to import

        return dicom_jpeg.decoder(syntax), _ANY_PLUGIN
    return get_decoder(syntax), _ANY_PLUGIN


def _check_jpeg_frames(dataset: pydicom.Dataset, count: int) -> None:
    """Decoders fill in the missing end of a frame without a word, and take as much memory as its own header asks."""
    syntax = dataset.file_meta.TransferSyntaxUID
    has_jpeg_header = syntax in JPEGTransferSyntaxes or syntax in JPEGLSTransferSyntaxes
    shape = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
    for frame in generate_frames(dataset.PixelData, number_of_frames=count):
        if _END_OF_IMAGE not in frame[-_MAX_PADDING_BYTES:] and not frame.rstrip(b"\0").endswith(_END_OF_IMAGE):
            raise CervikitError("the DICOM file is truncated: a frame ends early")
        if has_jpeg_header and read_header(frame).shape != shape:
            raise CervikitError("the DICOM file is damaged: a frame has another size than the header says")


def _as_displayed(values: Array, photometric_interpretation: object, dataset: pydicom.Dataset) -> Array:
    match photometric_interpretation:
        case "PALETTE COLOR":
            return apply_color_lut(values, dataset)
        case "MONOCHROME1":
            return values.max() - values
        case "YBR_FULL" | "YBR_FULL_422":
            return _rgb_of_ybr(values, dataset.BitsStored)
    return values


def _rgb_of_ybr(values: Array, bits_stored: int) -> Array:
    y_cr_cb = values[..., [0, 2, 1]]
    unused_bits = 8 * values.itemsize - bits_stored
    if values.itemsize == 1 or not unused_bits:
        return cv2.cvtColor(y_cr_cb, cv2.COLOR_YCrCb2RGB)
    # OpenCV takes the middle of the type's range for grey.
    rgb: Array = cv2.cvtColor(y_cr_cb << unused_bits, cv2.COLOR_YCrCb2RGB)
    return rgb >> unused_bits
