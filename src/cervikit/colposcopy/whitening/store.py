"""Each frame's colour, kept on disk until all the times are known, so that memory does not grow with a video."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.whitening.colour import Colour


@dataclass(frozen=True)
class _Entry:
    offset: int
    steel: float


class ColourStore:
    """Colours on one `grid`, by frame number, at half precision. Add them all, then read them, then `close`."""

    def __init__(self, folder: Path, grid: Size) -> None:
        self.grid = grid
        self._entries: dict[int, _Entry] = {}
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def add(self, frame: int, colour: Colour) -> None:
        self._entries[frame] = _Entry(self._file.tell(), colour.steel)
        self._file.write(np.array([colour.cervix, colour.surroundings], np.float16).tobytes())

    def __getitem__(self, frame: int) -> Colour:
        width, height = self.grid
        entry = self._entries[frame]
        stored = np.empty((2, height, width), np.float16)
        self._file.seek(entry.offset)
        self._file.readinto(stored.data)
        cervix, surroundings = stored.astype(np.float32)
        return Colour(cervix, surroundings, entry.steel)

    def close(self) -> None:
        self._file.close()
