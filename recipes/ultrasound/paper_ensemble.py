"""Train the paper's ensemble on one fold's drawn labels, and print its lip Dice on the radiologist's scan left out."""

import argparse
import logging
from pathlib import Path

import cv2
from frames import DRAWN, RADIOLOGIST, Frame, find_frames
from validate import lip_dice

from cervikit.ultrasound import Model, study

VALIDATION = {"S08", "Patient00343"}


def write_frame(frame: Frame, folder: Path) -> str:
    """Add the frame to a labelled set, with the uterus on the left as the paper expects. Returns its file's name."""
    name = frame.name.replace("/", "_") + ".png"
    for subfolder, pixels in (("images", frame.pixels()), ("masks", frame.drawn_mask())):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / subfolder / name), pixels if frame.uterus == "left" else cv2.flip(pixels, 1))
    return name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--fold", choices=("1", "2"), required=True)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    frames = find_frames(options.data)
    patients = []
    for frame in frames:
        if frame.labeller in DRAWN and frame.fold != options.fold:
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
    scan = [frame for frame in frames if frame.labeller == RADIOLOGIST and frame.fold == options.fold]
    print(lip_dice(Model(options.work / "run"), scan))


if __name__ == "__main__":
    main()
