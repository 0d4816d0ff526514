"""What a Python user would pass either works or raises a CervikitError."""

import numpy as np
import PIL.Image
import pytest
from helpers import save

from cervikit import CervikitError
from cervikit.ultrasound import Image, Model, Scale, measure_image, measure_mask
from cervikit.ultrasound.formats.scale_table import read_scales
from cervikit.ultrasound.segmentation.model import BUNDLED_MODEL

GREYS = np.arange(256, dtype=np.uint8).reshape(8, 32)


@pytest.mark.parametrize("value", [np.float32(0.17), np.array(0.17), np.array([0.17]), "0.17", " 0,17", [0.17, "0.17"]])
def test_one_number_as_a_scale(value):
    assert Scale.of(value) == Scale(0.17, 0.17)


@pytest.mark.parametrize("value", [np.array([0.15, 0.2], np.float32), "0.15x0.2", "0.15 × 0.2"])
def test_a_pair_as_a_scale(value):
    assert Scale.of(value) == Scale(0.15, 0.2)


@pytest.mark.parametrize("value", ["", "fine", True, None, (), (1, 2, 3), (1, (2, 3)), {"x": 1}, 1j, np.nan, -1])
def test_what_is_no_scale(value):
    with pytest.raises(CervikitError, match="scale"):
        Scale.of(value)


@pytest.mark.parametrize("white", [1, 255])
def test_floats_that_overshoot_keep_their_greys(white):
    values = GREYS / 255 * white
    values[0, 0], values[-1, -1] = -0.04 * white, 1.07 * white
    assert np.array_equal(Image(values).pixels, GREYS)


@pytest.mark.parametrize("values", [GREYS / 127.5 - 1, (GREYS - 60.0) / 50, GREYS / 4 - 64, GREYS / 50])
def test_floats_of_an_unknown_range_are_an_error(values):
    with pytest.raises(CervikitError, match="0 to 1 or as 0 to 255"):
        Image(values)


def test_a_pillow_image_and_a_models_path(scanned):
    expected = measure_image(scanned.pixels, 0.18).length_mm
    picture = PIL.Image.fromarray(255 - scanned.pixels)
    picture.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    assert measure_image(picture, "0.18", model=str(BUNDLED_MODEL)).length_mm == expected
    assert Model(Model(BUNDLED_MODEL / "card.json")).folder.path == BUNDLED_MODEL


def test_a_mask_as_a_path_or_a_pillow_image(tmp_path, scanned):
    path = save(tmp_path / "a.png", scanned.mask)
    expected = measure_mask(scanned.mask, 0.18).values
    for mask in (path, str(path), PIL.Image.fromarray(scanned.mask), np.asfortranarray(scanned.mask)):
        assert measure_mask(mask, np.array([0.18, 0.18])).values == expected


@pytest.mark.parametrize("measure", [measure_image, measure_mask])
@pytest.mark.parametrize("value", [None, 3, b"PNG", "missing.png", ["a.png"], [["a"]], [[1, 2], [3]], {}])
def test_what_is_no_image(measure, value):
    with pytest.raises(CervikitError):
        measure(value)


@pytest.mark.parametrize("options", [{"model": 3}, {"model": "missing"}, {"uterus": "up"}, {"mm_per_pixel": {}}])
def test_a_wrong_option_is_an_error_even_for_a_blank_image(options):
    with pytest.raises(CervikitError):
        measure_image(np.zeros((60, 80), np.uint8), **options)


def scale_from(tmp_path, table):
    if isinstance(table, str):
        (tmp_path / "scales.csv").write_text(table, encoding="utf-8")
        table = tmp_path / "scales.csv"
    scales, unmatched = read_scales(table, {"a.png": tmp_path / "a.png"})
    assert not unmatched
    return scales["a.png"].x, scales["a.png"].y


@pytest.mark.parametrize(
    "table",
    [
        {"a.png": 0.17},
        {"A": np.array([0.17, 0.17])},
        {"file": ["a.png"], "mm_per_pixel": [0.17]},
        "file;mm_per_pixel\na.png;0,170",
        "file;Pixel size (cm)\na.png;0,017",
        "file,Pixel spacing (µm)\na.png,170",
        "file,cm/px x,cm/px y\na.png,0.017,0.017 cm",
        "file,Scale (mm/px)\n,(mm/px)\na.png,0.17",
    ],
)
def test_scales_by_file(tmp_path, table):
    assert scale_from(tmp_path, table) == (0.17, 0.17)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file;um_per_pixel\na.png;1,234", "thousands"),
        ("file,mm_per_pixel\na.png,0.017 cm", "another unit"),
        ("file,mm_per_pixel\n,cm\na.png,0.017", "another unit"),
        ("file,mm_per_pixel,cm_per_pixel\na.png,0.17,0.17", "different scales"),
        ("file,Pixel size (in)\na.png,0.007", "expected a column"),
        ("file,Pixel size\na.png,0.017", "expected a column"),
        ("file,pixels per mm\na.png,5.9", "expected a column"),
        ({"a.png": "fine"}, "a.png"),
        ([0.17], "dictionary"),
    ],
)
def test_a_doubtful_scale_is_an_error(tmp_path, table, cause):
    with pytest.raises(CervikitError, match=cause):
        scale_from(tmp_path, table)
