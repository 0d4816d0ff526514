import io

import numpy as np
import pydicom
import pytest
from helpers import dicom, region, save, video, whole
from PIL import Image
from pydicom.data import get_testdata_file
from pydicom.uid import JPEG2000Lossless, JPEGBaseline8Bit, RLELossless

from cervikit import CervikitError
from cervikit.core.images.image import Scale
from cervikit.core.images.readers import read_frames, read_image

RAMP = (np.add.outer(np.arange(48) * 2, np.arange(80) * 2) % 256).astype(np.uint8)
RAMP[0, 1] = 255
RGB = np.dstack([RAMP] * 3)


def sample(name):
    return get_testdata_file(name, download=False)


def grey(path):
    pixels = read_image(path).pixels
    return pixels if pixels.ndim == 2 else pixels[..., 1]


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.png", RAMP),
        ("a.BMP", RGB),
        ("a.tif", RGB),
        ("alpha.png", np.dstack([RGB, np.full_like(RAMP, 255)])),
        ("unused-alpha.png", np.dstack([RGB, np.zeros_like(RAMP)])),
        ("grey-alpha.png", np.dstack([RAMP, np.full_like(RAMP, 255)])),
        ("16-bit.png", RAMP.astype(np.uint16) * 257),
        ("8-in-16.tiff", RAMP.astype(np.uint16)),
        ("float.tiff", RAMP.astype(np.float32) / 255),
    ],
)
def test_still_formats_give_the_same_pixels(tmp_path, name, pixels):
    assert np.array_equal(grey(save(tmp_path / name, pixels)), RAMP)


def test_twelve_bits_fill_the_range(tmp_path):
    assert np.abs(grey(save(tmp_path / "a.png", RAMP.astype(np.uint16) * 16)).astype(int) - RAMP).max() <= 1


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(grey(save(tmp_path / "a.png", np.rot90(RAMP).copy(), exif=exif)), RAMP)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (RAMP, {}),
        (255 - RAMP, {"photometric": "MONOCHROME1"}),
        (RGB, {"photometric": "RGB", "compress": RLELossless}),
        (RAMP, {"compress": JPEG2000Lossless}),
        (np.dstack([RAMP, *[np.full_like(RAMP, 128)] * 2]), {"photometric": "YBR_FULL"}),
        (RAMP.astype(np.uint16) * 257, {}),
    ],
)
def test_dicom_encodings_give_the_same_pixels_without_an_extension(tmp_path, pixels, options):
    assert np.array_equal(grey(dicom(tmp_path / "IM0001", pixels, **options)), RAMP)


def test_dicom_without_a_preamble(tmp_path):
    dataset = pydicom.dcmread(dicom(tmp_path / "a", RAMP))
    dataset.preamble = None
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.save_as(tmp_path / "bare", implicit_vr=False, little_endian=True)
    assert np.array_equal(grey(tmp_path / "bare"), RAMP)


@pytest.mark.parametrize(
    ("name", "count", "shape"),
    [
        ("OBXXXX1A_rle_2frame.dcm", 2, (600, 800, 3)),
        ("US1_J2KI.dcm", 1, (480, 640, 3)),
        ("examples_ybr_color.dcm", 30, (240, 320, 3)),
        ("ExplVR_BigEnd.dcm", 1, (60, 80, 3)),
        ("gdcm-US-ALOKA-16.dcm", 1, (480, 640, 3)),
    ],
)
def test_real_scanners_files(name, count, shape):
    frames = list(read_frames(sample(name)))
    assert len(frames) == count
    assert frames[-1].image().pixels.shape == shape


@pytest.mark.parametrize(
    "name", ["examples_ybr_color.dcm", "SC_ybr_full_422_uncompressed.dcm", "SC_rgb_jpeg_dcmtk.dcm", "US1_J2KR.dcm"]
)
def test_colours_are_pydicoms(name):
    ours = next(read_frames(sample(name))).values
    theirs = pydicom.pixels.pixel_array(sample(name), index=0)
    assert np.abs(ours.astype(int) - theirs).mean() < 0.5


def test_the_scale_reproduces_the_scanners_own_calipers():
    ((_, scale),) = read_image(sample("OBXXXX1A.dcm")).regions
    assert np.hypot((498.5 - 459.5) * scale.x, (301.5 - 290.5) * scale.y) == pytest.approx(10.6, abs=0.05)


