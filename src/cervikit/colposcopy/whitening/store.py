"""Each frame's colour, kept on disk: memory does not grow with a video, and a corrected outline needs no photo."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.whitening.colour import Colour, Tissue
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

COLOURS = "colours.bin"


class ColourStore:
    """Colours on one `grid`, by frame number, at half precision.

    `frames` are those that the folder's file holds already, in its order. Colours are read under a reviewer's
    `outline_change`, as `Tissue.colour` takes it.
    """

    def __init__(
        self, folder: Path, grid: Size, frames: Sequence[int] = (), outline_change: Array | None = None
    ) -> None:
        self.grid = grid
        self.frames = list(frames)
        self._path = folder / COLOURS
        self._outline_change = np.zeros(grid[::-1], int) if outline_change is None else outline_change
        self._entry = np.dtype([("pallor", "<f2", grid[::-1]), ("kinds", "u1", grid[::-1]), ("steel", "<f8")])

    def add(self, frame: int, tissue: Tissue) -> None:
        with self._path.open("ab") as file:
            file.write(np.array((tissue.pallor, tissue.kinds, tissue.steel), self._entry).tobytes())
        self.frames.append(frame)

    def check_is_whole(self) -> None:
        if not self._path.exists() or self._path.stat().st_size != len(self.frames) * self._entry.itemsize:
            name = f"{self._path.parent.name}/{COLOURS}"
            raise CervikitError(f"{name} can't be read; delete it, and align the sequence again")

    def __getitem__(self, frame: int) -> Colour:
        offset = self.frames.index(frame) * self._entry.itemsize
        (entry,) = np.fromfile(self._path, self._entry, count=1, offset=offset)
        tissue = Tissue(entry["pallor"].astype(np.float32), entry["kinds"], float(entry["steel"]))
        return tissue.colour(self._outline_change)
