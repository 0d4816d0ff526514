"""A results folder as it now stands: each image's final result, and each cine's and study's summary."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.runs.folder import command_of, read_records
from cervikit.core.runs.inputs import natural_order
from cervikit.core.runs.records import RECORDS, Record
from cervikit.ultrasound.results.consensus import Consensus
from cervikit.ultrasound.results.readings import FileReviews
from cervikit.ultrasound.review.automatic import AutomaticOutputs
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.review.finding import Finding
from cervikit.ultrasound.review.frame_result import FrameResult
from cervikit.ultrasound.review.store import ReviewStore
from cervikit.ultrasound.visits.register import REGISTER, Register, StudyFacts
from cervikit.ultrasound.visits.study import Study
from cervikit.ultrasound.visits.summary import Summary
from cervikit.ultrasound.visits.timeline import Visit, place_visits

COMMAND = "ultrasound measure"


class FinalResults:
    """Everything that cervikit shows or exports is read from here. `records` are by their key."""

    def __init__(self, folder: Path | str, records: list[Record] | None = None) -> None:
        self.folder = Path(folder)
        if command_of(self.folder) != COMMAND:
            raise CervikitError(f"{folder}: this is not a folder of results from `{COMMAND}`")
        self.automatic = AutomaticOutputs(self.folder)
        self.reviews = ReviewStore(self.folder)
        self._visits: list[Visit] = []
        self._visits_are_placed = False
        self._load(records)

    def refresh(self) -> None:
        """Take in the reviews that were saved, and any run that was made, since this was read."""
        if self._run_changed_ns() != self._loaded_ns:
            self._load(None)
        elif changed := self.reviews.refresh():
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

    def file_reviews(self, file: str) -> FileReviews:
        frames = [self._automatic[key] for key in self._keys_by_file[file]]
        record = frames[0].record
        return FileReviews(frames, self.reviews.find(record, self.copies(record)), self.automatic)

    def study_number(self, record: Record) -> int | None:
        """Studies are numbered in order. Unlike their salted keys, the numbers are the same in every run."""
        return self._study_numbers.get(record.file)

    def visit_of(self, record: Record) -> Visit | None:
        number = self.study_number(record)
        return None if number is None else self.visits[number - 1]

    @property
    def cines(self) -> list[Summary]:
        return [summary for summary in self.summaries.values() if summary.frames[0].automatic.facts.in_sequence]

    @property
    def studies(self) -> list[Summary]:
        """Of each study that has images, in the order of studies.csv."""
        return [study.summary for study in self._studies.values() if study.summary.frames]

    @property
    def visits(self) -> list[Visit]:
        """One for each row of studies.csv. Studies that came as a report alone are last."""
        if not self._visits_are_placed:
            # An unchanged visit stays the same object, and so keeps its line of the table.
            earlier = {visit: visit for visit in self._visits}
            self._visits = [earlier.get(visit, visit) for visit in place_visits(list(self._studies.values()))]
            self._visits_are_placed = True
        return self._visits

    def picture(self, record: Record) -> Path | None:
        """The scan area without outlines or, failing that, the overlay."""
        return self.automatic.path(record, "scan-areas") or self.automatic.path(record, "overlays")

    def finding(self, record: Record, size: tuple[int, int] | None = None) -> Finding:
        """The final one. `size` is needed for an image that was refused before it had a mask."""
        return self.final(record).finding(self.automatic, size)

    def _load(self, records: list[Record] | None) -> None:
        self._loaded_ns = self._run_changed_ns()
        if records is None:
            records = sorted(read_records(self.folder, COMMAND), key=lambda record: natural_order(record.file))
        self.records = {record.key: record for record in records}
        self._automatic = {key: FrameResult.of(record) for key, record in self.records.items()}
        self._keys_by_file: dict[str, list[str]] = defaultdict(list)
        self._files_by_content: dict[str, list[str]] = defaultdict(list)
        for key, record in self.records.items():
            self._keys_by_file[record.file].append(key)
        for file, keys in self._keys_by_file.items():
            self._files_by_content[self.records[keys[0]].content_hash].append(file)
        self.register = Register.read(self.folder)
        self._group_studies()
        self._studies: dict[int, Study] = {}
        self._finals: dict[str, Final] = {}
        self.consensus: dict[str, Consensus] = {}  # by file
        self.summaries: dict[str, Summary] = {}  # by file
        self.reviews.refresh()
        self._resolve(self._keys_by_file)
        for number in sorted(self._study_facts.keys() - self._studies.keys()):
            self._studies[number] = Study.of(number, self._study_facts[number], [])

    def _group_studies(self) -> None:
        """By the register or, in a folder that has none, by the records' own keys."""
        registered = {file: study for study in self.register.studies for file in study.files}
        numbers: dict[str, int] = {}  # by the study's key
        self._study_numbers: dict[str, int] = {}  # by file
        self._study_facts: dict[int, StudyFacts] = {}
        self._files_by_study: dict[int, list[str]] = defaultdict(list)
        for file, keys in self._keys_by_file.items():
            own = self._automatic[keys[0]].facts
            study = registered.get(file)
            if study is None and own.study_key:
                study = StudyFacts(key=own.study_key, patient_key=own.patient_key)
            if study is None:
                continue
            number = numbers.setdefault(study.key, len(numbers) + 1)
            self._study_numbers[file] = number
            self._study_facts.setdefault(number, study)
            self._files_by_study[number].append(file)
            if study.patient_key != own.patient_key:
                self._set_patient(keys, study.patient_key)
        for study in self.register.studies:
            if study.has_row and not study.files:
                self._study_facts[len(self._study_facts) + 1] = study

    def _set_patient(self, keys: Collection[str], patient_key: str | None) -> None:
        """A table of visits can name a patient where the file does not, and whatever splits by patient must know."""
        for key in keys:
            frame = self._automatic[key]
            self._automatic[key] = replace(frame, facts=replace(frame.facts, patient_key=patient_key))

    def _resolve(self, files: Collection[str]) -> None:
        """Lay the reviews over these files' records."""
        for file in files:
            self.consensus[file] = Consensus.of(self.file_reviews(file))
            self.summaries[file] = self.consensus[file].summary
            self._finals.update(zip(self._keys_by_file[file], self.summaries[file].frames, strict=True))
        for number in sorted({self._study_numbers[file] for file in files if file in self._study_numbers}):
            summaries = [self.summaries[file] for file in self._files_by_study[number]]
            self._studies[number] = Study.of(number, self._study_facts[number], summaries)
        self._visits_are_placed = False

    def _run_changed_ns(self) -> list[int]:
        paths = [self.folder / RECORDS, self.folder / REGISTER]
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in paths]
