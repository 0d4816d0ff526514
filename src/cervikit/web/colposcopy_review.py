"""Routes for a reader's regions and corrections, and for their exports.

Each change names the version that the reader saw, and is refused with status 409 if that is no longer the stored one.
"""

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, HTTPException, Response
from pydantic import Field

from cervikit.colposcopy.alignment.correcting import correct
from cervikit.colposcopy.alignment.finished import FinishedSequence, OutOfDate
from cervikit.colposcopy.alignment.tables import RegionRow, region_rows
from cervikit.colposcopy.commands.export import dataset_files
from cervikit.colposcopy.review.corrections import HIDDEN, Correction, ExactCorrection
from cervikit.colposcopy.review.regions import DrawnRegion
from cervikit.colposcopy.review.store import mask_from_text
from cervikit.colposcopy.review.strokes import Tool, stroke_as_correction
from cervikit.colposcopy.whitening.regions import CERVIX
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.tables.rows import views
from cervikit.core.tables.writing import table_text
from cervikit.web.colposcopy_sequences import SEQUENCE, Records, Sequence, chart_of, describe
from cervikit.web.common import Body, Reader, TheRun, download, download_name
from cervikit.web.runs import Run

router = APIRouter()
_UNNAMED_REGION = "your region"
_CURVE_COLUMNS = ("region", "frame", "time", "whitening")

Points = Annotated[list[tuple[float, float]], Field(min_length=1, max_length=5000)]


class Region(Body):
    """In the reference's pixels: one point for a small spot, or three or more for an outline.

    `frame` is the one that it was drawn on, which must be aligned.
    """

    points: Points
    frame: int | None = None


class NewRegion(Region):
    """`version` is the sequence's `drawn_version`."""

    version: str


class NamedRegion(Body):
    name: str
    points: Points


class Regions(Body):
    """`version` is the sequence's `drawn_version`."""

    version: str
    regions: list[NamedRegion]


class Stroke(Body):
    """An outline in the reference's pixels. To erase a whole lesion, one point in it will do."""

    version: str
    tool: Tool
    points: Points


class Parts(Body):
    """What is left out is automatic. A mask is a PNG of the reference's size, in base 64."""

    cervix: str | None = None
    lesions: str | None = None
    os: tuple[float, float] | None = None
    os_is_hidden: bool = False


class WholeReview(Body):
    version: str
    parts: Parts


@router.post(f"{SEQUENCE}/curve")
def read_curve(run: TheRun, sequence: Sequence, region: Region) -> JsonObject:
    """A region's whitening in each frame, beside the whole cervix's. Nothing is stored."""
    with run.lock:
        curve = [replace(point, region=_UNNAMED_REGION) for point in sequence.curve_of(region.points, region.frame)]
    whitening = sequence.whitening_with({})
    of_cervix = [point for point in whitening.curves if point.region == CERVIX]
    rows = [{column: getattr(point, column) for column in _CURVE_COLUMNS} for point in curve]
    return {"curve": rows, "chart": chart_of(of_cervix + curve, whitening), "csv": table_text(_CURVE_COLUMNS, rows)}


@router.post(f"{SEQUENCE}/regions")
def add_region(run: TheRun, sequence: Sequence, reader: Reader, new: NewRegion) -> JsonObject:
    """Keep one more region, with a name such as "region 1". Gives the sequence."""
    with _changing(run):
        sequence.curve_of(new.points, new.frame)
        drawn = sequence.drawn_regions(reader)
        region = DrawnRegion(drawn.unused_name(sequence.names_of_run), new.points)
        sequence.save_regions([*drawn.regions, region], reader=reader, version=new.version)
        return describe(run, sequence, reader)


@router.put(f"{SEQUENCE}/regions")
def set_regions(run: TheRun, sequence: Sequence, reader: Reader, given: Regions) -> JsonObject:
    """Replace this reader's regions, as to rename or remove one. Gives the sequence."""
    regions = [DrawnRegion(region.name, region.points) for region in given.regions]
    with _changing(run):
        sequence.save_regions(regions, reader=reader, version=given.version)
        return describe(run, sequence, reader)


@router.get(f"{SEQUENCE}/regions.csv", response_class=Response)
def export_regions(run: TheRun, records: Records, sequence: Sequence, reader: Reader) -> Response:
    """One row for each region and frame, with the region's measures."""
    with run.lock:
        drawn = {region.name: region.points for region in sequence.drawn_regions(reader).regions}
        whitening = sequence.whitening_with(drawn)
    rows = region_rows(sequence.result.name, whitening, dict.fromkeys(drawn, reader))
    table = table_text(RegionRow.columns(), views(rows)).encode(errors="backslashreplace")
    # An upload's loose photos have no folder to name their sequence.
    source = run if len(records) == 1 and run.describe()["uploaded"] else sequence.result.name
    return download(table, download_name(source, "regions", "csv"), "text/csv")


@router.post(f"{SEQUENCE}/review/strokes")
def add_stroke(run: TheRun, sequence: Sequence, reader: Reader, stroke: Stroke) -> JsonObject:
    """Change the final cervix or lesions, and save that as this reader's review. Gives the sequence."""

    def correction(current: FinishedSequence) -> Correction:
        return stroke_as_correction(stroke.tool, stroke.points, current.cervix(), current.lesions())

    return _correct(run, sequence, reader, correction, stroke.version, afresh=False)


@router.put(f"{SEQUENCE}/review")
def set_review(run: TheRun, sequence: Sequence, reader: Reader, review: WholeReview) -> JsonObject:
    """Replace this reader's review, which becomes the final one. Gives the sequence."""
    parts = review.parts
    try:
        cervix = mask_from_text(parts.cervix)
        lesions = mask_from_text(parts.lesions)
    except ValueError as error:
        raise CervikitError("expected each mask as a PNG in base 64") from error
    correction = ExactCorrection(cervix=cervix, lesions=lesions, os=HIDDEN if parts.os_is_hidden else parts.os)
    return _correct(run, sequence, reader, lambda _: correction, review.version, afresh=True)


@router.get("/outlines.zip", response_class=Response)
def export_outlines(run: TheRun, _records: Records) -> Response:
    """Each reference whose cervix was corrected, with its mask and without names, for `colposcopy train`."""
    content = io.BytesIO()
    with run.lock, zipfile.ZipFile(content, "w") as archive:
        for member, data in dataset_files(run.results):
            archive.writestr(zipfile.ZipInfo(member), data)
    # The set is made to be shared, so its name holds none of the user's.
    return download(content.getvalue(), download_name(None, "cervix outlines", "zip"), "application/zip")


def _correct(
    run: Run,
    sequence: FinishedSequence,
    reader: str,
    make_correction: Callable[[FinishedSequence], Correction],
    version: str,
    *,
    afresh: bool,
) -> JsonObject:
    with _changing(run):
        corrected = correct(sequence, make_correction, reader=reader, version=version, afresh=afresh)
        return describe(run, corrected, reader)


@contextmanager
def _changing(run: Run) -> Iterator[None]:
    with run.lock:
        if run.busy:
            raise CervikitError("this upload is being aligned again, so your change was not saved; reload the page")
        try:
            yield
        except OutOfDate as error:
            raise HTTPException(HTTPStatus.CONFLICT, str(error)) from error
