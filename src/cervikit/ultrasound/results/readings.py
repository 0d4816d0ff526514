"""One reader's answer for a file: her reviews and her scale, laid over the automatic results of its frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cervikit.core.images.image import Scale
from cervikit.core.signature import Signature
from cervikit.ultrasound.measurement.measures import Measures
from cervikit.ultrasound.review.author import Author
from cervikit.ultrasound.review.automatic import AutomaticOutputs
from cervikit.ultrasound.review.final import ACCEPTED, REJECTED, Final
from cervikit.ultrasound.review.finding import Verdict
from cervikit.ultrasound.review.frame_result import FrameResult
from cervikit.ultrasound.review.stored_review import WHOLE_CINE, Review
from cervikit.ultrasound.visits.summary import Summary, summarise_file

ByFrame = Mapping[int, Review]  # one author's reviews of one file


@dataclass(frozen=True, eq=False)
class Reading:
    author: Author
    reviews: Sequence[Review]
    summary: Summary

    @property
    def verdict(self) -> Verdict | None:
        """None while she has only made corrections, or left out some of a cine's frames."""
        if self.summary.is_rejected:
            return "rejected"
        # A later scale may have taken the accepted frame's length away. Her reading must not vanish with it.
        return "accepted" if any(frame.state == ACCEPTED for frame in self.summary.frames) else None

    @property
    def measures(self) -> Measures:
        return self.summary.shown.measures

    @property
    def saved_ns(self) -> int:
        return self._newest.saved_ns

    @property
    def decided_ns(self) -> int:
        """When she gave her last verdict. A later scale, or a draft on another frame, is no new one."""
        return max((review.saved_ns for review in self.reviews if review.verdict), default=0)

    @property
    def signature(self) -> Signature:
        return self._newest.signature

    @property
    def _newest(self) -> Review:
        return max(self.reviews, key=lambda review: review.saved_ns)


@dataclass(frozen=True)
class FileReviews:
    """A file's automatic results, and what each author has saved for it."""

    frames: Sequence[FrameResult]
    by_author: Mapping[Author, ByFrame]
    outputs: AutomaticOutputs

    def readings(self) -> list[Reading]:
        """Oldest first."""
        readings = [
            Reading(author, list(reviews.values()), self.summary(author)) for author, reviews in self.by_author.items()
        ]
        return sorted(readings, key=lambda reading: reading.saved_ns)

    def summary(self, author: Author | None) -> Summary:
        """The file as this author has left it. Without one, it is the model's, at the shared scale."""
        reviews = self.by_author.get(author, {}) if author else {}
        finals = []
        for frame in self.frames:
            scale = _newest_scale(frame, [reviews]) or self.shared_scale(frame)
            if author and author.role == "settling" and reviews:
                # A settlement says where the canal is. A scale that is corrected afterwards changes its length too.
                settled_ns = max(review.saved_ns for review in reviews.values())
                scale = self.shared_scale(frame, set_after_ns=settled_ns) or scale
            finals.append(Final.of(frame, reviews.get(frame.record.frame), scale, self.outputs))
        if len(finals) > 1 and _rejects_cine(reviews):
            finals = [final.without_length(REJECTED, "a reviewer rejected the whole cine") for final in finals]
        return summarise_file(finals)

    def blinded(self) -> "FileReviews":
        """With nothing of the model's or the sonographer's but the pictures and their scale."""
        return replace(self, frames=[frame.blinded() for frame in self.frames])

    def shared_scale(self, frame: FrameResult, set_after_ns: int = -1) -> Scale | None:
        """The latest that was set by anybody who could see the depth ticks.

        A scale is a fact of the picture and no answer, so it serves every reader who has set none.
        """
        openly = [reviews for author, reviews in self.by_author.items() if author.role == "open"]
        shared = _newest_scale(frame, openly, set_after_ns)
        return shared and replace(shared, source="another reviewer")


def _newest_scale(frame: FrameResult, authors: Sequence[ByFrame], set_after_ns: int = -1) -> Scale | None:
    concerned = (reviews.get(number) for reviews in authors for number in (frame.record.frame, WHOLE_CINE))
    with_scale = [review for review in concerned if review and review.own_scale and review.scaled_ns > set_after_ns]
    return max(with_scale, key=lambda review: review.scaled_ns).own_scale if with_scale else None


def _rejects_cine(reviews: ByFrame) -> bool:
    """A cine is rejected as a whole until its reader accepts or corrects one of its frames."""
    of_frames = [review for frame, review in reviews.items() if frame != WHOLE_CINE]
    decisive = [review for review in of_frames if review.whole_cine or review.verdict != REJECTED]
    return bool(decisive) and max(decisive, key=lambda review: review.saved_ns).whole_cine
