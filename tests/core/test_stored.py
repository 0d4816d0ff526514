"""What release 0.2.0 stored opens whole, takes new work and resumes, and its manual's examples still run.

stored/write_0_2_0.py says how the files were made.
"""

import csv
import io
import json
import re
import shlex
import shutil
import zipfile

import numpy as np
import pytest
from helpers import ROOT, cli, rows_of
from PIL import Image
from typer.main import get_command

from cervikit import colposcopy, labor, ultrasound
from cervikit.cli import app
from cervikit.demo import run_demo

STORED = ROOT / "tests/stored/0.2.0"
MM_PER_PIXEL = 0.48
REVIEWS = {
    ("accepted.dcm", "0"): "accepted",
    ("by-hand.png", "0"): "accepted",
    ("cine.dcm", "0"): "rejected",
    ("cine.dcm", "2"): "accepted",
    ("copy-accepted.png", "0"): "accepted",
    ("copy-rejected.png", "0"): "rejected",
    ("dragged.dcm", "0"): "corrected",
    ("painted.png", "0"): "corrected",
    ("rejected.png", "0"): "rejected",
    ("reversed.png", "0"): "corrected",
    ("ruler.png", "0"): "corrected",
}


def pixels_of(file):
    return np.asarray(Image.open(file))


def json_of(path):
    return json.loads(path.read_bytes())


def fetch(server, path):
    response = server.api.get(path)
    assert response.status_code == 200, f"{path}: {response.text}"
    return response


def served_table(server, run):
    return list(csv.DictReader(io.StringIO(fetch(server, f"{run}/measurements.csv").text)))


def run_of(server, instrument):
    (run,) = [run for run in fetch(server, "/runs").json()["runs"] if run["instrument"] == instrument]
    assert run["state"] == "done"
    return f"/runs/{run['id']}"


def images_of(server, run):
    """Each file's path in the API, by its name."""
    listed = fetch(server, f"{run}/images").json()["images"]
    return {image["file"]: f"{run}/images/{image['key']}" for image in listed}


def cell_value(text):
    try:
        return float(text)
    except ValueError:
        return text


def assert_same_cells(found, stored):
    """Each stored cell is in today's row, which may have more columns.

    A last digit may differ: release 0.2.0 measured an accepted trace again, from its rounded points.
    """
    found_values = {column: cell_value(found[column]) for column in stored}
    stored_values = {column: cell_value(text) for column, text in stored.items()}
    assert found_values == pytest.approx(stored_values, abs=0.011)


def assert_same_reviews(found, stored):
    assert found.keys() == stored.keys()
    for frame, review in stored.items():
        assert_same_cells(found[frame], review)


def reviews_in(rows):
    """Each reviewed frame's review columns, as release 0.2.0 had them."""
    stored_columns = rows_of(STORED / "ultrasound/reviewed-table.csv")[0]
    columns = [column for column in stored_columns if column.startswith(("review", "corrected"))]
    return {(row["file"], row["frame"]): {column: row[column] for column in columns} for row in rows if row["review"]}


def numbers_in(rows, column):
    return [float(row[column]) for row in rows]


@pytest.fixture
def stored(tmp_path):
    """A copy, since even opening a folder may write to it."""
    return shutil.copytree(STORED, tmp_path / "stored")


@pytest.fixture
def stored_reviews():
    reviews = reviews_in(rows_of(STORED / "ultrasound/reviewed-table.csv"))
    assert {frame: review["review"] for frame, review in reviews.items()} == REVIEWS
    return reviews


# Models


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_labor_model_predicts_what_it_did(stored, method):
    folder = stored / "labor"
    model = labor.Model(folder / f"model-{method}")
    labor.predict(folder / "cohort/exams.csv", stored / "out", model=model, births=folder / "cohort/births.csv")
    expected = rows_of(folder / f"predictions-{method}.csv")
    found = rows_of(stored / "out/predictions.csv")
    for column in expected[0]:
        if column.endswith(("_mean", "_percentile")):
            assert numbers_in(found, column) == pytest.approx(numbers_in(expected, column), abs=0.002), column
        elif column not in ("who", "acog"):  # the time rules are no part of a model
            assert [row[column] for row in found] == [row[column] for row in expected], column


