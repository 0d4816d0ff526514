"""The one resumable loop: run a job over many items, and keep a record of each.

One bad item never stops the rest, and a second run does only what is left.
"""

import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from cervikit.core.errors import CervikitError, Refusal, WriteError, show_traceback
from cervikit.core.files import JsonObject
from cervikit.core.runs.folder import RunFolder, check_reachable
from cervikit.core.runs.losses import describe_loss
from cervikit.core.runs.progress import Progress, Stopped, progress_bar
from cervikit.core.runs.records import FAILED, REFUSED, Record
from cervikit.core.runs.workers import in_threads, run_tasks, threads_per_task

CRASHED = "reading it killed the worker; it may need more memory than there is"


class Item(Protocol):
    """What is hashed, resumed and sent to a worker as one: an image file, a pressure recording or a sequence."""

    @property
    def name(self) -> str:
        """The `file` of its records."""

    @property
    def files(self) -> Sequence[Path]: ...

    @property
    def options(self) -> object:
        """Whatever decides this item's results besides its content and the run's options, as JSON values."""

    def content_hash(self) -> str:
        """Of its files, whatever they are called. May raise OSError."""


@dataclass(frozen=True)
class Outcome:
    """What a job made of one part. `values` go into its record.

    `outputs` are its files' paths below the run folder, by any key. `contents` are by path, for those of them that
    the job has not written itself.
    """

    status: str
    reason: str = ""
    values: JsonObject = field(default_factory=dict)
    outputs: Mapping[str, str] = field(default_factory=dict)
    contents: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """The work behind one record: a whole item, or one frame of a cine. It is computed only if it is not finished."""

    compute: Callable[[], Outcome]
    frame: int = 0
    is_whole_item: bool = True


@dataclass(frozen=True)
class Worker:
    """Where a job runs: the run folder, the threads that it may use, and a function to call after each step."""

    out: Path
    threads: int
    advance: Callable[[], None] | None = None


ItemT = TypeVar("ItemT", bound=Item)


class Job(ABC, Generic[ItemT]):
    """One command's work on an item. It is sent to other processes, so it holds no open file and no closure."""

    @abstractmethod
    def parts(self, item: ItemT, worker: Worker) -> Iterator[Part]:
        """If this raises, the item has failed as a whole, whatever its earlier parts gave."""

    def values_without_result(self, item: ItemT, outcome: Outcome) -> JsonObject:
        """What a record holds where the job raised an error, or killed its worker."""
        return {}

    def is_complete(self, record: Record) -> bool:
        """False has a record redone although nothing has changed, as where some of its frames could not be read."""
        return True

    def steps(self, item: ItemT) -> int | None:
        """How often the job calls `Worker.advance` for this item: 0 if never, and None if that is not known."""
        return 0


def dropped_results(items: Sequence[Item], folder: RunFolder) -> list[str]:
    """What a batch of these items would remove from the folder, as phrases for `stop_unless_pruning`."""
    by_name = {item.name: item for item in items}
    files = {name: item.files for name, item in by_name.items()}
    dropped = folder.dropped(files, lambda name: by_name[name].content_hash())
    return describe_loss("the results", dropped or _all_replaced(by_name, folder))


def _all_replaced(items: Mapping[str, Item], folder: RunFolder) -> list[str]:
    """Where not one of several finished items is left as it was, their folder has been filled with other files."""
    finished = {record.file: record.content_hash for record in folder.earlier if record.status != FAILED}
    contents = set(finished.values())
    if len(finished) < 2:
        return []
    for item in sorted(items.values(), key=lambda item: item.name not in finished):
        with suppress(OSError):
            if item.content_hash() in contents:
                return []
    return list(finished)


def options_hash(item: Item, options: JsonObject) -> str:
    """What the item's records will hold, in a run with these options."""
    return RunFolder.hash_options({"run": options, "item": item.options})


def run_batch(
    items: Sequence[ItemT],
    job: Job[ItemT],
    folder: RunFolder,
    *,
    options: JsonObject,
    model_hash: str = "",
    scheduler: str | None = None,
    progress: Progress = False,
) -> list[Record]:
    """Do what is not finished, and delete the records of anything that is not among `items`.

    Returns every record, in the items' order. Raises WriteError if the results can't be saved.
    """
    threads = threads_per_task(len(items), scheduler)
    # A run of a single item would show no progress until its end, so the job's own steps are counted instead.
    steps = job.steps(items[0]) if len(items) == 1 and not scheduler else 0
    counts_steps = steps != 0
    records: list[Record] = []
    with progress_bar(steps if counts_steps else len(items), progress) as advance:
        worker = Worker(folder.path.absolute(), threads, advance if counts_steps else None)
        task = _Task(job, worker, options, model_hash)
        in_turn = threads > 1 or counts_steps
        for finished in run_tasks(task, items, scheduler=scheduler, in_turn=in_turn, crashed=task.crashed):
            records += map(_with_shared_keys, finished)
            if not counts_steps:
                advance()
    folder.keep_only(records)
    return records


