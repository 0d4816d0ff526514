"""Reviewed images as a set that `ultrasound train` takes. It is made to be shared, so it names nobody."""

from collections.abc import Iterator
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.tables.writing import table_text
from cervikit.ultrasound.results.reviewable import Results
from cervikit.ultrasound.review.final import MEASURED

_ABOUT = """Images that a reviewer accepted or corrected in cervikit, showing the scan area alone.
Masks: 0 background, 1 anterior, 2 posterior, 3 canal, 4 bladder. They began as a model's.
Patients come from DICOM headers. {unknown} images had none and count as one patient a file:
if two of those are of one patient, correct patients.csv before training, or the split will leak.
Faint text over the echoes can survive, so look at the images before you share them.
"""


def dataset_files(results: Results) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. A length drawn where no mask could be measured has nothing to teach."""
    rows, patients, unknown = list[dict[str, object]](), dict[str, int](), 0
    exported: set[Path] = set()
    for final in results.finals():
        record = final.record
        if not final.review or final.status != MEASURED or "scan-areas" not in record.outputs:
            continue
        if (mask := results.finding(record).mask) is None:
            continue
        if final.review.path in exported:  # copies share a review
            continue
        exported.add(final.review.path)
        name = f"image{len(rows) + 1:05d}.png"
        patient = record.values.get("patient_key") or record.values.get("study_key")
        rows.append({"file": name, "patient": patients.setdefault(patient or record.content_hash, len(patients) + 1)})
        unknown += not patient
        yield f"images/{name}", (results.folder / record.outputs["scan-areas"]).read_bytes()
        yield f"masks/{name}", encode_png(mask)
    if not rows:
        raise CervikitError("no image with a scan and a mask has been accepted or corrected yet")
    few = {"split": "train"} if len(patients) < 3 else {}  # too few to keep any apart
    yield "patients.csv", table_text(("file", "patient", *few), (row | few for row in rows)).encode()
    yield "README.txt", _ABOUT.format(unknown=unknown).encode()


def export_dataset(results: Results | Path | str, out: Path | str) -> None:
    if Path(out).exists() and any(Path(out).iterdir()):
        raise CervikitError(f"{out}: the folder is not empty; choose a new one")
    for name, content in dataset_files(results if isinstance(results, Results) else Results(results)):
        write_atomically(Path(out) / name, content)
