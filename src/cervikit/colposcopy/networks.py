"""The three kinds of colposcopy model, each loaded once and safe to share among threads."""

import os
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, Size, fitted_size
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import BUNDLED, CARD, ModelFolder
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.core.runs.workers import usable_cores

NETWORK = "network.onnx"
CHANNELS = ("red", "green", "blue", "grey")


class _Model:
    TASK: ClassVar[str]
    BUNDLED: ClassVar[Path]

    def __init__(self, path: Path | str | None = None, *, threads: int | None = None) -> None:
        """The bundled model, or the one in `path`."""
        if path is not None and not isinstance(path, str | os.PathLike):
            raise CervikitError(f"expected a model for {self.TASK}, or its folder, not {type(path).__name__}")
        self.folder = ModelFolder.open(self.BUNDLED if path in (None, "bundled") else path, self.TASK)
        try:
            width, height = map(int, self.folder.card["preprocessing"]["size"])
            self.size, self.name = (width, height), str(self.folder.card["name"])
        except (KeyError, TypeError, ValueError) as error:
            raise CervikitError(
                f"{self.folder.path / CARD}: the card has a missing or unknown entry: {error}"
            ) from error
        self._networks = {
            name: OnnxNetwork(self.folder.read(name), str(self.folder.path / name), threads or min(usable_cores(), 4))
            for name in self.folder.card["files"]
        }

    @classmethod
    def of(cls, model: Self | Path | str) -> Self:
        """A model that is loaded already, or the one in this folder."""
        return model if isinstance(model, cls) else cls(model)  # type: ignore[arg-type]

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "sha256": self.folder.hash}

    def _run(self, batch: Array, name: str = NETWORK) -> Array:
        if name not in self._networks:
            raise CervikitError(f"{self.folder.path}: this model has no {name}")
        return self._networks[name](batch[None])[0][0]


class Segmenter(_Model):
    TASK, BUNDLED = "cervix segmentation", BUNDLED / "colposcopy" / "segmenter"

    def chances(self, photo: Photo) -> Array:
        """The probability of cervix, on a coarse grid over the frame."""
        return self._run(photo.network_input(self.size))[1]


class Matcher(_Model):
    TASK, BUNDLED = "colposcopy matching", BUNDLED / "colposcopy" / "matcher"
    CELL, TEMPERATURE = 8, 0.06

    def descriptors(self, photo: Photo, scale: float = 1.0) -> Array:
        """Unit vectors (rows, columns, 64), one for each patch of the photo."""
        size = fitted_size(photo.size, self.size[0] * self.size[1] * scale**2, 16, photo.pixel_aspect)
        vectors = np.moveaxis(self._run(photo.network_input(size)), 0, 2).copy()
        return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-9)[..., None]


class PaperNetwork(_Model):
    TASK, BUNDLED = "colposcopy registration", BUNDLED / "colposcopy" / "paper"

    def flow(self, fixed: Array, moving: Array, channel: str) -> Array:
        """Both are 8-bit RGB of the model's `size`. Returns (H, W, 2) in its pixels."""
        pair = [
            cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if channel == "grey" else rgb[..., CHANNELS.index(channel)]
            for rgb in (fixed, moving)
        ]
        return np.moveaxis(self._run(np.array(pair, np.float32) / 255, f"{channel}.onnx"), 0, 2)


@cache
def bundled(threads: int | None = None) -> tuple[Segmenter, Matcher]:
    return Segmenter(threads=threads), Matcher(threads=threads)


def cervix_mask(chances: Array, size: Size) -> Array:
    """The largest piece, without holes: 0 or 1 at this size."""
    outlines = cv2.findContours(
        (cv2.resize(chances, size) > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    return cv2.drawContours(
        np.zeros(size[::-1], np.uint8), sorted(outlines, key=cv2.contourArea)[-1:], -1, (1,), cv2.FILLED
    )
