"""Uploads and reports over HTTP: what a restart keeps, and what is never served."""

import re
import shutil

import pytest
from helpers import PLANTED, ROOT, dicom, save
from scanner_reports import cervix, pelvis, report

from cervikit import ultrasound

STORED = ROOT / "tests/stored/0.2.0/workspace"


def put(server, run, name, content):
    return server.api.put(f"{run}/files", params={"name": name}, content=content).raise_for_status().json()


def test_a_restart_keeps_the_options_the_name_and_what_is_missing(server):
    new = {"instrument": "ultrasound", "name": "March", "options": {"mm_per_pixel": 0.2}}
    expected = [{"name": name} for name in ("2.jpg", "2.jpg", "2.jpg", "3.jpg")]
    run = "/runs/" + server.start().api.post("/runs", json=new | {"expected": expected}).json()["id"]
    names = [put(server, run, "2.jpg", content)["name"] for content in (b"one", b"another", b"another")]
    assert names == ["2.jpg", "2~2.jpg", "2~2.jpg"]
    before = server.api.get(run).json()
    assert server.start().api.get(run).json() == before
    assert (before["title"], before["options"], before["missing"]) == ("March", new["options"], ["3.jpg"])
    assert "1 of the files that were chosen" in server.api.post(f"{run}/measure", json={}).json()["detail"]

    # A later file must not take the stored name of one that is still there.
    server.api.post(f"{run}/remove", json={"files": ["2.jpg"]}).raise_for_status()
    put(server.start(), run, "3.jpg", b"third")
    assert [path.read_bytes() for path in sorted(server.workspace.glob("*/uploads/*"))] == [b"another", b"third"]
    assert server.api.post(f"{run}/measure", json={}).status_code == 202


def test_a_scanners_report_can_be_removed_with_the_length_that_it_gave(server, scanned, tmp_path):
    image = dicom(tmp_path / "a.dcm", scanned.pixels[::2, ::2].copy())
    written = report(tmp_path / "sr.dcm", pelvis(cervix(31)), PatientID=PLANTED[2], StudyInstanceUID=PLANTED[4])
    run = server.start().upload("ultrasound", {path.name: path.read_bytes() for path in (image, written)})
    assert server.finished(run) == "done"
    (passed_over,) = server.workspace.glob("*/results/passed_over.csv")
    assert "its cervical length was read" in passed_over.read_text()
    assert server.api.post(f"{run}/remove", json={"files": ["sr.dcm"]}).json()["state"] == "new"
    server.api.post(f"{run}/measure", json={})
    assert server.finished(run) == "done", server.api.get(run).json()["error"]
    assert not passed_over.exists()


def test_the_uploads_of_an_earlier_release_get_dates_and_numbers_that_last(server):
    shutil.copytree(STORED, server.workspace)
    runs = server.start().api.get("/runs").json()["runs"]
    assert [(run["title"].partition(":")[0], run["state"], run["files"]) for run in runs] == [
        ("Upload 1", "done", 2),
        ("Upload 2", "done", 2),
    ]
    assert server.start().api.get("/runs").json()["runs"] == runs


@pytest.fixture(scope="module")
def served(shared_server, scanned, tmp_path_factory):
    """A function that gets a path below a results folder, which also holds files of the user's."""
    folder = tmp_path_factory.mktemp("study")
    out = folder / "out"
    ultrasound.measure(save(folder / 'in/<a href="x">.png', scanned.pixels[::2, ::2]), out)
    for path in (folder / "outside.csv", out / "patients.csv"):
        path.write_text("private")
    (out / "overlays/link.csv").symlink_to(folder / "outside.csv")
    (run,) = shared_server.start(out).api.get("/runs").json()["runs"]
    return lambda path: shared_server.api.get(f"{shared_server.origin}/results/{run['id']}/{path}")


def test_a_report_runs_no_script_and_each_of_its_addresses_works(served, shared_server):
    report = served("report.html")
    assert re.fullmatch(r"default-src 'none'; (?!.*script).*sandbox.*", report.headers["content-security-policy"])
    addresses = set(re.findall(r'(?:href|src)="([^"#]+)"', report.text))
    assert len(addresses) >= 3 and report.text.count(shared_server.token) == len(
        re.findall('token=[^"]*"', report.text)
    )
    for address in addresses:
        assert address.endswith(f"?token={shared_server.token}") and served(address).status_code == 200


@pytest.mark.parametrize(
    "path",
    [
        "patients.csv",
        ".salt",
        "..%2Foutside.csv",
        "overlays/..%2Fpatients.csv",
        "overlays/link.csv",
        "overlays/%00.png",
    ],
)
def test_nothing_but_cervikits_own_outputs_is_served(served, path):
    refused = served(path)
    assert refused.status_code == 404 and "private" not in refused.text