def test_an_ultrasound_model_segments_as_it_did(stored):
    folder = stored / "ultrasound"
    model = ultrasound.Model(folder / "model")
    expected = json_of(folder / "model-values.json")
    result = ultrasound.measure_image(folder / "model-image.png", expected["mm_per_pixel_x"], model=model)
    assert np.mean(result.mask != pixels_of(folder / "model-mask.png")) < 0.001
    for name in ("length_mm", "caliper_mm", "doubt", "uncertainty_mm"):
        assert result.values[name] == pytest.approx(expected[name], rel=0.01), name


def test_the_colposcopy_models_give_what_they_did(stored):
    folder = stored / "colposcopy"
    mask = colposcopy.segment_image(folder / "exam/frame0.png", model=colposcopy.Segmenter(folder / "segmenter"))
    assert np.mean(mask != pixels_of(folder / "segmenter-mask.png")) < 0.001

    fixed, moving = np.load(folder / "aligner-images.npy")
    flow = colposcopy.PaperNetwork(folder / "aligner").flow(fixed, moving, "grey")
    assert flow == pytest.approx(np.load(folder / "aligner-flow.npy"), abs=1e-5)


# A reviewed folder from `ultrasound measure --dicom`


def measure_again(folder):
    """Run the command that wrote the folder, and return its table."""
    options = ["--out", folder / "results", "--scales", folder / "scales.csv", "--dicom"]
    done = cli("ultrasound", "measure", folder / "scans", *options)
    assert done.returncode == 1 and done.stderr.startswith("truncated.png: "), done.stderr
    return rows_of(folder / "results/measurements.csv")


def test_every_measurement_and_review_is_served(stored, server):
    folder = stored / "ultrasound"
    server.start(folder / "results", "--inputs", folder / "scans")
    run = run_of(server, "ultrasound")
    for row, stored_row in zip(served_table(server, run), rows_of(folder / "reviewed-table.csv"), strict=True):
        assert_same_cells(row, stored_row)

    images = images_of(server, run)
    assert sorted(images) == sorted(path.name for path in folder.glob("scans/*"))
    assert fetch(server, images.pop("truncated.png")).json()["finding"] is None
    for file, image in images.items():
        assert fetch(server, image).json()["finding"]["trace"], file
        picture = pixels_of(io.BytesIO(fetch(server, f"{image}/picture.png").content))
        assert picture.any(), file
        mask = pixels_of(io.BytesIO(fetch(server, f"{image}/mask.png").content))
        was_refused = file == "by-hand.png"
        assert mask.any() != was_refused, file

    cine = fetch(server, images["cine.dcm"]).json()
    assert [frame.get("review") for frame in cine["frames"]] == ["rejected", None, "accepted"]
    assert cine["automatic"]["frame"] == 2
    handed_on = zipfile.ZipFile(io.BytesIO(fetch(server, f"{images['dragged.dcm']}/standard.zip").content))
    assert "dicom/cervix_sr.dcm" in handed_on.namelist()


def test_a_reviewed_length_is_the_final_one(stored):
    rows = ultrasound.Results(stored / "ultrasound/results").rows()
    reviewed = [row for row in rows if row["review"]]
    assert len(reviewed) == len(REVIEWS)
    assert [row["final_caliper_mm"] for row in reviewed] == [row["reviewed_caliper_mm"] for row in reviewed]


def test_the_training_set_holds_the_reviewers_masks(stored):
    results = ultrasound.Results(stored / "ultrasound/results")
    for final in [final for final in results.finals() if final.state == "corrected"]:
        results.save(final.record, results.own_finding(final.record).with_verdict("accepted"))
    ultrasound.export_dataset(stored / "ultrasound/results", stored / "set")
    exported = [pixels_of(path) for path in sorted(stored.glob("set/masks/*.png"))]
    lengths = [ultrasound.measure_mask(mask, MM_PER_PIXEL).length_px for mask in exported]
    reviewed = rows_of(stored / "ultrasound/results/reviews/reviews.csv")
    with_masks = [row for row in reviewed if row["review"] != "rejected" and row["status"] == "measured"]
    assert sorted(lengths) == pytest.approx(sorted(numbers_in(with_masks, "reviewed_length_px")), rel=0.03)


