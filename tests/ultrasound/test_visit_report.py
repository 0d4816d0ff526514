"""A visit's length as an OB-GYN report."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from helpers import PLANTED, dicom, nested, program, rows_of, save, whole
from pydicom.uid import UltrasoundMultiFrameImageStorage

from cervikit import ultrasound
from cervikit.ultrasound.results.standard_files import NEEDS_SOURCE, files_of_image, find_origin
from cervikit.ultrasound.simulation.scan import scan

OTHER_STUDY = "1.2.826.0.1.99.8"
NEEDS_DCMTK = pytest.mark.skipif(not shutil.which("dsrdump"), reason="DCMTK is not installed")


@pytest.fixture
def out(tmp_path, scanned):
    """One visit with a long still and a shorter cine, and another with one still."""
    long = scanned.pixels
    short = scan(replace(scanned.phantom, length=27), seed=3).pixels
    cine = {"SOPClassUID": UltrasoundMultiFrameImageStorage, "FrameTime": 40}
    dicom(tmp_path / "in/long.dcm", long, whole(long, 0.18))
    dicom(tmp_path / "in/short.dcm", np.stack([0 * short, short, short]), whole(short, 0.18), **cine)
    dicom(tmp_path / "in/other.dcm", long, whole(long, 0.19), StudyInstanceUID=OTHER_STUDY)
    assert ultrasound.measure(tmp_path / "in", tmp_path / "out", dicom=True).export_failures == []
    return tmp_path / "out"


def reports(out):
    return {path.name.removesuffix("_obgyn.dcm"): pydicom.dcmread(path) for path in out.glob("dicom/*_obgyn.dcm")}


def code(item):
    return item.ConceptNameCodeSequence[0].CodeValue


def comments(report):
    return [item.TextValue for item in report.ContentSequence[-2].ContentSequence]


def assert_reports_match_the_table(out):
    visits = [visit for visit in rows_of(out / "studies.csv") if visit["caliper_mm"]]
    by_file = {f"{name.split('_')[0]}.dcm": report for name, report in reports(out).items()}
    assert len(reports(out)) == len(visits)
    for visit in visits:
        report = by_file[visit["file"]]
        assert nested(report, "NumericValue") == [float(visit["caliper_mm"])]
        assert comments(report)[0].startswith("Needs review") == (visit["needs_review"] == "true")
        assert (report.PreliminaryFlag, report.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")


def test_the_report_follows_the_template(out):
    assert_reports_match_the_table(out)
    assert reports(out).keys() == {"short_frame0001", "other"}
    report = reports(out)["short_frame0001"]
    assert (code(report), report.ContentTemplateSequence[0].TemplateIdentifier) == ("125000", "5000")
    observer_type, *_, summary, pelvis = report.ContentSequence
    assert (code(observer_type), observer_type.ConceptCodeSequence[0].CodeValue) == ("121005", "121007")  # a device
    assert (code(summary), code(pelvis)) == ("121111", "125011")
    assert pelvis.ContentTemplateSequence[0].TemplateIdentifier == "5015"
    (length,) = pelvis.ContentSequence
    assert (code(length), length.MeasuredValueSequence[0].MeasurementUnitsCodeSequence[0].CodeValue) == (
        "11961-0",
        "mm",
    )
    assert nested(length, "NumericValue")[0] == pytest.approx(27, abs=2.5)
    assert nested(length, "ReferencedFrameNumber") == [2]
    assert (report.Manufacturer, report.PatientID, report.StudyInstanceUID) == ("cervikit", PLANTED[2], PLANTED[4])
    assert comments(report)[0] == "Needs review: no other file confirms it within 10%."
    assert reports(out)["other"].StudyInstanceUID == OTHER_STUDY


@pytest.mark.parametrize(
    ("validator", "expected"),
    [("dciodvfy", "ComprehensiveSR"), pytest.param("dsrdump", "Cervix Length", marks=NEEDS_DCMTK)],
)
def test_validators_find_no_error(out, validator, expected):
    for name in ("short_frame0001", "other"):
        done = subprocess.run([program(validator), out / f"dicom/{name}_obgyn.dcm"], capture_output=True, text=True)
        assert done.returncode == 0 and expected in done.stdout + done.stderr, done.stderr
        assert not [line for line in done.stderr.splitlines() if line.startswith(("Error", "E:"))]


def test_the_report_follows_reviews_without_the_sources(out):
    results = ultrasound.Results(out)
    long, short = results.chosen("long.dcm"), results.chosen("short.dcm")
    first = reports(out)
    untouched = (out / "dicom/other_obgyn.dcm").stat().st_mtime_ns

    def review(record, finding):
        assert results.save(record, finding) == []
        assert_reports_match_the_table(out)
        return reports(out)

    # Another image comes to confirm the chosen one, which is itself unchanged.
    start = results.finding(long).trace[0]
    confirming = results.final(short).measures.caliper_mm + 1
    report = review(long, results.finding(long).with_trace([start, start + np.array([confirming / 0.18, 0])]))
    assert comments(report["short_frame0001"])[0] == "Not flagged for review."
    assert report["short_frame0001"].SOPInstanceUID != first["short_frame0001"].SOPInstanceUID

    accepted = review(long, results.finding(long).with_verdict("accepted"))
    assert accepted.keys() == {"long", "other"} and comments(accepted["long"])[1] == "Accepted by a reviewer."

    assert review(long, None)["short_frame0001"].SOPInstanceUID == first["short_frame0001"].SOPInstanceUID

    last_frame = results.summaries["short.dcm"].frames[2].record
    moved = review(last_frame, results.finding(last_frame).with_verdict("accepted"))
    assert nested(moved["short_frame0002"], "ReferencedFrameNumber") == [3]

    review(short, results.finding(short).with_verdict("rejected", whole_cine=True))
    assert review(long, results.finding(long).with_verdict("rejected")).keys() == {"other"}
    assert (out / "dicom/other_obgyn.dcm").stat().st_mtime_ns == untouched


def test_a_report_that_cannot_be_written_again_is_removed_and_named(out):
    (out / "dicom/long_sr.dcm").unlink()
    results = ultrasound.Results(out)
    short = results.chosen("short.dcm")
    problems = results.save(short, results.finding(short).with_verdict("rejected", whole_cine=True))
    assert problems == [f"long.dcm: {NEEDS_SOURCE}"] and reports(out).keys() == {"other"}


def test_output_that_lacked_its_source_is_named_in_the_report_until_a_review_has_it_at_hand(out):
    first = ultrasound.Results(out, "A")
    long = first.chosen("long.dcm")
    first.save(long, first.own_finding(long).with_verdict("rejected"))
    assert first.save(long, None) == [f"long.dcm: {NEEDS_SOURCE}"]

    second = ultrasound.Results(out, "B")
    other = second.chosen("other.dcm")
    assert second.save(other, second.own_finding(other).with_verdict("accepted")) == []
    assert "long.dcm: DICOM output needs the source" in (out / "report.html").read_text()
    assert not (out / "dicom/long_sr.dcm").exists()

    assert second.save(other, None, source=lambda record: out.parent / "in" / record.file) == []
    assert (out / "dicom/long_sr.dcm").exists()
    assert "needs the source" not in (out / "report.html").read_text()


def test_a_download_has_the_report_with_the_image_that_gave_the_length(out):
    results = ultrasound.Results(out)
    for file, has_report in (("short.dcm", True), ("long.dcm", False)):
        record = results.chosen(file)
        files = files_of_image(results, record, find_origin(results, record, None))
        assert ("dicom/_obgyn.dcm" in files) == has_report and "slicer/_image.nrrd" in files


def test_there_is_no_report_in_pixels_or_from_a_png(tmp_path, scanned):
    dicom(tmp_path / "in/a.dcm", scanned.pixels)
    save(tmp_path / "in/b.png", scanned.pixels)
    run = ultrasound.measure(tmp_path / "in", tmp_path / "out", scales={"b.png": 0.18}, dicom=True)
    assert run.export_failures == [] and not reports(run.folder)

    results = ultrasound.Results(run.folder)
    record = results.chosen("a.dcm")
    assert results.save(record, results.finding(record).with_ruler([(50, 50), (150, 50)], 18)) == []
    assert reports(run.folder).keys() == {"a"}
    assert_reports_match_the_table(run.folder)
