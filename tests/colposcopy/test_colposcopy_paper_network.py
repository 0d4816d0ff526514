import cv2
import numpy as np
import pytest
from helpers import ROOT

from cervikit import colposcopy
from cervikit.colposcopy.photo import resized
from cervikit.colposcopy.registration.methods import paper_fields
from cervikit.core.datasets.metrics import dice


class Shifting(colposcopy.PaperNetwork):
    """Moves everything by 2 of the network's pixels in x, and by -1 in y."""

    def flow(self, fixed, moving, channel):
        return np.full((*fixed.shape[:2], 2), (2, -1), np.float32)


def test_the_bundled_network_gains_as_much_overlap_as_the_papers():
    network = colposcopy.PaperNetwork()
    before = []
    after = []
    for seed in range(3):
        made = colposcopy.simulate(size=(192, 144), frames=4, motion=1.75, seed=seed)
        cervix = made.cervix & made.open_view
        for index, frame in enumerate(made.frames[1:], 1):
            moved = made.truth(index)[0].mask_to_frame(made.cervix) & made.open_view
            field = paper_fields(network, "paper", made.frames[0], frame).main
            before.append(dice(moved, cervix))
            after.append(dice(field.mask_to_reference(moved), cervix))
    assert np.mean(after) > max(0.89, np.mean(before) + 0.1)


@pytest.mark.parametrize(("size", "scale"), [((320, 240), 5), ((384, 216), 6), ((144, 192), 4)])
def test_a_frame_of_any_shape_is_shrunk_alike_in_x_and_y(size, scale):
    frame = np.zeros((size[1], size[0], 3), np.uint8)
    field = paper_fields(Shifting(), "paper-grey", frame, frame).main
    assert np.abs(field.displacement - (2 * scale, -scale)).max() < 1e-3


def test_a_model_of_an_earlier_release_still_gets_stretched_frames():
    network = colposcopy.PaperNetwork(ROOT / "tests/stored/0.2.0/colposcopy/aligner")
    size = (300, 100)
    frames = colposcopy.simulate(size=size, frames=2).frames
    flow = network.flow(*(resized(frame, network.size) for frame in frames), "grey")
    expected = cv2.resize(flow, size) * np.divide(size, network.size)
    field = paper_fields(network, "paper-grey", *frames).main
    assert np.abs(expected).max() > 0.01
    assert np.abs(field.displacement - expected).max() < 1e-3


def test_true_motion_from_a_frame_that_was_removed_is_not_scored_against(tmp_path):
    colposcopy.write_simulation(tmp_path / "exam", size=(256, 192), frames=3)
    min((tmp_path / "exam/simulated").glob("*.*")).unlink()
    colposcopy.evaluate(tmp_path / "exam/simulated", tmp_path / "out", methods=["default"])
    assert "the true motion is from another" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
