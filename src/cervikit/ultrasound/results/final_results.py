"""A results folder as it now stands: each image's final result, and each cine's and study's summary."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_json
from cervikit.core.runs.folder import command_of, read_records
from cervikit.core.runs.inputs import natural_order
from cervikit.core.runs.records import RECORDS, Record
from cervikit.ultrasound.review.automatic import AutomaticOutputs
from cervikit.ultrasound.review.final import REJECTED, Final
from cervikit.ultrasound.review.finding import Finding
from cervikit.ultrasound.review.frame_result import FrameResult
from cervikit.ultrasound.review.store import ReviewStore
from cervikit.ultrasound.visits.summary import Summary, summarise_file, summarise_study

COMMAND = "ultrasound measure"


class FinalResults:
    """Everything that cervikit shows or exports is read from here. `records` are by their key."""

    def __init__(self, folder: Path | str, records: list[Record] | None = None) -> None:
        self.folder = Path(folder)
        if command_of(self.folder) != COMMAND:
            raise CervikitError(f"{folder}: this is not a folder of results from `{COMMAND}`")
        self.automatic = AutomaticOutputs(self.folder)
        self.reviews = ReviewStore(self.folder)
        self._load(records)

    def refresh(self) -> None:
        """Take in the reviews that were saved, and any run that was made, since this was read."""
        if self._records_changed_ns() != self._loaded_ns:
            self._load(None)
        else:
            changed = self.reviews.refresh()
            self._resolve([file for content in changed for file in self._files_by_content.get(content, ())])

    def final(self, record: Record) -> Final:
        return self._finals[record.key]

    def finals(self) -> Collection[Final]:
        """In the order of measurements.csv."""
        return self._finals.values()

    def chosen(self, file: str) -> Record | None:
        """The image, or the one frame of a cine, that gives the file's length. None if it has no length."""
        final = self.summaries[file].chosen
        return final.record if final else None

    def copies(self, record: Record) -> list[str]:
        """The files that have this one's content, itself among them."""
        return self._files_by_content[record.content_hash]

    def revision(self, record: Record) -> str:
        """Changes with the record's final result, and with a review of any other frame of its cine."""
        reviewed = [frame.revision for frame in self.summaries[record.file].frames if frame.review]
        return hash_json([self.final(record).revision, reviewed])[:24]

    def study_number(self, record: Record) -> int | None:
        """Studies are numbered in order. Unlike their salted keys, the numbers are the same in every run."""
        return self._study_numbers.get(self._automatic[record.key].facts.study_key)

    @property
    def cines(self) -> list[Summary]:
        return [summary for summary in self.summaries.values() if summary.frames[0].automatic.facts.in_sequence]

    @property
    def studies(self) -> list[Summary]:
        return list(self._studies.values())

    def picture(self, record: Record) -> Path | None:
        """The scan area without outlines or, failing that, the overlay."""
        return self.automatic.path(record, "scan-areas") or self.automatic.path(record, "overlays")

    def finding(self, record: Record, size: tuple[int, int] | None = None) -> Finding:
        """As reviewed, or else as measured. `size` is needed for an image that was refused before it had a mask."""
        final = self.final(record)
        if final.review:
            return final.review.finding(final.automatic)
        return self.automatic.finding(final.automatic, size)

    def _load(self, records: list[Record] | None) -> None:
        self._loaded_ns = self._records_changed_ns()
        if records is None:
            records = sorted(read_records(self.folder, COMMAND), key=lambda record: natural_order(record.file))
        self.records = {record.key: record for record in records}
        self._automatic = {key: FrameResult.of(record) for key, record in self.records.items()}
        self._keys_by_file: dict[str, list[str]] = defaultdict(list)
        self._files_by_content: dict[str, list[str]] = defaultdict(list)
        self._study_numbers: dict[str | None, int] = {}
        self._files_by_study: dict[int, list[str]] = defaultdict(list)
        for key, record in self.records.items():
            self._keys_by_file[record.file].append(key)
        for file, keys in self._keys_by_file.items():
            first = self._automatic[keys[0]]
            self._files_by_content[first.record.content_hash].append(file)
            if study_key := first.facts.study_key:
                number = self._study_numbers.setdefault(study_key, len(self._study_numbers) + 1)
                self._files_by_study[number].append(file)
        self._studies: dict[int, Summary] = {}
        self._finals: dict[str, Final] = {}
        self.summaries: dict[str, Summary] = {}  # by file
        self.reviews.refresh()
        self._resolve(self._keys_by_file)

    def _resolve(self, files: Collection[str]) -> None:
        """Lay the reviews over these files' records."""
        for file in files:
            records = [self.records[key] for key in self._keys_by_file[file]]
            reviews = {record.key: self.reviews.find(record, self.copies(record)) for record in records}
            # A cine is rejected as a whole until a reviewer accepts or corrects one of its frames.
            decisive = [
                review for review in reviews.values() if review and (review.whole_cine or review.verdict != REJECTED)
            ]
            latest = max(decisive, key=lambda review: review.saved_ns, default=None)
            cine_rejected = bool(latest and latest.whole_cine) and len(records) > 1
            for key, review in reviews.items():
                self._finals[key] = Final.of(self._automatic[key], review, cine_rejected=cine_rejected)
            self.summaries[file] = summarise_file([self._finals[key] for key in reviews])
        numbers = {self.study_number(self.summaries[file].frames[0].record) for file in files}
        for number in sorted(filter(None, numbers)):
            self._studies[number] = summarise_study([self.summaries[file] for file in self._files_by_study[number]])

    def _records_changed_ns(self) -> int:
        records = self.folder / RECORDS
        return records.stat().st_mtime_ns if records.exists() else 0
