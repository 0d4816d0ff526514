"""`evaluate` against sonographers: their calipers and reports, or a table of their lengths. It needs no masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import ScaleLike
from cervikit.core.runs.folder import RunFolder, command_of
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.ultrasound.commands.agreement_outputs import FILES, WORST, write_outputs
from cervikit.ultrasound.commands.measured import Measured
from cervikit.ultrasound.commands.reader_study import ReaderStudy, has_verdicts
from cervikit.ultrasound.evaluation import caveats
from cervikit.ultrasound.evaluation.agreement import AgreementSummary, Comparison
from cervikit.ultrasound.evaluation.caliper_pairing import pair_images_with_calipers, pair_visits_with_sonographers
from cervikit.ultrasound.evaluation.cohort import Cohort
from cervikit.ultrasound.evaluation.figures import IMAGE, VISIT, Figure, make_figures
from cervikit.ultrasound.evaluation.pairing import pair_images, pair_visits, pair_visits_of_images, with_listed_patients
from cervikit.ultrasound.evaluation.pairs import AS_DRAWN, CALIPER, ELSEWHERE, LENGTHS, LengthPair
from cervikit.ultrasound.evaluation.reader_agreement import RaterAgreement
from cervikit.ultrasound.evaluation.readings import BY_FILE, Readings, read_readings
from cervikit.ultrasound.evaluation.selection import TrainingPatients, with_copies_marked, with_summary_marked
from cervikit.ultrasound.evaluation.visit_index import VisitIndex
from cervikit.ultrasound.formats.scale_table import ScalesLike
from cervikit.ultrasound.results.final_results import COMMAND as MEASURE_COMMAND
from cervikit.ultrasound.segmentation.model import ModelLike

COMMAND = "ultrasound evaluate --lengths"
CALIPERS_COMMAND = "ultrasound evaluate RESULTS"
_MEASURED = "measured"


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """The result of `evaluate_calipers` or `evaluate_lengths`. Differences are cervikit's minus the sonographers'.

    Attributes:
        folder: The output folder.
        length: Which of cervikit's lengths was compared, in words.
        reviewed: Whether reviewers' corrections and rejections counted.
        by_image: The pairs, figures and summary by image. It has no pairs if the table was by visit.
        by_visit: The same by visit. It has no pairs if the results have no visits.
        readers: The rows of readers.csv: each reader against each other one, the model and the sonographer.
        notes: What heads the report.
    """

    folder: Path
    length: str
    reviewed: bool
    by_image: Comparison
    by_visit: Comparison
    readers: list[RaterAgreement]
    notes: list[str]

    @property
    def figures(self) -> list[Figure]:
        """The rows of figures.csv."""
        return self.by_image.figures + self.by_visit.figures

    @property
    def summary(self) -> AgreementSummary:
        """The counts, the bias and the limits of agreement: by image, or by visit if only visits had lengths."""
        return _leading(self.by_image, self.by_visit).summary

    @property
    def pairs(self) -> list[LengthPair]:
        """What `summary` is made from: every reading and image, or visit, compared or not."""
        return _leading(self.by_image, self.by_visit).pairs

    @cached_property
    def statistics(self) -> RowView:
        """`summary` as a dictionary. With fewer than two pairs it has only the counts."""
        return self.summary.known_values()

    @cached_property
    def rows(self) -> list[RowView]:
        """`pairs` as dictionaries."""
        return views(self.pairs)


@dataclass(frozen=True)
class _Paired:
    cohort: Cohort
    images: list[LengthPair]
    visits: list[LengthPair]
    notes: Sequence[str] = ()


def are_results(inputs: Paths) -> bool:
    """Whether the inputs are one folder of results from `measure`."""
    sources = as_paths(inputs)
    return len(sources) == 1 and command_of(sources[0]) == MEASURE_COMMAND


def evaluate_calipers(
    results: Path | str, out: Path | str, *, length: str = AS_DRAWN, reviewed: bool = False, model: ModelLike = None
) -> Agreement:
    """Compare the model's lengths with those that `measure` read from sonographers' calipers and reports.

    Readers who have reviewed the results are compared with one another, with the model and with the sonographers.

    Args:
        results: A folder of results from `measure`.
        out: The folder for the tables and the report.
        length: Ours to compare: "as-drawn" for the kind that the sonographer drew, or as for `evaluate_lengths`.
        reviewed: Count reviewers' corrections and rejections. The figures are then not the model's alone.
        model: The model that made the results, by default the bundled one. Its training patients are left out.

    Raises:
        CervikitError: If the results hold neither a sonographer's length nor a reader's verdict.
    """
    _check_length(length, list(LENGTHS))
    folder = RunFolder(out, CALIPERS_COMMAND, folders=[WORST], files=FILES)
    measured = Measured.of_results(Path(results), model)
    cohort = measured.cohort(reviewed=reviewed)
    images = pair_images_with_calipers(cohort, length)
    visits = pair_visits_with_sonographers(cohort, length)
    has_sonographers = any(pair.sonographer_source or pair.status == ELSEWHERE for pair in images + visits)
    if not has_sonographers and not has_verdicts(measured.results):
        raise CervikitError(
            f"{results}: no image here has a sonographer's length, from calipers or a report, and no reader has "
            "accepted or rejected one. cervikit 0.3.0 and earlier read no calipers or reports, so measure again if one "
            "of those made the results; or give a table as --lengths"
        )
    paired = _Paired(cohort, images, visits) if has_sonographers else _Paired(cohort, [], [])
    with folder:
        return _finish(folder, measured, paired, length, reviewed=reviewed)


def evaluate_lengths(
    inputs: Paths,
    lengths: TableLike,
    out: Path | str,
    *,
    length: str = CALIPER,
    reviewed: bool = True,
    model: ModelLike = None,
    mm_per_pixel: ScaleLike | None = None,
    scales: ScalesLike | None = None,
    progress: Progress = False,
) -> Agreement:
    """Compare cervikit's lengths with a table of sonographers'.

    The figures leave out the patients that the model learnt from, unless that would leave none.

    Args:
        inputs: Images, or one folder of results from `measure`.
        lengths: A table with `length_mm` or `length_cm`. It names images by `file`, and perhaps `frame`; or visits
            by `study`, by `patient` and `visit`, by `patient_id` and `date`, or by `accession`.
        out: The folder for the tables and the report.
        length: Ours to compare: "caliper", "traced", "straight" or "two-segment".
        reviewed: Count reviewers' corrections and rejections. False gives the model's own lengths.
        model: The model that measures the images, or that made the results. By default the bundled one.
        mm_per_pixel: The scale of images that have none.
        scales: Scales by file, as for `measure`.
        progress: True for a bar, or a function of the steps done and their total.

    Raises:
        CervikitError: If the table can't be read, or an option does not fit the inputs.
    """
    _check_length(length, [name for name in LENGTHS if name != AS_DRAWN])
    readings = read_readings(lengths)
    sources = as_paths(inputs)
    are_finished = are_results(sources)
    if are_finished and (mm_per_pixel is not None or scales is not None):
        raise CervikitError(
            f"{sources[0]}: these are finished results, so a scale can't apply; give the images instead"
        )
    if not are_finished and readings.key != BY_FILE:
        raise CervikitError(
            f"{readings.rows[0].place}: a table of visits needs a folder of results; run `measure` first"
        )
    with RunFolder(out, COMMAND, folders=[_MEASURED, WORST], files=FILES) as folder:
        if are_finished:
            measured = Measured.of_results(sources[0], model)
        else:
            measured = Measured.of_images(
                sources, folder.path / _MEASURED, model, mm_per_pixel=mm_per_pixel, scales=scales, progress=progress
            )
        paired = _pair_table(readings, measured.cohort(reviewed=reviewed), length)
        return _finish(folder, measured, paired, length, reviewed=reviewed)


def _check_length(length: str, choices: Sequence[str]) -> None:
    if length not in choices:
        raise CervikitError(f"expected the length to be one of {', '.join(choices)}, not {length!r}")


def _pair_table(readings: Readings, cohort: Cohort, length: str) -> _Paired:
    if readings.key == BY_FILE:
        cohort = with_listed_patients(cohort, readings)
        images = pair_images(readings, cohort, length)
        visits = pair_visits_of_images(images, cohort, length)
        return _Paired(cohort, images, visits, caveats.table_notes(images))
    index = VisitIndex(cohort.visits, readings)
    visits = pair_visits(readings, index, cohort, length)
    notes = caveats.table_notes(visits)
    if index.is_by_our_numbers:
        notes += caveats.numbering_notes(readings.key, visits)
    return _Paired(cohort, [], visits, notes)


def _finish(folder: RunFolder, measured: Measured, paired: _Paired, length: str, *, reviewed: bool) -> Agreement:
    training = TrainingPatients(paired.cohort, measured.seen_in_training)

    def compare(by: str, pairs: list[LengthPair]) -> Comparison:
        pairs = with_summary_marked(with_copies_marked(pairs, paired.cohort), training)
        return Comparison.of(by, pairs, make_figures(pairs, by), length)

    by_image = compare(IMAGE, paired.images)
    by_visit = compare(VISIT, paired.visits)
    leading = _leading(by_image, by_visit)
    notes = [
        *caveats.training_notes(leading, has_model=measured.model is not None),
        *(caveats.review_notes(by_image) or caveats.review_notes(by_visit)),
        *caveats.method_notes(measured.results.finals(), reviewed=reviewed),
        *paired.notes,
        *(caveats.data_notes(leading) if leading.pairs else ()),
        *write_passed_over(folder.path, measured.passed_over),
    ]
    readers = ReaderStudy.of(measured.results, paired.cohort, training)
    write_outputs(folder.path, by_image, by_visit, measured, paired.cohort, readers, reviewed=reviewed, notes=notes)
    folder.describe(
        model={"sha256": measured.model.hash} if measured.model else None,
        options={"length": length, "reviewed": reviewed},
        results=leading.summary.known_values(),
        passed_over=len(measured.passed_over),
    )
    return Agreement(
        folder=folder.path,
        length=LENGTHS[length],
        reviewed=reviewed,
        by_image=by_image,
        by_visit=by_visit,
        readers=readers.agreements,
        notes=notes,
    )


def _leading(by_image: Comparison, by_visit: Comparison) -> Comparison:
    return by_image if by_image.figures or (by_image.pairs and not by_visit.figures) else by_visit
