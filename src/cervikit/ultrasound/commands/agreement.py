"""Agreement between measured lengths and sonographers'. It needs a table of theirs, and no masks."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import ScaleLike
from cervikit.core.models.held_out import IMAGE_COLUMNS, count_seen, mark_in_summary, seen_notes
from cervikit.core.reports.html import write_report
from cervikit.core.reports.plots import panels, save_figure
from cervikit.core.runs.folder import RunFolder, command_of
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.matching import FILE_COLUMN, FileIndex
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.reading import Row as TableRow
from cervikit.core.tables.reading import read_table
from cervikit.core.tables.writing import write_table
from cervikit.ultrasound.commands.measured import Measured
from cervikit.ultrasound.evaluation.scores import Row
from cervikit.ultrasound.evaluation.statistics import wilcoxon_p
from cervikit.ultrasound.formats.scale_table import ScalesLike
from cervikit.ultrasound.geometry.plausibility import LONGEST_MM
from cervikit.ultrasound.results.final_results import COMMAND
from cervikit.ultrasound.segmentation.model import Model

LENGTHS = {
    "caliper": ("caliper_mm", "caliper length (straight, or in two segments where the canal is curved)"),
    "traced": ("length_mm", "traced length"),
    "straight": ("straight_mm", "straight length"),
    "two-segment": ("two_segment_mm", "two-segment length"),
}
_UNITS = {"length_mm": 1, "length_cm": 10}
_TABLE_COLUMNS = {
    **{f"length_{unit}": (f"cervical length {unit}", f"cl {unit}", f"sonographer {unit}") for unit in ("mm", "cm")},
    "frame": (),
}
_COLUMNS = (
    "file",
    "frame",
    "status",
    "reason",
    "sonographer_mm",
    "readings",
    "measured_mm",
    "difference_mm",
    "percent_error",
    "review",
    *IMAGE_COLUMNS,
)


@dataclass(frozen=True)
class Agreement:
    """Differences are cervikit's minus the sonographers' mean. `rows` has every row and image, compared or not."""

    folder: Path
    length: str
    statistics: Row
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


def evaluate_lengths(
    inputs: Paths,
    lengths: TableLike,
    out: Path | str,
    *,
    length: str = "caliper",
    model: Model | Path | str | None = None,
    mm_per_pixel: ScaleLike | None = None,
    scales: ScalesLike | None = None,
    progress: bool = False,
) -> Agreement:
    """`inputs` are images, or one folder of results from `measure`.

    The statistics leave out the images that the model learnt from, unless that would leave none.
    """
    if length not in LENGTHS:
        raise CervikitError(f"expected the length to be one of {', '.join(LENGTHS)}, not {length!r}")
    table, sources = read_table(lengths, FILE_COLUMN, _TABLE_COLUMNS), as_paths(inputs)
    if not any(_UNITS.keys() & row.cells.keys() for row in table):
        raise CervikitError(
            f"{table[0].place if table else lengths}: expected lengths in a column length_mm or length_cm"
        )
    readings = [(row, _reading(row)) for row in table]
    finished = len(sources) == 1 and command_of(sources[0]) == COMMAND
    if finished and (mm_per_pixel is not None or scales is not None):
        raise CervikitError(
            f"{sources[0]}: these are finished results, so a scale can't apply; give the images instead"
        )
    with RunFolder(
        out, "ultrasound evaluate --lengths", folders=["measured"], files=["agreement.csv", "agreement.png"]
    ) as folder:
        if finished:
            measured = Measured.of_results(sources[0], model)
        else:
            measured = Measured.of_images(
                sources, folder.path / "measured", model, mm_per_pixel=mm_per_pixel, scales=scales, progress=progress
            )
        column, description = LENGTHS[length]
        rows = _paired(readings, measured, column)
        compared = [row for row in rows if row["status"] == "compared"]
        left_out = [row for row in rows if row["status"] != "compared"]
        mark_in_summary([compared])
        ours = np.array([row["measured_mm"] for row in compared if row["in_summary"]])
        theirs = np.array([row["sonographer_mm"] for row in compared if row["in_summary"]])
        counts = {"length": length, "compared": len(ours), "not_compared": len(left_out)}
        statistics = counts | count_seen(compared) | _statistics(ours, theirs)
        notes = _training_notes(compared, measured) + write_passed_over(folder.path, measured.passed_over)
        write_table(folder.path / "agreement.csv", _COLUMNS, rows)
        _plot(ours, theirs, statistics, folder.path / "agreement.png")
        write_report(
            folder.path,
            "ultrasound/agreement.html",
            title="Agreement with sonographers",
            notes=notes,
            statistics=statistics,
            left_out=left_out,
            length=description,
        )
        folder.describe(options={"length": length}, results=statistics, passed_over=len(measured.passed_over))
        return Agreement(folder.path, description, statistics, rows, notes)


def _training_notes(compared: list[Row], measured: Measured) -> list[str]:
    if measured.model is None and any(row["seen_in_training"] is None for row in compared):
        return [
            "It is unknown whether the model was trained on these images. "
            "To find out, give the model that made the results as --model."
        ]
    return seen_notes({"the model": compared})


def _reading(row: TableRow) -> float | None:
    for column, factor in _UNITS.items():
        if (value := row.number(column, column[-2:])) is not None:
            return value * factor
    return None


def _paired(readings: list[tuple[TableRow, float | None]], measured: Measured, column: str) -> list[Row]:
    """Each reading beside the final result: the review where there is one."""
    results = measured.results
    frames = {
        file: {final.record.frame: final for final in summary.frames} for file, summary in results.summaries.items()
    }
    index = FileIndex(frames)
    rows: list[Row] = []
    by_image: dict[tuple[str, int | None], list[float]] = defaultdict(list)
    for typed, value in readings:
        name, frame = index.find(typed.text("file"), typed.place), typed.number("frame")
        if name is None or value is None or (frame is not None and frame not in frames[name]):
            reason = "the row gives no length" if value is None else "no such image or frame was measured"
            rows.append({"file": typed.text("file"), "status": "unmatched", "reason": reason, "sonographer_mm": value})
        elif not 0 <= value <= LONGEST_MM + 25:
            raise CervikitError(f"{typed.place}: {value:g} mm is not a cervical length; check the column's unit")
        else:
            by_image[name, None if frame is None else int(frame)].append(value)
    for (name, number), values in by_image.items():
        final = results.summaries[name].shown if number is None else frames[name][number]
        theirs = float(np.mean(values))
        row: Row = {"file": name, "frame": final.record.frame, "status": final.status, "reason": final.reason}
        row |= {"review": final.state, "sonographer_mm": theirs, "readings": len(values)}
        if (ours := final.values.get(column)) is not None:
            row |= {"status": "compared", "measured_mm": ours, "difference_mm": ours - theirs}
            row["percent_error"] = 100 * (ours - theirs) / theirs if theirs else None
            row["seen_in_training"] = measured.seen_in_training(final.record)
        elif final.status == "measured":
            row |= {"status": "no scale", "reason": "the image has no scale, so its length is in pixels"}
        rows.append(row)
    listed = {name for name, _ in by_image}
    return rows + [
        {"file": name, "status": "unmatched", "reason": "the table has no length for it"}
        for name in frames
        if name not in listed
    ]


def _statistics(ours: Array, theirs: Array) -> Row:
    if len(ours) < 2:
        return {}
    differences = ours - theirs
    bias, spread = float(differences.mean()), float(differences.std(ddof=1))
    percent = 100 * differences[theirs > 0] / theirs[theirs > 0]
    return {
        "bias_mm": bias,
        "lower_limit_mm": bias - 1.96 * spread,
        "upper_limit_mm": bias + 1.96 * spread,
        "mean_absolute_error_mm": float(np.abs(differences).mean()),
        "mean_percent_error": float(percent.mean()) if len(percent) else None,
        "mean_absolute_percent_error": float(np.abs(percent).mean()) if len(percent) else None,
        "wilcoxon_p": wilcoxon_p(differences.round(6)),
    }


def _plot(ours: Array, theirs: Array, statistics: Row, path: Path) -> None:
    figure, (scatter, bland_altman, errors) = panels(3)
    scatter.scatter(theirs, ours, s=14)
    scatter.axline((25, 25), slope=1, color="grey", linewidth=1)
    scatter.set(title="Lengths", xlabel="Sonographer (mm)", ylabel="cervikit (mm)")
    bland_altman.scatter((ours + theirs) / 2, ours - theirs, s=14)
    for name, style in (("bias_mm", "-"), ("lower_limit_mm", "--"), ("upper_limit_mm", "--")):
        if name in statistics:
            bland_altman.axhline(statistics[name], color="grey", linestyle=style, linewidth=1)
    bland_altman.set(title="Bland-Altman", xlabel="Mean of the two (mm)", ylabel="cervikit − sonographer (mm)")
    errors.hist(100 * (ours - theirs)[theirs > 0] / theirs[theirs > 0], bins=15)
    errors.set(title="Percent error", xlabel="% of the sonographer's length", ylabel="Images")
    save_figure(figure, path)
