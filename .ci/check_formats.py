"""Take the demo's data through the libraries that the demo leaves out: python check_formats.py DEMO_FOLDER.

It needs only the base install, and writes in the current folder.
"""

import subprocess
import sys
from pathlib import Path

import arro3.io
import nibabel
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate

from cervikit.core.images.readers import read_image
from cervikit.core.tables.reading import read_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from lossless_jpeg import lossless_jpeg

MM_PER_PIXEL = "0.18"


def as_dicom(pixels: np.ndarray, syntax: uid.UID) -> pydicom.Dataset:
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.SOPClassUID = uid.UltrasoundImageStorage
    dataset.SOPInstanceUID = uid.generate_uid()
    dataset.Modality = "US"
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
    if syntax == uid.JPEGLosslessSV1:
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encapsulate([lossless_jpeg(pixels, 8)])
    else:
        dataset.compress(syntax)
    return dataset


def check_dicom(pixels: np.ndarray) -> None:
    """Each compressed scan is read, measured, and exported as a segmentation and a report."""
    scans = Path("scans")
    scans.mkdir()
    syntaxes = (uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless)
    for syntax in syntaxes:
        path = scans / f"{syntax.keyword}.dcm"
        as_dicom(pixels, syntax).save_as(path, enforce_file_format=True)
        assert np.array_equal(read_image(path).pixels, pixels), syntax.name
    command = ["ultrasound", "measure", str(scans), "--mm-per-pixel", MM_PER_PIXEL, "--dicom", "--out", "measured"]
    subprocess.run([sys.executable, "-m", "cervikit", *command], check=True)
    exported = [pydicom.dcmread(path).Modality for path in Path("measured").rglob("*.dcm")]
    assert exported.count("SEG") == len(syntaxes), exported
    assert exported.count("SR") >= len(syntaxes), exported


def check_nifti(pixels: np.ndarray) -> None:
    nibabel.save(nibabel.Nifti1Image(pixels.T, np.eye(4)), "scan.nii.gz")
    assert np.array_equal(read_image("scan.nii.gz").pixels, pixels)


def check_parquet(exams: Path) -> None:
    schema = arro3.io.infer_csv_schema(exams, has_header=True)
    arro3.io.write_parquet(arro3.io.read_csv(exams, schema, has_header=True), "exams.parquet")
    columns = {"birth": (), "dilation": ()}
    expected = [row.number("dilation") for row in read_table(exams, columns)]
    assert [row.number("dilation") for row in read_table("exams.parquet", columns)] == expected


if __name__ == "__main__":
    demo = Path(sys.argv[1])
    scan = read_image(demo / "phantoms/normal.png").pixels
    check_dicom(scan)
    check_nifti(scan)
    check_parquet(demo / "cohort/exams.csv")
