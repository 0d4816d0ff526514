"""Label FUGC's unlabelled frames, with a model that has learnt the drawn frames of the same scans.

A label is kept only if the frame's turned and zoomed views agree with each other, and its length with its neighbours'.
"""

from pathlib import Path

import cv2
import numpy as np
from banks import teacher_label
from frames import Frame

from cervikit.ultrasound import Model, measure_image

MAX_DOUBT = 0.07
NEIGHBOURS = 3  # to each side, in the order of the frames
MAX_DEPARTURE = 0.1  # from the neighbours' median length


def label_scan(teacher: Model, scan: list[Frame], work: Path) -> None:
    """`scan` is all the frames of one patient, in order."""
    results = [measure_image(frame.pixels(), model=teacher, uterus="left") for frame in scan]
    lengths = np.array([result.length_px or np.nan for result in results])
    for index, (frame, result) in enumerate(zip(scan, results, strict=True)):
        if frame.labeller or not result.length_px or result.confidence.doubt > MAX_DOUBT:
            continue
        usual_length = np.nanmedian(lengths[max(index - NEIGHBOURS, 0) : index + NEIGHBOURS + 1])
        if abs(result.length_px / usual_length - 1) <= MAX_DEPARTURE:
            path = teacher_label(frame, work)
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), result.mask)
