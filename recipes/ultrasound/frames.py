"""The real frames that the bundled model is built from, each with its patient and any label that it has."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cervikit import CervikitError
from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, POSTERIOR

# Each fold leaves out one of the radiologist's scans, two other scans, and two patients from other scanners.
FOLDS = {
    "A": {
        "A",
        "S05",
        "S09",
        "Patient00097",
        "Patient00366",
        "Patient00013",
        "Patient00881",
        "Patient01689",
        "Patient01765",
    },
    "B": {
        "B",
        "S01",
        "S07",
        "Patient00101",
        "Patient00386",
        "Patient00043",
        "Patient01387",
        "Patient00891",
        "Patient01761",
    },
}
FIGURES = Path(__file__).with_name("figures.json")
OUTLINES = json.loads(Path(__file__).with_name("outlines.json").read_text())
FRAMES_IN_A_SCAN = 30  # roughly

# Who labelled a frame.
RADIOLOGIST = "radiologist"
MODEL = "model"  # in outlines.json
NO_CERVIX = "no cervix"  # other anatomy, whose mask is empty
UNLABELLED = ""
DRAWN = (RADIOLOGIST, MODEL)


@dataclass(frozen=True)
class Frame:
    name: str
    path: Path
    patient: str
    labeller: str

    @property
    def is_fugc(self) -> bool:
        return self.name.startswith("fugc")

    def pixels(self) -> Array:
        return cv2.imread(str(self.path), cv2.IMREAD_GRAYSCALE)

    @property
    def uterus(self) -> Side:
        canal = OUTLINES.get(self.name, {}).get("canal")
        return "right" if canal and canal[0][0] > canal[-1][0] else "left"

    def mask(self) -> Array:
        if self.labeller == RADIOLOGIST:
            return cv2.imread(str(self.path.parents[1] / "labels" / self.path.name), cv2.IMREAD_GRAYSCALE)
        mask = np.zeros_like(self.pixels())
        if outline := OUTLINES.get(self.name):
            # Each lip's polygon is the canal, from the internal os, and then the lip's outer edge back to it.
            cv2.fillPoly(mask, [np.array(outline["canal"] + outline["anterior"])], (ANTERIOR,))
            cv2.fillPoly(mask, [np.array(outline["canal"] + outline["posterior"])], (POSTERIOR,))
            for key, value in (("lumen", CANAL), ("bladder", BLADDER)):
                if key in outline:
                    cv2.fillPoly(mask, [np.array(outline[key])], (value,))
        return mask


def find_frames(data: Path) -> list[Frame]:
    """`data` holds `fugc/` and `fetal-planes/`, or is the unpacked FUGC archive."""
    return fugc_frames(data) + fetal_planes_frames(data)


def fugc_frames(data: Path) -> list[Frame]:
    labelled_folders = sorted(data.glob("**/train/labeled_data"))
    if not labelled_folders:
        raise CervikitError(f"{data}: no train/labeled_data folder was found below it")
    fugc = labelled_folders[0].parents[1]
    scan_by_file = {}
    if (fugc / "scans.csv").exists():
        rows = csv.DictReader((fugc / "scans.csv").read_text().splitlines())
        scan_by_file = {row["file"]: row["scan"] for row in rows}
    frames = []
    for path in sorted(fugc.glob("train/*/images/*")):
        file = path.relative_to(fugc)
        name = f"fugc/{file.with_suffix('').as_posix()}"
        subset = file.parts[1]
        # The archive names no scans, but numbers each one's frames in a run: near enough to balance the sampling.
        likely_scan = f"{subset}-{int(path.stem) // FRAMES_IN_A_SCAN}"
        labeller = RADIOLOGIST if subset == "labeled_data" else outline_labeller(name)
        frames.append(Frame(name, path, scan_by_file.get(file.as_posix(), likely_scan), labeller))
    return frames


def fetal_planes_frames(data: Path) -> list[Frame]:
    frames = []
    for path in sorted(data.glob("fetal-planes/*/*.png")):
        name = path.relative_to(data).with_suffix("").as_posix()
        patient = path.name.split("_")[0]
        labeller = NO_CERVIX if path.parent.name == "other" else outline_labeller(name)
        frames.append(Frame(name, path, patient, labeller))
    return frames


def outline_labeller(name: str) -> str:
    return MODEL if name in OUTLINES else UNLABELLED
