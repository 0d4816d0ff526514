"""Accepted images as a set that `ultrasound train` takes. It is made to be shared, so it names nobody."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cervikit.core.errors import CervikitError
from cervikit.core.files import write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.tables.writing import table_text
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import CORRECTED, DISPUTED, MEASURED, REJECTED, Final

_ABOUT = """Images that a reviewer accepted in cervikit, showing the scan area alone.
Masks: 0 background, 1 anterior, 2 posterior, 3 canal, 4 bladder. They began as a model's.
Patients come from DICOM headers. {unknown} images had none and count as one patient a file:
if two of those are of one patient, correct patients.csv before training, or the split will leak.
Faint text over the echoes can survive, so look at the images before you share them.
"""
_MIN_PATIENTS_TO_SPLIT = 3
_NOT_ACCEPTED = {CORRECTED: "corrected, but not accepted", DISPUTED: "the readers disagree", REJECTED: "rejected"}


@dataclass(frozen=True)
class _Example:
    final: Final
    mask_png: bytes

    @property
    def known_patient(self) -> str | None:
        facts = self.final.automatic.facts
        return facts.patient_key or facts.study_key

    @property
    def patient(self) -> str:
        return self.known_patient or self.final.record.content_hash


@dataclass(frozen=True)
class TrainingSet:
    """What would be exported. `left_out` counts the other reviewed images, by the reason."""

    folder: Path
    examples: list[_Example]
    left_out: Counter[str]

    @classmethod
    def of(cls, results: FinalResults) -> Self:
        examples = []
        left_out: Counter[str] = Counter()
        for final in _reviewed(results):
            if final.state in _NOT_ACCEPTED:
                left_out[_NOT_ACCEPTED[final.state]] += 1
            elif final.status != MEASURED:
                left_out["without a length"] += 1
            elif "scan-areas" not in final.record.outputs:
                left_out["without a scan"] += 1
            elif (mask := results.finding(final.record).mask) is None:
                left_out["no mask fits the trace"] += 1
            else:
                examples.append(_Example(final, encode_png(mask)))
        return cls(results.folder, examples, left_out)

    @property
    def patients(self) -> int:
        """Those that are known."""
        return len({example.known_patient for example in self.examples} - {None})

    @property
    def without_patient(self) -> int:
        return sum(example.known_patient is None for example in self.examples)

    @property
    def corrected(self) -> int:
        return sum(bool(example.final.review and example.final.review.corrected) for example in self.examples)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each file's name and content."""
        if not self.examples:
            raise CervikitError("no image with a scan and a mask has been accepted yet")
        numbers: dict[str, int] = {}
        rows = []
        for image, example in enumerate(self.examples, 1):
            name = f"image{image:05d}.png"
            patient = numbers.setdefault(example.patient, len(numbers) + 1)
            rows.append({"file": name, "patient": patient, "split": "train"})
            yield f"images/{name}", (self.folder / example.final.record.outputs["scan-areas"]).read_bytes()
            yield f"masks/{name}", example.mask_png
        columns = ["file", "patient"]
        if len(numbers) < _MIN_PATIENTS_TO_SPLIT:
            columns.append("split")
        yield "patients.csv", table_text(columns, rows).encode()
        yield "README.txt", _ABOUT.format(unknown=self.without_patient).encode()


def export_dataset(results: FinalResults | Path | str, out: Path | str) -> None:
    """Write the accepted images, numbered and with their masks, for `ultrasound train`.

    Args:
        results: A folder that `measure` wrote.
        out: A new or empty folder.

    Raises:
        CervikitError: If `out` is not empty, or no image with a mask has been accepted.
    """
    if Path(out).exists() and any(Path(out).iterdir()):
        raise CervikitError(f"{out}: the folder is not empty; choose a new one")
    opened = results if isinstance(results, FinalResults) else FinalResults(results)
    for name, content in TrainingSet.of(opened).files():
        write_atomically(Path(out) / name, content)


def _reviewed(results: FinalResults) -> list[Final]:
    """Copies of an image that share a review count once, and so does a disputed cine."""
    distinct: dict[Path | str, Final] = {}
    for final in results.finals():
        if final.state:
            distinct.setdefault(final.review.path if final.review else final.record.content_hash, final)
    return list(distinct.values())
