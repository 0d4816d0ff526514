"""A pydicom plugin for lossless and 12-bit JPEG.

pydicom's own plugins for these need pylibjpeg-libjpeg, which is under the GPL, or GDCM, which can abort the process
on a damaged file. FFmpeg, which is here for video anyway, decodes them instead.
"""

from functools import cache

import av
import numpy as np
from pydicom.pixels.decoders.base import Decoder, DecodeRunner
from pydicom.uid import UID, JPEGExtended12Bit, JPEGLossless, JPEGLosslessSV1

from cervikit.core.arrays import Array
from cervikit.core.images.readers.jpeg_header import JpegHeader, read_header
from cervikit.core.images.readers.jpeg_lossless import adapted_for_ffmpeg
from cervikit.core.limits import MAX_PIXELS


@cache
def decoder(syntax: UID) -> Decoder:
    """A decoder with only this plugin. pydicom's shared decoders stay as the calling program has them."""
    own = Decoder(syntax)
    own.add_plugin("cervikit", (__name__, decode_frame.__name__))
    return own


def is_available(syntax: str) -> bool:
    """Part of pydicom's interface for plugins."""
    return syntax in (JPEGExtended12Bit, JPEGLossless, JPEGLosslessSV1)


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    """The samples as stored, pixel by pixel, with no conversion of colour."""
    samples = _samples(stream, read_header(stream))
    runner.set_option("planar_configuration", 0)
    return samples.astype(f"<u{runner.bits_allocated // 8}").tobytes()


def _samples(stream: bytes, header: JpegHeader) -> Array:
    codec = av.VideoCodecContext.create("mjpeg", "r")
    codec.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS), "flags": "bitexact"}
    (picture,) = codec.decode(av.Packet(adapted_for_ffmpeg(stream, header)))
    if picture.format.name.startswith("bgr"):  # lossless colour, whatever its components mean
        return picture.to_ndarray()[..., ::-1]
    sample_type = np.dtype(np.uint8 if header.precision <= 8 else np.uint16)
    components = [_component(picture, index, sample_type) for index in range(len(picture.planes))]
    # The planes are in the stream's order, whatever the format is called, and the samples are in their top bits.
    return np.dstack(components) >> (8 * sample_type.itemsize - header.precision)


def _component(picture: av.VideoFrame, plane_index: int, sample_type: np.dtype) -> Array:
    """One plane at the picture's size. Subsampled chroma is repeated."""
    plane = picture.planes[plane_index]
    padded = np.asarray(plane).view(sample_type).reshape(plane.height, -1)
    full_height = padded[:, : plane.width].repeat(round(picture.height / plane.height), axis=0)
    full_size = full_height.repeat(round(picture.width / plane.width), axis=1)
    return full_size[: picture.height, : picture.width]
