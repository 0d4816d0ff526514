"""`cervikit colposcopy segment`: the cervix in each photo, or the reason why not."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from cervikit.colposcopy.photo import Photo, as_rgb, size_of
from cervikit.colposcopy.pictures import encode_jpeg, thumbnail
from cervikit.colposcopy.segmentation import Segmenter, cervix_mask, checked_mask
from cervikit.colposcopy.sequence import search_photos
from cervikit.core.images.image import encode_png
from cervikit.core.images.readers import Frame
from cervikit.core.reports.html import write_report
from cervikit.core.runs.batch import dropped_results, run_batch
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.frames import FrameJob, FrameOutcome, ImageFile
from cervikit.core.runs.inputs import Input, Paths
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.workers import Shipped
from cervikit.core.tables.writing import write_table

_COLUMNS = ("file", "frame", "status", "reason", "area_px", "share", "left", "top", "width", "height", "output")
_MOST_DOUBT, _LEAST_DETAIL = 0.25, 0.5
_SHOWN = 240


@dataclass(frozen=True)
class Segmentation:
    folder: Path
    rows: list[dict[str, Any]]
    notes: list[str]


@dataclass(frozen=True)
class _Job(FrameJob):
    model: Shipped[Segmenter]

    def process(self, source: Input, frame: Frame) -> FrameOutcome:
        pixels = as_rgb(frame.image().pixels)
        photo = Photo.of(pixels, frame.pixel_aspect)
        chances = self.model.get().probabilities(photo)
        mask = checked_mask(pixels, photo, chances)
        overlay = thumbnail(pixels, chances, frame.pixel_aspect)
        outline = cv2.findContours(cervix_mask(chances, size_of(overlay)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
            0
        ]
        cv2.drawContours(overlay, outline, -1, (0, 255, 220), 2, cv2.LINE_AA)
        area = cv2.countNonZero(mask)
        values = dict(zip(_COLUMNS[4:-1], (area, round(area / mask.size, 4), *cv2.boundingRect(mask)), strict=True))
        return FrameOutcome(
            "measured", "", values, {"masks/.png": encode_png(mask), "overlays/.jpg": encode_jpeg(overlay)}
        )


def segment(
    inputs: Paths,
    out: Path | str,
    *,
    model: Segmenter | Path | str | None = None,
    scheduler: str | None = None,
    prune: bool = False,
    progress: Progress = False,
) -> Segmentation:
    """`prune` lets the run remove finished results that it would not make again."""
    found = search_photos(inputs)
    sources = found.inputs
    shipped = Shipped(Segmenter, model)
    described = shipped.get().describe()
    folder = RunFolder(
        out,
        "colposcopy segment",
        folders=("masks", "overlays"),
        files=("segments.csv",),
        inputs=(source.path for source in sources),
    )
    items = list(map(ImageFile, sources))
    stop_unless_pruning(folder.path, dropped_results(items, folder), prune=prune)
    with folder:
        records = run_batch(
            items,
            _Job(shipped),
            folder,
            options={},
            model_hash=described["sha256"],
            scheduler=scheduler,
            progress=progress,
        )
        rows = [record.row() | {"output": Path(record.outputs.get("masks", "")).stem or None} for record in records]
        rows = [{column: row.get(column) for column in _COLUMNS} for row in rows]
        write_table(folder.path / "segments.csv", _COLUMNS, rows)
        counts, shown = Counter(row["status"] for row in rows), sorted(rows, key=lambda row: not row["reason"])[:_SHOWN]
        notes = write_passed_over(folder.path, found.passed_over)
        write_report(
            folder.path, "colposcopy/segment.html", title="Cervix outlines", notes=notes, counts=counts, rows=shown
        )
        folder.describe(model=described, options={}, counts=counts, passed_over=len(found.passed_over))
    return Segmentation(folder.path, rows, notes)
