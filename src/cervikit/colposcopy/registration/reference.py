"""Align frames to a reference, or say why not."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, PhotoLike, as_photo, redness, resized, size_of
from cervikit.colposcopy.quality.light import WHITE, light_of
from cervikit.colposcopy.registration import coarse
from cervikit.colposcopy.registration.dense import Dense, Pyramid, Texture, pyramid
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.registration.matcher import Matcher, bundled_matcher
from cervikit.colposcopy.registration.spline import Warp
from cervikit.colposcopy.segmentation import Segmenter, bundled_segmenter, shows_cervix
from cervikit.core.arrays import Array
from cervikit.core.blas import one_blas_thread
from cervikit.core.tables.rows import RowView, TableRow

ALIGNED = "aligned"
UNALIGNED = "unaligned"
NO_MATCH = "too little of it matches the reference: it may be hidden, out of focus, or another cervix"

_DISTANT_SCALE = 0.55  # descriptors bear a zoom of about 1.4, so one smaller copy of either image reaches 2.5
_AMPLE_SUPPORT = 0.35  # the share of the cervix that matches; with less, the other scales are tried too
_QUICK_SUPPORT = 0.5  # a match between the small copies is kept only with this much support,
_QUICK_LIKENESS = 0.8  # and if the textures then agree this well
_MAX_REMATCHES = 3
_HOPELESS_EVIDENCE = 1.5  # matching again is worth it only between this
_AMPLE_EVIDENCE = 70  # and this

_MIN_IN_VIEW = 0.12  # of the reference's cervix
_MAX_COVERED = 0.1  # of the reference's cervix
_MAX_SPECULUM_REDNESS = 0.1
_MAX_SWAB_REDNESS = 0.09
_MIN_SWAB_BRIGHTNESS = 0.7  # of the frame's mean red; a shadow has no colour either
_MIN_TISSUE_REDNESS = 0.2
_COVER_CELL = 8  # pixels


@dataclass(frozen=True, kw_only=True)
class Quality(TableRow):
    """The figures of frames.csv that judge an alignment. Those that the frame did not get far enough for are None."""

    light: str
    glare: float
    matched: float | None = None
    likeness: float | None = None
    zoom: float | None = None
    in_view: float | None = None


@dataclass(frozen=True)
class Alignment:
    """One frame's `field` and `figures`. If it is unaligned, `field` is None and there is a `reason`.

    `covered` is the share of the cervix that something like a swab hides, in a frame that matches.
    """

    reason: str
    field: Field | None
    figures: Quality
    covered: float = 0.0

    @property
    def is_covered(self) -> bool:
        """Whether that is why it is unaligned."""
        return self.covered > _MAX_COVERED

    @property
    def status(self) -> str:
        """Either "aligned" or "unaligned"."""
        return ALIGNED if self.field else UNALIGNED

    @property
    def quality(self) -> RowView:
        """The figures that are known, by their names in frames.csv."""
        return {name: value for name, value in self.figures.view().items() if value is not None}


class Reference:
    """The frame that others are aligned to. Prepare it once; one object can serve many threads."""

    MIN_EVIDENCE = 20.0  # patches that agree, times the likeness of the textures

    def __init__(
        self,
        image: PhotoLike,
        *,
        segmenter: Segmenter | Path | str | None = None,
        matcher: Matcher | Path | str | None = None,
        probabilities: Array | None = None,
    ) -> None:
        """`image` is a file or RGB pixels (H, W, 3). A model is an object or its folder; default: the bundled one.

        `probabilities` are the segmenter's for this image, if they are at hand already.

        Raises CervikitError if the image or a model can't be read, or if the image is under 64 pixels a side.
        """
        self.photo = as_photo(image)
        self.segmenter = bundled_segmenter() if segmenter is None else Segmenter.of(segmenter)
        self._matcher = bundled_matcher() if matcher is None else Matcher.of(matcher)
        self.probabilities = self.segmenter.probabilities(self.photo) if probabilities is None else probabilities
        self.shows_cervix = shows_cervix(self.probabilities)
        # Without an outline to go by, the middle of the picture is the likeliest place for tissue.
        self._tissue = self.probabilities if self.shows_cervix else np.pad(np.ones((8, 8), np.float32), 1)
        self._descriptors = self._matcher.descriptors(self.photo)
        self._texture = Texture(self.photo, self._tissue)

    @one_blas_thread()
    def align(self, image: PhotoLike) -> Alignment:
        """Find where a frame shows each pixel of the reference. `image` is a file or RGB pixels, of any size.

        A frame that can't be aligned gives the reason in the result. One that can't be read raises CervikitError.
        """
        photo = as_photo(image)
        figures = Quality(light=light_of(photo, self.photo), glare=round(photo.glare_share, 3))

        dense = self._register(photo)
        if dense is None:
            return Alignment(NO_MATCH, None, figures)
        figures = replace(
            figures,
            matched=round(dense.coarse.support, 3),
            likeness=round(dense.likeness, 3),
            zoom=round(dense.warp.zoom, 3),
        )
        if dense.evidence < self.MIN_EVIDENCE:
            return Alignment(NO_MATCH, None, figures)

        in_view, covered = self._shares_in_view_and_covered(dense.warp, photo)
        figures = replace(figures, in_view=round(in_view, 3))
        if in_view < _MIN_IN_VIEW:
            return Alignment("too little of the reference's cervix is in view", None, figures)
        if figures.light != WHITE:  # under a filter, the tissue has no colour either
            covered = 0.0
        if covered > _MAX_COVERED:
            reason = f"something without colour, such as a swab, covers {covered:.0%} of the cervix"
            return Alignment(reason, None, figures, covered)

        working_width, working_height = size_of(photo.pixels)
        to_frame_pixels = (photo.size[0] / working_width, photo.size[1] / working_height)
        x, y = dense.warp.pixel_positions(self.photo.size, to_frame_pixels)
        return Alignment("", Field(x, y, photo.size), figures, covered)

    def _register(self, photo: Photo) -> Dense | None:
        """Match patches for a first warp, and refine it on the textures. None if no patches agree."""
        levels = pyramid(photo)
        weights = self._texture.weights(levels)
        distant = self._matcher.descriptors(photo, _DISTANT_SCALE)
        if quick := self._register_quickly(photo, distant, levels, weights):
            return quick

        first_match = self._match_at_any_zoom(photo, distant, weights)
        if first_match is None:
            return None
        dense = self._texture.refine(first_match, levels, weights)
        # Once a hard frame is roughly in place, many more of its patches match. Another cervix's do not.
        for _ in range(_MAX_REMATCHES):
            if not _HOPELESS_EVIDENCE < dense.evidence < _AMPLE_EVIDENCE:
                break
            rematch = self._match_after_warping(photo, weights, dense.warp)
            if rematch is None:
                break
            dense = self._texture.refine(rematch, levels, weights)
        return dense

    def _register_quickly(self, photo: Photo, distant: Array, levels: Pyramid, weights: Array) -> Dense | None:
        """Most frames of a sequence are so like the reference that matching small copies will do. None for the rest."""
        extent = size_of(self.photo.pixels)
        match = coarse.match(self._distant_descriptors, distant, extent, size_of(photo.pixels), weights)
        if match is None or match.support < _QUICK_SUPPORT:
            return None
        dense = self._texture.refine(match, levels, weights)
        is_beyond_doubt = dense.likeness >= _QUICK_LIKENESS and dense.evidence >= self.MIN_EVIDENCE
        return dense if is_beyond_doubt else None

    def _match_at_any_zoom(self, photo: Photo, distant: Array, weights: Array) -> coarse.Coarse | None:
        """`distant` are the descriptors of the frame's small copy."""
        extent = size_of(self.photo.pixels)
        frame_extent = size_of(photo.pixels)
        descriptors = self._matcher.descriptors(photo)
        same_zoom = coarse.match(self._descriptors, descriptors, extent, frame_extent, weights)
        if same_zoom and same_zoom.support >= _AMPLE_SUPPORT:
            return same_zoom
        zoomed_in = coarse.match(self._descriptors, distant, extent, frame_extent, weights)
        zoomed_out = coarse.match(self._distant_descriptors, descriptors, extent, frame_extent, weights)
        matches = [match for match in (same_zoom, zoomed_in, zoomed_out) if match]
        return max(matches, key=lambda match: match.patches, default=None)

    def _match_after_warping(self, photo: Photo, weights: Array, warp: Warp) -> coarse.Coarse | None:
        extent = size_of(self.photo.pixels)
        x, y = warp.pixel_positions(extent, (1, 1))
        warped = cv2.remap(photo.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        descriptors = self._matcher.descriptors(replace(self.photo, pixels=warped))
        return coarse.match(self._descriptors, descriptors, extent, size_of(photo.pixels), weights, warp)

    @cached_property
    def _distant_descriptors(self) -> Array:
        return self._matcher.descriptors(self.photo, _DISTANT_SCALE)

    def _shares_in_view_and_covered(self, warp: Warp, photo: Photo) -> tuple[float, float]:
        """The shares of the cervix that are within the frame, and that something white or grey covers."""
        width, height = size_of(self.photo.pixels)
        grid = (width // _COVER_CELL, height // _COVER_CELL)
        reference_redness = redness(resized(self.photo.pixels, grid).astype(np.float32))
        frame = resized(photo.pixels, grid).astype(np.float32)

        # The speculum is grey too, but it is grey in the same place in the reference.
        grey_before = reference_redness < _MAX_SPECULUM_REDNESS
        speculum = cv2.dilate(grey_before.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        bright = frame[..., 0] > _MIN_SWAB_BRIGHTNESS * photo.mean[0]
        swab = (np.abs(redness(frame)) < _MAX_SWAB_REDNESS) & bright & ~speculum

        frame_width, frame_height = size_of(photo.pixels)
        x, y = warp.pixel_positions(grid, (grid[0] / frame_width, grid[1] / frame_height))
        in_view = cv2.remap(np.ones(swab.shape, np.uint8), x, y, cv2.INTER_NEAREST)
        covered = cv2.remap(swab.view(np.uint8), x, y, cv2.INTER_NEAREST) & (reference_redness > _MIN_TISSUE_REDNESS)
        cervix = cv2.resize(self._tissue, grid) > 0.5
        return float(in_view[cervix].mean()), float(covered[cervix].mean())
