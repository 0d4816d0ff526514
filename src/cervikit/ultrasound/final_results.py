"""A results folder as it now stands: each image's final result, and each cine's and study's summary."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.inputs import natural_order
from cervikit.core.records import RECORDS, Record
from cervikit.core.run_folder import command_of, read_records
from cervikit.ultrasound.automatic import AutomaticOutputs
from cervikit.ultrasound.final import REJECTED, Final
from cervikit.ultrasound.finding import Finding
from cervikit.ultrasound.reviews import ReviewStore
from cervikit.ultrasound.summary import Summary, summarise_file, summarise_study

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
        """The other files that have this one's content."""
        return [file for file in self._files_by_content[record.content_hash] if file != record.file]

    @staticmethod
    def is_dicom_image(record: Record) -> bool:
        """Whether DICOM output is due for it. Masks, which no model measured, get none."""
        return bool(record.values.get("study_key") and record.model_hash)

    def study_number(self, record: Record) -> int | None:
        """Studies are numbered in order. Unlike their salted keys, the numbers are the same in every run."""
        return self._study_numbers.get(record.values.get("study_key"))

    @property
    def cines(self) -> list[Summary]:
        return [summary for summary in self.summaries.values() if summary.frames[0].record.values.get("in_sequence")]

    @cached_property
    def studies(self) -> list[Summary]:
        files: dict[int, list[Summary]] = defaultdict(list)
        for summary in self.summaries.values():
            if number := self.study_number(summary.frames[0].record):
                files[number].append(summary)
        return [summarise_study(summaries) for summaries in files.values()]

    def picture(self, record: Record) -> Path | None:
        """The scan area without outlines or, failing that, the overlay."""
        return self.automatic.path(record, "scan-areas") or self.automatic.path(record, "overlays")

    def finding(self, record: Record, size: tuple[int, int] | None = None) -> Finding:
        """As reviewed, or else as measured. `size` is needed for an image that was refused before it had a mask."""
        if review := self.final(record).review:
            return review.finding(record)
        return self.automatic.finding(record, size)

    def _load(self, records: list[Record] | None) -> None:
        self._loaded_ns = self._records_changed_ns()
        if records is None:
            records = sorted(read_records(self.folder, COMMAND), key=lambda record: natural_order(record.file))
        self.records = {record.key: record for record in records}
        self._keys_by_file: dict[str, list[str]] = defaultdict(list)
        self._files_by_content: dict[str, list[str]] = defaultdict(list)
        self._study_numbers: dict[str | None, int] = {}
        for key, record in self.records.items():
            if record.file not in self._keys_by_file:
                self._files_by_content[record.content_hash].append(record.file)
            self._keys_by_file[record.file].append(key)
            if study_key := record.values.get("study_key"):
                self._study_numbers.setdefault(study_key, len(self._study_numbers) + 1)
        self._finals: dict[str, Final] = {}
        self.summaries: dict[str, Summary] = {}  # by file
        self.reviews.refresh()
        self._resolve(self._keys_by_file)

    def _resolve(self, files: Collection[str]) -> None:
        """Lay the reviews over these files' records."""
        for file in files:
            reviews = {key: self.reviews.find(self.records[key]) for key in self._keys_by_file[file]}
            # A cine is rejected as a whole until a reviewer accepts or corrects one of its frames.
            decisive = [
                review for review in reviews.values() if review and (review.whole_cine or review.verdict != REJECTED)
            ]
            latest = max(decisive, key=lambda review: review.saved_ns, default=None)
            cine_rejected = bool(latest and latest.whole_cine)
            for key, review in reviews.items():
                self._finals[key] = Final.of(self.records[key], review, cine_rejected=cine_rejected)
            self.summaries[file] = summarise_file([self._finals[key] for key in reviews])
        if files:
            vars(self).pop("studies", None)

    def _records_changed_ns(self) -> int:
        records = self.folder / RECORDS
        return records.stat().st_mtime_ns if records.exists() else 0
