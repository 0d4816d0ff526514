"""Run one job over every frame of many files. One bad file never stops the rest, and a second run does what is left."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import hash_file, hash_json
from cervikit.core.inputs import Input
from cervikit.core.losses import describe_loss
from cervikit.core.progress import Progress, progress_bar
from cervikit.core.readers import Frame, read_frames
from cervikit.core.records import FAILED, REFUSED, Record
from cervikit.core.run_folder import RunFolder, check_reachable
from cervikit.core.workers import in_threads, run_tasks, threads_per_task

CRASHED = "reading it killed the worker; it may need more memory than there is"
_SECONDS_A_FILE = 0.015


@dataclass(frozen=True)
class Outcome:
    """What a job made of one frame. `files` are keyed like "masks/.png": the runner puts the frame's name in."""

    status: str
    reason: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


Job = Callable[[Input, Frame], Outcome]  # sent to workers, so an object of a module's class and no closure


@dataclass(frozen=True)
class _FileTask:
    job: Job
    out: Path
    threads: int

    def __call__(self, item: tuple[Input, Record]) -> list[Record]:
        source, wanted = item
        check_reachable(self.out)
        with suppress(OSError):  # reading it will say why
            wanted = replace(wanted, content_hash=hash_file(source.path))
        if (first := self._finished(wanted)) and first.frames:
            rest = [self._finished(replace(wanted, frame=frame)) for frame in range(1, first.frames)]
            if all(rest):
                return [first, *filter(None, rest)]
        faults: list[Outcome] = []
        records = list(
            in_threads(lambda frame: self._process(source, frame, wanted), _frames(source, faults), self.threads)
        )
        if faults:
            # A file that broke off is failed as a whole, whatever its first frames gave.
            for record in records or [wanted.stored(self.out) or wanted]:
                record.withdraw(self.out)
            records = [replace(wanted, status=faults[0].status, reason=faults[0].reason)]
        if records[0].frames != len(records):
            records[0] = replace(records[0], frames=len(records))
            records[0].save(self.out)
        return records

    def _finished(self, wanted: Record) -> Record | None:
        return earlier if (earlier := wanted.stored(self.out)) and earlier.still_holds(wanted, self.out) else None

    def _process(self, source: Input, frame: Frame, wanted: Record) -> Record:
        wanted = replace(wanted, frame=frame.index, frames=int(not frame.in_sequence))
        if earlier := wanted.stored(self.out):
            if earlier.still_holds(wanted, self.out):
                return earlier
            earlier.withdraw(self.out)
        try:
            outcome = self.job(source, frame)
        except Exception as error:
            outcome = explain(error)
        stem = f"{source.stem}_frame{frame.index:04d}" if frame.in_sequence else source.stem
        names = {kind: kind.replace("/", f"/{stem}") for kind in outcome.files}
        outputs = {kind.partition("/")[0]: name for kind, name in names.items()}
        record = replace(wanted, status=outcome.status, reason=outcome.reason, values=outcome.values, outputs=outputs)
        # Outside the `try`: a full disk is no fault of this file's, and must stop the run.
        record.save(self.out, {names[kind]: content for kind, content in outcome.files.items()})
        return record


def dropped_results(inputs: Sequence[Input], folder: RunFolder) -> list[str]:
    """What a batch on these inputs would remove from the folder, as phrases for `stop_unless_pruning`."""
    paths = {source.name: [source.path] for source in inputs}
    return describe_loss("the results", folder.dropped(paths, lambda name: hash_file(paths[name][0])))


def run_batch(
    inputs: Sequence[Input],
    job: Job,
    folder: RunFolder,
    *,
    options: dict[str, Any],
    own_options: Mapping[str, Any] | None = None,
    model_hash: str = "",
    scheduler: str | None = None,
    progress: Progress = False,
) -> list[Record]:
    """The records, in the inputs' order. `own_options` are by file name. Records of any other input are discarded."""
    shared, threads, records = folder.hash_options(options), threads_per_task(len(inputs), scheduler), []
    items = (
        (
            source,
            Record(
                source.name,
                0,
                "",
                options_hash=hash_json([shared, source.stem, (own_options or {}).get(source.name)]),
                model_hash=model_hash,
            ),
        )
        for source in inputs
    )

    def crashed(item: tuple[Input, Record]) -> list[Record]:
        record = replace(item[1], status=FAILED, reason=CRASHED)
        record.save(folder.path)
        return [record]

    task, work_s = _FileTask(job, folder.path.absolute(), threads), _SECONDS_A_FILE * len(inputs)
    with progress_bar(len(inputs), progress) as advance:
        for found in run_tasks(task, items, scheduler=scheduler, alone=threads > 1, work_s=work_s, crashed=crashed):
            # Every record would otherwise keep its own copy of the columns' names.
            records += [
                replace(record, values=dict(zip(map(sys.intern, record.values), record.values.values(), strict=True)))
                for record in found
            ]
            advance()
    folder.keep_only(records)
    return records


def _frames(source: Input, faults: list[Outcome]) -> Iterator[Frame]:
    try:
        yield from read_frames(source.path)
    except Exception as error:
        faults.append(explain(error))


def explain(error: Exception) -> Outcome:
    if isinstance(error, CervikitError):
        return Outcome(REFUSED if isinstance(error, Refusal) else FAILED, str(error))
    if isinstance(error, MemoryError):
        return Outcome(FAILED, "there was not enough memory for it")
    # Another library's message may hold an absolute path, or the file's contents.
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Outcome(FAILED, f"a fault in cervikit: {type(error).__name__} at {Path(place.filename).name}:{place.lineno}")
