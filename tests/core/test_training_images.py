"""A model knows the images that it learnt from, and no figure mixes them with held-out ones unannounced."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import rows_of, save

from cervikit import CervikitError, colposcopy
from cervikit.core.images.image import Image
from cervikit.core.images.readers import read_image
from cervikit.core.models.fingerprints import CARD_ENTRY, UNKNOWN_IMAGES, TrainingImages, fingerprint
from cervikit.core.models.folder import ModelFolder
from cervikit.ultrasound import Model, measure, study
from cervikit.ultrasound.evaluation.dataset import load_cases
from cervikit.ultrasound.evaluation.seen import fingerprints_of
from cervikit.ultrasound.simulation.scan import scan


@pytest.fixture(scope="module")
def scans(scanned):
    return [scan(replace(scanned.phantom, length=26 + 2 * seed), seed) for seed in range(4)]


@pytest.fixture
def labelled(tmp_path, scans):
    for number, drawn in enumerate(scans):
        save(tmp_path / f"set/images/{number}.jpg", drawn.pixels, quality=85)
        save(tmp_path / f"set/masks/{number}.png", drawn.mask)
    return tmp_path / "set"


def copy_of(bundled, path, fingerprints):
    """The bundled model, as if it had learnt from these images. With None, as cervikit 0.2.0 wrote its cards."""
    shutil.copytree(bundled.folder.path, path)
    card = {key: value for key, value in bundled.folder.card.items() if key != CARD_ENTRY} | {"name": path.name}
    if fingerprints is not None:
        card |= TrainingImages(frozenset(fingerprints)).for_card()
    (path / "card.json").write_text(json.dumps(card))
    return path


def trained_on(scans, path):
    return copy_of(Model(), path, fingerprints_of(Image(drawn.pixels) for drawn in scans))


def column(path, name, **where):
    return [row[name] for row in rows_of(path) if where.items() <= row.items()]


@pytest.mark.parametrize(
    "change",
    [
        lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0),
        lambda pixels: cv2.resize(pixels, (256, 256), interpolation=cv2.INTER_AREA),
        lambda pixels: np.dstack([pixels] * 3),
        lambda pixels: pixels[:, ::-1].copy(),
        lambda pixels: (pixels * 0.8).astype(np.uint8),
    ],
)
def test_a_fingerprint_knows_a_copy_but_not_another_scan_of_the_same_cervix(scanned, change):
    learnt = TrainingImages(frozenset([fingerprint(scanned.pixels)]))
    assert learnt.include([fingerprint(change(scanned.pixels))]) is True
    assert learnt.include([fingerprint(change(scan(scanned.phantom, seed=5).pixels))]) is False


def test_fingerprints_stay_as_stored_models_have_them():
    y, x = np.indices((90, 130))
    pixels = ((x * x * 3 + y * y * 7 + x * y) // 40 % 256).astype(np.uint8)
    stored = "fa3e773993750fadf5d236367fb154cb5e3a7ebe776bfd7eca7b15ff7e331cb0"
    assert TrainingImages(frozenset([stored])).include([fingerprint(pixels)])


def test_a_model_tuned_from_an_unknown_one_knows_only_its_own_images(scans):
    own, other = (fingerprint(drawn.pixels) for drawn in scans[:2])
    learnt = TrainingImages.from_card(UNKNOWN_IMAGES.adding([own]).for_card())
    assert (learnt.include([own]), learnt.include([other])) == (True, None)


def test_damaged_fingerprints_name_the_card(tmp_path):
    card = {CARD_ENTRY: {"method": 1, "complete": True, "fingerprints": ["0f"]}}
    with pytest.raises(CervikitError, match=r"card\.json: .*wrong length"):
        ModelFolder(tmp_path, card).training_images.include([])


def test_models_are_compared_on_the_images_that_none_has_seen(tmp_path, labelled, scans):
    models = [trained_on(scans[:1], tmp_path / "first"), trained_on(scans[1:2], tmp_path / "second")]
    out = tmp_path / "out"
    result = study.compare(labelled, out, models=models)
    assert column(out / "images.csv", "seen_in_training", model="second") == ["false", "true", "false", "false"]
    assert column(out / "images.csv", "in_summary", model="first") == ["false", "false", "true", "true"]
    held_out = column(out / "scores.csv", "dice", model="first", in_summary="true", **{"class": "anterior"})
    summary = result.summary[0]
    assert (summary["images"], summary["left_out_as_seen"], summary["scored_on"]) == (2, 2, "held-out images")
    assert summary["dice"] == pytest.approx(np.mean(list(map(float, held_out))), abs=1e-5)
    assert {(row["patients"], row["scored_on"]) for row in result.tests} == {(2, "held-out images")}
    assert json.loads((out / "run.json").read_text())["results"][1]["left_out_as_seen"] == 2
    assert result.notes[0] == "1 of the 4 images were seen in training by first."
    assert result.notes[0] in (out / "report.html").read_text()


def test_a_set_of_training_images_is_scored_as_that(tmp_path, labelled, scans):
    models = [trained_on(scans, tmp_path / "all"), trained_on(scans[:1], tmp_path / "one"), "bundled"]
    result = study.compare(labelled, tmp_path / "out", models=models)
    assert [(row["images"], row["seen_in_training"], row["scored_on"]) for row in result.models] == [
        (4, 4, "training images"),
        (4, 1, "training and held-out images"),
        (4, 0, "held-out images"),
    ]
    assert set(column(tmp_path / "out/summary.csv", "scored_on", model="all")) == {"training images"}


def test_a_model_without_fingerprints_is_not_called_held_out(tmp_path, labelled):
    result = study.evaluate(labelled, tmp_path / "out", model=copy_of(Model(), tmp_path / "old", None))
    assert column(tmp_path / "out/images.csv", "seen_in_training") == [""] * 4
    assert set(column(tmp_path / "out/summary.csv", "scored_on")) == {"unknown"}
    assert result.models[0]["images"] == 4 and "unknown" in result.notes[0]


def test_agreement_leaves_out_training_images(tmp_path, labelled, scans):
    model = trained_on(scans[:1], tmp_path / "model")
    (labelled / "images/report.pdf").write_text("report")
    lengths = [{"file": f"{number}.jpg", "length_mm": 60 if number == 0 else 26 + 2 * number} for number in range(4)]
    direct = study.evaluate_lengths(labelled / "images", lengths, tmp_path / "a", model=model, mm_per_pixel=0.18)
    assert column(tmp_path / "a/passed_over.csv", "file") == ["report.pdf"]
    measure(labelled / "images", tmp_path / "run", model=model, mm_per_pixel=0.18)
    later = study.evaluate_lengths(tmp_path / "run", lengths, tmp_path / "b", model=model)
    for result in (direct, later):
        assert column(result.folder / "agreement.csv", "seen_in_training") == ["true", "false", "false", "false"]
        assert (result.statistics["compared"], result.statistics["left_out_as_seen"]) == (3, 1)
        assert result.statistics["bias_mm"] == pytest.approx(0, abs=2)
    without_model = study.evaluate_lengths(tmp_path / "run", lengths, tmp_path / "c")
    assert without_model.statistics["scored_on"] == "unknown" and "--model" in without_model.notes[0]
    with pytest.raises(CervikitError, match="did not make"):
        study.evaluate_lengths(tmp_path / "run", lengths, tmp_path / "d", model="bundled")


def test_colposcopy_figures_leave_out_a_training_sequence(tmp_path):
    made = {name: colposcopy.simulate(size=(256, 192), frames=2, seed=seed) for seed, name in enumerate("ab")}
    for name, sequence in made.items():
        for number, frame in enumerate(sequence.frames):
            save(tmp_path / f"in/{name}/{number}.png", frame)
    save(tmp_path / "in/lone/0.png", made["a"].frames[0])
    (tmp_path / "in/notes.pdf").write_text("notes")
    model = copy_of(colposcopy.PaperNetwork(), tmp_path / "model", [fingerprint(made["a"].frames[0])])
    result = colposcopy.evaluate(tmp_path / "in", tmp_path / "out", model=model)
    assert column(tmp_path / "out/scores.csv", "seen_in_training", sequence="a") == ["false", "false", "true"]
    assert {(row["frames"], row["left_out_as_seen"]) for row in result.methods} == {(1, 1)}
    assert [row["dice"] for row in result.methods] == [row["dice"] for row in result.scores if row["sequence"] == "b"]
    assert column(tmp_path / "out/passed_over.csv", "file") == ["notes.pdf", "lone/0.png"]


def test_whatever_is_not_scored_is_listed(tmp_path, labelled, scans):
    (labelled / "masks/3.png").unlink()
    (labelled / "images/report.pdf").write_text("report")
    save(labelled / "more/4.png", scans[0].pixels)
    (labelled / "patients.csv").write_text("file,patient\n0,a\n1,b\n2,c\n3,d\n")
    study.evaluate(labelled, tmp_path / "out")
    assert column(tmp_path / "out/passed_over.csv", "file") == ["images/report.pdf", "more/4.png", "images/3.jpg"]
    checked = study.train(labelled, tmp_path / "check", check_only=True)
    assert checked.notes[0].startswith("2 files were passed over")
    assert json.loads((tmp_path / "check/run.json").read_text())["passed_over"] == 2


def test_a_set_takes_editors_masks_but_only_one_for_an_image(tmp_path, scans):
    itk = pytest.importorskip("SimpleITK")
    (tmp_path / "masks").mkdir()
    for drawn, image, mask in zip(scans, ("a.webp", "b.jp2"), ("a.nii.gz", "b.seg.nrrd"), strict=False):
        save(tmp_path / "images" / image, drawn.pixels)
        itk.WriteImage(itk.GetImageFromArray(drawn.mask[None]), tmp_path / "masks" / mask)
    first, second = load_cases(tmp_path)
    assert np.array_equal(first.mask(), scans[0].mask) and np.array_equal(second.mask(), scans[1].mask)
    save(tmp_path / "masks/a.png", scans[1].mask)
    with pytest.raises(CervikitError, match="another mask"):
        load_cases(tmp_path)


def test_the_bundled_models_know_their_real_training_images(data):
    learnt = Model().folder.training_images
    frames = sorted(data.glob("fugc/train/*/images/*"))[::40]
    assert frames
    for path in frames:
        whole, scan_area = fingerprints_of([read_image(path)])
        assert learnt.include([whole]) and learnt.include([scan_area])
    photos = [fingerprint(read_image(path).pixels) for path in data.glob("annocerv/*/frames/*")]
    assert not learnt.include(photos)
    for model, count in ((colposcopy.Segmenter(), 115), (colposcopy.PaperNetwork(), 115)):
        assert sum(model.folder.training_images.include([photo]) for photo in photos) == count
