"""The one final result of an image: its review where there is one, and otherwise the automatic result."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.files import hash_json
from cervikit.core.images.image import Scale
from cervikit.core.runs.records import MEASURED, REFUSED, Record
from cervikit.ultrasound.geometry.plausibility import is_about_scale, why_too_long
from cervikit.ultrasound.measurement.measures import KnownValues, Measures, measure_trace
from cervikit.ultrasound.measurement.sonographer import SonographerLength
from cervikit.ultrasound.review.automatic import AutomaticOutputs
from cervikit.ultrasound.review.finding import ACCEPTED, CORRECTED, DISPUTED, REJECTED, Finding
from cervikit.ultrasound.review.frame_result import FrameResult, result_identity
from cervikit.ultrasound.review.stored_review import Review

__all__ = ["ACCEPTED", "CORRECTED", "DISPUTED", "MEASURED", "REJECTED", "Final"]

_ROUNDING_PX = 0.03  # a stored trace has three decimals, and the tables two


@dataclass(frozen=True, eq=False)
class Final:
    """`status` is the record's or, after a review, measured, refused, rejected or disputed.

    `measures` are those that still hold. After a correction they are the ora, the lengths and `short`.
    `own_scale` is a reviewer's, which goes before the automatic one.
    """

    automatic: FrameResult
    review: Review | None
    status: str
    reason: str
    measures: Measures
    own_scale: Scale | None = None

    @classmethod
    def unreviewed(cls, automatic: FrameResult) -> Self:
        return cls(automatic, None, automatic.record.status, automatic.record.reason, automatic.measures)

    @classmethod
    def of(cls, automatic: FrameResult, review: Review | None, scale: Scale | None, outputs: AutomaticOutputs) -> Self:
        """`scale` is the reviewer's scale that applies to the image, whether or not it has a review of its own."""
        final = replace(cls.unreviewed(automatic), review=review, own_scale=scale)
        if review is None and scale is None:
            return final
        if review and review.verdict == REJECTED:
            return final.without_length(REJECTED, "a reviewer rejected it")
        trace = review.trace if review else outputs.trace(automatic.record)
        reason = review.reason if review else automatic.record.reason
        if trace is None and is_about_scale(reason):
            finding = final.finding(outputs)
            trace = finding.trace
            reason = finding.reason
        if trace is not None:
            return final._along(trace)
        return final.without_length(REFUSED, reason) if review else final

    def without_length(self, status: str, reason: str) -> Self:
        return replace(self, status=status, reason=reason, measures=Measures())

    def finding(self, outputs: AutomaticOutputs, size: tuple[int, int] | None = None) -> Finding:
        """As reviewed, or else as measured. `size` is needed for an image that was refused before it had a picture."""
        finding = self.review.finding(self.automatic) if self.review else outputs.finding(self.automatic, size)
        if self.review is None and self.own_scale is None:
            return finding
        if self._lacks_a_mask_from_reading_blind(finding):
            models = outputs.finding(self.automatic)
            finding = replace(finding, painted=models.painted, painted_trace=models.painted_trace)
        return finding.at_scale(self.scale)

    def _lacks_a_mask_from_reading_blind(self, finding: Finding) -> bool:
        """She drew on the bare picture. Outside her own view, the model's mask follows her trace as it would any."""
        is_blind = self.review is not None and self.review.author.is_blind
        is_bare_trace = finding.hand_trace is not None and not finding.painted.any()
        return is_blind and is_bare_trace and "masks" in self.record.outputs

    @property
    def record(self) -> Record:
        return self.automatic.record

    @property
    def scale(self) -> Scale | None:
        """The one that `measures` were taken at."""
        return self.own_scale or self.automatic.scale

    @property
    def values(self) -> KnownValues:
        """`measures` by column name."""
        return self.measures.known()

    @property
    def state(self) -> str | None:
        """accepted, rejected, corrected or disputed; None without a review."""
        if self.status == DISPUTED:
            return DISPUTED
        return self.review.state if self.review else None

    @property
    def is_automatic(self) -> bool:
        """Whether the automatic mask and measures stand, accepted or not."""
        return self.measures is self.automatic.measures

    @property
    def is_by_paper(self) -> bool:
        """Whether its length is the one that the paper's algorithm traced."""
        return self.is_automatic and self.status == MEASURED and self.automatic.facts.method == "paper"

    @property
    def is_from_earlier_run(self) -> bool:
        """Whether it was accepted as another model or method had traced it."""
        is_untouched = self.own_scale is None and self.review is not None and not self.review.corrected
        return is_untouched and self.status == MEASURED and not self.is_automatic

    @property
    def may_be_open(self) -> bool:
        return self.is_automatic and self.automatic.facts.may_be_open

    @property
    def may_be_short(self) -> bool:
        return self.is_automatic and self.automatic.facts.may_be_short

    @property
    def sonographer(self) -> SonographerLength:
        """What the calipers on the screen give. A rejected image has none, and a reviewer's scale applies."""
        if self.status == REJECTED:
            return SonographerLength()
        length = self.automatic.measures.sonographer
        if self.own_scale is None or length.px is None:
            return length
        earlier = self.automatic.scale
        pixel_heights = length.mm / earlier.y if earlier and length.mm else length.px
        return replace(length, mm=round(pixel_heights * self.own_scale.y, 2))

    @property
    def revision(self) -> str:
        """Changes whenever the automatic result, the review or the scale does."""
        review = self.review and self.review.revision
        return hash_json([result_identity(self.record), review, self.status, self.own_scale and self.own_scale.y])[:24]

    def _along(self, trace: Array) -> Self:
        measures = measure_trace(trace, self.scale, self.automatic.pixel_aspect)
        # The scale may have come after the trace.
        if reason := why_too_long(measures.length_mm):
            return self.without_length(REFUSED, reason)
        is_untouched = self.own_scale is None and not (self.review and self.review.corrected)
        if is_untouched and _same_trace(measures, self.automatic.measures):
            measures = self.automatic.measures
        return replace(self, status=MEASURED, reason="", measures=measures)


def _same_trace(reviewed: Measures, automatic: Measures) -> bool:
    """An accepted trace outlasts a run with another model, whose own trace then differs."""
    if reviewed.length_px is None or automatic.length_px is None:
        return False
    same_ora = np.abs(reviewed.ora - automatic.ora).max() <= _ROUNDING_PX
    return bool(same_ora) and abs(reviewed.length_px - automatic.length_px) <= _ROUNDING_PX
