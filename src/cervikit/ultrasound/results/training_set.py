"""Reviewed images as a set that `ultrasound train` takes. It is made to be shared, so it names nobody."""

from collections.abc import Iterator
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.tables.writing import table_text
from cervikit.ultrasound.results.reviewable import Results
from cervikit.ultrasound.review.final import MEASURED, Final

_ABOUT = """Images that a reviewer accepted or corrected in cervikit, showing the scan area alone.
Masks: 0 background, 1 anterior, 2 posterior, 3 canal, 4 bladder. They began as a model's.
Patients come from DICOM headers. {unknown} images had none and count as one patient a file:
if two of those are of one patient, correct patients.csv before training, or the split will leak.
Faint text over the echoes can survive, so look at the images before you share them.
"""
_MIN_PATIENTS_TO_SPLIT = 3


def dataset_files(results: Results) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. A length that no mask fits has nothing to teach."""
    patients: dict[str, int] = {}
    patient_of_image: dict[str, int] = {}
    without_patient = 0
    for final in _reviewed_scans(results):
        mask = results.finding(final.record).mask
        if mask is None:
            continue
        facts = final.automatic.facts
        patient = facts.patient_key or facts.study_key
        if not patient:
            patient = final.record.content_hash
            without_patient += 1
        name = f"image{len(patient_of_image) + 1:05d}.png"
        patient_of_image[name] = patients.setdefault(patient, len(patients) + 1)
        yield f"images/{name}", (results.folder / final.record.outputs["scan-areas"]).read_bytes()
        yield f"masks/{name}", encode_png(mask)
    if not patient_of_image:
        raise CervikitError("no image with a scan and a mask has been accepted or corrected yet")
    columns = ["file", "patient"]
    if len(patients) < _MIN_PATIENTS_TO_SPLIT:
        columns.append("split")
    rows = ({"file": name, "patient": patient, "split": "train"} for name, patient in patient_of_image.items())
    yield "patients.csv", table_text(columns, rows).encode()
    yield "README.txt", _ABOUT.format(unknown=without_patient).encode()


def export_dataset(results: Results | Path | str, out: Path | str) -> None:
    """Write the accepted and corrected images, numbered and with their masks, for `ultrasound train`.

    Args:
        results: A folder that `measure` wrote.
        out: A new or empty folder.

    Raises:
        CervikitError: If `out` is not empty, or no image has been accepted or corrected.
    """
    if Path(out).exists() and any(Path(out).iterdir()):
        raise CervikitError(f"{out}: the folder is not empty; choose a new one")
    for name, content in dataset_files(results if isinstance(results, Results) else Results(results)):
        write_atomically(Path(out) / name, content)


def _reviewed_scans(results: Results) -> list[Final]:
    """Copies of an image that share a review count once."""
    by_review: dict[Path, Final] = {}
    for final in results.finals():
        if final.review and final.status == MEASURED and "scan-areas" in final.record.outputs:
            by_review.setdefault(final.review.path, final)
    return list(by_review.values())
