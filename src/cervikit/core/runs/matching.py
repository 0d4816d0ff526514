"""Match the file names that people type into tables with the files themselves."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import without_suffix

FILE_COLUMN = {"file": ("filename", "file name", "image", "image name", "path", "file path")}


class FileIndex:
    """Looks names up whatever their case or slashes, with or without their extension and folders."""

    def __init__(self, names: Iterable[str], paths: Mapping[str, Path] | None = None) -> None:
        """Given each name's path too, "left/a.png" can't be taken for the a.png of an input folder called right."""
        self._by_stem: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for name in dict.fromkeys(names):
            parts = _parts(name)
            if paths:
                parts = _parts(paths[name].as_posix())[-len(parts) - 1 :]
            self._by_stem[without_suffix(parts[-1])].append((name, parts))

    def find(self, typed: str, place: str) -> str | None:
        """The one name that `typed` means, or None. `place` says where it was typed, for the error if it means two."""
        wanted = _parts(typed)
        stem = without_suffix(wanted[-1])
        # The closest fit wins: the exact name, then the name in another case, then the most folders in common.
        fits = {
            name: (name == typed, _parts(name) == wanted, min(len(parts), len(wanted)))
            for name, parts in self._by_stem.get(stem, ())
            if _could_mean(wanted, parts)
        }
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1:
            raise CervikitError(f"{place}: {typed!r} could be {best[0]} or {best[1]}; write it as one of those")
        return best[0] if best else None


def _could_mean(typed: list[str], actual: list[str]) -> bool:
    """For two paths of one stem: either may lack the extension or its first folders, but nothing may differ."""
    lacks_extension = without_suffix(typed[-1]) in (typed[-1], actual[-1])
    folders = zip(reversed(typed[:-1]), reversed(actual[:-1]), strict=False)
    return (typed[-1] == actual[-1] or lacks_extension) and all(ours == theirs for ours, theirs in folders)


def _parts(name: str) -> list[str]:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").removeprefix("./").split("/")
