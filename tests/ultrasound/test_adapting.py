"""Fine-tuning from calipers and reviews, its calibration and its verdict."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import PLANTED, cli, dicom, region, rows_of, save, whole

from cervikit import CervikitError, ultrasound
from cervikit.ultrasound import study
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.segmentation.model import Calibration, bundled_model
from cervikit.ultrasound.simulation.calipers import YELLOW, CaliperStyle, draw_calipers
from cervikit.ultrasound.simulation.phantom import Phantom
from cervikit.ultrasound.simulation.scan import scan
from cervikit.ultrasound.training.calibrating import recalibrate
from cervikit.ultrasound.training.from_lengths import example_of
from cervikit.ultrasound.training.labels import label_of_result
from cervikit.ultrasound.training.scars import with_decoy_scars
from cervikit.ultrasound.training.trials import Trial
from cervikit.ultrasound.training.verdict import judge

STYLE = CaliperStyle(colour=YELLOW, gap=2, thickness=2, shadow=(1, 1))
BUNDLED = Calibration(error_per_doubt=1.75, refuse_above=0.085)
PATIENTS = 5


def with_short_calipers(pixels):
    internal, external = ultrasound.measure_image(pixels).measures.ora
    return draw_calipers(pixels, np.array([internal, internal + 0.85 * (external - internal)]), STYLE)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Each patient has an image with calipers, and one without."""
    folder = tmp_path_factory.mktemp("site")
    for number in range(PATIENTS):
        phantom = Phantom(length=30 + 2 * number, turn=4 * number, size=(544, 368), mm_per_pixel=(0.18, 0.18))
        marked = with_short_calipers(scan(phantom, seed=200 + number).pixels)
        unmarked = scan(phantom, seed=300 + number).pixels
        patient = {"PatientID": f"{PLANTED[2]}{number}"}
        dicom(folder / f"marked{number}.dcm", marked, whole(marked, 0.18), "RGB", **patient)
        dicom(folder / f"plain{number}.dcm", unmarked, whole(unmarked, 0.18), **patient)
    (folder / "letter.pdf").write_bytes(b"%PDF-1.4")
    return folder


@pytest.fixture(scope="module")
def measured_site(tmp_path_factory, site):
    return ultrasound.measure(site, tmp_path_factory.mktemp("measured")).folder


@pytest.fixture
def results(tmp_path, measured_site):
    """A copy, since tests review it."""
    return ultrasound.Results(shutil.copytree(measured_site, tmp_path / "results"))


def review(results, file, change):
    (record,) = (record for record in results.records.values() if record.file == file)
    results.save(record, change(results.finding(record)))
    return results.final(record)


def check(out, *data, **options):
    study.train(data, out, from_calipers=True, check_only=True, **options)
    return {row["file"]: row for row in rows_of(out / "split.csv")}


