"""One finding's DICOM files. They carry the source's patient identity, or no archive could file them."""

import io
import threading
import warnings
from hashlib import sha256

from pydicom import Dataset

import cervikit
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_file
from cervikit.core.images.image import Box
from cervikit.core.runs.records import Record
from cervikit.ultrasound.formats.dicom_references import Identity
from cervikit.ultrasound.formats.dicom_report import report
from cervikit.ultrasound.formats.dicom_segmentation import segmentation
from cervikit.ultrasound.formats.dicom_source import Source, read_source, recover_source
from cervikit.ultrasound.formats.origin import Origin
from cervikit.ultrasound.review.finding import Finding
from cervikit.ultrasound.review.frame_result import FrameResult

_ONE_AT_A_TIME = threading.Lock()  # warning filters are the whole process's
_REFER_TO_FRAMES = ("ContentSequence", "DerivationImageSequence")


def dicom_files(origin: Origin, record: Record, finding: Finding) -> dict[str, bytes]:
    """The "sr" and, given a mask, the "seg". Raises CervikitError if the source has changed since it was measured."""
    mask = finding.mask
    mask_hash = None if mask is None else sha256(mask.tobytes()).hexdigest()
    content = [cervikit.__version__, record.content_hash, record.frame, finding.values, finding.state, mask_hash]
    # highdicom's warnings can quote the patient's name.
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        source = _source(origin, record, finding)
        documents = {"sr": report(source.stand_in, finding, Identity.of(content, "sr"))}
        if mask is not None:
            documents["seg"] = segmentation(source.stand_in, mask, finding, Identity.of(content, "seg"))
        frame_number = record.frame + 1 if source.is_cine else None
        return {kind: _encoded(document, source, frame_number) for kind, document in documents.items()}


def _source(origin: Origin, record: Record, finding: Finding) -> Source:
    if origin.is_earlier_report:
        return recover_source(origin.path, Box.of(finding.painted).size, FrameResult.of(record).facts.in_sequence)
    if hash_file(origin.path) != record.content_hash:
        raise CervikitError(f"{record.file}: the file has changed since it was measured")
    return read_source(origin.path, record.content_hash)


def _encoded(document: Dataset, source: Source, frame_number: int | None) -> bytes:
    """highdicom was shown one frame of a plain image, so each reference is pointed at the real source and its frame."""

    def redirect(item: Dataset, refers_to_frame: bool) -> None:
        if item.get("ReferencedSOPInstanceUID") == source.stand_in.SOPInstanceUID:
            item.ReferencedSOPClassUID = source.sop_class
            if frame_number and refers_to_frame:
                item.ReferencedFrameNumber = frame_number
        for sequence in (element for element in item if element.VR == "SQ"):
            for child in sequence.value:
                redirect(child, refers_to_frame or sequence.keyword in _REFER_TO_FRAMES)

    redirect(document, refers_to_frame=False)
    document.SpecificCharacterSet = "ISO_IR 192"
    content = io.BytesIO()
    document.save_as(content, enforce_file_format=True)
    return content.getvalue()
