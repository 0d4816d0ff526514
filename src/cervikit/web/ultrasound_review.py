"""Routes for reviewing ultrasound. They answer with the reader's own view, so a blind reader's server has them too."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Annotated

import cv2
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from pydantic import Field

from cervikit.core.files import JsonObject
from cervikit.core.images.image import encode_png
from cervikit.core.runs.records import Record
from cervikit.ultrasound.formats.overlay import draw_classes
from cervikit.ultrasound.results.standard_files import NEEDS_SOURCE
from cervikit.ultrasound.review.finding import Finding, Stroke, Verdict
from cervikit.web.common import Body
from cervikit.web.ultrasound_desk import Desk, QuickDesk, TheDesk
from cervikit.web.ultrasound_replies import count_reviews, entry, image_reply

router = APIRouter(prefix="/api", tags=["ultrasound"])
IMAGE = "/runs/{run}/images/{key}"
Points = Annotated[list[tuple[float, float]], Field(min_length=1, max_length=5000)]


class BrushStroke(Body):
    value: int
    radius: float
    points: Points


class Ruler(Body):
    ends: Points
    mm: float


class Revised(Body):
    """With the `revision` that came with the image, it is refused if the image was changed elsewhere since."""

    revision: str | None = None


class Edit(Revised):
    """Applied in this order. Any change takes back an earlier verdict."""

    strokes: list[BrushStroke] = Field([], max_length=200)
    trace: Points | None = None
    trace_from_mask: bool = False
    ruler: Ruler | None = None
    verdict: Verdict | None = None
    whole_cine: bool = False

    def applied_to(self, finding: Finding) -> Finding:
        if self.strokes:
            finding = finding.with_strokes(
                [Stroke(stroke.value, stroke.radius, stroke.points) for stroke in self.strokes]
            )
        if self.trace:
            finding = finding.with_trace(self.trace)
        if self.trace_from_mask:
            finding = finding.with_masks_trace()
        if self.ruler:
            finding = finding.with_ruler(self.ruler.ends, self.ruler.mm)
        if "verdict" in self.model_fields_set:
            finding = finding.with_verdict(self.verdict, whole_cine=self.whole_cine)
        return finding


class CineScale(Revised):
    """Without a ruler, the cine's scale is taken back."""

    ruler: Ruler | None = None


class Restoring(Revised):
    state: str = Field(description="The `before` in the answer to an earlier change.")


@router.get("/runs/{run}/images")
def list_images(
    desk: TheDesk, offset: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 200
) -> JsonObject:
    """The work list, one entry for each file: by visit with the doubtful ones first, or shuffled for a blind reader."""
    with desk.run.lock:
        return {
            "total": len(desk.items),
            "reviews": count_reviews(desk),
            "images": [entry(desk, file) for file in islice(desk.items, offset, offset + limit)],
        }


@router.get(IMAGE)
def read_image(desk: TheDesk, key: str) -> JsonObject:
    """The automatic result, the reader's finding, the other readings, the file's entry and a cine's frames."""
    with desk.run.lock:
        return image_reply(desk, desk.record(key))


@router.post(f"{IMAGE}/review")
def review_image(desk: TheDesk, key: str, edit: Edit) -> JsonObject:
    """Correct, accept or reject. The review is on disk, and in every output, before the answer is sent."""
    record = desk.record(key)
    with desk.run.lock:
        finding = edit.applied_to(desk.finding(record))
        return changed(desk, record, partial(desk.results.save, record, finding, revision=edit.revision))


@router.delete(f"{IMAGE}/review")
def forget_review(desk: TheDesk, key: str, revision: str | None = None) -> JsonObject:
    """Go back to the automatic result. Other readers' reviews stay."""
    record = desk.record(key)
    return changed(desk, record, partial(desk.results.save, record, None, revision=revision))


@router.post(f"{IMAGE}/cine-scale")
def scale_cine(desk: TheDesk, key: str, given: CineScale) -> JsonObject:
    """Give every frame of the file the scale of a ruler on this one."""
    record = desk.record(key)
    with desk.run.lock:
        scale = desk.finding(record).with_ruler(given.ruler.ends, given.ruler.mm).scale if given.ruler else None
        return changed(desk, record, partial(desk.results.scale_cine, record, scale, revision=given.revision))


@router.post(f"{IMAGE}/restore")
def restore(desk: TheDesk, key: str, restoring: Restoring) -> JsonObject:
    """Undo or redo: put the reader's reviews of the file back as they were. States last until the server stops."""
    record = desk.record(key)
    snapshot = desk.remembered(restoring.state)
    return changed(desk, record, partial(desk.results.restore, record, snapshot, revision=restoring.revision))


@router.get(f"{IMAGE}/picture.png", response_class=Response)
def picture(desk: QuickDesk, key: str) -> Response:
    """The scan area, without calipers or text."""
    record = desk.record(key)
    with desk.run.lock:
        own = desk.results.own(record).record
    path = desk.results.picture(own)
    if path and ("scan-areas" in own.outputs or not desk.source(record)):
        return FileResponse(path, media_type="image/png")
    return Response(encode_png(desk.original(record)), media_type="image/png")


@router.get(f"{IMAGE}/mask.png", response_class=Response)
def mask(desk: QuickDesk, key: str) -> Response:
    """The mask in colour, to lay over the picture."""
    with desk.run.lock:
        finding = desk.finding(desk.record(key))
    layer = cv2.cvtColor(draw_classes(finding.shown_mask), cv2.COLOR_RGBA2BGRA)
    return Response(cv2.imencode(".png", layer)[1].tobytes(), media_type="image/png")


def changed(desk: Desk, record: Record, change: Callable[..., list[str]]) -> JsonObject:
    """Make a change with one of the methods of `Results`, and answer with the image and the state `before` it."""
    with desk.run.lock:
        before = desk.remember(record)
        problems = change(source=desk.source)
        told = _told_to_blind_reader(problems) if desk.is_blind else problems
        return image_reply(desk, record) | {"problems": told, "before": before}


def _told_to_blind_reader(problems: list[str]) -> list[str]:
    """The causes name files. And whether a source is needed would betray what others answered; the report has that."""
    is_anything_else_wrong = any(not problem.endswith(NEEDS_SOURCE) for problem in problems)
    return ["some of the folder's tables could not be updated"] if is_anything_else_wrong else []
