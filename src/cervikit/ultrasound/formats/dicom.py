"""One finding's DICOM files. They carry the source's patient identity, or no archive could file them."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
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
from cervikit.ultrasound.formats.dicom_visit_report import visit_report
from cervikit.ultrasound.formats.origin import Origin
from cervikit.ultrasound.review.finding import Finding
from cervikit.ultrasound.review.frame_result import FrameResult

_ONE_AT_A_TIME = threading.Lock()  # warning filters are the whole process's
_REFER_TO_FRAMES = ("ContentSequence", "DerivationImageSequence")


def image_documents(origin: Origin, record: Record, finding: Finding, *, by_paper: bool) -> tuple[bytes, bytes | None]:
    """The SR and, given a mask, the SEG. Raises CervikitError if the source has changed since it was measured."""
    with _quietly():
        source = _source(origin, record, finding)
        content = [*_content(record, finding), astuple(source.plane)]
        lengths = report(source.stand_in, finding, Identity.of(content, "sr"), by_paper=by_paper)
        source.plane.keep_in(lengths)
        if finding.mask is None:
            return _encoded(lengths, source, record), None
        source.plane.place(source.stand_in)
        classes = segmentation(source.stand_in, finding.mask, finding, Identity.of(content, "seg"))
        return _encoded(lengths, source, record), _encoded(classes, source, record)


def visit_document(origin: Origin, record: Record, finding: Finding, comments: list[str]) -> bytes:
    """The OB-GYN report of the visit whose length this image gave."""
    with _quietly():
        source = _source(origin, record, finding)
        identity = Identity.of([*_content(record, finding), comments], "visit")
        return _encoded(visit_report(source.stand_in, finding, comments, identity), source, record)


@contextmanager
def _quietly() -> Iterator[None]:
    """highdicom's warnings can quote the patient's name."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        yield


def _content(record: Record, finding: Finding) -> list[object]:
    """What a document says, from which its UIDs are made."""
    mask_hash = None if finding.mask is None else sha256(finding.mask.tobytes()).hexdigest()
    return [cervikit.__version__, record.content_hash, record.frame, finding.values, finding.state, mask_hash]


def _source(origin: Origin, record: Record, finding: Finding) -> Source:
    if origin.is_earlier_report:
        return recover_source(origin.path, Box.of(finding.painted).size, FrameResult.of(record).facts.in_sequence)
    if hash_file(origin.path) != record.content_hash:
        raise CervikitError(f"{record.file}: the file has changed since it was measured")
    return read_source(origin.path, record.content_hash, record.frame)


def _encoded(document: Dataset, source: Source, record: Record) -> bytes:
    """highdicom was shown one frame of a plain image, so each reference is pointed at the real source and its frame."""

    def redirect(item: Dataset, refers_to_frame: bool) -> None:
        if item.get("ReferencedSOPInstanceUID") == source.stand_in.SOPInstanceUID:
            item.ReferencedSOPClassUID = source.sop_class
            if source.is_cine and refers_to_frame:
                item.ReferencedFrameNumber = record.frame + 1
        for sequence in (element for element in item if element.VR == "SQ"):
            for child in sequence.value:
                redirect(child, refers_to_frame or sequence.keyword in _REFER_TO_FRAMES)

    redirect(document, refers_to_frame=False)
    document.SpecificCharacterSet = "ISO_IR 192"
    content = io.BytesIO()
    document.save_as(content, enforce_file_format=True)
    return content.getvalue()
