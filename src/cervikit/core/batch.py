"""Run one job over every frame of many files, on all cores. One bad file never stops the rest."""

import os
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import hash_file, hash_json
from cervikit.core.inputs import Input
from cervikit.core.progress import progress_bar
from cervikit.core.readers import Frame, read_frames
from cervikit.core.run_folder import Record, RunFolder, read_records

FAILED, REFUSED = "failed", "refused"


@dataclass(frozen=True)
class Outcome:
    """What a job made of one frame. `files` are keyed like "masks/.png": the runner puts the frame's name in."""

    status: str
    reason: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


Job = Callable[[Input, Frame], Outcome]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_batch(
    inputs: Sequence[Input],
    job: Job,
    folder: RunFolder,
    *,
    options: dict[str, Any],
    model_hash: str = "",
    progress: bool = False,
) -> list[Record]:
    """The records, in the inputs' order. They replace those of any earlier run in the folder."""
    blank = Record("", 0, "", options_hash=hash_json(options), model_hash=model_hash)

    def process(source: Input, frame: Frame, record: Record) -> Record:
        try:
            outcome = job(source, frame)
        except Exception as error:
            outcome = explain(error)
        stem = f"{source.stem}_frame{frame.index:04d}" if frame.in_sequence else source.stem
        names = {kind: kind.replace("/", f"/{stem}") for kind in outcome.files}
        outputs = {kind.partition("/")[0]: name for kind, name in names.items()}
        record = replace(
            record,
            frame=frame.index,
            status=outcome.status,
            reason=outcome.reason,
            values=outcome.values,
            outputs=outputs,
        )
        # Outside the `try`: a full disk is no fault of this file's, and must stop the run.
        folder.save(record, {names[kind]: content for kind, content in outcome.files.items()})
        return record

    stale, records = read_records(folder.path, folder.command), []
    workers = usable_cores()
    with ThreadPoolExecutor(workers) as pool, progress_bar(len(inputs), progress) as advance:
        in_flight: deque[Future[Record]] = deque()
        unreadable: dict[str, Record] = {}
        for source in inputs:
            for frame, record in _frames(source, blank):
                if frame is None:
                    unreadable[source.name] = record
                    continue
                in_flight.append(pool.submit(process, source, frame, record))
                if len(in_flight) > 2 * workers:
                    records.append(in_flight.popleft().result())
            advance()
        records += [future.result() for future in in_flight]

    # A file that broke off is failed as a whole, whatever its first frames gave.
    stale += [record for record in records if record.file in unreadable]
    records = [record for record in records if record.file not in unreadable] + list(unreadable.values())
    for record in unreadable.values():
        folder.save(record, {})
    folder.discard(stale, records)
    order = {source.name: index for index, source in enumerate(inputs)}
    return sorted(records, key=lambda record: (order[record.file], record.frame))


def _frames(source: Input, blank: Record) -> Iterator[tuple[Frame | None, Record]]:
    """Each frame with its record so far; then, if the file could not be read to its end, a record that says why."""
    record = replace(blank, file=source.name)
    try:
        for frame in read_frames(source.path):
            if not record.content_hash:
                record = replace(record, content_hash=hash_file(source.path))
            yield frame, record
    except Exception as error:
        outcome = explain(error)
        yield None, replace(record, status=outcome.status, reason=outcome.reason)


def explain(error: Exception) -> Outcome:
    if isinstance(error, CervikitError):
        return Outcome(REFUSED if isinstance(error, Refusal) else FAILED, str(error))
    # Another library's message may hold an absolute path, or the file's contents.
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Outcome(FAILED, f"a fault in cervikit: {type(error).__name__} at {Path(place.filename).name}:{place.lineno}")
