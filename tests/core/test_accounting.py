"""No finished result is dropped unasked, and no file is passed over in silence."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys

import pytest
from helpers import cli, rows_of, save
from known_masks import lips

from cervikit import CervikitError, ultrasound
from cervikit.core.images.image import encode_png


def measure(inputs, out, **options):
    return ultrasound.measure(inputs, out, **{"from_masks": True} | options)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def scans(tmp_path):
    for number in range(3):
        save(tmp_path / f"scans/{number}.png", lips(100 + number))
    measure(tmp_path / "scans", tmp_path / "out", dicom=True)
    return tmp_path / "scans"


def one_file(scans):
    return scans / "0.png", {"dicom": True}, "2 inputs (1.png, 2.png)"


def unmounted(scans):
    (scans / "1.png").unlink()
    (scans / "1.png").symlink_to(scans / "drive/1.png")
    return scans, {"dicom": True}, "1 input (1.png)"


def another_site_with_the_same_names(scans):
    for number in range(3):
        save(scans.parent / f"other/{number}.png", lips(120 + number))
    return scans.parent / "other", {"dicom": True}, "3 inputs"


def without_dicom(scans):
    return scans, {}, "from --dicom of 3 inputs"


def without_from_masks(scans):
    return scans, {"dicom": True, "from_masks": False}, "with --from-masks"


@pytest.mark.parametrize(
    "mistake", [one_file, unmounted, another_site_with_the_same_names, without_dicom, without_from_masks]
)
def test_a_run_that_would_drop_results_changes_nothing_unless_it_may_prune(scans, tmp_path, mistake):
    before = snapshot(tmp_path / "out")
    inputs, options, named = mistake(scans)
    with pytest.raises(CervikitError, match="--prune") as stop:
        measure(inputs, tmp_path / "out", **options)
    assert named in str(stop.value) and snapshot(tmp_path / "out") == before
    assert (
        measure(inputs, tmp_path / "out", prune=True, **options).rows
        == measure(inputs, tmp_path / "new", **options).rows
    )


def test_moved_edited_and_added_files_drop_nothing(scans, tmp_path):
    moved = shutil.move(scans, tmp_path / "elsewhere")
    (moved / "0.png").rename(moved / "renamed.png")
    assert len(measure(moved, tmp_path / "out", dicom=True).rows) == 3
    save(moved / "1.png", lips(60))
    save(moved / "3.png", lips(70))
    assert [row["length_px"] for row in measure(moved, tmp_path / "out", dicom=True).rows] == [60, 102, 70, 100]


def test_the_command_line_stops_as_for_a_wrong_call(scans, tmp_path):
    command = ["ultrasound", "measure", scans / "0.png", "--from-masks", "--out", tmp_path / "out"]
    assert (cli(*command).returncode, cli(*command, "--prune").returncode) == (2, 0)


def test_other_files_are_counted_and_listed_but_not_cervikits_own(scans):
    for name in ("letter.pdf", "sub/notes.txt", ".hidden.png", ".trash/a.png"):
        (scans / name).parent.mkdir(exist_ok=True)
        (scans / name).write_text("not an image")
    for _ in range(2):
        run = measure(scans, scans / "results")
        listed = [row["file"] for row in rows_of(scans / "results/passed_over.csv")]
        assert listed == [".hidden.png", ".trash", "letter.pdf", "sub/notes.txt"]
    assert "4 files were passed over" in run.notes[0] and run.notes[0] in (scans / "results/report.html").read_text()
    assert json.loads((scans / "results/run.json").read_text())["passed_over"] == 4


def test_an_upload_lists_what_it_passed_over(server, scanned):
    run = server.start().upload("ultrasound", {"a.png": encode_png(scanned.pixels), "letter.pdf": b"%PDF" * 99})
    assert server.finished(run) == "done" and server.start().api.get(run).json()["passed_over"] == ["letter.pdf"]
    assert rows_of(next(server.workspace.glob("*/results/passed_over.csv")))[0]["file"] == "letter.pdf"


def test_names_that_differ_only_in_case_give_no_path_away(tmp_path):
    for number, name in enumerate(("secret/in/a.png", "secret/in/A.png", "secret/in/Sub/b.png", "secret/in/sub/b.png")):
        save(tmp_path / name, lips(100 + number))
    if len(list(tmp_path.rglob("*.png"))) < 4:
        pytest.skip("this file system ignores case")
    rows = measure(tmp_path / "secret/in", tmp_path / "out", dicom=True).rows
    assert [row["file"] for row in rows] == ["A.png", "a.png", "Sub/b.png", "sub/b.png"]
    assert len({row["output"].lower() for row in rows}) == 4
    assert not [
        path for path, content in snapshot(tmp_path / "out").items() if b"secret" in content + path.name.encode()
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a name is always text")
def test_a_name_that_is_not_utf8_is_measured_and_served(server, tmp_path):
    save(tmp_path / "in" / os.fsdecode(b"M\xfcller.png"), lips(100))
    out = tmp_path / os.fsdecode(b"r\xe9sultats")
    measure(tmp_path / "in", out, dicom=True)
    api = server.start(out).api
    run = "/runs/" + api.get("/runs").json()["runs"][0]["id"]
    image = f"{run}/images/{api.get(f'{run}/images').json()['images'][0]['key']}"
    assert api.post(f"{image}/review", json={"verdict": "accepted"}).json()["problems"] == []
    for path in (f"{image}/picture.png", f"{image}/standard.zip", f"{run}/measurements.csv"):
        assert api.get(path).status_code == 200


def test_any_path_can_be_printed_to_a_windows_pipe(tmp_path):
    image = save(tmp_path / "宫颈.png", lips(100))
    command = [
        sys.executable,
        "-m",
        "cervikit",
        "ultrasound",
        "measure",
        image,
        "--from-masks",
        "--out",
        tmp_path / "结果",
    ]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, b"")


def test_scripts_are_served_as_scripts_whatever_the_system_says(tmp_path):
    import mimetypes

    from starlette.testclient import TestClient

    from cervikit.web.app import create_app

    mimetypes.add_type("text/plain", ".js")
    client = TestClient(create_app(None, "token", ["testserver"], None, {}, "unnamed"))
    assert client.get("/static/main.js?token=token").headers["content-type"].startswith("text/javascript")


def count_measured(inputs, out):
    return measure(inputs, out).counts["measured"]


def test_a_large_job_runs_inside_a_process_pool(tmp_path):
    for number in range(340):
        save(tmp_path / f"in/{number}.png", lips(100))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(count_measured, (tmp_path / "in", tmp_path / "out")) == 340


def test_a_folder_refilled_with_other_files_of_the_same_names_drops_nothing_unasked(scans, tmp_path):
    for number in range(3):
        save(scans / f"{number}.png", lips(120 + number))
    with pytest.raises(CervikitError, match="the results of 3 inputs"):
        measure(scans, tmp_path / "out", dicom=True)
