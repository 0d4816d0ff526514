"""A sequence in a results folder, opened to be looked at and drawn on."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cervikit.colposcopy.alignment.folder import reference_pixels
from cervikit.colposcopy.alignment.groundwork import GROUNDWORK, read_groundwork
from cervikit.colposcopy.alignment.results import DONE, LESIONS_MASK, SequenceResult
from cervikit.colposcopy.alignment.stored import read_result
from cervikit.colposcopy.lesions.shape import Point
from cervikit.colposcopy.photo import size_of
from cervikit.colposcopy.review.regions import DrawnRegion, DrawnRegions, read_drawn_regions
from cervikit.colposcopy.review.store import Review, ReviewStore, digest_of
from cervikit.colposcopy.review.strokes import region_mask
from cervikit.colposcopy.whitening.analysis import measure_regions
from cervikit.colposcopy.whitening.curves import CERVIX_MASK, on_grid, open_stack
from cervikit.colposcopy.whitening.regions import CERVIX
from cervikit.colposcopy.whitening.result import CurvePoint, Whitening
from cervikit.colposcopy.whitening.timeline import Timeline
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_json
from cervikit.core.images.readers import read_single_frame
from cervikit.core.runs.folder import locked
from cervikit.core.runs.records import Record
from cervikit.core.signature import Signature


class OutOfDate(CervikitError):
    """The sequence is no longer as the reader saw it."""

    def __init__(self) -> None:
        super().__init__("this sequence was changed elsewhere, perhaps in another tab, so your change was not saved")


@dataclass(frozen=True)
class FinishedSequence:
    results: Path
    record: Record

    @cached_property
    def result(self) -> SequenceResult:
        return read_result(self.record)

    @property
    def folder(self) -> Path:
        return self.results / self.record.file

    @property
    def version(self) -> str:
        """Changes with each correction, and with each run that gives another result."""
        return hash_json(self.record.values)[:24]

    @property
    def has_groundwork(self) -> bool:
        """Releases up to 0.4.0 kept none."""
        return f"{self.record.file}/{GROUNDWORK}" in self.record.outputs

    @cached_property
    def reference_digest(self) -> str | None:
        """Early releases stored none."""
        if self.result.status != DONE:
            return None
        return self.result.reference_digest or digest_of(reference_pixels(self.results, self.result))

    def cervix(self) -> Array:
        return self._mask(CERVIX_MASK)

    def lesions(self) -> Array:
        """Numbered. It is all zero if there is none, or if they could not be searched for."""
        return self._mask(LESIONS_MASK)

    def _mask(self, name: str) -> Array:
        """Empty if the file has gone or has been edited, since the numbers are then not its own."""
        assert self.result.size
        path = self.folder / name
        if f"{self.record.file}/{name}" in self.record.outputs and path.exists():
            values = read_single_frame(path).values
            written = self.result.mask_digests.get(name)
            if written is None or written.pixels == digest_of(values):
                return values
        return np.zeros(self.result.size[::-1], np.uint8)

    def reviews(self) -> ReviewStore:
        """Those of any of its frames."""
        file_hashes = (self.result.file_hashes or {}).values()
        return ReviewStore(self.results, about={self.result.name, self.reference_digest, *file_hashes})

    def save_regions(self, regions: Sequence[DrawnRegion], *, reader: str, version: str) -> None:
        """They replace this reader's. Raises OutOfDate unless hers are still of this `version`."""
        with locked(self.results):
            drawn = self.drawn_regions(reader)
            if drawn.version != version:
                raise OutOfDate
            drawn.replaced_by(regions, self.names_of_run).save(self.results)

    @property
    def names_of_run(self) -> list[str]:
        """Of the regions that the run itself measured."""
        return [summary.region for summary in self.result.whitening.regions] if self.result.whitening else [CERVIX]

    def drawn_regions(self, reader: str) -> DrawnRegions:
        """Hers, on this reference. One gives way if a later run has taken its name for a region of its own."""
        for drawn in read_drawn_regions(self.results, reader):
            if drawn.place.reference_digest == self.reference_digest:
                return drawn.apart_from(self.names_of_run)
        place = Review(
            sequence=self.result.name,
            file_hash=self.result.reference_file_hash or "",
            reference_digest=self.reference_digest or "",
            frame=self.result.reference,
            signature=Signature(reader),
        )
        return DrawnRegions(place=place, regions=[])

    def notes_on_idle_work(self, store: ReviewStore, reader: str) -> Iterator[str]:
        """What was drawn on a frame of this sequence that is no reference now."""
        corrections = [review for review in store.final.values() if review.corrected]
        regions = [drawn.place for drawn in read_drawn_regions(self.results, reader) if drawn.regions]
        for what, reviews in (("Corrections", corrections), ("Your regions", regions)):
            for review in reviews:
                if review.reference_digest != self.reference_digest and (frame := self._frame_of(review)):
                    yield f"{what} on {frame} are kept, and hold again when it is the reference"

    def _frame_of(self, review: Review) -> str | None:
        """In words. None if the review is of another sequence."""
        hashes = self.result.file_hashes or {}
        file = next((name for name, content in hashes.items() if content == review.file_hash), None)
        if file is None:
            return "a photo that is no longer here" if review.sequence == self.result.name else None
        if len(hashes) > 1:
            return file
        return "another frame" if review.frame is None else f"frame {review.frame}"

    def whitening_with(self, regions: Mapping[str, Sequence[Point]]) -> Whitening:
        """The run's own curves, and then those of these regions. Raises CervikitError if it has none."""
        whitening = self.result.whitening
        if whitening is None or self.result.size is None:
            raise CervikitError("this sequence has no whitening curves")
        if not regions:
            return whitening
        stack = open_stack(self.folder)
        masks = {
            name: on_grid(region_mask(points, self.result.size, self.result.pixel_aspect), size_of(stack[0]))
            for name, points in regions.items()
        }
        of_cervix = [point for point in whitening.curves if point.region == CERVIX]
        in_unknown_light = {point.frame for point in of_cervix if point.coverage is None}
        curves, summaries = measure_regions(masks, stack, self._timeline(of_cervix, whitening), in_unknown_light)
        return replace(whitening, curves=whitening.curves + curves, regions=whitening.regions + summaries)

    def curve_of(self, points: Sequence[Point], frame: int | None) -> list[CurvePoint]:
        """Of a region that was drawn on this frame. Raises CervikitError if it has no value at all."""
        if frame is not None and not any(other.frame == frame and other.output for other in self.result.frames):
            raise CervikitError("this frame is not aligned, so no place in it has a curve")
        curve = [point for point in self.whitening_with({"": points}).curves if point.region == ""]
        if all(point.whitening is None for point in curve):
            raise CervikitError(
                "nothing can be measured there: it is outside the cervix, in glare, or too dark. Choose another place"
            )
        return curve

    def _timeline(self, of_cervix: list[CurvePoint], whitening: Whitening) -> Timeline:
        timeline = read_groundwork(self.results, self.result.name).timeline if self.has_groundwork else None
        if isinstance(timeline, Timeline):
            return timeline
        # A record does not say which of the other frames were lost, so all count: a peak is withheld rather than low.
        times = {point.frame: point.time for point in of_cervix}
        after_acid = sorted(point.frame for point in of_cervix if point.time >= 0 and not point.baseline)
        others = sorted(frame.frame for frame in self.result.frames if frame.frame not in times)
        return Timeline(
            times=times,
            baseline=[point.frame for point in of_cervix if point.baseline],
            gaps=[bisect(after_acid, frame) for frame in others],
            relative_to=whitening.relative_to,
            in_seconds=whitening.time_unit == "seconds",
        )
