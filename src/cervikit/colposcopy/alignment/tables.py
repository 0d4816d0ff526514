"""The rows of `align`'s tables of frames, curves and sequences, made from the sequences' results."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from cervikit.colposcopy.alignment.results import FrameResult, SequenceResult, Signed
from cervikit.colposcopy.registration.reference import ALIGNED, UNALIGNED
from cervikit.colposcopy.whitening.result import CurvePoint, Measures, Whitening
from cervikit.core.runs.records import FAILED
from cervikit.core.tables.rows import TableRow


@dataclass(frozen=True, kw_only=True)
class FrameRow(TableRow):
    """frames.csv"""

    sequence: str
    result: FrameResult


@dataclass(frozen=True, kw_only=True)
class CurveRow(TableRow):
    """curves.csv"""

    sequence: str
    region: str
    frame: int
    time: float
    whitening: float | None
    coverage: float | None
    baseline: bool
    relative_to: str
    time_unit: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class WhiteningRow(TableRow):
    """whitening.csv"""

    sequence: str
    region: str
    measures: Measures
    relative_to: str
    time_unit: str
    compared: float | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class SequenceRow(TableRow):
    """sequences.csv"""

    sequence: str
    status: str
    reason: str
    reference: int | None
    aligned: int
    unaligned: int
    failed: int
    times_from: str | None
    relative_to: str | None
    time_unit: str | None
    light_colour_from: str | None
    no_whitening: str | None
    best_frame: int | None
    best_file: str | None
    every_s: float | None
    swab_s: float | None
    notes: str
    signed: Signed | None
    method: str | None


@dataclass(frozen=True, kw_only=True)
class RegionRow(TableRow):
    """The page's table of regions: each one's curve, with its measures on every row."""

    point: CurveRow
    measures: Measures
    compared: float | None
    measures_reason: str
    drawn_by: str | None


def region_rows(sequence: str, whitening: Whitening, readers: Mapping[str, str]) -> Iterator[RegionRow]:
    """`readers` are those who drew the regions, by the region's name."""
    for summary in whitening.regions:
        points = [point for point in whitening.curves if point.region == summary.region]
        for row in rows_of_points(sequence, points, whitening):
            yield RegionRow(
                point=row,
                measures=summary.measures,
                compared=summary.compared,
                measures_reason=summary.reason,
                drawn_by=readers.get(summary.region),
            )


def frame_rows(results: Iterable[SequenceResult]) -> Iterator[FrameRow]:
    for result in results:
        for frame in result.frames:
            yield FrameRow(sequence=result.name, result=frame)


def curve_rows(results: Iterable[SequenceResult]) -> Iterator[CurveRow]:
    for result in results:
        if result.whitening:
            yield from rows_of_points(result.name, result.whitening.curves, result.whitening)


def rows_of_points(sequence: str, points: Iterable[CurvePoint], whitening: Whitening) -> Iterator[CurveRow]:
    for point in points:
        yield CurveRow(
            sequence=sequence,
            region=point.region,
            frame=point.frame,
            time=point.time,
            whitening=point.whitening,
            coverage=point.coverage,
            baseline=point.baseline,
            relative_to=whitening.relative_to,
            time_unit=whitening.time_unit,
            reason=point.reason,
        )


def whitening_rows(results: Iterable[SequenceResult]) -> Iterator[WhiteningRow]:
    for result in results:
        if result.whitening is None:
            continue
        for summary in result.whitening.regions:
            yield WhiteningRow(
                sequence=result.name,
                region=summary.region,
                measures=summary.measures,
                relative_to=result.whitening.relative_to,
                time_unit=result.whitening.time_unit,
                compared=summary.compared,
                reason=summary.reason,
            )


def sequence_rows(results: Iterable[SequenceResult]) -> Iterator[SequenceRow]:
    for result in results:
        whitening = result.whitening
        yield SequenceRow(
            sequence=result.name,
            status=result.status,
            reason=result.reason,
            reference=result.reference,
            aligned=result.count(ALIGNED),
            unaligned=result.count(UNALIGNED),
            failed=result.count(FAILED),
            times_from=result.times_from,
            relative_to=whitening.relative_to if whitening else None,
            time_unit=whitening.time_unit if whitening else None,
            light_colour_from=whitening.light_colour_from if whitening else None,
            no_whitening=result.no_whitening,
            best_frame=result.best_frame,
            best_file=result.best_file,
            every_s=result.every,
            swab_s=result.swab_s,
            notes=". ".join(result.notes),
            signed=result.signed,
            method=result.method,
        )
