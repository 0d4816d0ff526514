"""Train the paper's ensemble on one fold's drawn labels, through `cervikit ultrasound train`'s own code."""

import argparse
import logging
from pathlib import Path

import cv2
from frames import DRAWN, FOLDS, Frame, find_frames

from cervikit.ultrasound import study

VALIDATION = {"S08", "Patient00343"}


def write_frame(frame: Frame, folder: Path) -> str:
    """Add the frame to a labelled set, with the uterus on the left as the paper expects. Returns its file's name."""
    name = frame.name.replace("/", "_") + ".png"
    for subfolder, pixels in (("images", frame.pixels()), ("masks", frame.mask())):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / subfolder / name), pixels if frame.uterus == "left" else cv2.flip(pixels, 1))
    return name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--fold", choices=FOLDS, required=True)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    patients = []
    for frame in find_frames(options.data):
        if frame.labeller in DRAWN and frame.patient not in FOLDS[options.fold]:
            file = write_frame(frame, options.work / "data")
            split = "val" if frame.patient in VALIDATION else "train"
            patients.append({"file": file, "patient": frame.patient, "split": split})
    settings = study.TrainingOptions(architectures=study.PAPER_ENSEMBLE)
    study.train(
        options.work / "data",
        options.work / "run",
        settings,
        patients=patients,
        labelled_by="a radiologist, and a model",
    )


if __name__ == "__main__":
    main()
