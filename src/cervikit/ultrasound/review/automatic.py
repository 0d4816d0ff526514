"""An image's automatic mask, overlay and geometry. They are set aside while a correction stands in their place."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import write_atomically
from cervikit.core.runs.records import Record
from cervikit.ultrasound.review.finding import Finding, decode_png
from cervikit.ultrasound.review.frame_result import FrameResult, result_identity

REPLACEABLE = {"masks": ".png", "overlays": ".png", "geometry": ".json"}  # each output folder, and its files' suffix
_SET_ASIDE = ".cervikit-automatic"


class AutomaticOutputs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, record: Record, kind: str) -> Path | None:
        """Where the automatic output of this kind now is, if the record has one."""
        if kind not in record.outputs:
            return None
        aside = self._aside(record, kind)
        return aside if aside.exists() else self._folder / record.outputs[kind]

    def finding(self, result: FrameResult, size: tuple[int, int] | None = None) -> Finding:
        """`size` is needed for an image that was refused before it had a mask."""
        record = result.record
        if path := self.path(record, "masks"):
            mask = decode_png(path.read_bytes(), path)
        elif path := self.path(record, "scan-areas") or self.path(record, "overlays"):
            mask = np.zeros_like(decode_png(path.read_bytes(), path))
        elif size:
            mask = np.zeros(size[::-1], np.uint8)
        else:
            raise CervikitError("there is no picture of this image to review")
        return Finding(
            painted=mask,
            painted_trace=self.trace(record),
            scale=result.scale,
            pixel_aspect=result.pixel_aspect,
            uterus=result.measures.uterus_side,
            reason=record.reason,
        )

    def trace(self, record: Record) -> Array | None:
        """(N, 2) pixels."""
        path = self.path(record, "geometry")
        if path is None:
            return None
        geometry = json.loads(path.read_bytes())
        return np.array(geometry["trace"]) / (geometry["mm_per_pixel"] or 1)

    def set_aside(self, record: Record) -> None:
        """Call this before writing over the outputs. What was set aside already stays."""
        for kind in REPLACEABLE.keys() & record.outputs.keys():
            if not self._aside(record, kind).exists():
                write_atomically(self._aside(record, kind), (self._folder / record.outputs[kind]).read_bytes())

    def restore(self, record: Record) -> None:
        for kind in REPLACEABLE.keys() & record.outputs.keys():
            if self._aside(record, kind).exists():
                self._aside(record, kind).replace(self._folder / record.outputs[kind])

    def keep_only(self, records: Collection[Record]) -> None:
        """Delete what was set aside for results that have since been redone or removed."""
        wanted = set(map(result_identity, records))
        for home in (self._folder / _SET_ASIDE).glob("*"):
            if home.name not in wanted:
                shutil.rmtree(home)

    def _aside(self, record: Record, kind: str) -> Path:
        return self._folder / _SET_ASIDE / result_identity(record) / kind