def test_new_reviews_leave_the_others_as_they_were(stored, server, stored_reviews):
    folder = stored / "ultrasound"
    server.start(folder / "results", "--inputs", folder / "scans")
    images = images_of(server, run_of(server, "ultrasound"))
    for file in ("unreviewed.png", "dragged.dcm"):
        answer = server.api.post(f"{images[file]}/review", json={"verdict": "accepted"})
        assert answer.raise_for_status().json()["problems"] == []
    server.api.delete(f"{images['painted.png']}/review").raise_for_status()

    reviews = reviews_in(rows_of(folder / "results/measurements.csv"))
    assert reviews.pop(("unreviewed.png", "0"))["review"] == "accepted"
    stored_reviews["dragged.dcm", "0"]["review"] = "accepted"
    del stored_reviews["painted.png", "0"]
    assert_same_reviews(reviews, stored_reviews)


def test_measuring_again_keeps_every_review(stored, stored_reviews):
    folder = stored / "ultrasound"
    before = rows_of(folder / "results/measurements.csv")
    after = measure_again(folder)
    assert_same_reviews(reviews_in(after), stored_reviews)
    # The image that was traced by hand has the probe at the bottom, which 0.2.0 refused.
    expected = [(row["file"], "measured" if row["file"] == "by-hand.png" else row["status"]) for row in before]
    assert [(row["file"], row["status"]) for row in after] == expected
    assert (folder / "results/dicom/dragged_sr.dcm").exists()
    assert not (folder / "results/fhir/rejected.json").exists()


def test_a_review_follows_its_renamed_image(stored, stored_reviews):
    folder = stored / "ultrasound"
    for name in ("dragged.dcm", "cine.dcm", "ruler.png"):
        (folder / "scans" / name).rename(folder / "scans" / f"renamed-{name}")
    reviews = reviews_in(measure_again(folder))
    assert sum(file.startswith("renamed-") for file, _ in reviews) == 4
    by_old_name = {(file.removeprefix("renamed-"), frame): review for (file, frame), review in reviews.items()}
    assert_same_reviews(by_old_name, stored_reviews)


# Folders from the other commands that resume


def assert_sequence_is_served(server, run, results):
    """The server gives the frames and curves of the tables in `results`, with every picture."""
    (listed,) = fetch(server, f"{run}/sequences").json()
    path = f"{run}/sequences/{listed['key']}"
    sequence = fetch(server, path).json()
    stored_frames = [(row["file"], row["status"]) for row in rows_of(results / "frames.csv")]
    assert [(frame["file"], frame["status"]) for frame in sequence["frames"]] == stored_frames
    assert numbers_in(sequence["curves"], "whitening") == numbers_in(rows_of(results / "curves.csv"), "whitening")
    assert sequence["chart"] and sequence["has_originals"]

    for frame in sequence["frames"]:
        for kind in ("original", "aligned"):
            fetch(server, f"{path}/frames/{frame['frame']}/{kind}.jpg")
    for measure in ("peak", "time_to_peak", "area", "decay"):
        fetch(server, f"{path}/maps/{measure}.jpg")

    y, x = np.argwhere(pixels_of(STORED / "colposcopy/lesion.png")).mean(axis=0)
    spot = server.api.post(f"{path}/curve", json={"points": [[x, y]]}).raise_for_status().json()
    lesion_peak = max(json_of(STORED / "colposcopy/lesion-curve.json"))
    assert max(numbers_in(spot["curve"], "whitening")) == pytest.approx(lesion_peak, rel=0.1)


def test_an_aligned_sequence_is_served_and_gives_a_regions_curve(stored, server):
    folder = stored / "colposcopy"
    curve = colposcopy.region_curve(folder / "aligned/exam", pixels_of(folder / "lesion.png"))
    assert curve == pytest.approx(json_of(folder / "lesion-curve.json"), abs=0.1)
    server.start(folder / "aligned", "--inputs", folder / "exam")
    assert_sequence_is_served(server, run_of(server, "colposcopy"), folder / "aligned")


