"""Align one frame of a sequence, and make everything that is kept of it."""

from dataclasses import dataclass, field, replace

import numpy as np

from cervikit.colposcopy.alignment.compact import encode_compact_png
from cervikit.colposcopy.alignment.networks import Networks
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.reference_frame import ReferenceFrame
from cervikit.colposcopy.alignment.results import REFERENCE, FrameResult
from cervikit.colposcopy.photo import Photo, as_rgb, size_of
from cervikit.colposcopy.pictures.animation import before_and_after
from cervikit.colposcopy.pictures.thumbnail import thumbnail
from cervikit.colposcopy.quality.content import NO_CERVIX_IN_VIEW, Content, content_of_cervix, content_without_cervix
from cervikit.colposcopy.quality.light import WHITE, light_of
from cervikit.colposcopy.quality.view import View, view_of
from cervikit.colposcopy.recognition import is_cervix
from cervikit.colposcopy.registration.methods import ALL_COLOURS, Fields, distance_between, paper_fields
from cervikit.colposcopy.registration.reference import NO_MATCH, UNALIGNED, Alignment
from cervikit.colposcopy.segmentation import cervix_mask
from cervikit.colposcopy.sequence import Shot
from cervikit.colposcopy.whitening.colour import Tissue, measure_tissue
from cervikit.colposcopy.writing import PAPERWORK, is_paperwork
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import encode_png
from cervikit.core.images.nrrd import encode_plane
from cervikit.core.images.readers import Frame
from cervikit.core.runs.batch import explain
from cervikit.core.runs.records import FAILED

_HIDDEN = f"{NO_CERVIX_IN_VIEW}, but it has the tissue's colour: the cervix may be covered, blurred or dark"
_MAX_DISAGREEMENT = 0.01  # of the frame's width, between the paper's field and the default's


@dataclass(frozen=True)
class SeenFrame:
    """What is remembered of a frame until the sequence ends. `stamp_s` is on the camera's or the video's clock."""

    result: FrameResult
    content: Content
    stamp_s: float | None = None
    view: View | None = None
    covered: float = 0.0  # the share of an aligned frame's cervix


@dataclass(frozen=True)
class ProcessedFrame:
    """A frame with its bulky parts, if it is aligned. `files` are by their paths in the sequence's folder."""

    seen: SeenFrame
    files: dict[str, bytes] = field(default_factory=dict)
    before_and_after: Array | None = None
    tissue: Tissue | None = None


@dataclass(frozen=True)
class _Decoded:
    """`original` is what gets warped: grey stays grey, and sixteen bits stay sixteen."""

    shot: Shot
    original: Array
    rgb: Array
    photo: Photo