def test_the_command_trains_from_calipers_alone_and_gives_its_verdict(tmp_path, site):
    pytest.importorskip("torch")
    done = cli("ultrasound", "train", site, "--from-calipers", "--steps", 4, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "too few patients to tell" in done.stdout
    assert "too few patients to tell" in (tmp_path / "report.html").read_text()
    assert "step 1 of 4" in done.stderr

    trials = rows_of(tmp_path / "left_out.csv")
    left_out = {row["file"] for row in rows_of(tmp_path / "split.csv") if row["split"] != "train"}
    assert {trial["file"] for trial in trials} == left_out
    for trial in trials:
        (drawn,) = ultrasound.read_calipers(site / trial["file"])
        assert float(trial["label_px"]) == pytest.approx(curves.length(drawn), abs=0.5)
        assert float(trial["before_px"]) > 1.1 * float(trial["label_px"])
    unused = {row["file"] for row in rows_of(tmp_path / "passed_over.csv")}
    assert unused == {"letter.pdf", *(f"plain{number}.dcm" for number in range(PATIENTS))}

    card = (tmp_path / "model/card.json").read_text()
    assert json.loads(card)["verdict"]["unit"] == "mm"
    assert abs(json.loads(card)["verdict"]["scar_pull_percent"]) < 3
    assert json.loads(card)["training_data"]["labels"] == {"calipers": PATIENTS}
    assert not any(text in card for text in (*PLANTED, "marked", str(site)))
    with pytest.raises(CervikitError, match="this trained model"):
        check(tmp_path, site)


def test_reviews_count_before_calipers_and_stay_with_their_patient(tmp_path, site, results):
    review(results, "plain0.dcm", lambda finding: finding.with_trace(finding.trace[[10, 90]]).with_verdict("accepted"))
    review(results, "marked1.dcm", lambda finding: finding.with_verdict("rejected"))
    ultrasound.export_dataset(results, tmp_path / "exported")
    split = check(tmp_path / "out", site, results.folder, tmp_path / "exported")
    assert "marked1.dcm" not in split
    assert split["plain0.dcm"]["patient"] == split["marked0.dcm"]["patient"]
    assert split["images/image00001.png"]["patient"] == split["marked0.dcm"]["patient"]
    assert len({row["patient"] for row in split.values()}) == PATIENTS - 1
    reasons = {row["file"]: row["reason"] for row in rows_of(tmp_path / "out/passed_over.csv")}
    assert "rejected" in reasons["marked1.dcm"]


def test_images_without_patients_need_a_table(tmp_path, site):
    for number in range(3):
        save(tmp_path / f"scans/{number}.png", ultrasound.read_image(site / f"marked{number}.dcm").pixels)
    with pytest.raises(CervikitError, match="no patient is known"):
        check(tmp_path / "out", tmp_path / "scans")
    (tmp_path / "scans/patients.csv").write_text("file,patient,split\n0,a,train\n1,a,\n2,b,test\n")
    split = check(tmp_path / "out", tmp_path / "scans")
    assert [row["split"] for row in split.values()] == ["train", "train", "test"]


def test_wrong_calls_say_what_to_do(tmp_path, site, results):
    with pytest.raises(CervikitError, match="no image has calipers"):
        check(tmp_path / "none", site / "plain0.dcm")
    with pytest.raises(CervikitError, match="add --from-calipers"):
        study.train(results.folder, tmp_path / "out", check_only=True)
    with pytest.raises(CervikitError, match="need masks"):
        check(tmp_path / "out", site, options=study.TrainingOptions(architectures=("unet",)))


@pytest.mark.parametrize("flip", [np.s_[:], np.s_[:, ::-1], np.s_[::-1]], ids=["plain", "mirrored", "upside down"])
def test_an_example_has_its_canal_between_the_calipers(tmp_path, scanned, flip):
    def example(pixels, change=None):
        ultrasound.measure(save(tmp_path / "a.png", pixels), tmp_path / "out")
        results = ultrasound.Results(tmp_path / "out")
        final = review(results, "a.png", change) if change else next(iter(results.finals()))
        return example_of(label_of_result(results, final), bundled_model())

    short = example(with_short_calipers(np.ascontiguousarray(scanned.pixels[flip])))
    whole_canal = example(scanned.pixels, lambda finding: finding.with_verdict("accepted")).canal
    assert short.canal[0] == pytest.approx(whole_canal[0], abs=6)
    assert curves.length(short.canal) / curves.length(whole_canal) == pytest.approx(0.85, abs=0.04)
    own = ultrasound.measure_mask(short.mask, uterus="left").trace
    assert own[-1] == pytest.approx(short.canal[-1], abs=6)


def test_a_split_screen_is_learnt_from_its_cervix(tmp_path, scanned):
    head = scanned.pixels[:, :180]
    other = np.hstack([head, head[:, ::-1], scanned.pixels[:, :184]])
    screen = np.hstack([np.dstack([other] * 3), with_short_calipers(scanned.pixels)])
    dicom(tmp_path / "a.dcm", screen, [region((0, 0, 543, 367), 0.3), region((544, 0, 1087, 367), 0.18)], "RGB")
    results = ultrasound.Results(ultrasound.measure(tmp_path / "a.dcm", tmp_path / "out").folder)
    (final,) = results.finals()
    example = example_of(label_of_result(results, final), bundled_model())
    assert all(example.labelled)
    assert curves.length(example.canal) == pytest.approx(final.sonographer.px * example.size[0] / 544, rel=0.04)


def test_a_length_drawn_where_the_model_saw_nothing_teaches_the_canal_and_no_mask(tmp_path, scanned):
    rng = np.random.default_rng(0)
    head = scanned.pixels[:, :180]
    no_cervix = np.hstack([head, head[:, ::-1], scanned.pixels[:, :184]])
    ultrasound.measure(save(tmp_path / "a.png", no_cervix), tmp_path / "out")
    results = ultrasound.Results(tmp_path / "out")
    final = review(results, "a.png", lambda finding: finding.with_trace([[340, 150], [200, 180]]))
    example = example_of(label_of_result(results, final), bundled_model())
    assert not any(example.labelled)
    mirrored = np.array([[543 - 340, 150], [543 - 200, 180]]) * example.size[0] / 544
    assert example.canal[[0, -1]] == pytest.approx(mirrored, abs=4)

    scarred = [with_decoy_scars(example, rng).echoes != example.echoes for _ in range(30)]
    assert 0 < np.mean(scarred, axis=0).max() < 0.8  # no place gives the answer away


def trials(patients, before, after, **others):
    """Four images of each patient, with these mean errors in pixels."""
    rng = np.random.default_rng(1)
    made = [
        Trial(
            file=f"{patient}-{image}",
            patient=str(patient),
            source="calipers",
            label_px=150,
            before_px=150 + before + rng.normal(0, 2),
            after_px=150 + after + rng.normal(0, 2),
            mm_per_px=0.2,
            doubt=0.04,
            doubt_px=8,
            scar_pull_percent=0.5,
            seen_in_training=False,
            in_summary=True,
        )
        for patient in range(patients)
        for image in range(4)
    ]
    return [replace(trial, **others) for trial in made]


@pytest.mark.parametrize(
    ("given", "outcome", "words"),
    [
        (trials(12, 20, 5), "better", "is better"),
        (trials(12, 10, 10), "no better", "keep the model that you had"),
        (trials(12, 5, 20), "worse", "keep the model that you had"),
        (trials(4, 20, 5), "too few patients", "too few patients to tell"),
        ([], "too few patients", "there are 0"),
        (trials(12, 20, 5, scar_pull_percent=8), "no better", "learnt their scars"),
        (trials(12, 20, 5) + trials(6, 20, 5, after_px=None), "no better", "refuses 24, against 0"),
    ],
)
def test_the_verdict(given, outcome, words):
    verdict = judge(given)
    assert verdict.outcome == outcome
    assert words in verdict.text


def test_the_verdicts_errors_are_in_millimetres_or_else_in_percent():
    in_mm = judge(trials(12, 20, 5))
    assert (in_mm.error_before, in_mm.error_after) == pytest.approx((4, 1), abs=0.15)
    assert in_mm.change_low < -3 < in_mm.change_high
    in_percent = judge(trials(12, 15, 6, mm_per_px=None))
    assert (in_percent.unit, in_percent.error_before) == ("%", pytest.approx(10, abs=0.5))


def test_the_new_uncertainty_covers_nine_errors_in_ten():
    given = trials(100, 0, 0)
    calibration = recalibrate(given, BUNDLED).calibration
    assert calibration.error_per_doubt * 8 == pytest.approx(1.645 * 2, rel=0.1)
    assert calibration.refuse_above == BUNDLED.refuse_above


def test_few_patients_can_widen_the_uncertainty_but_not_narrow_it():
    assert recalibrate(trials(4, 0, 0), BUNDLED).calibration == BUNDLED
    assert recalibrate(trials(4, 0, 30), BUNDLED).calibration.error_per_doubt > 3.7
    assert "too few" in recalibrate(trials(2, 0, 30), BUNDLED).note


def test_the_refusal_limit_falls_below_the_doubts_that_went_grossly_wrong():
    doubtful = [replace(trial, patient=f"other {trial.patient}") for trial in trials(6, 0, 90, doubt=0.07, doubt_px=14)]
    assert 0.04 <= recalibrate(trials(20, 0, 0) + doubtful, BUNDLED).calibration.refuse_above < 0.07
