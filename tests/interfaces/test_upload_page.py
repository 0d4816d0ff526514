"""Uploading, changing an upload's files and settings, and its report and tables, in real Chromium."""

import csv
import re

import pytest
from browsing import assert_accessible, assert_fits_tablet
from colposcopy_scenes import exam, save_frames
from helpers import rows_of, save
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def server(shared_server):
    return shared_server.start()


@pytest.fixture(scope="module")
def scans(scanned, tmp_path_factory):
    """A folder with 1.png to 4.png, which all differ."""
    folder = tmp_path_factory.mktemp("in") / "scans"
    return [save(folder / f"{number}.png", scanned.pixels[::2, 2 * number :: 2]) for number in range(1, 5)]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return sorted(save_frames(tmp_path_factory.mktemp("in") / "exam", exam(motion=0.1).frames[:3]).iterdir())


def shown_run(page):
    """The path in the API of the run whose results the page shows, once it does."""
    expect(page.locator(".run-menu")).to_be_visible()
    return "/runs/" + page.url.rpartition("/")[2]


def table(server, run, name):
    text = server.api.get(f"{server.origin}/results/{run.removeprefix('/runs/')}/{name}").text
    return list(csv.DictReader(text.splitlines()))


def open_upload(page, server, instrument, paths, **options):
    run = server.upload(instrument, {path.name: path.read_bytes() for path in paths}, **options)
    page.goto(f"{server.address}#{instrument}/{run.removeprefix('/runs/')}")
    return run


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def after_the_job(page, action):
    """Do what starts a job, and wait for the view of its results."""
    page.locator(".run-menu").evaluate_all("menus => menus.forEach((menu) => menu.classList.add('earlier'))")
    action()
    expect(page.locator(".run-menu:not(.earlier)")).to_be_visible()


def interrupt_upload(page, server, scans):
    """Reload while the third of the four files is on its way. Returns the kinds of the browser's own dialogs."""
    page.goto(server.address)
    page.get_by_label("Millimetres per pixel").fill("0,36")
    held = []
    page.route(re.compile(r"/files\?name=scans%2F3"), lambda route: held.append(route))
    page.get_by_label("A name for this upload").click()  # a browser warns only on a page that was touched
    page.locator("[webkitdirectory]").set_input_files(scans[0].parent)
    expect(page.get_by_role("dialog")).to_contain_text("2 of 4")
    warnings = []
    page.once("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator(".note")).to_contain_text("2 of 4 files are missing")
    return warnings


def test_an_interrupted_upload_keeps_its_scale_and_takes_only_the_rest(server, page, scans):
    assert interrupt_upload(page, server, scans) == ["beforeunload"]
    expect(page.locator(".missing li")).to_have_text(["scans/3.png", "scans/4.png"])
    expect(page.get_by_role("button", name="Continue")).to_have_count(0)
    expect(page.get_by_label("Millimetres per pixel")).to_have_value("0.36")
    assert_accessible(page)
    assert_fits_tablet(page)

    sent = []
    page.on("request", lambda request: request.method == "PUT" and sent.append(request.url))
    page.locator("#files").set_input_files(scans)  # this time without their folder
    run = shown_run(page)
    assert len(sent) == 2
    assert [row["file"] for row in table(server, run, "measurements.csv")] == [f"scans/{n}.png" for n in range(1, 5)]
    assert server.api.get(run).json()["options"]["mm_per_pixel"] == 0.36
    expect(page.locator(".missing")).to_have_count(0)


def test_a_part_is_measured_only_by_choice_and_says_so_with_its_results(server, page, scans):
    interrupt_upload(page, server, scans)
    press(page, "Measure only the 2 that arrived")
    run = shown_run(page)
    expect(page.locator(".run-menu .missing")).to_contain_text("Files that never arrived: 2")
    passed_over = table(server, run, "passed_over.csv")
    assert [row["file"] for row in passed_over] == ["scans/3.png", "scans/4.png"]
    assert "stopped before it arrived" in passed_over[0]["reason"]

    press(page, "Files")
    after_the_job(page, lambda: page.locator("#more-files").set_input_files(scans))
    expect(page.locator(".missing")).to_have_count(0)
    assert len(table(server, run, "measurements.csv")) == 4
    assert "passed_over.csv" not in server.api.get(f"{run}/results").json()["tables"]


def test_refused_files_can_be_chosen_again_and_a_cancelled_job_keeps_every_option(server, page, photos):
    page.goto(server.address + "#colposcopy")
    uploads = len(server.api.get("/runs").json()["runs"])
    page.get_by_label("Seconds between photos").fill("-20")
    page.locator("#files").set_input_files(photos)
    expect(page.locator(".note")).to_contain_text("Nothing was uploaded: expected “Seconds between photos”")
    assert len(server.api.get("/runs").json()["runs"]) == uploads
    assert page.locator("#files").input_value() == ""  # a browser reports no choice that equals the last
    assert_accessible(page)
    assert_fits_tablet(page)

    def cancel_at_once(route):
        started = route.fetch()
        server.api.post(f"/runs/{started.json()['id']}/cancel")
        route.fulfill(response=started)

    page.route(re.compile("/align"), cancel_at_once, times=1)
    page.get_by_label("Seconds between photos").fill("20")
    page.get_by_label("Reference frame").fill("1")
    page.get_by_label("The swab brings the acid").check()
    page.locator("#files").set_input_files(photos)
    expect(page.locator(".note")).to_contain_text("not finished")
    expect(page.get_by_label("Reference frame")).to_have_value("1")
    expect(page.get_by_label("The swab brings the acid")).to_be_checked()
    page.get_by_label("Frames before the acid").fill("1,5")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("“Frames before the acid” needs a whole number")
    page.get_by_label("Frames before the acid").clear()
    page.get_by_role("button", name="Continue").press("Enter")
    run = shown_run(page)
    assert [row["status"] for row in table(server, run, "frames.csv")] == ["aligned", "reference", "aligned"]
    options = server.api.get(run).json()["options"]
    assert (options["reference"], options["acid_time"], options["interval"]) == (1, "swab", 20)


def test_removing_a_photo_that_is_timed_by_its_place_asks_first(server, page, photos):
    run = open_upload(page, server, "colposcopy", photos, interval=30)
    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    press(page, "Files")
    page.get_by_role("checkbox", name=photos[1].name).check()
    press(page, "Remove the ticked files")
    assert "one interval earlier" in questions[0]
    assert len(server.api.get(f"{run}/files").json()["kept"]) == 3


def test_photos_come_and_go_and_the_reference_follows_its_photo(server, page, photos):
    first, second, third = photos
    run = open_upload(page, server, "colposcopy", [first, second], reference=1)
    press(page, "Files")
    namesakes = [{"name": first.name, "mimeType": "", "buffer": path.read_bytes()} for path in (first, third)]
    page.locator("#more-files").set_input_files(namesakes)
    renamed = f"{first.stem}~2{first.suffix}"
    expect(page.get_by_text("The files have changed")).to_be_visible()
    expect(page.locator(".repeated li")).to_have_text([first.name])
    expect(page.locator(".renamed li")).to_have_text([f"another {first.name} is kept as {renamed}"])
    expect(page.get_by_label("Reference frame")).to_have_value("2")

    press(page, "Files")
    page.get_by_role("checkbox", name=first.name).check()
    press(page, "Remove the ticked files")
    expect(page.get_by_label("Reference frame")).to_have_value("1")
    after_the_job(page, lambda: press(page, "Continue"))
    frames = [(row["file"], row["status"]) for row in table(server, run, "frames.csv")]
    assert frames == [(renamed, "aligned"), (second.name, "reference")]
    assert len(list(server.workspace.glob(f"{run.removeprefix('/runs/')}/results/*/aligned/*"))) == 2

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Report").click()
    opened.value.get_by_role("link", name=second.name, exact=True).click()
    assert opened.value.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)")


