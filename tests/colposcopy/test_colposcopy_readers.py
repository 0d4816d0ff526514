"""Readers' reviews, and correcting a finished sequence without its inputs."""

import shutil

import numpy as np
import pytest
from colposcopy_scenes import contents
from helpers import ROOT, rows_of
from PIL import Image

from cervikit import CervikitError, colposcopy
from cervikit.colposcopy import Correction
from cervikit.colposcopy.alignment.correcting import correct
from cervikit.colposcopy.alignment.finished import FinishedSequence, OutOfDate
from cervikit.colposcopy.review.store import Review, ReviewStore
from cervikit.colposcopy.review.strokes import stroke_as_correction
from cervikit.core.runs.folder import read_records

PHOTOS = ROOT / "tests/stored/0.2.0/colposcopy/exam"
REVIEWS_OF_040 = ROOT / "tests/stored/0.4.0/colposcopy-reviews"  # of those photos, with the masks below


def box(left, top, right, bottom):
    drawn = np.zeros((120, 160), np.uint8)
    drawn[top:bottom, left:right] = 1
    return drawn


CERVIX = box(40, 30, 120, 96)
LESION = box(80, 40, 110, 60)


def align(out, **options):
    regions = {"patch": box(60, 50, 90, 70)}
    return colposcopy.align(PHOTOS, out, interval=10, baseline=1, regions=regions, notes=["A note."], **options)


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    return align(tmp_path_factory.mktemp("readers") / "out").folder


@pytest.fixture
def out(aligned, tmp_path):
    return shutil.copytree(aligned, tmp_path / "out")


def opened(out):
    return FinishedSequence(out, *read_records(out, "colposcopy align"))


def correct_in(out, reader, afresh=False, **parts):
    sequence = opened(out)
    return correct(sequence, lambda _: Correction(**parts), reader=reader, version=sequence.version, afresh=afresh)


def results_in(out):
    return {path: content for path, content in contents(out).items() if path.suffix != ".json"}


def test_a_correction_in_place_gives_the_very_files_of_a_new_run(out):
    automatic = results_in(out)

    correct_in(out, "reader A", cervix=CERVIX, lesions=LESION, os=(70, 65))
    in_place = results_in(out)
    align(out)

    assert in_place == results_in(out)
    for name in ("features.csv", "whitening.csv", "report.html", "exam/report.html", "exam/maps/peak.nrrd"):
        assert in_place[out / name] != automatic[out / name]
    assert "Reader: reader A" in (out / "report.html").read_text()


def test_each_reader_keeps_a_review_and_the_newest_is_final(out):
    correct_in(out, "reader A", cervix=CERVIX)
    (first,) = (out / "reviews").iterdir()
    hers = first.read_bytes()
    correct_in(out, "reader B", os=(70, 65))
    correct_in(out, "READER b", afresh=True, os=(75, 60))

    assert first.read_bytes() == hers and len(list((out / "reviews").iterdir())) == 2
    for table in ("features", "lesions", "sequences"):
        (row,) = rows_of(out / f"{table}.csv")
        assert row["reader"] == "READER b" and row["reviewed_at"].endswith("+00:00")
    with pytest.raises(CervikitError, match="no cervix has been corrected"):
        colposcopy.export_dataset(out, out.parent / "set")


def test_a_command_that_is_run_again_keeps_its_signature(out):
    align(out, corrections=Correction(os=(70, 65)), reader="reader A")
    before = contents(out / "reviews")

    (features,) = align(out, corrections=Correction(os=(70, 65))).features

    assert features["reader"] == "reader A" and contents(out / "reviews") == before


def test_a_review_of_release_040_is_the_unnamed_readers_and_opens_whole(out):
    shutil.copytree(REVIEWS_OF_040, out / "reviews")
    stored = contents(out / "reviews")

    (features,) = align(out).features
    correct_in(out, "reader A", os="hidden")

    assert (features["reader"], features["reviewed_at"]) == ("unnamed", None)
    assert (features["corrected"], features["os_x"], features["os_y"]) == ("cervix; os; lesions", 70, 65)
    assert features["largest_peak"] == pytest.approx(36.584, abs=0.3)  # as 0.4.0 measured it
    assert np.array_equal(Image.open(out / "exam/cervix.png"), CERVIX)
    assert np.array_equal(Image.open(out / "exam/lesions.png"), LESION)
    assert stored.items() < contents(out / "reviews").items()


def test_a_review_that_the_reader_has_not_seen_is_shown_before_she_adds_to_it(out):
    shutil.copytree(REVIEWS_OF_040, out / "reviews")

    with pytest.raises(OutOfDate):
        correct_in(out, "reader A", os="hidden")

    assert opened(out).result.os == (70, 65)
    assert [review.signature.reader for review in ReviewStore(out).final.values()] == ["unnamed"]


def test_a_run_does_not_keep_a_correction_whose_review_was_deleted(out):
    correct_in(out, "reader A", lesions=0 * LESION)
    shutil.rmtree(out / "reviews")

    assert align(out).features[0]["lesions"] == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: Image.fromarray(255 * LESION).save(folder / "lesions.png"), "was edited in its folder"),
        (lambda folder: (folder / "cervix.png").unlink(), "a mask has been deleted"),
        (lambda folder: (folder / "colours.bin").write_bytes(b"cut short"), "colours.bin can't be read"),
        (lambda folder: (folder / "groundwork.npz").write_bytes(b""), "groundwork.npz can't be read"),
    ],
)
def test_what_cannot_be_measured_anew_is_refused_and_changes_nothing(out, spoil, message):
    spoil(out / "exam")
    before = contents(out)

    with pytest.raises(CervikitError, match=message):
        correct_in(out, "reader A", os=(70, 65))

    assert contents(out) == before


def test_a_drawn_lesion_that_does_not_whiten_has_no_margin(out):
    (lesion,) = correct_in(out, "reader A", lesions=box(55, 70, 70, 85)).result.lesions.found

    assert lesion.measures.peak < 4 and lesion.margin_sharpness is None


def test_a_stroke_joins_lesions_stays_on_the_cervix_and_leaves_no_crumb():
    lesions = box(50, 40, 60, 50) + 2 * box(70, 40, 80, 50) + 3 * box(50, 80, 60, 90)

    def after(tool, *points):
        return stroke_as_correction(tool, points, CERVIX, lesions).lesions

    joined = after("add lesion", (55, 20), (75, 20), (75, 45), (55, 45))
    assert joined[48, 52] == joined[48, 78] != joined[85, 55] and not joined[CERVIX == 0].any()
    assert np.unique(after("erase lesion", (72, 44))).tolist() == [0, 1, 3]
    all_but_a_corner = [(51, 40), (65, 40), (65, 55), (50, 55), (50, 41)]
    assert np.unique(after("erase lesion", *all_but_a_corner)).tolist() == [0, 2, 3]
    with pytest.raises(CervikitError, match="no lesion there"):
        after("erase lesion", (100, 70))


def test_a_thin_ring_and_many_lesions_do_not_stand_in_a_strokes_way():
    ring = box(45, 33, 115, 93) - box(47, 35, 113, 91)
    lesions = ring.copy()
    for number in range(24):
        left, top = 52 + 10 * (number % 6), 40 + 12 * (number // 6)
        lesions += (number + 2) * box(left, top, left + 8, top + 8)
    erased = stroke_as_correction("erase lesion", [(54, 42)], CERVIX, lesions)

    review = erased.over(Review(sequence="exam", file_hash="", reference_digest=""), (160, 120))

    assert review.lesions.max() == 24 and np.array_equal(review.lesions == 1, ring)
