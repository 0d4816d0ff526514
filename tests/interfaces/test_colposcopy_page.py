"""The colposcopy page never shows one patient's picture or curve as another's."""

import json

import numpy as np
import pytest
from browsing import assert_accessible, on_picture
from colposcopy_scenes import SIZE, close_up, exam, save_frames
from helpers import dicom
from playwright.sync_api import expect

from cervikit import colposcopy
from cervikit.core.files import hash_file, hash_json


def as_release_020_stored_it(results, photos):
    """With one hash for the whole sequence, and none for its files."""
    (path,) = results.glob("records/*.json")
    record = json.loads(path.read_bytes())
    files = [(name, hash_file(photos / name)) for name in record["values"].pop("file_hashes")]
    path.write_text(json.dumps(record | {"content_hash": hash_json([hash_json(files), {}])}))


def sequence_of(server, run):
    return f"{run}/sequences/{server.api.get(f'{run}/sequences').json()[0]['key']}"


@pytest.mark.parametrize("release", ["this", "0.2.0"])
def test_originals_are_matched_by_content(server, tmp_path, release):
    for name, seed in (("A", 3), ("B", 4)):
        photos = save_frames(tmp_path / "in" / name, exam(seed=seed).frames[:2])
        colposcopy.align(photos, tmp_path / name)
        if release == "0.2.0":
            as_release_020_stored_it(tmp_path / name, photos)
    server.start(tmp_path / "A", tmp_path / "B", "--inputs", tmp_path / "in/A")
    found = {}
    for run in server.api.get("/runs").json()["runs"]:
        sequence = sequence_of(server, f"/runs/{run['id']}")
        original = server.api.get(f"{sequence}/frames/1/original.jpg")
        found[run["title"]] = (server.api.get(sequence).json()["has_originals"], original.status_code)
    assert found == {"A": (True, 200), "B": (False, 404)}


def test_the_interval_is_only_for_photos_without_times_and_a_wrong_reference_loses_nothing(server, tmp_path):
    files = {}
    for step, frame in enumerate(exam().frames[:3]):
        path = dicom(tmp_path / f"{step}.dcm", frame, photometric="RGB", AcquisitionDateTime=f"2026030110{step:02}00")
        files[path.name] = path.read_bytes()
    untimed = {path.name: path.read_bytes() for path in save_frames(tmp_path / "A", exam().frames[:3]).iterdir()}
    server.start()
    for upload, expected in ((files, [0, 60, 120]), (untimed, [0, 7, 14])):
        run = server.upload("colposcopy", upload, interval=7)
        assert server.finished(run) == "done"
        assert [row["time_s"] for row in server.api.get(sequence_of(server, run)).json()["frames"]] == expected
    server.api.post(f"{run}/align", json={"reference": 9})
    assert server.finished(run) == "failed" and server.api.get(sequence_of(server, run)).json()["curves"]


def test_an_upload_that_was_passed_over_is_listed_and_is_missed_as_the_baseline(server, tmp_path):
    photos = save_frames(tmp_path / "A", exam().frames[:2])
    files = {"0.heic": b"a format that is not read"} | {path.name: path.read_bytes() for path in photos.iterdir()}
    run = server.start().upload("colposcopy", files, baseline=1)
    assert server.finished(run) == "done"
    assert "0.heic" in server.api.get(sequence_of(server, run)).json()["no_whitening"]
    (listing,) = tmp_path.rglob("passed_over.csv")
    assert "0.heic" in listing.read_text()


def test_a_strangers_photo_has_no_curve(server, page, tmp_path):
    photos = save_frames(tmp_path / "A", [*exam().frames[:2], exam(seed=4).frames[0]])
    colposcopy.align(photos, tmp_path / "out")
    run = server.start(tmp_path / "out", "--inputs", photos).api.get("/runs").json()["runs"][0]["id"]
    page.goto(f"{server.address}#colposcopy/{run}")
    expect(page.locator(".work .badge")).to_have_text(["reference", "aligned", "unaligned"])
    y, x = np.argwhere(exam().lesion).mean(axis=0)
    page.mouse.click(*on_picture(page, x, y, SIZE[0]))
    expect(page.locator("#regions tbody tr")).to_have_count(2)

    page.locator(".work li").nth(2).click()
    page.mouse.click(*on_picture(page, x, y, SIZE[0]))
    expect(page.locator("#no-curves")).to_be_visible()
    for shown_for_aligned_frames in ("#regions", ".chart", ".region"):
        expect(page.locator(shown_for_aligned_frames)).to_be_hidden()
    assert_accessible(page)
    asked = server.api.post(f"{sequence_of(server, f'/runs/{run}')}/curve", json={"points": [[x, y]], "frame": 2})
    assert "not aligned" in asked.json()["detail"]


def test_the_page_can_say_that_the_light_is_fixed_and_lists_what_it_passed_over(server, page, tmp_path):
    # Close up, nothing shows the light's colour, so there are curves only if the option arrives.
    photos = save_frames(tmp_path / "A", map(close_up, exam(motion=0.1).frames[:2]))
    (photos / "notes.txt").write_text("Not a photo.")
    page.goto(server.start().address + "#colposcopy")
    page.locator("#files").set_input_files(sorted(photos.iterdir()))
    expect(page.locator("#results")).to_contain_text("white balance is locked")
    expect(page.locator(".panel")).not_to_contain_text("--")
    page.get_by_role("button", name="Lesions").click()
    expect(page.locator("#results")).to_contain_text("Lesions were not searched for")
    expect(page.locator(".panel")).not_to_contain_text("--")
    page.get_by_text("Passed over, as no image or video: 1").click()
    expect(page.locator(".passed-over li")).to_have_text(["notes.txt"])

    page.get_by_role("button", name="Settings").click()
    page.get_by_label("white balance is locked").check()
    page.get_by_role("button", name="Align again").click()
    expect(page.locator(".chart")).to_be_visible()
    page.locator(".work li").nth(1).click()
    page.get_by_role("button", name="Use as the reference").click()
    expect(page.locator(".work .badge")).to_have_text(["aligned", "reference"])
    expect(page.locator(".chart")).to_be_visible()
