"""Align frames to a reference, or say why not."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, PhotoLike, as_photo, redness, resized, size_of
from cervikit.colposcopy.quality.light import WHITE, light_of
from cervikit.colposcopy.registration import coarse
from cervikit.colposcopy.registration.dense import Dense, Texture, pyramid
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.registration.matcher import Matcher, bundled_matcher
from cervikit.colposcopy.registration.spline import Warp
from cervikit.colposcopy.segmentation import Segmenter, bundled_segmenter
from cervikit.core.arrays import Array
from cervikit.core.blas import one_blas_thread
from cervikit.core.errors import Refusal

ALIGNED, UNALIGNED = "aligned", "unaligned"
_FURTHER = 0.55  # descriptors bear a zoom of about 1.4, so one smaller copy of either image reaches 2.5
_AMPLE_SUPPORT = 0.35
_REMATCHES, _HOPELESS, _PLAIN = 3, 1.5, 70
LEAST_CERVIX, _LEAST_IN_VIEW, _MOST_COVERED = 0.03, 0.12, 0.1
_NO_MATCH = "too little of it matches the reference: it may be hidden, out of focus, or another cervix"


@dataclass(frozen=True)
class Alignment:
    """`field` is None if the frame is unaligned. `quality` has the figures of frames.csv."""

    reason: str
    field: Field | None
    quality: dict[str, float | str]

    @property
    def status(self) -> str:
        return ALIGNED if self.field else UNALIGNED


class Reference:
    """The frame that others are aligned to: a file, or RGB pixels. One object can serve many threads."""

    MIN_EVIDENCE = 20.0  # patches that agree, times the likeness of the textures

    def __init__(
        self,
        image: PhotoLike,
        *,
        segmenter: Segmenter | Path | str | None = None,
        matcher: Matcher | Path | str | None = None,
    ) -> None:
        self.photo = as_photo(image)
        self.segmenter = bundled_segmenter() if segmenter is None else Segmenter.of(segmenter)
        self._matcher = bundled_matcher() if matcher is None else Matcher.of(matcher)
        self.probabilities = self.segmenter.probabilities(self.photo)
        self.shows_cervix = np.mean(self.probabilities > 0.5) >= LEAST_CERVIX
        # Without an outline to go by, the middle of the picture is the likeliest place for tissue.
        self._tissue = self.probabilities if self.shows_cervix else np.pad(np.ones((8, 8), np.float32), 1)
        self._descriptors, self._texture = self._matcher.descriptors(self.photo), Texture(self.photo, self._tissue)

    @one_blas_thread()
    def align(self, image: PhotoLike) -> Alignment:
        photo = as_photo(image)
        quality: dict[str, float | str] = {
            "light": light_of(photo, self.photo),
            "glare": cv2.mean(photo.glare)[0] / 255,
        }
        try:
            dense = self._register(photo)
            quality |= {"matched": dense.coarse.support, "likeness": dense.likeness, "zoom": dense.warp.zoom}
            self._judge(dense, photo, quality)
        except Refusal as refusal:
            return Alignment(str(refusal), None, _rounded(quality))
        scale = (photo.size[0] / photo.pixels.shape[1], photo.size[1] / photo.pixels.shape[0])
        x, y = dense.warp.pixel_positions(self.photo.size, scale)
        return Alignment("", Field(x, y, photo.size), _rounded(quality))

    @cached_property
    def _distant(self) -> Array:
        return self._matcher.descriptors(self.photo, _FURTHER)

    def _register(self, photo: Photo) -> Dense:
        levels = pyramid(photo)
        weights = self._texture.weights(levels)
        if (found := self._coarse(photo, weights)) is None:
            raise Refusal(_NO_MATCH)
        dense, extent = self._texture.refine(found, levels, weights), size_of(self.photo.pixels)
        # Once a hard frame is roughly in place, many more of its patches match. Another cervix's do not.
        for _ in range(_REMATCHES):
            if not _HOPELESS < dense.evidence < _PLAIN:
                break
            x, y = dense.warp.pixel_positions(extent, (1, 1))
            moved = cv2.remap(photo.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            theirs = self._matcher.descriptors(replace(self.photo, pixels=moved))
            found = coarse.match(self._descriptors, theirs, extent, size_of(photo.pixels), weights, dense.warp)
            dense = self._texture.refine(found, levels, weights) if found else dense
        return dense

    def _coarse(self, photo: Photo, weights: Array) -> coarse.Coarse | None:
        def attempt(ours: Array, theirs: Array) -> coarse.Coarse | None:
            return coarse.match(ours, theirs, size_of(self.photo.pixels), size_of(photo.pixels), weights)

        theirs = self._matcher.descriptors(photo)
        found = [attempt(self._descriptors, theirs)]
        if not found[0] or found[0].support < _AMPLE_SUPPORT:
            found += [
                attempt(self._descriptors, self._matcher.descriptors(photo, _FURTHER)),
                attempt(self._distant, theirs),
            ]
        return max(filter(None, found), key=lambda candidate: candidate.patches, default=None)

    def _judge(self, dense: Dense, photo: Photo, quality: dict[str, float | str]) -> None:
        if dense.evidence < self.MIN_EVIDENCE:
            raise Refusal(_NO_MATCH)
        in_view, covered = self._visible(dense.warp, photo)
        quality["in_view"] = in_view
        if in_view < _LEAST_IN_VIEW:
            raise Refusal("too little of the reference's cervix is in view")
        if covered > _MOST_COVERED and quality["light"] == WHITE:
            raise Refusal(f"something without colour, such as a swab, covers {covered:.0%} of the cervix")

    def _visible(self, warp: Warp, photo: Photo) -> tuple[float, float]:
        """The shares of the cervix that are within the frame, and that something white or grey covers."""
        grid = (self.photo.pixels.shape[1] // 8, self.photo.pixels.shape[0] // 8)
        ours, theirs = (resized(side.pixels, grid).astype(np.float32) for side in (self.photo, photo))
        x, y = warp.pixel_positions(grid, (grid[0] / photo.pixels.shape[1], grid[1] / photo.pixels.shape[0]))
        # The speculum is grey too, but it is grey in the same place in the reference.
        fixed = cv2.dilate((redness(ours) < 0.1).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        grey = (np.abs(redness(theirs)) < 0.09) & (theirs[..., 0] > 0.7 * photo.mean[0]) & ~fixed
        seen, covered = (cv2.remap(part.view(np.uint8), x, y, cv2.INTER_NEAREST) for part in (np.ones_like(grey), grey))
        cervix = cv2.resize(self._tissue, grid) > 0.5
        return float(seen[cervix].mean()), float((covered & (redness(ours) > 0.2))[cervix].mean())


def _rounded(quality: dict[str, float | str]) -> dict[str, float | str]:
    return {name: value if isinstance(value, str) else round(value, 3) for name, value in quality.items()}