@pytest.mark.parametrize("name", ["examples_palette.dcm", "examples_ybr_color.dcm"])
def test_a_region_that_does_not_fit_gives_no_scale(name):
    image = next(read_frames(sample(name))).image()
    assert not image.regions
    assert "cropped or resized" in image.scale_note


def test_only_spatial_regions_count_and_a_colour_box_is_not_a_pane(tmp_path):
    regions = [
        region((0, 40, 79, 47), 9, units=4, spatial_format=3),
        region((9, 9, 30, 30), 0.1, 0.2),
        *whole(RAMP, 0.1, 0.2),
    ]
    ((box, scale),) = read_image(dicom(tmp_path / "a.dcm", RAMP, regions)).regions
    assert box == (0, 0, 80, 48)
    assert scale == Scale(0.1, 0.2, "dicom")


def test_overlapping_regions_that_disagree_give_no_scale(tmp_path):
    assert not read_image(dicom(tmp_path / "a.dcm", RAMP, [region((9, 9, 30, 30), 0.3), *whole(RAMP, 0.1)])).regions


def test_pixel_spacing_is_not_a_calibration(tmp_path):
    image = read_image(dicom(tmp_path / "a.dcm", RAMP, PixelSpacing=[1, 1]))
    assert image.regions == ()
    assert image.scale is None


def test_frames_have_their_times(tmp_path):
    cine = dicom(tmp_path / "a.dcm", np.stack([RAMP] * 3), FrameTime=40)
    assert [frame.time_s for frame in read_frames(cine)] == [0, 0.04, 0.08]
    assert [frame.time_s for frame in read_frames(video(tmp_path / "a.mp4", [RAMP] * 3))] == pytest.approx(
        [0, 0.1, 0.2]
    )


NOISE = np.random.default_rng(0).integers(0, 255, (12, 48, 80), np.uint8)


def pages(path):
    return save(path, NOISE[0], save_all=True, append_images=[Image.fromarray(page) for page in NOISE[1:]])


WRITERS = {
    "a.png": lambda path: save(path, NOISE[0]),
    "a.jpg": lambda path: save(path, NOISE[0]),
    "a.bmp": lambda path: save(path, NOISE[0]),
    "pages.tif": pages,
    "a.dcm": lambda path: dicom(path, NOISE[0]),
    "cine.dcm": lambda path: dicom(path, NOISE),
    "rle.dcm": lambda path: dicom(path, NOISE, compress=RLELossless),
    "j2k.dcm": lambda path: dicom(path, NOISE[0], compress=JPEG2000Lossless),
    "a.mp4": lambda path: video(path, NOISE),
    "streaming.mp4": lambda path: video(path, NOISE, movflags="faststart"),
    "a.avi": lambda path: video(path, NOISE, "mjpeg"),
    "a.mkv": lambda path: video(path, NOISE),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_anywhere_is_an_error(tmp_path, name):
    path = WRITERS[name](tmp_path / name)
    content = path.read_bytes()
    assert len(list(read_frames(path))) in (1, len(NOISE))
    for share in np.linspace(0, 0.96, 25):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(CervikitError):
            list(read_frames(path))


def test_a_jpeg_cut_short_inside_a_whole_dicom_file_is_an_error(tmp_path):
    encoded = io.BytesIO()
    Image.fromarray(NOISE[0]).save(encoded, "JPEG")
    dataset = pydicom.dcmread(dicom(tmp_path / "a.dcm", NOISE[0]))
    dataset.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    for name, content in (("whole", encoded.getvalue()), ("cut", encoded.getvalue()[:1500])):
        dataset.PixelData = pydicom.encaps.encapsulate([content])
        dataset.save_as(tmp_path / name)
    assert grey(tmp_path / "whole").shape == NOISE[0].shape
    with pytest.raises(CervikitError, match="truncated"):
        read_image(tmp_path / "cut")


def test_a_playlist_named_as_a_video_opens_no_other_file(tmp_path):
    video(tmp_path / "other.avi", NOISE)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.avi\n")
    with pytest.raises(CervikitError):
        list(read_frames(tmp_path / "list.mp4"))


def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    with pytest.raises(CervikitError, match="megapixels"):
        read_image(dicom(tmp_path / "a.dcm", RAMP, Rows=20000, Columns=20000))
