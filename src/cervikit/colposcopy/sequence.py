"""Find the sequences among the inputs, and read their frames one at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_file
from cervikit.core.images.readers import VIDEO_SUFFIXES, Frame, is_dicom, read_frames
from cervikit.core.runs.batch import explain
from cervikit.core.runs.inputs import Found, Input, Inputs, natural_order, output_stems, search_inputs, unique_names
from cervikit.core.runs.passed_over import TABLE as PASSED_OVER
from cervikit.core.runs.passed_over import PassedOver

_ALWAYS_STILL = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp")
_NEVER_PHOTOS = (".nrrd", ".nii", ".nii.gz")
_TAKEN = (
    "records",
    "report.html",
    "run.json",
    "frames.csv",
    "sequences.csv",
    "curves.csv",
    "whitening.csv",
    PASSED_OVER,
)


@dataclass(frozen=True)
class Shot:
    """One frame of a sequence. One that could not be read has a `reason` instead."""

    file: str
    number: int
    stem: str
    frame: Frame | None
    reason: str = ""


@dataclass(frozen=True)
class Sequence:
    """A folder's photos, or one file of many frames. `name` is also that of its output folder."""

    name: str
    files: tuple[Input, ...]
    multi_frame: bool
    dicom_stills: bool = False

    def __len__(self) -> int:
        return len(self.files)

    def photo(self, number: int) -> Shot:
        source = self.files[number]
        try:
            frame = next(read_frames(source.path))
            if frame.in_sequence:
                raise CervikitError("expected a photo, but the file is an animation")
        except Exception as error:
            return Shot(source.name, number, source.stem, None, explain(error).reason)
        return Shot(source.name, number, source.stem, frame)

    def shots(self, every: float | None = None) -> Iterator[Shot]:
        """`every` keeps one frame of a video for each so many seconds."""
        if not self.multi_frame:
            yield from map(self.photo, range(len(self.files)))
            return
        source, number, due = self.files[0], 0, 0.0
        try:
            for frame in read_frames(source.path):
                if every and frame.time_s is None:
                    raise CervikitError("the file has no times, so --every can't sample it")
                if not every or (frame.time_s or 0) >= due - 1e-6:
                    due = ((frame.time_s or 0) + 1e-6) // every * every + every if every else 0
                    yield Shot(source.name, frame.index, f"{source.stem}_frame{frame.index:04d}", frame)
                number += 1
        except Exception as error:
            yield Shot(source.name, number, "", None, explain(error).reason)


@dataclass(frozen=True)
class _Header:
    """What a file says of its own place in a sequence."""

    many_frames: bool = False
    dicom: bool = False
    taken_s: float | None = None
    instance_number: int | None = None


def hash_if_readable(path: Path) -> str:
    """Empty for a file that can't be opened, which is reported when its turn comes."""
    try:
        return hash_file(path)
    except OSError:
        return ""


def search_photos(paths: Inputs) -> Found:
    """Masks and fields often lie beside the photos, as a simulation's truth does. They are passed over."""
    found = search_inputs(paths)
    photos = []
    passed_over = list(found.passed_over)
    for source in found.inputs:
        if source.name.lower().endswith(_NEVER_PHOTOS):
            passed_over.append(PassedOver(source.name, "it is a mask or a field, and no photo"))
        else:
            photos.append(source)
    if not photos:
        raise CervikitError("there is no photo or video among the inputs, only NRRD or NIfTI files")
    return Found(photos, passed_over)


def find_sequences(paths: Inputs) -> list[Sequence]:
    sources = search_photos(paths).inputs
    headers = {source: _read_header(source.path) for source in sources}
    groups: dict[Path, list[Input]] = defaultdict(list)
    for source in sources:
        groups[source.path if headers[source].many_frames else source.path.parent].append(source)
    places = list(groups)
    names = unique_names(places, lambda path, extra: "/".join(path.parts[1:][-1 - extra :]) or "root")
    sequences = []
    for place, name in zip(places, output_stems(names), strict=True):
        ordered = _in_order(groups[place], headers)
        stems = output_stems([source.path.name for source in ordered])
        files = tuple(Input(source.path, source.name, stem) for source, stem in zip(ordered, stems, strict=True))
        safe = f"{name}~" if name.casefold() in _TAKEN else name.lstrip(".") or "~"
        dicom_stills = any(headers[source].dicom for source in ordered)
        sequences.append(Sequence(safe, files, place == files[0].path, dicom_stills))
    return sorted(sequences, key=lambda sequence: natural_order(sequence.name))


def _in_order(photos: list[Input], headers: Mapping[Input, _Header]) -> list[Input]:
    """By name; but DICOM stills, whose names mean nothing, change places among themselves to follow their tags."""
    # Only the names that collide with another sequence's include their folder, so the folder must not count.
    by_name = sorted(photos, key=lambda source: natural_order(source.name.rpartition("/")[2]))
    stills = [source for source in by_name if headers[source].dicom]
    if all(headers[source].instance_number is not None for source in stills):
        stills.sort(key=lambda source: headers[source].instance_number or 0)
    if all(headers[source].taken_s is not None for source in stills):
        stills.sort(key=lambda source: headers[source].taken_s or 0)
    by_tags = iter(stills)
    return [next(by_tags) if headers[source].dicom else source for source in by_name]


def _read_header(path: Path) -> _Header:
    if path.suffix.lower() in (*VIDEO_SUFFIXES, *_ALWAYS_STILL):
        return _Header(many_frames=path.suffix.lower() in VIDEO_SUFFIXES)
    try:
        frame = next(read_frames(path))
        if frame.in_sequence:
            return _Header(many_frames=True)
        return _Header(dicom=is_dicom(path), taken_s=frame.taken_s, instance_number=frame.instance_number)
    except Exception:  # it is reported when its turn comes
        return _Header()
