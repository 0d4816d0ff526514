"""One finding in the formats that other systems read: DICOM SEG and SR, FHIR, and 3D Slicer's."""

from cervikit.core.errors import CervikitError
from cervikit.core.runs.records import Record
from cervikit.ultrasound.formats.fhir import observation
from cervikit.ultrasound.formats.origin import Origin
from cervikit.ultrasound.formats.slicer import segmentation_nrrd
from cervikit.ultrasound.review.finding import Finding

FOLDERS = ("dicom", "fhir", "slicer")


def standard_files(record: Record, finding: Finding, origin: Origin | None) -> dict[str, bytes]:
    """Keyed like "dicom/_sr.dcm", with room for a name after the slash. DICOM is written only given an `origin`."""
    if finding.trace is None or finding.verdict == "rejected":
        raise CervikitError("this image has no length to hand on")
    files = {"fhir/.json": observation(record, finding)}
    mask = finding.mask
    if mask is not None:
        files["slicer/.seg.nrrd"] = segmentation_nrrd(mask, finding.scale)
    if origin:
        from cervikit.ultrasound.formats.dicom import dicom_files

        files |= {f"dicom/_{kind}.dcm": content for kind, content in dicom_files(origin, record, finding).items()}
    return files
