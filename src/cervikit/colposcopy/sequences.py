"""Find the sequences among the inputs, and read their frames one at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.batch import explain
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_file, hash_json
from cervikit.core.inputs import Input, Inputs, find_inputs, output_stems, unique_names
from cervikit.core.readers import VIDEO_SUFFIXES, Frame, read_frames

_ALWAYS_STILL = (".jpg", ".jpeg", ".jpe", ".png", ".bmp")
_TAKEN = ("records", "report.html", "run.json", "frames.csv", "sequences.csv", "curves.csv", "whitening.csv")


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

    def content_hash(self) -> str:
        def digest(source: Input) -> str:
            with suppress(OSError):
                return hash_file(source.path)
            return ""

        return hash_json([(source.name, digest(source)) for source in self.files])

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


def find_sequences(paths: Inputs) -> list[Sequence]:
    groups: dict[Path, list[Input]] = defaultdict(list)
    for source in find_inputs(paths):
        groups[source.path if _has_many_frames(source.path) else source.path.parent].append(source)
    places = list(groups)
    names = unique_names(places, lambda path, extra: "/".join(path.parts[1:][-1 - extra :]) or "root")
    sequences = []
    for place, name in zip(places, output_stems(names), strict=True):
        stems = output_stems([source.path.name for source in groups[place]])
        files = tuple(Input(source.path, source.name, stem) for source, stem in zip(groups[place], stems, strict=True))
        safe = f"{name}~" if name.casefold() in _TAKEN else name.lstrip(".") or "~"
        sequences.append(Sequence(safe, files, place == files[0].path))
    return sequences


def _has_many_frames(path: Path) -> bool:
    if path.suffix.lower() in (*VIDEO_SUFFIXES, *_ALWAYS_STILL):
        return path.suffix.lower() in VIDEO_SUFFIXES
    try:
        return next(read_frames(path)).in_sequence
    except Exception:  # it is reported when its turn comes
        return False
