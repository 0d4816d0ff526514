"""What a file says of its own place in a sequence."""

from dataclasses import dataclass, field
from pathlib import Path

from cervikit.core.errors import Refusal
from cervikit.core.images.readers import VIDEO_SUFFIXES, is_dicom, read_frames

_ALWAYS_STILL = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp")


@dataclass(frozen=True, kw_only=True)
class Header:
    """`study` tells DICOM studies and patients apart, and reaches no output. `taken_s` is on the device's clock."""

    many_frames: bool = False
    unreadable: bool = False
    dicom: bool = False
    study: tuple[bytes, bytes] | None = field(default=None, repr=False)
    taken_s: float | None = field(default=None, repr=False)
    instance_number: int | None = None


def read_header(path: Path) -> Header:
    """Never raises: a file's faults are reported when its turn comes."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        return Header(many_frames=True)
    if suffix in _ALWAYS_STILL:
        return Header()
    try:
        frame = next(read_frames(path))
    except Refusal:  # intact, but no photo, such as a DICOM report
        return Header()
    except Exception:
        return _header_of_damaged(path)
    if frame.in_sequence:
        return Header(many_frames=True)
    if not is_dicom(path):
        return Header()
    study = (frame.patient, frame.study)
    return Header(dicom=True, study=study, taken_s=frame.taken_s, instance_number=frame.instance_number)


def _header_of_damaged(path: Path) -> Header:
    """A DICOM file that was cut within its pixels still has its tags, which show whether it was the baseline."""
    from cervikit.core.images.readers import dicom, dicom_times  # pydicom is slow to import

    try:
        dataset = dicom.open_dataset(path)
        return Header(
            dicom=True,
            study=(dicom_times.raw_value(dataset, "PatientID"), dicom_times.raw_value(dataset, "StudyInstanceUID")),
            taken_s=dicom_times.taken_s(dataset),
            instance_number=dicom_times.instance_number(dataset),
        )
    except Exception:
        return Header(unreadable=True)
