"""Files to frames. A damaged file is never passed off as whole: it raises, at the latest after its last frame."""

from collections.abc import Iterator
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.image import Image
from cervikit.core.readers.frame import Frame

STILL_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jpe", ".tif", ".tiff", ".bmp"})
VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"})
DICOM_SUFFIXES = frozenset({".dcm", ".dicom", ".ima"})
SUFFIXES = STILL_SUFFIXES | VIDEO_SUFFIXES | DICOM_SUFFIXES

__all__ = ["SUFFIXES", "Frame", "is_readable", "read_frames", "read_image"]


def is_readable(path: Path) -> bool:
    """Whether a file found in a folder is meant as an input. Archives export DICOM under any name."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        # A DICOM file that was cut within its preamble is empty or all zeros, and must be listed as failed.
        cut = not path.suffix.strip(".0123456789") and path.stat().st_size < 132 and not any(path.read_bytes()[:128])
        return path.name.upper() != "DICOMDIR" and (cut or is_dicom(path))
    except OSError:
        return True  # so that it is listed as failed


def read_frames(path: Path | str) -> Iterator[Frame]:
    """Errors give the cause and leave it to the caller to name the file."""
    path = Path(path)
    try:
        if not path.stat().st_size:
            raise CervikitError("the file is empty")
        # The decoders are slow to import, and most runs need only one.
        if is_dicom(path):
            from cervikit.core.readers.dicom import read
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            from cervikit.core.readers.video import read
        else:
            from cervikit.core.readers.still import read
        yield from read(path)
    except OSError as error:
        raise CervikitError(f"the file could not be opened: {error.strerror}") from error


def read_single_frame(path: Path | str) -> Frame:
    try:
        frame = next(read_frames(path))
        if frame.in_sequence:
            raise CervikitError("expected one image, but the file holds several frames")
    except CervikitError as error:
        raise CervikitError(f"{path}: {error}") from error
    return frame


def read_image(path: Path | str) -> Image:
    return read_single_frame(path).image()


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    # Old exports have no preamble, and begin with an element of group 2 or 8.
    bare = start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0" and start[2] <= 0x18
    return start[128:] == b"DICM" or bare
