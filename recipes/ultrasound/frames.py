"""The real frames that the bundled model is built from, each with its patient and any label that it has."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cervikit import CervikitError
from cervikit.core.arrays import Array
from cervikit.ultrasound import measure_mask
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, POSTERIOR

# Every scan, and every patient from another scanner, is left out by one fold. Other anatomy is dealt out by number.
FOLDS = {
    "1": {"A", "S05", "S09", "Patient00097", "Patient00366"},
    "2": {"B", "S01", "S07", "Patient00101", "Patient00386"},
    "3": {"S03", "S11", "S06", "Patient00102", "Patient00343"},
    "4": {"S04", "S08", "Patient01623", "Patient00344", "Patient00367"},
}
FIGURES = Path(__file__).with_name("figures.json")
OUTLINES = json.loads(Path(__file__).with_name("outlines.json").read_text())
EXTERNAL_ORA = json.loads(Path(__file__).with_name("external_ora.json").read_text())
NOTCH_DEGREES = 50  # to each side of the canal's direction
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

    @property
    def fold(self) -> str | None:
        """The one that leaves this frame out. FUGC's archive names no scans, so its frames have none."""
        if self.labeller == NO_CERVIX:
            return list(FOLDS)[int(self.patient.removeprefix("Patient")) % len(FOLDS)]
        return next((fold for fold, patients in FOLDS.items() if self.patient in patients), None)

    def pixels(self) -> Array:
        return cv2.imread(str(self.path), cv2.IMREAD_GRAYSCALE)

    @property
    def uterus(self) -> Side:
        canal = OUTLINES.get(self.name, {}).get("canal")
        return "right" if canal and canal[0][0] > canal[-1][0] else "left"

    def mask(self) -> Array:
        """The drawn mask, with its lips parted beyond the external os."""
        mask = self.drawn_mask()
        if self.name in EXTERNAL_ORA:
            part_lips(mask, np.array(EXTERNAL_ORA[self.name]), self.uterus)
        return mask

    def trace(self) -> Array:
        """The reference canal."""
        return measure_mask(self.mask(), uterus=self.uterus).trace

    def drawn_mask(self) -> Array:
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


def part_lips(mask: Array, external_os: Array, uterus: Side) -> None:
    """Cut a notch, in place, where the lips were drawn in contact across the vaginal wall."""
    drawn_end = measure_mask(mask, uterus=uterus).trace[-1]
    heading = np.arctan2(*(drawn_end - external_os)[::-1])
    angles = heading + np.radians(np.linspace(-NOTCH_DEGREES, NOTCH_DEGREES, 9))
    reach = 2.5 * curves.norm(drawn_end - external_os)
    rim = external_os + reach * np.column_stack([np.cos(angles), np.sin(angles)])
    cv2.fillPoly(mask, [np.vstack([external_os, rim]).round().astype(np.int32)], (BACKGROUND,))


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
