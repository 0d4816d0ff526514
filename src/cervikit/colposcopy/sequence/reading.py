"""A sequence, and its frames one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import hash_file
from cervikit.core.images.readers import Frame, read_frames
from cervikit.core.runs.batch import explain
from cervikit.core.runs.inputs import Input

_TIME_TOLERANCE_S = 1e-6


@dataclass(frozen=True)
class Shot:
    """One frame of a sequence. `stem` names its output files. One that could not be read has a `reason` instead."""

    file: str
    number: int
    stem: str
    frame: Frame | None
    reason: str = ""
    stamp_s: float | None = field(default=None, repr=False)  # its time in the video, or on the camera's clock
    is_document: bool = False  # an intact file that holds no photo, such as a DICOM report


@dataclass(frozen=True, kw_only=True)
class Sequence:
    """A folder's photos, or one file of many frames. `name` is also that of its output folder.

    Two kinds of photo can't be measured, and matter because one of them may be the baseline. `passed_over` are in a
    format that is not read, such as HEIC. `unplaced` lie among DICOM stills, but lack the tags that give a place.
    """

    name: str
    files: tuple[Input, ...]
    multi_frame: bool = False
    dicom_stills: bool = False
    tagged_times: tuple[float | None, ...] = field(default=(), repr=False)  # for each of the DICOM stills
    passed_over: tuple[str, ...] = ()
    unplaced: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.files)

    def photo(self, number: int) -> Shot:
        source = self.files[number]
        try:
            frame = next(read_frames(source.path))
            if frame.in_sequence:
                raise CervikitError("expected a photo, but the file is an animation")
        except Exception as error:
            return Shot(
                source.name,
                number,
                source.stem,
                frame=None,
                reason=explain(error, source.name).reason,
                stamp_s=self.tagged_times[number] if self.dicom_stills else None,
                is_document=isinstance(error, Refusal),
            )
        return Shot(source.name, number, source.stem, frame, stamp_s=frame.taken_s)

    def shots(self, every: float | None = None) -> Iterator[Shot]:
        """Every frame in turn. `every` keeps one frame of a video for each so many seconds."""
        if self.multi_frame:
            return self._video_shots(every)
        return map(self.photo, range(len(self.files)))

    def _video_shots(self, every: float | None) -> Iterator[Shot]:
        """A video that is cut short ends with one shot that has the reason."""
        (source,) = self.files
        frames_read = 0
        next_due_s = 0.0
        try:
            for frame in read_frames(source.path):
                if every and frame.time_s is None:
                    raise CervikitError("the file has no times, so --every can't sample it")
                frames_read += 1
                if every and frame.time_s is not None:
                    if frame.time_s < next_due_s - _TIME_TOLERANCE_S:
                        continue
                    steps_begun = (frame.time_s + _TIME_TOLERANCE_S) // every
                    next_due_s = steps_begun * every + every
                stem = f"{source.stem}_frame{frame.index:04d}"
                yield Shot(source.name, frame.index, stem, frame, stamp_s=frame.time_s)
        except Exception as error:
            yield Shot(source.name, frames_read, "", None, explain(error, source.name).reason)


def base_name(name: str) -> str:
    """A file's name grows by its folder when another input has the same one. This part never changes."""
    return name.rpartition("/")[2]


def hash_if_readable(path: Path) -> str:
    """Empty for a file that can't be opened, which is reported when its turn comes."""
    try:
        return hash_file(path)
    except OSError:
        return ""
