"""Find input files, and name them and their outputs so that no two collide."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.readers import SUFFIXES, is_readable
from cervikit.core.run_folder import output_folders

Paths = Path | str | Iterable[Path | str]
_LONGEST_STEM = 180  # bytes, leaving room for a frame number and an extension


@dataclass(frozen=True)
class Input:
    path: Path
    name: str  # the path below the input folder
    stem: str  # of its output files


Inputs = Paths | list[Input]  # those that are named already, as uploads are, are taken as they come


def as_paths(paths: Paths) -> list[Path]:
    listed = [Path(path) for path in ([paths] if isinstance(paths, Path | str) else paths)]
    if not listed:
        raise CervikitError("expected at least one file or folder")
    return listed


def find_inputs(
    paths: Inputs, wanted: Callable[[Path], bool] | None = None, what: str = "image, DICOM or video file"
) -> list[Input]:
    """Every image below `paths`, or every file that is `wanted`, once each, in natural order."""
    if isinstance(paths, list) and paths and isinstance(paths[0], Input):
        return paths
    given = as_paths(paths)  # type: ignore[arg-type]
    depths: dict[Path, int] = {}
    for root in given:
        if not root.exists():
            raise CervikitError(f"{root}: there is no such file or folder")
        root = Path(os.path.normpath(root.absolute()))
        for path in _walk(root, wanted or is_readable) if root.is_dir() else [root]:
            depths.setdefault(path, max(len(path.parts) - len(root.parts), 1))
    if not depths:
        raise CervikitError(f"no {what} was found in {', '.join(map(str, given))}")
    files = list(depths)
    names = unique_names(files, lambda path, extra: "/".join(path.parts[1:][-depths[path] - extra :]))
    order = sorted(range(len(files)), key=lambda index: natural_order(names[index]))
    files, names = [files[index] for index in order], [names[index] for index in order]
    return list(map(Input, files, names, output_stems(names)))


def natural_order(name: str) -> tuple[list[str | int], str]:
    """frame2 before frame10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def without_suffix(name: str) -> str:
    """Only a known extension goes: a DICOM file is often named by its dotted UID."""
    suffix = Path(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in SUFFIXES else name


def _walk(root: Path, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        raise CervikitError(f"{error.filename}: the folder could not be listed: {error.strerror}")

    visited = set()
    for folder, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
        here = Path(folder)
        if here.resolve() in visited:
            folders.clear()
            continue
        visited.add(here.resolve())
        ours = set(output_folders(here))
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in ours)
        for path in (here / name for name in files if not name.startswith(".")):
            if (path.is_file() or not path.exists()) and wanted(path):
                yield path


def unique_names(items: Sequence[Path], name_of: Callable[[Path, int], str]) -> list[str]:
    """Lengthen names one step at a time, and only those that collide, while that still changes them."""
    extras = [0] * len(items)
    while True:
        names = list(map(name_of, items, extras))
        counts = Counter(name.casefold() for name in names)
        longer = [
            index
            for index, name in enumerate(names)
            if counts[name.casefold()] > 1 and name_of(items[index], extras[index] + 1) != name
        ]
        if not longer:
            return names
        for index in longer:
            extras[index] += 1


def output_stems(names: list[str]) -> list[str]:
    def stem_of(path: Path, extra: int) -> str:
        parts = [*path.parts[:-1], without_suffix(path.name)]
        stem = "_".join(parts[-1 - extra :]) + (path.suffix.replace(".", "_") if extra >= len(parts) else "")
        return os.fsencode(stem)[-_LONGEST_STEM:].decode(errors="ignore")

    stems = unique_names([Path(name) for name in names], stem_of)
    # Any file may turn out to be a cine, whose frames add numbers to its stem.
    taken = {match[1].casefold() for stem in stems if (match := re.fullmatch(r"(.*)_frame[0-9]+", stem))}
    for index, stem in enumerate(stems):
        copy = 1
        while stems[index].casefold() in taken:
            copy += 1
            stems[index] = f"{stem}~{copy}"
        taken.add(stems[index].casefold())
    return stems
