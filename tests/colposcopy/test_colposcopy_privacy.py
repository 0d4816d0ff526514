"""Nothing written in a photo can be read in the reports' pictures."""

import cv2
import numpy as np
import pytest
from colposcopy_scenes import SIZE, close_up, exam, requisition, save_frames

from cervikit import colposcopy

WARM_LIGHT = (1.1, 0.95, 0.75)


def captioned(frame, text, place, colour):
    return cv2.putText(frame.copy(), text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 2, cv2.LINE_AA)


def detail(picture):
    grey = picture.astype(np.float32).mean(axis=2)
    return grey - cv2.blur(grey, (7, 7))


@pytest.mark.parametrize(
    ("place", "colour"),
    [((8, 296), (255, 255, 255)), ((90, 20), (170, 150, 150)), ((8, 90), (0, 0, 0)), ((110, 170), (0, 230, 0))],
    ids=["white at the bottom", "faint at the top", "black from the side", "green in the middle"],
)
def test_a_caption_on_the_cervix_is_in_no_picture(tmp_path, place, colour):
    text = "SAMPLE, PATIENT"
    frames = [captioned(close_up(frame), text, place, colour) for frame in exam(motion=0).frames[:2]]
    folder = save_frames(tmp_path / "A", frames)
    colposcopy.align(folder, tmp_path / "out/align", fixed_light=True)
    colposcopy.segment(folder, tmp_path / "out/segment")
    letters = captioned(np.zeros_like(frames[0]), text, place, (255, 255, 255))
    left, top, width, height = cv2.boundingRect(letters[..., 0])
    line = np.s_[top : top + height, left : left + width]

    def contrast(picture):
        """How strongly the letters' shapes are present."""
        shapes = detail(letters)[line]
        return abs(np.vdot(detail(cv2.resize(picture, SIZE))[line], shapes) / np.vdot(shapes, shapes))

    pictures = [cv2.imread(str(path)) for path in (tmp_path / "out").rglob("*.jpg") if path.stem != "animation"]
    for pair in np.vsplit(cv2.imread(str(tmp_path / "out/align/A/animation.jpg")), 2):
        pictures += np.hsplit(pair, 2)
    assert len(pictures) == 10
    assert max(map(contrast, pictures)) < 0.1 * contrast(frames[0])


def test_a_photographed_form_is_not_the_reference_and_is_never_copied(tmp_path):
    folder = save_frames(tmp_path / "in/A", [requisition(WARM_LIGHT), *exam().frames[:2]])
    save_frames(tmp_path / "in/forms", [requisition(), requisition()])
    run = colposcopy.align(tmp_path / "in", tmp_path / "out")
    assert [row["status"] for row in run.frames] == ["unaligned", "reference", "aligned", "unaligned", "unaligned"]
    assert "writing" in run.frames[0]["reason"] and run.sequences[1]["status"] == "refused"
    assert not list(tmp_path.glob("out/A/*/1.png")) and not (tmp_path / "out/forms").exists()
    assert "writing" in colposcopy.align(folder, tmp_path / "chosen", reference=0).sequences[0]["reason"]

    rows = colposcopy.segment(folder, tmp_path / "outlines").rows
    assert [row["status"] for row in rows] == ["refused", "measured", "measured"]
    assert not list(tmp_path.glob("outlines/*/1.*"))


def test_no_real_photo_is_taken_for_writing(data):
    from cervikit.colposcopy.writing import is_paperwork

    for path in data.glob("annocerv/*/frames/*.jpg"):
        photo = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        red_free = np.repeat(photo[..., 1:2], 3, axis=2)
        assert not is_paperwork(photo) and not is_paperwork(red_free), path
