"""What fine-tuning learns from and is judged on: a mask, a sonographer's calipers, or a reviewer's length."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.cases import Case, Sample
from cervikit.core.images.image import Image
from cervikit.core.images.readers import read_image
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.measurement.from_mask import measure_mask
from cervikit.ultrasound.measurement.measures import Measures
from cervikit.ultrasound.measurement.sonographer import STRAIGHT, TRACED, TWO_SEGMENT
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import Final

ALL_CLASSES = (True,) * len(NAMES)

# Where a label came from.
MASK = "mask"
CALIPERS = "calipers"
REVIEW = "review"


@dataclass(frozen=True)
class Length:
    """A labelled length in pixels. `line` runs from the internal os; of calipers, only the two ends are known."""

    line: Array
    px: float
    kind: str = TRACED

    def counterpart(self, measures: Measures) -> float | None:
        """A model's length that is taken the same way."""
        return {STRAIGHT: measures.straight_px, TWO_SEGMENT: measures.two_segment_px}.get(self.kind, measures.length_px)


@dataclass(frozen=True, kw_only=True)
class Label(Sample):
    """To save memory, its pixels and mask are read on request. It has a mask, a length, or both."""

    source: str
    identity: object  # JSON values that change whenever the label does
    image: Callable[[], Image] = field(repr=False)
    mask: Callable[[], Array | None] = field(default=lambda: None, repr=False)
    classes: tuple[bool, ...] = ALL_CLASSES  # for each, whether the mask marks it
    given_length: Length | None = field(default=None, repr=False)

    def length(self) -> Length | None:
        """The one that was given, or else the mask's. An open canal has none, and nor has other anatomy."""
        mask = None if self.given_length else self.mask()
        if mask is None:
            return self.given_length
        result = measure_mask(mask, pixel_aspect=self.image().pixel_aspect)
        return Length(result.trace, result.length_px) if result.trace is not None and result.length_px else None


def label_of_case(case: Case) -> Label:
    return Label(
        case.name,
        digest=case.digest,
        patient=case.patient,
        split=case.split,
        source=MASK,
        identity=[case.mask_digest, case.labelled],
        image=case.image,
        mask=case.mask,
        classes=case.labelled,
    )


def label_of_result(results: FinalResults, final: Final) -> Label:
    """From an image with a stored scan area: its review if it has one, and otherwise its calipers."""
    record = final.record
    label = partial(
        Label,
        record.file,
        digest=record.content_hash,
        patient=final.automatic.facts.patient_key or "",
        image=partial(_stored_scan, results, final),
    )
    if not final.review:
        calipers = final.sonographer
        assert calipers.px and calipers.kind
        length = Length(calipers.ora, calipers.px, calipers.kind)
        return label(source=CALIPERS, identity=[record.frame, calipers.ora.tolist()], given_length=length)
    trace = final.review.trace
    length_px = final.measures.length_px
    return label(
        source=REVIEW,
        identity=[record.frame, final.review.revision],
        mask=lambda: results.finding(record).mask,
        given_length=Length(trace, length_px) if trace is not None and length_px else None,
    )


def _stored_scan(results: FinalResults, final: Final) -> Image:
    pixels = read_image(results.folder / final.record.outputs["scan-areas"]).pixels
    if pane := final.automatic.facts.pane:
        both_panes = pixels
        pixels = np.zeros_like(both_panes)
        pixels[pane.slices] = both_panes[pane.slices]
    return Image(pixels, scale=final.scale, pixel_aspect=final.automatic.pixel_aspect)
