"""The measurements that are set against sonographers': finished results, or images that are measured for it."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import ScaleLike
from cervikit.core.images.readers import read_image
from cervikit.core.models.fingerprints import Seen, fingerprint
from cervikit.core.models.folder import ModelFolder
from cervikit.core.runs.inputs import search_inputs
from cervikit.core.runs.passed_over import PassedOver
from cervikit.core.runs.progress import Progress
from cervikit.ultrasound.commands.measure import measure
from cervikit.ultrasound.evaluation.cohort import Cohort, CohortFile, CohortVisit, Provenance
from cervikit.ultrasound.formats.scale_table import ScalesLike
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.review.finding import decode_png
from cervikit.ultrasound.segmentation.model import ModelLike, as_model
from cervikit.ultrasound.visits.identities import Identities, Identity, read_identities
from cervikit.ultrasound.visits.study import Study
from cervikit.ultrasound.visits.summary import Summary, summarise_file

_GREY_PER_CLASS = 40


@dataclass(frozen=True)
class Measured:
    results: FinalResults
    model: ModelFolder | None  # that made the results; None if it is not at hand
    originals: dict[str, Path] = field(default_factory=dict)  # the images by name, if they are at hand
    passed_over: list[PassedOver] = field(default_factory=list)

    @classmethod
    def of_results(cls, folder: Path, model: ModelLike) -> "Measured":
        """`model` only tells its training images, so it must be the one that made the results."""
        results = FinalResults(folder)
        candidate = as_model(model).folder
        hashes = {record.model_hash for record in results.records.values()}
        if all(map(candidate.has_hash, hashes)):
            return cls(results, candidate)
        if model is not None:
            raise CervikitError(
                f"{folder}: these are finished results that this model did not make; give the images instead"
            )
        return cls(results, model=None)

    @classmethod
    def of_images(
        cls,
        images: list[Path],
        out: Path,
        model: ModelLike,
        *,
        mm_per_pixel: ScaleLike | None,
        scales: ScalesLike | None,
        progress: Progress,
    ) -> "Measured":
        """Measure the images into `out`."""
        found = search_inputs(images)
        loaded = as_model(model)
        measure(found, out, model=loaded, mm_per_pixel=mm_per_pixel, scales=scales, prune=True, progress=progress)
        originals = {source.name: source.path for source in found.inputs}
        return cls(FinalResults(out), loaded.folder, originals, found.passed_over)

    def seen_in_training(self, final: Final) -> Seen:
        """Judged by the original still image and by the stored scan area, whichever are at hand."""
        record = final.record
        if not record.model_hash:
            return False  # a mask, which no model measured
        pictures = []
        if record.file in self.originals and not final.automatic.facts.in_sequence:
            pictures.append(self.originals[record.file])
        scan_area = self.results.automatic.path(record, "scan-areas")
        if scan_area and scan_area.exists():
            pictures.append(scan_area)
        if self.model is None or not pictures:
            return None
        return self.model.training_images.include(fingerprint(read_image(path).pixels) for path in pictures)

    def cohort(self, *, reviewed: bool) -> Cohort:
        """Unless `reviewed`, every length is as the model gave it: a rejection would hide its worst errors."""
        summaries = self.results.summaries
        if not reviewed:
            summaries = {name: _without_reviews(summary) for name, summary in summaries.items()}
        study_of = {name: self.results.study_number(summary.frames[0].record) for name, summary in summaries.items()}
        by_study: dict[int | None, list[Summary]] = defaultdict(list)
        for name, summary in summaries.items():
            by_study[study_of[name]].append(summary)

        identities = self._identities()
        visits: dict[int | None, CohortVisit] = {}
        for visit in self.results.visits:
            number = visit.study.number
            study = Study.of(number, visit.study.facts, by_study[number])
            origin = Provenance(study=number, patient=visit.patient, visit=visit.number, scanner=study.scanner)
            identity = identities.get(study.facts.key, Identity())
            visits[number] = CohortVisit(study=study, origin=origin, identity=identity)
        files = {}
        for name, summary in summaries.items():
            origin = visits[study_of[name]].origin if study_of[name] else Provenance()
            scanner = summary.frames[0].automatic.facts.scanner
            files[name] = CohortFile(summary=summary, origin=replace(origin, scanner=scanner))
        return Cohort(files, list(visits.values()))

    def scan(self, final: Final) -> Array | None:
        """The stored scan area, which has none of the screen's text; or the mask, if only that was measured."""
        for kind, gain in (("scan-areas", 1), ("masks", _GREY_PER_CLASS)):
            path = self.results.automatic.path(final.record, kind)
            if path and path.exists():
                return decode_png(path.read_bytes(), path) * gain
        return None

    def trace(self, final: Final) -> Array | None:
        """(N, 2) pixels. `final` is from `cohort`, and so has a review only if reviews count."""
        return final.finding(self.results.automatic).trace

    def _identities(self) -> Identities:
        """There are none without `measure --identify`, or once they were changed in studies.csv."""
        check = self.results.register.identity_check
        if not check:
            return {}
        return read_identities(self.results.folder / "studies.csv", check) or {}


def _without_reviews(summary: Summary) -> Summary:
    return summarise_file([Final.unreviewed(final.automatic) for final in summary.frames])