def test_a_scale_is_set_and_a_file_removed_with_the_reviews_kept(server, page, scans):
    run = open_upload(page, server, "ultrasound", scans[:3])
    shown_run(page)
    keys = {image["file"]: image["key"] for image in server.api.get(f"{run}/images").json()["images"]}
    server.api.post(f"{run}/images/{keys['2.png']}/review", json={"verdict": "rejected"}).raise_for_status()

    page.get_by_role("button", name="Settings").press("Enter")
    scale = page.get_by_role("dialog").get_by_label("Millimetres per pixel")
    scale.fill("1,234.5")
    press(page, "Measure again")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("“Millimetres per pixel” needs a number")
    assert_accessible(page)
    scale.fill("0,36")
    after_the_job(page, lambda: press(page, "Measure again"))

    press(page, "Files")
    page.get_by_role("checkbox", name="1.png").press("Space")
    assert_accessible(page)
    assert_fits_tablet(page)
    after_the_job(page, lambda: press(page, "Remove the ticked files"))

    page.get_by_text("Tables", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="measurements.csv").click()
    name = download.value.suggested_filename
    assert re.fullmatch(r"Upload_\d+_2\.png_and_1_more_measurements_[\d-]{10}_\d{6}\.csv", name)
    rejected, other = rows_of(download.value.path())
    assert (rejected["file"], rejected["review"], other["file"]) == ("2.png", "rejected", "3.png")
    assert float(other["length_mm"]) == pytest.approx(0.36 * float(other["length_px"]), abs=0.02)
    assert len(list(server.workspace.glob(f"{run.removeprefix('/runs/')}/results/scan-areas/*"))) == 2

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Report").click()
    picture = opened.value.get_by_alt_text("Overlay").first
    picture.scroll_into_view_if_needed()
    expect(picture).not_to_have_js_property("naturalWidth", 0)


def test_uploads_of_the_same_files_are_told_apart_and_can_be_named(server, page, scans):
    for _ in range(2):
        open_upload(page, server, "ultrasound", scans[:1])
        shown_run(page)
    page.get_by_role("link", name="Ultrasound").click()
    expect(page.locator(".runs li").first).to_contain_text(re.compile(r"Uploaded .*20\d\d.*\d:\d\d.*, 1 file"))
    titles = page.locator(".runs a").all_inner_texts()
    assert len(set(titles)) == len(titles) >= 2
    assert_accessible(page)
    assert_fits_tablet(page)

    page.locator(".runs a").first.click()
    press(page, "Settings")
    page.get_by_label("Name", exact=True).fill("Clinic <b>Süd</b>")
    after_the_job(page, lambda: press(page, "Rename"))
    page.get_by_role("link", name="Ultrasound").click()
    expect(page.locator(".runs a").first).to_have_text("Clinic <b>Süd</b>")
