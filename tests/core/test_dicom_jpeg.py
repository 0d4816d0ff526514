"""Lossless, 12-bit and LS JPEG in DICOM give their true pixels, and a damaged frame is only an error."""

import base64
import hashlib
import struct
from contextlib import suppress

import numpy as np
import pydicom
import pytest
from helpers import dicom
from lossless_jpeg import lossless_jpeg
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate, generate_frames

from cervikit import CervikitError
from cervikit.core.images.readers import read_frames

GREY = (13, 22)
COLOUR = (13, 22, 3)


def sample(name):
    return get_testdata_file(name, download=False)


def decoded(path):
    return np.squeeze([frame.values for frame in read_frames(path)])


def noise(shape, precision):
    """It starts at 0, which in 16 bits is the largest difference from the predicted sample."""
    pixels = np.random.default_rng(0).integers(0, 1 << precision, shape, np.uint8 if precision == 8 else np.uint16)
    pixels[0, 0] = 0
    return pixels


def lossless_dicom(path, pixels, precision, **options):
    photometric = "RGB" if pixels.ndim == 3 else "MONOCHROME2"
    dataset = pydicom.dcmread(dicom(path, pixels, photometric=photometric, BitsStored=precision))
    dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    dataset.PixelData = encapsulate([lossless_jpeg(pixels, precision, **options)])
    dataset.save_as(path)
    return path


@pytest.mark.parametrize("shape", [GREY, COLOUR])
@pytest.mark.parametrize(
    ("precision", "rows_per_restart"), [(8, 0), (8, 4), (10, 0), (12, 1), (15, 0), (16, 0), (16, 4)]
)
def test_lossless_jpeg_gives_back_its_pixels(tmp_path, shape, precision, rows_per_restart):
    pixels = noise(shape, precision)
    path = lossless_dicom(tmp_path / "a.dcm", pixels, precision, rows_per_restart=rows_per_restart)
    assert np.array_equal(decoded(path), pixels)


@pytest.mark.parametrize("precision", [8, 16])
def test_dropped_low_bits_come_back_as_zeros(tmp_path, precision):
    pixels = noise(GREY, precision)
    path = lossless_dicom(tmp_path / "a.dcm", pixels, precision, point_transform=2)
    assert np.array_equal(decoded(path), pixels & ~pixels.dtype.type(3))


@pytest.mark.parametrize(
    ("name", "uncompressed"),
    [
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm"),
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb.dcm"),
    ],
)
def test_other_encoders_files_match_their_originals(name, uncompressed):
    assert np.array_equal(decoded(sample(name)), decoded(sample(uncompressed)))


# The start of the SHA-256 of the pixels that Thomas Richter's libjpeg decodes.
LIBJPEG_HASHES = {
    "JPEG-LL.dcm": "a6e9d3214333",
    "JPGLosslessP14SV1_1s_1f_8b.dcm": "36e27e4f1e87",
    "JPEGLSNearLossless_08.dcm": "9eb46aa86c34",
    "JPEGLSNearLossless_16.dcm": "f92931827811",
    "SC_rgb_jls_lossy_line.dcm": "bd5344c0a46b",
    "SC_rgb_jls_lossy_sample.dcm": "bd5344c0a46b",
}


@pytest.mark.parametrize("name", LIBJPEG_HASHES)
def test_the_pixels_are_libjpegs(name):
    assert hashlib.sha256(decoded(sample(name)).tobytes()).hexdigest().startswith(LIBJPEG_HASHES[name])


@pytest.mark.parametrize("name", ["JPGExtended.dcm", "JPEG-lossy.dcm"])
def test_twelve_bit_jpeg_is_libjpegs_within_rounding(name):
    """The standard lets decoders differ by one level."""
    pixels = decoded(sample(name)).astype(int)
    assert pixels.shape == (1024, 256)
    assert pixels[420, 140] == pytest.approx(244, abs=1)
    assert pixels[230, 120] == pytest.approx(95, abs=1)
    assert pixels.mean() == pytest.approx(14.383, abs=0.02)


# 8 × 16 pixels of the colour (500, 1500, 3000), as libjpeg-turbo encodes them.
TWELVE_BIT_COLOUR = {
    "RGB": (
        "/9j/7gAOQWRvYmUAZAAAAAAA/9sAQwABAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
        "AQEBAQEB/8EAEQwACAAQA1IRAEcRAEIRAP/EABYAAQEBAAAAAAAAAAAAAAAAAAANDv/EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAMA1IARwBC"
        "AAA/AMfPp2+u4AD/2Q=="
    ),
    "YBR_FULL_422": (
        "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
        "AQEBAQEBAQH/2wBDAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQH/wQAR"
        "DAAIABADASEAAhEBAxEB/8QAFQABAQAAAAAAAAAAAAAAAAAAAA3/xAAUEAEAAAAAAAAAAAAAAAAAAAAA/8QAFAEBAAAAAAAAAAAAAAAAAAAA"
        "Df/EABQRAQAAAAAAAAAAAAAAAAAAAAD/2gAMAwEAAhEDEQA/AJW+HLgZHv/Z"
    ),
}


@pytest.mark.parametrize("photometric", TWELVE_BIT_COLOUR)
def test_twelve_bit_jpeg_keeps_its_colours(tmp_path, photometric):
    path = dicom(tmp_path / "a.dcm", np.zeros((8, 16, 3), np.uint16), photometric="RGB", BitsStored=12)
    dataset = pydicom.dcmread(path)
    dataset.PhotometricInterpretation = photometric
    dataset.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit
    dataset.PixelData = encapsulate([base64.b64decode(TWELVE_BIT_COLOUR[photometric])])
    dataset.save_as(path)
    assert decoded(path)[-1, -1].tolist() == pytest.approx([500, 1500, 3000], abs=3)


def with_frame(tmp_path, name, change):
    dataset = pydicom.dcmread(sample(name))
    frame = bytearray(next(generate_frames(dataset.PixelData, number_of_frames=1)))
    change(frame)
    dataset.PixelData = encapsulate([bytes(frame)])
    dataset.save_as(tmp_path / name)
    return tmp_path / name


ONE_OF_EACH_KIND = {
    "JPEG-LL.dcm": b"\xff\xc3",
    "SC_rgb_jpeg_gdcm.dcm": b"\xff\xc3",
    "JPGExtended.dcm": b"\xff\xc1",
    "MR_small_jpeg_ls_lossless.dcm": b"\xff\xf7",
}


@pytest.mark.parametrize(("name", "frame_marker"), ONE_OF_EACH_KIND.items())
def test_a_frame_that_claims_another_size_is_not_decoded(tmp_path, name, frame_marker):
    def enlarge(frame):
        struct.pack_into(">HH", frame, frame.index(frame_marker) + 5, 65000, 65000)

    with pytest.raises(CervikitError, match="another size"):
        decoded(with_frame(tmp_path, name, enlarge))


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_a_frame_that_lacks_its_second_half_is_an_error(tmp_path, name):
    def shorten(frame):
        del frame[len(frame) // 2 : -4]

    with pytest.raises(CervikitError, match="damaged"):
        decoded(with_frame(tmp_path, name, shorten))


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_a_damaged_header_neither_crashes_nor_prints(tmp_path, capfd, name):
    rng = np.random.default_rng(0)

    def damage(frame):
        frame[rng.integers(100)] = rng.integers(256)

    for _ in range(30):
        with suppress(CervikitError):
            decoded(with_frame(tmp_path, name, damage))
    assert capfd.readouterr() == ("", "")
