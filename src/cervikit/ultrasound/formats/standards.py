"""One finding in the formats that other systems read: DICOM SEG and SR, FHIR, and 3D Slicer's."""

from collections.abc import Sequence

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.runs.records import Record
from cervikit.ultrasound.formats.fhir import observation
from cervikit.ultrasound.formats.origin import Origin
from cervikit.ultrasound.formats.slicer import image_nrrd, segmentation_nrrd
from cervikit.ultrasound.review.finding import ACCEPTED, CORRECTED, Finding

FOLDERS = ("dicom", "fhir", "slicer")
# Each kind of file has room for a name after the slash.
REPORT = "dicom/_sr.dcm"
SEGMENTATION = "dicom/_seg.dcm"
OBSERVATION = "fhir/.json"
SLICER_MASK = "slicer/.seg.nrrd"
SLICER_IMAGE = "slicer/_image.nrrd"
IMAGE_KINDS = (REPORT, SEGMENTATION, OBSERVATION, SLICER_MASK, SLICER_IMAGE)
VISIT_REPORT = "dicom/_obgyn.dcm"

_HOW_MEASURED = {
    None: "Measured automatically. No reviewer has accepted it.",
    CORRECTED: "Corrected by a reviewer, and not yet accepted.",
    ACCEPTED: "Accepted by a reviewer.",
}


def standard_files(
    record: Record, finding: Finding, origin: Origin | None, scan: Array | None = None, *, by_paper: bool = False
) -> dict[str, bytes]:
    """By kind. DICOM is written only given an `origin`, and Slicer's image only given the `scan` area."""
    if finding.trace is None or finding.verdict == "rejected":
        raise CervikitError("this image has no length to hand on")
    files = {OBSERVATION: observation(record, finding, by_paper=by_paper)}
    if finding.mask is not None:
        files[SLICER_MASK] = segmentation_nrrd(finding.mask, finding.scale, finding.pixel_aspect)
        if scan is not None:
            files[SLICER_IMAGE] = image_nrrd(scan, finding.scale, finding.pixel_aspect)
    if origin:
        from cervikit.ultrasound.formats.dicom import image_documents

        files[REPORT], segmentation = image_documents(origin, record, finding, by_paper=by_paper)
        if segmentation:
            files[SEGMENTATION] = segmentation
    return files


def visit_files(
    record: Record, finding: Finding, origin: Origin, doubts: Sequence[str], *, by_paper: bool
) -> dict[str, bytes]:
    """By kind, from the image that gave a visit's length. `doubts` are why the visit needs review, if it does."""
    from cervikit.ultrasound.formats.dicom import visit_document

    comments = [
        f"Needs review: {'; '.join(doubts)}." if doubts else "Not flagged for review.",
        _HOW_MEASURED[finding.state],
        "From research software, not a medical device.",
    ]
    if by_paper:
        comments.append("Traced by the paper's algorithm, which is less accurate than the default.")
    return {VISIT_REPORT: visit_document(origin, record, finding, comments)}
