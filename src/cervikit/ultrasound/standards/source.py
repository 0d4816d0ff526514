"""The source image's identity, made fit to copy: de-identification leaves elements missing, empty or invalid."""

import re
from contextlib import suppress
from pathlib import Path

from pydicom import Dataset, FileMetaDataset, config
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage, generate_uid
from pydicom.valuerep import DA, TM, validate_value

from cervikit.core.readers.dicom import open_dataset

_ALWAYS = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_IF_GIVEN = ("IssuerOfPatientID", "StudyDescription")


def stand_in(path: Path, content_hash: str) -> tuple[Dataset, bool, str]:
    """A single grey frame with the source's size, patient, study and UIDs; whether it is a cine; and its class."""
    source, copy = open_dataset(path), Dataset()
    copy.file_meta = FileMetaDataset()
    copy.file_meta.TransferSyntaxUID, copy.SpecificCharacterSet = ExplicitVRLittleEndian, "ISO_IR 192"
    for keyword in (*_ALWAYS, *_IF_GIVEN):
        if (value := _valid(source, keyword)) or keyword in _ALWAYS:
            setattr(copy, keyword, value)
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        in_meta = source.file_meta.get("MediaStorageSOPInstanceUID") if keyword == "SOPInstanceUID" else None
        setattr(copy, keyword, source.get(keyword) or in_meta or generate_uid(entropy_srcs=[content_hash, keyword]))
    copy.SOPClassUID, copy.Modality = UltrasoundImageStorage, "US"
    copy.Rows, copy.Columns = source.Rows, source.Columns
    for keyword in ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod"):
        if source.get("LossyImageCompression") == "01" and source.get(keyword):
            setattr(copy, keyword, source.get(keyword))
    return (
        copy,
        int(source.get("NumberOfFrames") or 1) > 1,
        source.get("SOPClassUID") or source.file_meta.get("MediaStorageSOPClassUID") or UltrasoundImageStorage,
    )


def _valid(source: Dataset, keyword: str) -> str:
    """The value as text, or empty if the standard forbids it."""
    with suppress(KeyError, TypeError, ValueError):
        element = source[keyword]
        text = str(element.value or "").strip()
        validate_value(element.VR, text, config.RAISE)
        {"DA": DA, "TM": TM}.get(element.VR, str)(text)
        if (
            element.VM <= 1
            and not re.search(r"[\x00-\x1f]", text)
            and (keyword != "PatientSex" or text in ("M", "F", "O"))
        ):
            return text
    return ""
