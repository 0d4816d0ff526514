"""The tables, pictures and report of a comparison with sonographers."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.arrays import Array
from cervikit.core.files import write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.reports.html import write_report
from cervikit.core.tables.writing import write_rows
from cervikit.ultrasound.commands import reader_study
from cervikit.ultrasound.commands.measured import Measured
from cervikit.ultrasound.evaluation.agreement import Comparison
from cervikit.ultrasound.evaluation.cohort import Cohort
from cervikit.ultrasound.evaluation.figures import IMAGE, VISIT, Figure
from cervikit.ultrasound.evaluation.pairs import COMPARED, LENGTHS, UNMATCHED, LengthPair, line_name
from cervikit.ultrasound.evaluation.plots import plot_agreement
from cervikit.ultrasound.evaluation.selection import final_of
from cervikit.ultrasound.evaluation.worst_cases import OURS, THEIRS, draw_case, worst_cases
from cervikit.ultrasound.geometry.shape import trace_lines
from cervikit.ultrasound.review.final import MEASURED, Final

WORST = "worst"
_STEMS = {IMAGE: "agreement", VISIT: "agreement_visits"}
_FIGURES = "figures.csv"
FILES = (_FIGURES, *reader_study.FILES, *(f"{stem}{suffix}" for stem in _STEMS.values() for suffix in (".csv", ".png")))


@dataclass(frozen=True)
class _Case:
    pair: LengthPair
    picture: str | None  # below the output folder


@dataclass(frozen=True, kw_only=True)
class _Section:
    """The report's part by image, or by visit."""

    comparison: Comparison
    stem: str
    figures: dict[str, dict[str, Figure]]  # by scanner, then by name
    cases: dict[str, list[_Case]]  # by heading
    reasons: list[tuple[tuple[str, str], int]]  # each status and reason of those not compared, with its count
    lost: list[LengthPair]  # those of them that have a sonographer's length


def write_outputs(
    folder: Path,
    by_image: Comparison,
    by_visit: Comparison,
    measured: Measured,
    cohort: Cohort,
    readers: reader_study.ReaderStudy,
    *,
    reviewed: bool,
    notes: list[str],
) -> None:
    for earlier in (folder / WORST).glob("*.png"):
        earlier.unlink()
    write_rows(folder / _FIGURES, Figure, by_image.figures + by_visit.figures)
    readers.write(folder)
    sections = []
    for comparison in (by_image, by_visit):
        stem = _STEMS[comparison.by]
        write_rows(folder / f"{stem}.csv", LengthPair, comparison.pairs)
        if comparison.pairs:
            plot_agreement(comparison, folder / f"{stem}.png")
            sections.append(_section(comparison, _write_cases(folder, comparison, measured, cohort)))
        else:
            (folder / f"{stem}.png").unlink(missing_ok=True)
    write_report(
        folder,
        "ultrasound/agreement.html",
        title="Agreement with sonographers" if sections else "Agreement of readers",
        readers=readers,
        notes=notes,
        sections=sections,
        length=LENGTHS[by_image.summary.length],
        reviewed=reviewed,
        ours=OURS,
        theirs=THEIRS,
    )


def _section(comparison: Comparison, cases: dict[str, list[_Case]]) -> _Section:
    figures: dict[str, dict[str, Figure]] = {}
    for figure in comparison.figures:
        figures.setdefault(figure.scanner, {})[figure.figure] = figure
    not_compared = [pair for pair in comparison.pairs if pair.status != COMPARED]
    reasons = Counter((pair.status, pair.reason) for pair in not_compared if pair.sonographer_mm is None)
    return _Section(
        comparison=comparison,
        stem=_STEMS[comparison.by],
        figures=figures,
        cases=cases,
        reasons=reasons.most_common(),
        lost=sorted(
            (pair for pair in not_compared if pair.sonographer_mm is not None),
            key=lambda pair: (pair.status != UNMATCHED, pair.sonographer_mm),
        ),
    )


def _write_cases(folder: Path, comparison: Comparison, measured: Measured, cohort: Cohort) -> dict[str, list[_Case]]:
    cases: dict[str, list[_Case]] = {}
    count = 0
    for heading, pairs in worst_cases(comparison.pairs).items():
        for pair in pairs:
            count += 1
            name = f"{WORST}/{comparison.by}-{count}.png"
            picture = _draw(pair, final_of(pair, cohort), measured)
            if picture is not None:
                write_atomically(folder / name, encode_png(picture))
            cases.setdefault(heading, []).append(_Case(pair, None if picture is None else name))
    return cases


def _draw(pair: LengthPair, final: Final, measured: Measured) -> Array | None:
    scan = measured.scan(final)
    if scan is None:
        return None
    line = None
    if final.status == MEASURED and (trace := measured.trace(final)) is not None:
        pixel_shape = [final.automatic.pixel_aspect, 1.0]
        name = line_name(final, pair.length) if pair.length else "length"
        line = trace_lines(trace * pixel_shape)[name] / pixel_shape
    theirs = final.sonographer
    return draw_case(scan, line, None if theirs.px is None else theirs.ora)
