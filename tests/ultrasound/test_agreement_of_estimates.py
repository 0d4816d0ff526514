"""The default model's two estimates of the canal, with a network whose answers are set by the test."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import dicom, whole
from hypothesis import given, settings
from hypothesis import strategies as st

from cervikit.ultrasound import Model, measure, measure_image, measure_mask
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.course import course_through
from cervikit.ultrasound.segmentation.canal_network import CanalNetwork, Judgement
from cervikit.ultrasound.segmentation.windows import Window
from cervikit.ultrasound.simulation.scan import scan


def altered(change):
    """The bundled model, with `change` applied to each sighting and to its number."""

    class Altered(CanalNetwork):
        def look(self, echoes, window):
            looks.append(window)
            return change(super().look(echoes, window), len(looks))

    looks = []
    model = Model(threads=1)
    model.network = Altered(model.network.backbone, model.network.heads)
    return model


def stretched(sighting, factor):
    """With the canal's points moved away from the internal os, and the masks as they were."""
    internal = sighting.canals[:, :1]
    return replace(sighting, canals=internal + factor * (sighting.canals - internal))


def covered(scanned, name):
    x, y = scanned.phantom.trace()[0 if name == "internal" else -1].astype(int)
    return cv2.rectangle(scanned.pixels.copy(), (x - 40, y - 25), (x + 40, y + 25), 0, -1)


def judging(sighting, judgement, probability):
    judgements = sighting.judgements.copy()
    judgements[judgement] = probability
    return replace(sighting, judgements=judgements)


def test_points_that_disagree_with_the_masks_are_refused(scanned):
    result = measure_image(scanned.pixels, 0.18, model=altered(lambda sighting, _: stretched(sighting, 0.65)))
    assert result.reason == "the model is unsure where the canal runs; it may be short or funnelled, so review it"


def test_views_that_disagree_are_refused_even_if_their_mean_is_right(scanned):
    factors = {1: 1, 2: 0.8, 3: 1.2}
    result = measure_image(scanned.pixels, 0.18, model=altered(lambda sighting, n: stretched(sighting, factors[n])))
    assert result.reason == "the model is unsure where the canal runs"


def test_a_small_disagreement_widens_the_uncertainty_and_the_mask_follows_the_trace(scanned):
    plain = measure_image(scanned.pixels, 0.18)
    result = measure_image(scanned.pixels, 0.18, model=altered(lambda sighting, _: stretched(sighting, 0.9)))
    assert result.length_mm / plain.length_mm == pytest.approx(0.925, abs=0.02)
    assert result.confidence.uncertainty_mm > 1.2 * plain.confidence.uncertainty_mm
    assert measure_mask(result.mask, 0.18).length_mm == pytest.approx(result.length_mm, abs=0.7)


def test_a_canal_that_only_one_estimate_calls_open_is_refused_as_urgent(scanned):
    result = measure_image(scanned.pixels, model=altered(lambda sighting, _: judging(sighting, Judgement.IS_OPEN, 1)))
    assert (result.status, result.may_be_open) == ("refused", True)


def test_a_refused_image_that_looks_short_keeps_its_visit_in_doubt(tmp_path, scanned):
    for seed, length in enumerate((33, 33, 16)):
        phantom = replace(scanned.phantom, length=length)
        drawn = scan(phantom, seed)
        pixels = covered(drawn, "external") if length == 16 else drawn.pixels
        dicom(tmp_path / f"in/{seed}.dcm", pixels, whole(pixels, 0.18))
    run = measure(tmp_path / "in", tmp_path / "out")
    assert "may be short" in run.rows[2]["reason"]
    assert (run.studies[0]["needs_review"], run.studies[0]["note"]) == (True, "a refused image may be short")


def test_a_split_screen_is_refused_even_if_only_one_of_its_cervices_can_be_measured(scanned):
    panes = [np.pad(pixels, 20) for pixels in (scanned.pixels, covered(scanned, "external"))]
    assert "both panes" in measure_image(np.hstack(panes)).reason


def test_the_wrong_side_for_the_uterus_is_refused(scanned):
    assert "sees the internal os on the left" in measure_image(scanned.pixels, uterus="right").reason
    assert measure_image(scanned.pixels, uterus="left").measures.uterus_side_source == "given"


@pytest.mark.parametrize("name", ["internal", "external"])
def test_a_covered_os_is_refused_by_name(scanned, name):
    result = measure_image(covered(scanned, name), 0.18)
    assert result.reason.startswith(f"the {name} os can't be seen")
    assert not result.may_be_open


@pytest.mark.parametrize("flips", [(0,), (1,), (0, 1)])
def test_the_ora_are_given_in_the_image_as_it_was_shown(scanned, flips):
    ora = scanned.phantom.trace()[[0, -1]]
    for axis in flips:
        ora[:, 1 - axis] = scanned.pixels.shape[axis] - 1 - ora[:, 1 - axis]
    assert measure_image(np.flip(scanned.pixels, flips), 0.18).trace[[0, -1]] == pytest.approx(ora, abs=9)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-200, 300), st.floats(-100, 100)), min_size=3, max_size=3))
def test_a_course_never_turns_back(middle):
    course = course_through(np.array([(0, 0), *middle, (100, 0)], float))
    assert course[[0, -1]] == pytest.approx(np.array([(0, 0), (100, 0)]))
    assert (np.diff(course[:, 0]) > 0).all()


def test_a_course_keeps_the_length_of_an_arc():
    angles = np.radians(np.linspace(-40, 40, 5))
    arc = 100 * np.column_stack([np.sin(angles), np.cos(angles)])
    assert curves.length(course_through(arc)) == pytest.approx(100 * np.radians(80), rel=0.005)


def test_a_window_shows_a_point_where_it_says():
    pixels = np.zeros((280, 448), np.uint8)
    pixels[99:102, 259:262] = 255
    window = Window.whole((448, 280)).mirrored().upside_down().turned(20).widened(0.6).moved(0.1, -0.05)
    view = window.cut(pixels).astype(float)
    y, x = np.indices(view.shape)
    seen_at = np.array([[np.average(x, weights=view), np.average(y, weights=view)]])
    assert window.from_view(seen_at) == pytest.approx(np.array([[260, 100]]), abs=0.2)
