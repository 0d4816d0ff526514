"""Train the paper's ensemble on one fold's drawn labels, through `cervikit ultrasound train`'s own code."""

import argparse
import logging
from pathlib import Path

import cv2
from frames import FOLDS, find_frames

from cervikit.ultrasound import study

VALIDATION = {"S08", "Patient00343"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--fold", choices=FOLDS, required=True)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

    patients = []
    for frame in find_frames(options.data):
        if frame.labeller in ("radiologist", "model") and frame.patient not in FOLDS[options.fold]:
            name = frame.name.replace("/", "_") + ".png"
            for folder, pixels in (("images", frame.pixels()), ("masks", frame.mask())):
                (options.work / "data" / folder).mkdir(parents=True, exist_ok=True)
                # The paper's method expects the uterus on the left.
                cv2.imwrite(
                    str(options.work / "data" / folder / name), pixels[:, :: 1 if frame.uterus == "left" else -1]
                )
            patients.append(
                {"file": name, "patient": frame.patient, "split": "val" if frame.patient in VALIDATION else "train"}
            )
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
