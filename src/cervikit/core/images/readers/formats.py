"""Which kind of file this is: by its first bytes, or else by its suffix."""

import re
import zlib
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path


class Format(Enum):
    """Each is read by the module of its name."""

    DICOM = auto()
    STILL = auto()
    VIDEO = auto()
    NIFTI = auto()
    NRRD = auto()


STILL_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".jp2", ".j2k", ".pgm", ".ppm"}
)
VIDEO_SUFFIXES = frozenset(
    {".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"},
)
DICOM_SUFFIXES = frozenset({".dcm", ".dicom", ".ima"})
_SUFFIXES_BY_FORMAT = {
    Format.DICOM: DICOM_SUFFIXES,
    Format.STILL: STILL_SUFFIXES,
    Format.VIDEO: VIDEO_SUFFIXES,
    Format.NIFTI: frozenset({".nii", ".nii.gz"}),
    Format.NRRD: frozenset({".nrrd", ".seg.nrrd"}),
}
SUFFIXES: frozenset[str] = frozenset().union(*_SUFFIXES_BY_FORMAT.values())
# Cameras write these beside a photo or video. They begin like TIFF, JPEG or MP4, but would give only a preview of it.
PREVIEW_SUFFIXES = frozenset({".arw", ".cr2", ".dng", ".lrv", ".nef", ".nrw", ".pef", ".srw", ".thm"})

GZIP_SIGNATURE = b"\x1f\x8b"
_GZIP_WINDOW = zlib.MAX_WBITS | 16  # tells zlib to expect gzip's header
_START_BYTES = 2048
_NIFTI_SIGNATURE = rb".{344}n\+1\0|.{4}n\+2\0"
# In order of precedence: a DICOM file's preamble may be a TIFF header.
_SIGNATURES = (
    (Format.DICOM, rb".{128}DICM"),
    (Format.STILL, rb"\x89PNG\r\n"),
    (Format.STILL, rb"\xff\xd8\xff"),  # JPEG
    (Format.STILL, rb"II[*+]\0|MM\0[*+]"),  # TIFF
    (Format.STILL, rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0"),  # BMP, with its header's size
    (Format.STILL, rb"GIF8[79]a"),
    (Format.STILL, rb"RIFF.{4}WEBP"),
    (Format.STILL, rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),  # JPEG 2000, boxed or bare
    (Format.VIDEO, rb"RIFF.{4}AVI "),
    (Format.VIDEO, rb".{4}ftyp(?!hei|hev|mif|msf|avi|crx|M4[AB])"),  # MP4 and MOV; photos and sound share the container
    (Format.VIDEO, rb"\x1a\x45\xdf\xa3"),  # Matroska and WebM
    (Format.VIDEO, rb"\x30\x26\xb2\x75\x8e\x66"),  # WMV
    (Format.VIDEO, rb"\0\0\x01[\xb3\xba]"),  # MPEG
    (Format.VIDEO, rb"(?=.*\0\0)(?:(?:G.{187}){8}|(?:.{4}G.{187}){8})"),  # transport streams, and MTS with its clock
    (Format.NRRD, rb"NRRD000"),
    (Format.NIFTI, _NIFTI_SIGNATURE),
    (Format.DICOM, rb"[\x02\x08]\0[\0-\x18]\0"),  # old exports have no preamble, and begin with group 2 or 8
)


def format_by_content(path: Path) -> Format | None:
    """From the file's first bytes. None if they are of no format that cervikit reads."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if start.startswith(GZIP_SIGNATURE):
        with suppress(zlib.error):
            inflated = zlib.decompressobj(_GZIP_WINDOW).decompress(start, _START_BYTES)
            if re.match(_NIFTI_SIGNATURE, inflated, re.DOTALL):
                return Format.NIFTI
    return next((kind for kind, signature in _SIGNATURES if re.match(signature, start, re.DOTALL)), None)


def format_by_suffix(name: str) -> Format | None:
    suffix = known_suffix(name)
    return next((kind for kind, suffixes in _SUFFIXES_BY_FORMAT.items() if suffix in suffixes), None)


def known_suffix(name: str) -> str:
    """The longest of the SUFFIXES that `name` ends in, such as ".nii.gz", in lower case. Empty if there is none."""
    lower = name.lower()
    return max((suffix for suffix in SUFFIXES if lower.endswith(suffix)), key=len, default="")


def without_suffix(name: str) -> str:
    """Only a known suffix goes: a DICOM file is often named by its dotted UID."""
    return name[: len(name) - len(known_suffix(name))] or name
