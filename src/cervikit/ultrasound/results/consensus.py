"""How several readers give a file one final result. docs/readers.md gives the rule in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cervikit.ultrasound.results.readings import FileReviews, Reading
from cervikit.ultrasound.review.author import Author
from cervikit.ultrasound.review.final import ACCEPTED, DISPUTED, REJECTED
from cervikit.ultrasound.visits.summary import AGREEMENT, Summary, summarise_file

_ALWAYS_AGREEING_MM = 2.0  # a tenth of a very short cervix is less than calipers can be placed to


@dataclass(frozen=True, eq=False)
class Consensus:
    """`summary` is the file's final result. It is the `deciding` reading's, so it has a mask and a trace."""

    readings: Sequence[Reading]
    deciding: Reading | None
    summary: Summary

    @classmethod
    def of(cls, file: FileReviews) -> Self:
        readings = file.readings()
        counted = _counted(readings)
        if disagreement := _disagreement(counted):
            return cls(readings, None, _disputed(file, disagreement))
        # What a blind reader has half drawn is no correction of the model's result.
        drafts = [reading for reading in readings if reading.author.role == "open"]
        deciding = _chosen(counted) if counted else next(reversed(drafts), None)
        return cls(readings, deciding, deciding.summary if deciding else file.summary(None))

    def reading_of(self, author: Author) -> Reading | None:
        return next((reading for reading in self.readings if reading.author == author), None)

    def starting_point(self, author: Author) -> Reading | None:
        """Her own reading. A settlement goes before it, unless she has given a verdict or changed something since."""
        hers = self.reading_of(author)
        settlement = self.deciding if self.deciding and self.deciding.author.role == "settling" else None
        if settlement is None or (hers and (hers.verdict or hers.saved_ns > settlement.saved_ns)):
            return hers
        return settlement

    @property
    def is_disputed(self) -> bool:
        return self.summary.frames[0].status == DISPUTED

    @property
    def readers(self) -> int:
        """How many have given a verdict."""
        return len({reading.author.key for reading in self.readings if reading.verdict})


def _counted(readings: Sequence[Reading]) -> list[Reading]:
    """Each reader's last verdict. A settlement, which is then first, stands for all that came before it."""
    by_reader: dict[str | None, Reading] = {}
    for reading in sorted(readings, key=lambda reading: reading.decided_ns):
        if reading.verdict and reading.author.role == "settling":
            by_reader = {None: reading}
        elif reading.verdict:
            by_reader[reading.author.key] = reading
    return list(by_reader.values())


def _disagreement(readings: Sequence[Reading]) -> str | None:
    verdicts = {reading.verdict for reading in readings}
    if verdicts == {ACCEPTED, REJECTED}:
        return "one reader measured it and another rejected it"
    if verdicts != {ACCEPTED}:
        return None
    if len({bool(reading.measures.short) for reading in readings}) > 1:
        return "readers disagree on whether it is short"
    lengths = _lengths(readings)
    allowed = AGREEMENT * min(lengths)
    if _are_in_mm(readings):
        allowed = max(allowed, _ALWAYS_AGREEING_MM)
    return "readers' lengths differ by more than 10%" if max(lengths) - min(lengths) > allowed else None


def _chosen(agreeing: Sequence[Reading]) -> Reading:
    """The settlement, or else the median. Of two middle lengths it is the shorter, as CLEAR records the shortest."""
    if agreeing[0].author.role == "settling" or agreeing[0].verdict == REJECTED:
        return agreeing[0]
    candidates = [reading for reading in agreeing if _are_in_mm([reading])] or agreeing
    lengths = _lengths(candidates)
    median = sorted(lengths)[(len(lengths) - 1) // 2]
    return candidates[lengths.index(median)]


def _are_in_mm(readings: Sequence[Reading]) -> bool:
    return all(reading.measures.caliper_mm is not None for reading in readings)


def _lengths(readings: Sequence[Reading]) -> list[float]:
    if _are_in_mm(readings):
        return [reading.measures.caliper_mm or 0 for reading in readings]
    return [reading.measures.length_px or 0 for reading in readings]


def _disputed(file: FileReviews, disagreement: str) -> Summary:
    reason = f"{disagreement}, and that is not settled"
    return summarise_file([final.without_length(DISPUTED, reason) for final in file.summary(None).frames])
