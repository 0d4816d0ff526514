"""A batch whose items are image files, with one record for each frame."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cervikit.core.files import JsonObject, hash_file
from cervikit.core.images.readers import Frame
from cervikit.core.runs.batch import Job, Outcome, Part, Worker
from cervikit.core.runs.inputs import Input


@dataclass(frozen=True)
class ImageFile:
    """`own_options` are what the user gave for this file alone, as JSON values."""

    source: Input
    own_options: object = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def files(self) -> Sequence[Path]:
        return [self.source.path]

    @property
    def options(self) -> object:
        return [self.source.stem, self.own_options]

    def content_hash(self) -> str:
        return hash_file(self.source.path)


@dataclass(frozen=True)
class FrameOutcome:
    """What a job made of one frame. `files` are keyed like "masks/.png": the frame's name goes after the slash."""

    status: str
    reason: str = ""
    values: JsonObject = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)


# A frame, and the function that processes it. Several of those may run at once, and a finished frame's never does.
# A Refusal that one raises becomes the frame's reason.
FrameWork = tuple[Frame, Callable[[], FrameOutcome]]


class FrameJob(Job[ImageFile]):
    @abstractmethod
    def work(self, source: Input, worker: Worker) -> Iterator[FrameWork]:
        """Each of the file's frames, in order."""

    def parts(self, item: ImageFile, worker: Worker) -> Iterator[Part]:
        for frame, process in self.work(item.source, worker):
            yield Part(partial(self._outcome, item.source, frame, process), frame.index, not frame.in_sequence)

    def _outcome(self, source: Input, frame: Frame, process: Callable[[], FrameOutcome]) -> Outcome:
        made = process()
        stem = f"{source.stem}_frame{frame.index:04d}" if frame.in_sequence else source.stem
        outputs = {}
        contents = {}
        for kind, content in made.files.items():
            folder, _, suffix = kind.partition("/")
            outputs[folder] = f"{folder}/{stem}{suffix}"
            contents[outputs[folder]] = content
        return Outcome(made.status, made.reason, made.values, outputs, contents)
