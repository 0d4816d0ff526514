"""The readers' part of `evaluate RESULTS`: each reader against each other one, the model and the sonographer."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Self

from cervikit.core.tables.writing import write_rows
from cervikit.ultrasound.evaluation.cohort import Cohort, CohortFile
from cervikit.ultrasound.evaluation.plots import plot_rater_agreement
from cervikit.ultrasound.evaluation.reader_agreement import (
    MODEL,
    SONOGRAPHER,
    Answer,
    Rater,
    RaterAgreement,
    compare_raters,
)
from cervikit.ultrasound.evaluation.selection import TrainingPatients
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.author import Author
from cervikit.ultrasound.visits.summary import Summary

FILES = _FIGURES, _LENGTHS, _PLOT = "readers.csv", "reader_lengths.csv", "readers.png"


@dataclass(frozen=True)
class ReaderStudy:
    """Both are empty where no reader has given a verdict."""

    agreements: list[RaterAgreement]
    answers: list[Answer]

    @classmethod
    def of(cls, results: FinalResults, cohort: Cohort, training: TrainingPatients) -> Self:
        files = _read_files(results, cohort)
        readers = _readers(results, files)
        others = [_model(results, files), _sonographer(results, files)]
        pairs = [*combinations(readers, 2), *product(readers, others)]
        sharing = [(first, second) for first, second in pairs if first.answers.keys() & second.answers.keys()]
        answers = [answer for rater in (*readers, *others) for answer in rater.answers.values()]
        return cls([compare_raters(first, second, training.include) for first, second in sharing], answers)

    @property
    def has_plot(self) -> bool:
        return any(agreement.n for agreement in self.agreements)

    def write(self, folder: Path) -> None:
        for name in FILES:
            (folder / name).unlink(missing_ok=True)
        if self.agreements:
            write_rows(folder / _FIGURES, RaterAgreement, self.agreements)
            write_rows(folder / _LENGTHS, Answer, self.answers)
        if self.has_plot:
            plot_rater_agreement(self.agreements, folder / _PLOT)


def has_verdicts(results: FinalResults) -> bool:
    return any(consensus.readers for consensus in results.consensus.values())


def _read_files(results: FinalResults, cohort: Cohort) -> list[CohortFile]:
    """Identical files share their readings, so they count once: by the one that the most readers measured."""
    by_content: dict[str, list[CohortFile]] = defaultdict(list)
    for name, file in cohort.files.items():
        if results.consensus[name].readers:
            by_content[file.summary.frames[0].record.content_hash].append(file)

    def lengths(file: CohortFile) -> int:
        return sum(reading.verdict == "accepted" for reading in results.consensus[file.name].readings)

    return [max(copies, key=lengths) for copies in by_content.values()]


def _readers(results: FinalResults, files: Sequence[CohortFile]) -> list[Rater]:
    """A settlement is no independent reading, and neither is a correction without a verdict."""
    still_blind = _blind_throughout(results)
    answers: dict[Author, dict[str, Answer]] = defaultdict(dict)
    names: dict[Author, str] = {}
    for file in files:
        for reading in results.consensus[file.name].readings:
            author = reading.author
            if reading.verdict and author.role != "settling":
                name = names.setdefault(author, _label(author, still_blind))
                answers[author][file.name] = _answer(name, file, reading.summary)
    in_order = sorted(answers, key=lambda author: (author.role, author.key))
    return [Rater(names[author], answers[author], sees_others=author not in still_blind) for author in in_order]


def _blind_throughout(results: FinalResults) -> set[Author]:
    """The blind readers who had not reviewed any of these results openly before their last blind reading."""
    saved_ns: dict[Author, list[int]] = defaultdict(list)
    for consensus in results.consensus.values():
        for reading in consensus.readings:
            saved_ns[reading.author] += [review.saved_ns for review in reading.reviews]

    def had_looked(blind: Author) -> bool:
        openly = [min(times) for author, times in saved_ns.items() if author.key == blind.key and not author.is_blind]
        return any(time < max(saved_ns[blind]) for time in openly)

    return {author for author in saved_ns if author.is_blind and not had_looked(author)}


def _label(author: Author, still_blind: set[Author]) -> str:
    if not author.is_blind:
        return f"{author.name} (not blind)"
    return f"{author.name} ({'blind' if author in still_blind else 'blind, after reviewing openly'})"


def _model(results: FinalResults, files: Sequence[CohortFile]) -> Rater:
    answers = [_answer(MODEL, file, results.file_reviews(file.name).summary(None)) for file in files]
    return Rater(MODEL, {answer.file: answer for answer in answers})


def _sonographer(results: FinalResults, files: Sequence[CohortFile]) -> Rater:
    """Only calipers on the image itself that lie along the canal. A report's length may be of another image."""
    answers = {}
    for file in files:
        frame = results.file_reviews(file.name).summary(None).with_calipers
        if frame and frame.sonographer.confirmed:
            answers[file.name] = Answer(
                file=file.name, rater=SONOGRAPHER, has_length=True, caliper_mm=frame.sonographer.mm, origin=file.origin
            )
    return Rater(SONOGRAPHER, answers)


def _answer(rater: str, file: CohortFile, summary: Summary) -> Answer:
    chosen = summary.chosen
    caliper_mm = chosen.measures.caliper_mm if chosen else None
    return Answer(file=file.name, rater=rater, has_length=bool(chosen), caliper_mm=caliper_mm, origin=file.origin)
