"""`evaluate --lengths`: measured lengths against sonographers'. It needs a table of theirs, and no masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import ScaleLike
from cervikit.core.models.held_out import seen_notes
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder, command_of
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.core.tables.writing import write_rows
from cervikit.ultrasound.commands.measured import Measured
from cervikit.ultrasound.evaluation.agreement import (
    COMPARED,
    AgreementSummary,
    ComparedLengths,
    LengthPair,
    summarise_agreement,
)
from cervikit.ultrasound.evaluation.pairing import pair_lengths
from cervikit.ultrasound.evaluation.plots import plot_agreement
from cervikit.ultrasound.evaluation.readings import read_readings
from cervikit.ultrasound.formats.scale_table import ScalesLike
from cervikit.ultrasound.results.final_results import COMMAND as MEASURE_COMMAND
from cervikit.ultrasound.segmentation.model import ModelLike

COMMAND = "ultrasound evaluate --lengths"
_MEASURED = "measured"
_TABLE = "agreement.csv"
_PLOT = "agreement.png"


@dataclass(frozen=True)
class _Length:
    column: str  # of measurements.csv
    description: str


_LENGTHS = {
    "caliper": _Length("caliper_mm", "caliper length (straight, or in two segments where the canal is curved)"),
    "traced": _Length("length_mm", "traced length"),
    "straight": _Length("straight_mm", "straight length"),
    "two-segment": _Length("two_segment_mm", "two-segment length"),
}


@dataclass(frozen=True)
class Agreement:
    """The result of `evaluate_lengths`. Differences are cervikit's minus the sonographers' mean.

    Attributes:
        folder: The output folder.
        length: Which of cervikit's lengths was compared, in words.
        summary: The counts, the bias and the limits of agreement.
        pairs: The rows of agreement.csv: every reading and image, compared or not.
        notes: What heads the report.
    """

    folder: Path
    length: str
    summary: AgreementSummary
    pairs: list[LengthPair]
    notes: list[str]

    @cached_property
    def statistics(self) -> RowView:
        """`summary` as a dictionary. With fewer than two pairs it has only the counts."""
        return self.summary.known_values()

    @cached_property
    def rows(self) -> list[RowView]:
        """`pairs` as dictionaries."""
        return views(self.pairs)


def evaluate_lengths(
    inputs: Paths,
    lengths: TableLike,
    out: Path | str,
    *,
    length: str = "caliper",
    model: ModelLike = None,
    mm_per_pixel: ScaleLike | None = None,
    scales: ScalesLike | None = None,
    progress: Progress = False,
) -> Agreement:
    """Compare cervikit's lengths with sonographers'. A reviewer's correction is the length that counts.

    The statistics leave out the images that the model learnt from, unless that would leave none.

    Args:
        inputs: Images, or one folder of results from `measure`.
        lengths: A table with `file` and `length_mm` or `length_cm`, and perhaps `frame`.
        out: The folder for agreement.csv and the report.
        length: Ours to compare: "caliper", "traced", "straight" or "two-segment".
        model: The model that measures the images, or that made the results. By default the bundled one.
        mm_per_pixel: The scale of images that have none.
        scales: Scales by file, as for `measure`.
        progress: True for a bar, or a function of the steps done and their total.

    Raises:
        CervikitError: If the table can't be read, or an option does not fit the inputs.
    """
    if length not in _LENGTHS:
        raise CervikitError(f"expected the length to be one of {', '.join(_LENGTHS)}, not {length!r}")
    chosen = _LENGTHS[length]
    readings = read_readings(lengths)
    sources = as_paths(inputs)
    are_results = len(sources) == 1 and command_of(sources[0]) == MEASURE_COMMAND
    if are_results and (mm_per_pixel is not None or scales is not None):
        raise CervikitError(
            f"{sources[0]}: these are finished results, so a scale can't apply; give the images instead"
        )
    with RunFolder(out, COMMAND, folders=[_MEASURED], files=[_TABLE, _PLOT]) as folder:
        if are_results:
            measured = Measured.of_results(sources[0], model)
        else:
            measured = Measured.of_images(
                sources, folder.path / _MEASURED, model, mm_per_pixel=mm_per_pixel, scales=scales, progress=progress
            )
        pairs = pair_lengths(readings, measured.results.summaries, chosen.column, measured.seen_in_training)
        summary = summarise_agreement(pairs, length)
        notes = _training_notes(pairs, measured) + write_passed_over(folder.path, measured.passed_over)

        write_rows(folder.path / _TABLE, LengthPair, pairs)
        plot_agreement(ComparedLengths.of(pairs), summary.differences, folder.path / _PLOT)
        write_report(
            folder.path,
            "ultrasound/agreement.html",
            title="Agreement with sonographers",
            notes=notes,
            summary=summary,
            left_out=[pair for pair in pairs if pair.status != COMPARED],
            length=chosen.description,
        )
        folder.describe(
            options={"length": length}, results=summary.known_values(), passed_over=len(measured.passed_over)
        )
    return Agreement(folder.path, chosen.description, summary, pairs, notes)


def _training_notes(pairs: Sequence[LengthPair], measured: Measured) -> list[str]:
    compared = [pair for pair in pairs if pair.status == COMPARED]
    if measured.model is None and any(pair.seen_in_training is None for pair in compared):
        return [
            "It is unknown whether the model was trained on these images. "
            "To find out, give the model that made the results as --model."
        ]
    return seen_notes({"the model": compared})