@pytest.mark.parametrize("name", ["exam", "renamed"])
def test_aligning_again_needs_no_pruning(stored, name):
    folder = stored / "colposcopy"
    photos = (folder / "exam").rename(folder / name)
    run = colposcopy.align(
        photos, folder / "aligned", interval=30, baseline=1, regions={"lesion": folder / "lesion.png"}
    )
    lesion = [row["whitening"] for row in run.curves if row["region"] == "lesion"]
    assert lesion == pytest.approx(json_of(folder / "lesion-curve.json"), abs=1)
    assert [path.parent.name for path in folder.glob("aligned/*/whitening.npy")] == [name]


@pytest.mark.parametrize("name", ["frame2", "renamed"])
def test_outlining_again_needs_no_pruning(stored, name):
    folder = stored / "colposcopy"
    before = rows_of(folder / "outlines/segments.csv")
    (folder / "exam/frame2.png").rename(folder / f"exam/{name}.png")
    rows = colposcopy.segment(folder / "exam", folder / "outlines").rows
    assert numbers_in(rows, "area_px") == pytest.approx(numbers_in(before, "area_px"), rel=0.02)
    assert sorted(path.stem for path in folder.glob("outlines/masks/*")) == ["frame0", "frame1", name]


@pytest.mark.parametrize("name", ["late", "renamed"])
def test_finding_contractions_again_needs_no_pruning(stored, name):
    folder = stored / "labor"
    before = rows_of(folder / "contractions/contractions.csv")
    (folder / "traces/late.csv").rename(folder / f"traces/{name}.csv")
    labor.contractions(folder / "traces", folder / "contractions")
    after = rows_of(folder / "contractions/contractions.csv")
    assert numbers_in(after, "peak_s") == pytest.approx(numbers_in(before, "peak_s"), abs=2)
    assert {row["record"] for row in after} == {"early", name}


# The page's workspace


@pytest.fixture
def old_server(server):
    shutil.copytree(STORED / "workspace", server.workspace)
    return server.start()


def results_of(run):
    """An upload's results as they were stored."""
    return STORED / "workspace" / run.removeprefix("/runs/") / "results"


def test_an_ultrasound_upload_keeps_its_review_through_another_and_a_new_job(old_server):
    run = run_of(old_server, "ultrasound")
    review = reviews_in(rows_of(results_of(run) / "reviews/reviews.csv"))
    assert list(review) == [("dragged.dcm", "0")]
    table = served_table(old_server, run)
    assert reviews_in(table) == review
    assert numbers_in(table, "length_mm") == numbers_in(rows_of(results_of(run) / "measurements.csv"), "length_mm")

    images = images_of(old_server, run)
    fetch(old_server, f"{images['dragged.dcm']}/picture.png")
    fetch(old_server, f"{images['dragged.dcm']}/standard.zip")
    old_server.api.post(f"{images['unreviewed.png']}/review", json={"verdict": "rejected"}).raise_for_status()
    old_server.api.post(f"{run}/measure", json=fetch(old_server, run).json()["options"]).raise_for_status()
    assert old_server.finished(run) == "done"
    reviews = reviews_in(served_table(old_server, run))
    assert reviews.pop(("unreviewed.png", "0"))["review"] == "rejected"
    assert reviews == review


def test_a_colposcopy_upload_is_served_and_aligned_again(old_server):
    run = run_of(old_server, "colposcopy")
    assert_sequence_is_served(old_server, run, results_of(run))
    options = fetch(old_server, run).json()["options"]
    assert (options["baseline"], options["interval"]) == (1, 30)

    old_server.api.post(f"{run}/align", json=options | {"reference": 1}).raise_for_status()
    assert old_server.finished(run) == "done"
    (listed,) = fetch(old_server, f"{run}/sequences").json()
    frames = fetch(old_server, f"{run}/sequences/{listed['key']}").json()["frames"]
    assert [frame["status"] for frame in frames] == ["aligned", "reference"]


# The manual


def examples_in(language):
    return re.findall(rf"```{language}\n(.*?)```", (STORED / "examples.md").read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_demo("cervikit-demo")
    examples = examples_in("python")
    assert len(examples) == 4
    for example in examples:
        exec(example, {})
    assert re.match(r"measured 1[5-7]\.\d+ True", capsys.readouterr().out)


def test_the_shell_examples_are_valid_calls():
    lines = "".join(examples_in("sh")).replace("\\\n", " ").splitlines()
    calls = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("cervikit ")]
    assert len(calls) > 15
    for arguments in calls:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("cervikit", arguments)
