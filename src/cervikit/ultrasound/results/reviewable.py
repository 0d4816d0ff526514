"""A folder of `measure` results that takes one reader's reviews."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_json
from cervikit.core.images.image import Box, Scale
from cervikit.core.runs.folder import locked
from cervikit.core.runs.records import Record
from cervikit.core.signature import reader_name
from cervikit.core.tables.rows import RowView, views
from cervikit.ultrasound.results.final_results import COMMAND, FinalResults
from cervikit.ultrasound.results.publish import publish_review
from cervikit.ultrasound.results.standard_files import FindSource
from cervikit.ultrasound.results.tables import measurement_rows
from cervikit.ultrasound.review.author import Author
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.review.finding import ACCEPTED, NO_FINDING, REVIEWER, Finding
from cervikit.ultrasound.review.store import Snapshot
from cervikit.ultrasound.review.stored_review import WHOLE_CINE
from cervikit.ultrasound.visits.summary import Summary

__all__ = ["COMMAND", "ChangedElsewhere", "Results"]


class ChangedElsewhere(CervikitError):
    """The image's result is no longer the one that the reviewer was looking at."""

    def __init__(self) -> None:
        super().__init__("this image was reviewed or measured elsewhere in the meantime, so your change was not saved")


class Results(FinalResults):
    """A folder that `measure` wrote. A review is kept beside the automatic result, and reaches every output.

    Each method that saves brings the tables, report, pictures and exports up to date, and returns a line for each
    that it could not; the review is safe all the same. Its `revision` is that of the result which the reader saw, by
    default the one that this object last read, and it raises ChangedElsewhere if that no longer stands. Its `source`
    finds an image's file, for DICOM output.

    Args:
        folder: The `out` of a run.
        reader: Whose name the reviews are saved under. Other readers' are never changed.
        blind: She starts from the bare pictures, with no answer of the model's.

    Raises:
        CervikitError: If it is no such folder, or one of its records or reviews is damaged.
    """

    def __init__(self, folder: Path | str, reader: str | None = None, *, blind: bool = False) -> None:
        self.author = Author.of(reader_name(reader), "blind" if blind else "open")
        self._settler = Author.of(self.author.name, "settling")
        super().__init__(folder)

    def rows(self) -> list[RowView]:
        """The rows of measurements.csv, with the reviews as they are now."""
        self.refresh()
        return views(measurement_rows(self))

    def own_summary(self, file: str) -> Summary:
        """The file as this reader has left it."""
        if self.author.is_blind:
            return self.file_reviews(file).blinded().summary(self.author)
        consensus = self.consensus[file]
        if not consensus.readings:
            return consensus.summary
        reading = consensus.starting_point(self.author)
        return reading.summary if reading else self.file_reviews(file).summary(None)

    def own(self, record: Record) -> Final:
        return next(final for final in self.own_summary(record.file).frames if final.record.frame == record.frame)

    def own_finding(self, record: Record, size: tuple[int, int] | None = None) -> Finding:
        """What this reader's next edit starts from. `size` is needed for an image that has no picture."""
        return self.own(record).finding(self.automatic, size)

    def revision(self, record: Record) -> str:
        """Changes with this reader's result for the record, and with her review of any other frame of its cine."""
        frames = self.own_summary(record.file).frames
        return hash_json([final.revision for final in frames if final.review or final.record.frame == record.frame])[
            :24
        ]

    def readings_revision(self, record: Record) -> str:
        """Changes with anybody's review of the file. It is the `revision` of a settlement."""
        readings = self.consensus[record.file].readings
        return hash_json([review.revision for reading in readings for review in reading.reviews])[:24]

    def save(
        self, record: Record, finding: Finding | None, *, revision: str | None = None, source: FindSource | None = None
    ) -> list[str]:
        """Store a review. None, or a finding with neither correction nor verdict, goes back to the automatic result.

        Going back keeps her scale if the file has other readings, unless the scale is all that her review holds.
        """

        def change() -> None:
            # She can't see a settlement, so saying the same again must not count as contradicting it.
            if self.author.is_blind and finding and finding.verdict and self._repeats_her_last(record, finding):
                return
            self._store(record, finding or self._back_to_automatic(record), self.author)
            if self.author.is_blind and finding and finding.verdict == ACCEPTED:
                self._forget_other_frames(record, self.author)  # she gives one length for a cine

        return self._commit(record, change, self.revision, revision, source)

    def scale_cine(
        self, record: Record, scale: Scale | None, *, revision: str | None = None, source: FindSource | None = None
    ) -> list[str]:
        """Give every frame of the record's file a scale, or with None take it back. No frame counts as corrected."""
        finding = replace(NO_FINDING, scale=replace(scale, source=REVIEWER), corrected=True) if scale else NO_FINDING
        change = partial(self._store, record, finding, self.author, WHOLE_CINE)
        return self._commit(record, change, self.revision, revision, source)

    def settle(
        self, record: Record, finding: Finding | None, *, revision: str | None = None, source: FindSource | None = None
    ) -> list[str]:
        """Make this accepted or rejected finding the file's final result, or with None withdraw her settlement.

        Every reader's own reading stays as it is.
        """
        if self.author.is_blind:
            raise CervikitError("a blind reader can't settle a disagreement, since she must not see it")
        if finding and not finding.verdict:
            raise CervikitError("a settlement is either accepted or rejected")

        def change() -> None:
            self._store(record, self._as_settled(record, finding) if finding else NO_FINDING, self._settler)
            self._forget_other_frames(record, self._settler)

        return self._commit(record, change, self.readings_revision, revision, source)

    def snapshot(self, record: Record) -> Snapshot:
        """All that this reader has saved for the record's file, for `restore`."""
        return self.reviews.snapshot(record, [self.author] if self.author.is_blind else [self.author, self._settler])

    def restore(
        self, record: Record, snapshot: Snapshot, *, revision: str | None = None, source: FindSource | None = None
    ) -> list[str]:
        """Undo whatever she has saved for the file since the snapshot."""
        if snapshot.content_hash != record.content_hash:
            raise ChangedElsewhere
        return self._commit(record, partial(self.reviews.restore, snapshot), self.revision, revision, source)

    def _back_to_automatic(self, record: Record) -> Finding:
        """Discarding a bad trace must not take away the scale that other readings are measured at."""
        by_author = self.file_reviews(record.file).by_author
        review = by_author.get(self.author, {}).get(record.frame)
        if self.author.is_blind or len(by_author) < 2 or review is None or review.own_scale is None:
            return NO_FINDING
        unreviewed = Final.unreviewed(self.final(record).automatic)
        size = Box.of(review.finding(unreviewed.automatic).painted).size
        scale_alone = replace(unreviewed.finding(self.automatic, size).at_scale(review.own_scale), corrected=True)
        return NO_FINDING if review.has_answer_of(scale_alone) else scale_alone

    def _repeats_her_last(self, record: Record, finding: Finding) -> bool:
        reviews = self.file_reviews(record.file).by_author.get(self.author, {}).values()
        last = max(reviews, key=lambda review: review.saved_ns, default=None)
        return last is not None and last.frame == record.frame and last.has_answer_of(finding)

    def _as_settled(self, record: Record, finding: Finding) -> Finding:
        """It keeps a scale only where that is not the shared one, which it would otherwise outlast."""
        shared = self.file_reviews(record.file).shared_scale(self.final(record).automatic)
        if shared and finding.scale and (finding.scale.x, finding.scale.y) == (shared.x, shared.y):
            return replace(finding, scale=shared)
        return finding.with_fixed_scale()

    def _store(self, record: Record, finding: Finding, author: Author, frame: int | None = None) -> None:
        target = record if frame is None else replace(record, frame=frame)
        self.reviews.save(target, finding, self.copies(record), author)

    def _forget_other_frames(self, record: Record, author: Author) -> None:
        reviewed = self.file_reviews(record.file).by_author.get(author, {})
        for frame in reviewed.keys() - {record.frame, WHOLE_CINE}:
            self._store(record, NO_FINDING, author, frame)

    def _commit(
        self,
        record: Record,
        change: Callable[[], None],
        revision_of: Callable[[Record], str],
        seen: str | None,
        source: FindSource | None,
    ) -> list[str]:
        seen = seen or revision_of(record)
        with locked(self.folder):
            self.refresh()
            if record.key not in self.records or revision_of(record) != seen:
                raise ChangedElsewhere
            change()
            self.refresh()
            return publish_review(self, source)
