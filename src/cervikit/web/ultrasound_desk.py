"""One run's results as this server's reader works on them, and what the ultrasound routes need to find there."""

import secrets
from collections import OrderedDict
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import read_frames
from cervikit.core.runs.records import FAILED, Record
from cervikit.ultrasound.results.reviewable import Results
from cervikit.ultrasound.results.work_list import WorkItem, blind_work_list, work_list
from cervikit.ultrasound.review.finding import Finding
from cervikit.ultrasound.review.store import Snapshot
from cervikit.ultrasound.segmentation.echo_texture import NOT_ULTRASOUND
from cervikit.web.common import Reader, TheRun
from cervikit.web.runs import Missing, Run

_MAX_UNDO_STATES = 2000
_NO_PICTURE = "these results have no picture of this image"


class Desk:
    def __init__(self, run: Run, reader: str, blind: bool, folder: Path) -> None:
        self.run = run
        self.is_blind = blind
        self.results = Results(folder, reader, blind=blind)
        self._states: OrderedDict[str, Snapshot] = OrderedDict()

    @cached_property
    def items(self) -> dict[str, WorkItem]:
        """The work list, by file."""
        items = blind_work_list(self.results, self.results.author) if self.is_blind else work_list(self.results)
        return {item.file: item for item in items}

    def record(self, key: str) -> Record:
        record = self.results.records.get(key)
        if record is None or record.file not in self.items:
            raise Missing("there is no such image in these results")
        return record

    def finding(self, record: Record) -> Finding:
        """The reader's own."""
        own = self.results.own(record)
        if own.record.status == FAILED:
            raise Missing("this file could not be read, so there is nothing to review")
        needs_size = not own.record.outputs and not own.review
        return self.results.own_finding(record, self.original(record).shape[1::-1] if needs_size else None)

    def source(self, record: Record) -> Path | None:
        """The very file that was measured, known by its content."""
        return self.run.original(record.content_hash, record.file)

    @property
    def offers_originals(self) -> bool:
        """An original shows the sonographer's calipers, so a blind reader never gets one."""
        return not self.is_blind and bool(self.run.uploaded or self.run.originals)

    def original(self, record: Record) -> Array:
        if self.is_blind:
            raise Missing(_NO_PICTURE)
        if record.reason == NOT_ULTRASOUND:
            raise Missing("this is not an ultrasound image, so it is not shown")
        try:
            if source := self.source(record):
                return next(islice(read_frames(source), record.frame, None)).image().pixels
        except CervikitError as error:
            raise Missing(str(error)) from error
        raise Missing(f"{_NO_PICTURE}; start `serve` with --inputs")

    def remember(self, record: Record) -> str:
        """A name for the reader's reviews of this file as they now are, with which `remembered` finds them."""
        name = secrets.token_hex(8)
        self._states[name] = self.results.snapshot(record)
        if len(self._states) > _MAX_UNDO_STATES:
            self._states.popitem(last=False)
        return name

    def remembered(self, name: str) -> Snapshot:
        if name not in self._states:
            raise CervikitError("this step is too long ago to be undone")
        return self._states[name]


def _as_last_read(run: TheRun, reader: Reader, request: Request) -> Desk:
    return run.read("ultrasound", partial(Desk, run, reader, request.app.state.blind))


QuickDesk = Annotated[Desk, Depends(_as_last_read)]  # for pictures, which are asked for just after their image


def _refreshed(desk: QuickDesk) -> Desk:
    with desk.run.lock:
        desk.results.refresh()  # another server may be saving reviews in the same folder
    return desk


TheDesk = Annotated[Desk, Depends(_refreshed)]
