"""The work of `measure` on one frame: its options, its record's values and its files."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.images.image import Box, Image, Scale, encode_png
from cervikit.core.images.readers import Frame, read_frames
from cervikit.core.runs.batch import Worker
from cervikit.core.runs.folder import salted_key
from cervikit.core.runs.frames import FrameJob, FrameOutcome, FrameWork, ImageFile
from cervikit.core.runs.inputs import Input
from cervikit.core.runs.workers import Shipped
from cervikit.ultrasound.formats.outlines import export_geometry
from cervikit.ultrasound.formats.overlay import draw_overlay, draw_scan
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.measurement.cine import FRAMES_IN_A_STRETCH, Stretch
from cervikit.ultrasound.measurement.from_mask import measure_mask_frame
from cervikit.ultrasound.measurement.method import Method, traced_by
from cervikit.ultrasound.measurement.result import Measurement
from cervikit.ultrasound.review.frame_result import FrameFacts, stored_values
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.segmentation.user_masks import ClassMapping
from cervikit.ultrasound.visits.copies import speckle_fingerprint

_MAX_STRETCH_BYTES = 256 * 2**20


@dataclass(frozen=True, kw_only=True)
class MeasureOptions:
    """`scales` are by file name, and `common_scale` is for the other files. `classes` is None unless they are masks."""

    common_scale: Scale | None
    scales: Mapping[str, Scale]
    override_scale: bool
    classes: ClassMapping | None
    uterus: Side | None
    method: Method

    def describe(self) -> JsonObject:
        """As run.json gives them."""
        return {
            "mm_per_pixel": _pair(self.common_scale),
            "scales": {name: _pair(scale) for name, scale in self.scales.items()},
            "override_scale": self.override_scale,
            "from_masks": self.classes is not None,
            "classes": self.classes.describe() if self.classes else None,
            "uterus": self.uterus,
            "method": self.method,
        }

    def item(self, source: Input) -> ImageFile:
        return ImageFile(source, _pair(self.scales.get(source.name)))


@dataclass(frozen=True)
class MeasureJob(FrameJob):
    options: MeasureOptions
    model: Shipped[Model] | None  # None for masks
    salt: bytes
    damage: Mapping[str, str]  # why each damaged report among the inputs could not be read

    def shared_options(self) -> JsonObject:
        """What every record depends on. A file's own scale is its item's, so that the others are not redone for it."""
        return self.options.describe() | {"scales": None, "salt": salted_key(b"", self.salt)}

    def work(self, source: Input, worker: Worker) -> Iterator[FrameWork]:
        if source.name in self.damage:
            raise CervikitError(self.damage[source.name])
        frames = read_frames(source.path)
        if self.model is None:
            yield from ((frame, partial(self._from_mask, source, frame)) for frame in frames)
            return
        for batch in _stretches(frames):
            images = [cache(partial(self._image, source, frame)) for frame in batch]
            stretch = Stretch(images, batch[0].index, self.model.get(), self.options.uterus, worker.threads)
            for index, frame in enumerate(batch):
                yield frame, partial(self._from_image, frame, images[index], partial(stretch.measure, index))

    def _image(self, source: Input, frame: Frame) -> Image:
        scale = self.options.scales.get(source.name, self.options.common_scale)
        return frame.image().with_scale(scale, override=self.options.override_scale)

    def _from_mask(self, source: Input, frame: Frame) -> FrameOutcome:
        assert self.options.classes
        image = self._image(source, frame)
        result = measure_mask_frame(frame, image, self.options.classes, self.options.uterus)
        return self._outcome_of(frame, image, result)

    def _from_image(self, frame: Frame, image: Callable[[], Image], measure: Callable[[], Measurement]) -> FrameOutcome:
        return self._outcome_of(frame, image(), measure())

    def _outcome_of(self, frame: Frame, image: Image, result: Measurement) -> FrameOutcome:
        result = traced_by(self.options.method, result)
        facts = replace(
            self._keys(frame.patient, frame.study),
            time_s=frame.time_s,
            in_sequence=frame.in_sequence,
            may_be_open=result.may_be_open,
            may_be_short=result.may_be_short,
            speckle=speckle_fingerprint(image.pixels) if result.areas else None,
            scanner=frame.scanner or None,
            pane=result.pane,
            method=self.options.method,
        )
        files = _files(result, Box.of(image.pixels).size)
        return FrameOutcome(result.status, result.reason, stored_values(result.measures, facts), files)

    def _keys(self, patient: bytes, study: bytes) -> FrameFacts:
        if not study:
            return FrameFacts()
        patient_key = salted_key(patient, self.salt) if patient else None
        return FrameFacts(patient_key=patient_key, study_key=salted_key(patient + b"\0" + study, self.salt))


def _stretches(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    """A file's frames in runs. Pages without times need not be a cine, so each of those stands alone."""
    for first in frames:
        that_fit = max(_MAX_STRETCH_BYTES // first.values.nbytes, 1)
        count = 1 if first.time_s is None else min(FRAMES_IN_A_STRETCH, that_fit)
        yield [first, *islice(frames, count - 1)]


def _pair(scale: Scale | None) -> list[float] | None:
    return [scale.x, scale.y] if scale else None


def _files(result: Measurement, size: tuple[int, int]) -> dict[str, bytes]:
    files = {}
    if result.mask is not None:
        files["masks/.png"] = encode_png(result.mask)
    if result.mask is not None or result.areas:
        files["overlays/.png"] = encode_png(draw_overlay(result, size))
    if result.areas:
        files["scan-areas/.png"] = encode_png(draw_scan(result, size))
    if result.geometry:
        files["geometry/.json"] = export_geometry(result)
    return files
