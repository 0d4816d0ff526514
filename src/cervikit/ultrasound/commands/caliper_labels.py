"""The data of `train --from-calipers`: scans, results of `measure` with their reviews, and labelled sets."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.patients import patient_table_in, with_patients
from cervikit.core.datasets.reading import pixel_digest
from cervikit.core.files import hash_file
from cervikit.core.images.readers import read_single_frame
from cervikit.core.runs.passed_over import PassedOver
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import FAILED
from cervikit.ultrasound.commands.measure import measure
from cervikit.ultrasound.measurement.from_image import BOTH_PANES
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import ACCEPTED, MEASURED, Final
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.training.labels import REVIEW, Label, label_of_result
from cervikit.ultrasound.visits.summary import Summary

log = logging.getLogger(__name__)

NO_LABEL = "it has no calipers and no review"


def measure_scans(scans: Sequence[Path], out: Path, model: Model, progress: Progress) -> FinalResults:
    log.info("measuring the scans, and reading their calipers")
    measure(scans, out, model=model.folder.path, prune=True, progress=progress)
    return FinalResults(out)


@dataclass
class _File:
    """One content, however many folders or names it has."""

    name: str
    patient: str
    pictures: list[Path] = field(default_factory=list)
    label: Label | None = None
    why_not: str = NO_LABEL
    is_reviewed: bool = False


class CaliperLabels:
    """One label for each file. A review goes before calipers, and a rejection leaves the file out."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}  # by content
        self._names: set[str] = set()
        self._copies: list[PassedOver] = []

    def add(self, results: FinalResults) -> None:
        firsts = [summary.frames[0] for summary in results.summaries.values()]
        # Each folder salts its own patient keys, so its patients are recognised by the files that it shares.
        shared = [first for first in firsts if first.record.content_hash in self._files]
        known = {_patient_of(first): self._files[first.record.content_hash].patient for first in shared}
        for first, summary in zip(firsts, results.summaries.values(), strict=True):
            record = first.record
            content = record.content_hash or record.key  # a file that could not be opened has none
            if content not in self._files:
                patient = _patient_of(first) and (known.get(_patient_of(first)) or _patient_of(first))
                name = f"{results.folder.resolve().name}/{record.file}" if record.file in self._names else record.file
                self._files[content] = _File(name, patient)
                self._names.add(name)
            elif record.content_hash and results.copies(record)[0] != record.file:
                self._copies.append(PassedOver(record.file, f"it is a copy of {self._files[content].name}"))
            self._label(self._files[content], results, summary)

    def labels(self, folders: Sequence[Path]) -> list[Label]:
        """With the patients that a table in one of these folders gives."""
        labels = [
            replace(file.label, name=file.name, patient=file.patient) for file in self._files.values() if file.label
        ]
        for table in filter(None, map(patient_table_in, folders)):
            labels = with_patients(labels, table, None, prefix=f"{table.parent}/") if labels else []
        return labels

    @property
    def unused(self) -> list[PassedOver]:
        return [PassedOver(file.name, file.why_not) for file in self._files.values() if not file.label] + self._copies

    def linked(self, cases: Sequence[Case], labels: Sequence[Label]) -> list[Case]:
        """The cases, with the patients of the scans that they are, or were exported from, so that none can leak."""
        if not cases:
            return []
        by_name = {label.name: label.patient for label in labels}
        by_digest: dict[str, tuple[str, str]] = {}  # the content and the patient
        for content, file in self._files.items():
            digests = [content, *(pixel_digest(read_single_frame(path)) for path in file.pictures)]
            by_digest |= dict.fromkeys(digests, (content, by_name.get(file.name, file.patient)))
        found = [by_digest.get(case.digest) or by_digest.get(hash_file(case.entry.path)) for case in cases]
        patients = {case.patient: scan[1] for case, scan in zip(cases, found, strict=True) if scan and case.patient}
        return [
            replace(case, digest=scan[0] if scan else case.digest, patient=patients.get(case.patient) or case.patient)
            for case, scan in zip(cases, found, strict=True)
        ]

    @staticmethod
    def _label(file: _File, results: FinalResults, summary: Summary) -> None:
        pictured = [final for final in summary.frames if "scan-areas" in final.record.outputs]
        reviewed = [final for final in pictured if final.state == ACCEPTED and final.status == MEASURED]
        with_calipers = [final for final in pictured if final is summary.with_calipers and not final.state]
        file.pictures += [results.folder / final.record.outputs["scan-areas"] for final in reviewed or pictured[:1]]
        if file.is_reviewed:
            return
        if reviewed or with_calipers:
            chosen = summary.chosen if summary.chosen in reviewed else None
            file.label = label_of_result(results, chosen or (reviewed or with_calipers)[-1])
            file.is_reviewed = file.label.source == REVIEW
        elif summary.shown.state or summary.is_rejected:
            file.label = None
            file.is_reviewed = True
            file.why_not = summary.shown.reason or "its correction was not accepted"
        elif summary.shown.status == FAILED or summary.shown.reason == BOTH_PANES:
            file.why_not = summary.shown.reason
        else:
            file.why_not = summary.shown.sonographer.note or NO_LABEL


def _patient_of(final: Final) -> str:
    return final.automatic.facts.patient_key or ""