class FrameAligner:
    """Aligns frames to one reference, from any number of threads."""

    def __init__(self, reference: ReferenceFrame, options: Options, networks: Networks) -> None:
        self._reference_frame = reference
        self._options = options
        self._networks = networks
        frame = reference.shot.frame
        is_timed_video = frame is not None and frame.in_sequence and frame.time_s is not None
        self._is_thinned_unasked = is_timed_video and options.every is None
        self._reference = reference.prepared
        probabilities = self._reference.probabilities
        self._reference_view = view_of(reference.photo, probabilities)
        self._cervix = cervix_mask(probabilities, reference.photo.size)
        self._thumbnail_size = size_of(thumbnail(reference.pixels, probabilities, reference.photo.pixel_aspect))

    def process(self, shot: Shot) -> ProcessedFrame:
        """Never raises: a frame that fails has the reason in its result."""
        if shot.frame is None:
            return _failed(shot, shot.reason, Content.PAPERWORK if shot.is_document else Content.SPOILED)
        try:
            if shot.number == self._reference_frame.shot.number:
                return self._keep_reference(shot, shot.frame)
            return self._align(_decode(shot, shot.frame))
        except CervikitError as error:  # it was read, but it is a thumbnail or a strip
            return _failed(shot, explain(error, shot.file).reason, Content.NO_CERVIX)
        except Exception as error:
            return _failed(shot, explain(error, shot.file).reason, Content.SPOILED)

    def _keep_reference(self, shot: Shot, frame: Frame) -> ProcessedFrame:
        rgb = self._reference_frame.pixels
        photo = self._reference_frame.photo
        decoded = _Decoded(shot, _original(frame, frame.image().pixels), rgb, photo)
        result = FrameResult(file=shot.file, frame=shot.number, status=REFERENCE, light=light_of(photo, photo))
        return self._keep(decoded, result, fields=None, zoom=1.0)

    def _align(self, decoded: _Decoded) -> ProcessedFrame:
        shot = decoded.shot
        alignment = self._reference_frame.alignments.pop(shot.number, None) or self._reference.align(decoded.photo)
        figures = alignment.figures
        result = FrameResult(
            file=shot.file,
            frame=shot.number,
            status=alignment.status,
            reason=alignment.reason,
            light=figures.light,
            matched=figures.matched,
            likeness=figures.likeness,
            zoom=figures.zoom,
            in_view=figures.in_view,
        )
        if alignment.field is None:
            return self._unaligned(decoded, result, alignment)
        zoom = figures.zoom or 1.0
        if self._networks.paper is None:
            return self._keep(decoded, result, Fields({ALL_COLOURS: alignment.field}), zoom, alignment.covered)

        # The paper's network answers for any pair. The default's field, which was checked, shows how far off it is.
        fields = paper_fields(self._networks.paper, self._options.method, self._reference_frame.pixels, decoded.rgb)
        distance = distance_between(fields, alignment.field, self._cervix)
        result = replace(
            result, matched=None, likeness=None, zoom=None, in_view=None, from_default_px=round(distance, 1)
        )
        if distance > _MAX_DISAGREEMENT * decoded.photo.size[0]:
            reason = f"the paper's network leaves it {distance:.0f} pixels off; the default method can align it"
            return self._unaligned(decoded, replace(result, status=UNALIGNED, reason=reason), alignment)
        return self._keep(decoded, result, fields, zoom, alignment.covered)

    def _unaligned(self, decoded: _Decoded, result: FrameResult, alignment: Alignment) -> ProcessedFrame:
        photo = decoded.photo
        light = alignment.figures.light
        if is_paperwork(decoded.rgb):
            result = replace(result, reason=PAPERWORK)
            return ProcessedFrame(_seen(decoded, result, Content.PAPERWORK, view_of(photo, None)))

        probabilities = self._networks.segmenter.probabilities(photo)
        matches = alignment.reason != NO_MATCH
        shows_cervix = matches or is_cervix(photo, probabilities)
        view = view_of(photo, probabilities if shows_cervix else None)
        if alignment.is_covered:
            content = Content.COVERED
        elif matches:
            content = Content.SPOILED if light == WHITE else Content.OTHER
        elif shows_cervix:
            content = content_of_cervix(photo, probabilities, light, view, self._reference_view)
        else:
            content = content_without_cervix(photo, view, self._reference.photo, self._reference_view)
            # A grey room is not under a green filter.
            result = replace(result, reason=_HIDDEN if content.is_lost else NO_CERVIX_IN_VIEW, light=None)
        return ProcessedFrame(_seen(decoded, result, content, view))

    def _keep(
        self, decoded: _Decoded, result: FrameResult, fields: Fields | None, zoom: float, covered: float = 0.0
    ) -> ProcessedFrame:
        """Make an aligned frame's files and its picture, and measure its colour. The reference has no `fields`."""
        photo = decoded.photo
        main_field = fields.main if fields else None
        probabilities = self._networks.segmenter.probabilities(photo) if fields else self._reference.probabilities
        files = self._files(decoded, fields)
        small = thumbnail(decoded.rgb, probabilities, photo.pixel_aspect)
        picture = before_and_after(small, main_field, self._thumbnail_size)

        view = view_of(photo, probabilities, zoom)
        result = replace(result, output=decoded.shot.stem, in_curves=result.light == WHITE)
        if not result.in_curves:
            return ProcessedFrame(_seen(decoded, result, Content.OTHER, view), files, picture)
        seen = replace(_seen(decoded, result, Content.USABLE, view), covered=covered)
        tissue = measure_tissue(photo, probabilities, main_field, self._reference.photo)
        return ProcessedFrame(seen, files, picture, tissue)

    def _files(self, decoded: _Decoded, fields: Fields | None) -> dict[str, bytes]:
        stem = decoded.shot.stem
        if fields:
            aligned, valid = fields.warp(decoded.original)
        else:
            aligned = decoded.original
            valid = np.ones(aligned.shape[:2], bool)
        # The reference stays exact, since reviews are bound to its pixels.
        may_round = fields is not None and self._is_thinned_unasked
        files = {
            f"aligned/{stem}.png": encode_compact_png(aligned) if may_round else encode_png(aligned),
            f"valid/{stem}.png": encode_png(valid.view(np.uint8) * 255),
        }
        if self._options.fields:
            fields = fields or Fields.identity(self._options.method, decoded.photo.size)
            for colour, colour_field in fields.by_colour.items():
                name = stem if colour == ALL_COLOURS else f"{stem}_{colour}"
                files[f"fields/{name}.nrrd"] = encode_plane(colour_field.displacement)
        return files


def _decode(shot: Shot, frame: Frame) -> _Decoded:
    pixels = frame.image().pixels
    rgb = as_rgb(pixels)
    return _Decoded(shot, _original(frame, pixels), rgb, Photo.of(rgb, frame.pixel_aspect))


def _original(frame: Frame, eight_bit: Array) -> Array:
    has_sixteen_bits = frame.values.dtype == np.uint16 and frame.values.shape == eight_bit.shape
    return frame.values if has_sixteen_bits else eight_bit


def _seen(decoded: _Decoded, result: FrameResult, content: Content, view: View) -> SeenFrame:
    result = replace(result, sharpness=view.sharpness, exposure=view.exposure, glare=view.glare)
    return SeenFrame(result, content, decoded.shot.stamp_s, view)


def _failed(shot: Shot, reason: str, content: Content) -> ProcessedFrame:
    result = FrameResult(file=shot.file, frame=shot.number, status=FAILED, reason=reason)
    return ProcessedFrame(SeenFrame(result, content, shot.stamp_s))