def explain(error: Exception, about: str = "") -> Outcome:
    """The status and reason for an error. Under --debug its traceback is printed too, headed by `about`."""
    if isinstance(error, Refusal):
        return Outcome(REFUSED, str(error))
    show_traceback(error, about)
    if isinstance(error, CervikitError):
        return Outcome(FAILED, str(error))
    if isinstance(error, MemoryError):
        return Outcome(FAILED, "there was not enough memory for it")
    # Another library's message may hold an absolute path, or the file's contents.
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return Outcome(FAILED, f"a fault in cervikit: {type(error).__name__} at {where}; --debug shows more")


@dataclass(frozen=True)
class _Task(Generic[ItemT]):
    """Everything that a worker needs to turn one item into its records."""

    job: Job[ItemT]
    worker: Worker
    options: JsonObject
    model_hash: str

    def __call__(self, item: ItemT) -> list[Record]:
        out = self.worker.out
        check_reachable(out)
        wanted = self._blank(item)
        with suppress(OSError):  # reading it will say why
            wanted = replace(wanted, content_hash=item.content_hash())
        if finished := self._finished_item(wanted):
            return finished

        faults: list[Outcome] = []
        parts = self._parts(item, faults)
        records = list(in_threads(lambda part: self._record_of(item, part, wanted), parts, self.worker.threads))
        if faults:
            for record in records or [wanted.stored(out) or wanted]:
                record.withdraw(out)
            records = [_filled(wanted, self._without_result(item, faults[0]))]
        # The first record gets the count last, which is how a later run knows that no frame is missing.
        if records[0].frames != len(records):
            records[0] = replace(records[0], frames=len(records))
            records[0].save(out)
        return records

    def crashed(self, item: ItemT) -> list[Record]:
        record = _filled(self._blank(item), self._without_result(item, Outcome(FAILED, CRASHED)))
        record.save(self.worker.out)
        return [record]

    def _blank(self, item: ItemT) -> Record:
        return Record(item.name, 0, "", options_hash=options_hash(item, self.options), model_hash=self.model_hash)

    def _finished_item(self, wanted: Record) -> list[Record]:
        """All of an item's records if they still hold, which saves decoding it; otherwise none."""
        first = self._finished(wanted)
        if not first or not first.frames:
            return []
        others = [self._finished(replace(wanted, frame=frame)) for frame in range(1, first.frames)]
        return [first, *filter(None, others)] if all(others) else []

    def _finished(self, wanted: Record) -> Record | None:
        earlier = wanted.stored(self.worker.out)
        holds = earlier and earlier.still_holds(wanted, self.worker.out) and self.job.is_complete(earlier)
        return earlier if holds else None

    def _parts(self, item: ItemT, faults: list[Outcome]) -> Iterator[Part]:
        try:
            yield from self.job.parts(item, self.worker)
        except Exception as error:
            faults.append(explain(error, item.name))

    def _record_of(self, item: ItemT, part: Part, wanted: Record) -> Record:
        wanted = replace(wanted, frame=part.frame, frames=1 if part.is_whole_item else 0)
        if finished := self._finished(wanted):
            return finished
        if earlier := wanted.stored(self.worker.out):
            earlier.withdraw(self.worker.out)
        try:
            outcome = part.compute()
        except (WriteError, Stopped):
            raise
        except Exception as error:
            outcome = self._without_result(item, explain(error, item.name))
        record = _filled(wanted, outcome)
        record.save(self.worker.out, outcome.contents)
        return record

    def _without_result(self, item: ItemT, outcome: Outcome) -> Outcome:
        return replace(outcome, values=self.job.values_without_result(item, outcome))


def _filled(record: Record, outcome: Outcome) -> Record:
    return replace(
        record, status=outcome.status, reason=outcome.reason, values=outcome.values, outputs=dict(outcome.outputs)
    )


def _with_shared_keys(record: Record) -> Record:
    """Every record from a file or a worker would otherwise keep its own copy of the columns' names."""
    return replace(record, values={sys.intern(name): value for name, value in record.values.items()})
