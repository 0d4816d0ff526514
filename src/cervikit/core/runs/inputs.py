"""Find input files, and name them and their outputs so that no two collide."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import is_readable, without_suffix
from cervikit.core.runs.folder import WORKSPACE_MARKER, output_files, output_folders
from cervikit.core.runs.passed_over import HIDDEN, PassedOver, describe_passed_over, unreadable

Paths = Path | str | Iterable[Path | str]
IMAGES = "image, DICOM or video file"
_MAX_STEM_BYTES = 180  # leaving room for a frame number and an extension


@dataclass(frozen=True)
class Input:
    path: Path
    name: str  # the path below the input folder
    stem: str  # of its output files


@dataclass(frozen=True)
class Found:
    """What a search for inputs came upon."""

    inputs: list[Input]
    passed_over: list[PassedOver]


Inputs = Paths | list[Input] | Found  # those that are named already, as uploads are, are taken as they come


def as_paths(paths: Paths) -> list[Path]:
    try:
        listed = [Path(path) for path in ([paths] if isinstance(paths, os.PathLike | str) else paths)]
    except TypeError as error:
        raise CervikitError(f"expected the paths of files or folders, not {type(paths).__name__}") from error
    if not listed:
        raise CervikitError("expected at least one file or folder")
    return listed


def search_inputs(paths: Inputs, wanted: Callable[[Path], bool] | None = None, what: str = IMAGES) -> Found:
    """Every image below `paths`, or every file that is `wanted`, once each and in natural order; and all the rest."""
    if isinstance(paths, Found):
        return paths
    if isinstance(paths, list) and paths and isinstance(paths[0], Input):
        return Found(paths, [])
    given = as_paths(paths)  # type: ignore[arg-type]
    depths: dict[Path, int] = {}  # how many of its last parts lie below the input folder
    reasons: dict[Path, str] = {}  # empty for an input
    for root in given:
        if not root.exists():
            raise CervikitError(f"{root}: there is no such file or folder")
        root = Path(os.path.normpath(root.absolute()))
        entries = _walk(root, wanted or is_readable, what) if root.is_dir() else [(root, "")]
        for path, reason in entries:
            depths.setdefault(path, max(len(path.parts) - len(root.parts), 1))
            if path not in reasons or not reason:
                reasons[path] = reason
    files = _named([path for path in depths if not reasons[path]], depths)
    others = _named([path for path in depths if reasons[path]], depths)
    passed_over = [PassedOver(name, reasons[path]) for path, name in others.items()]
    if not files:
        beside = f"; {describe_passed_over(passed_over)}" if passed_over else ""
        raise CervikitError(f"no {what} was found in {', '.join(map(str, given))}{beside}")
    names = list(files.values())
    return Found(list(map(Input, files, names, output_stems(names))), passed_over)


def find_inputs(paths: Inputs, wanted: Callable[[Path], bool] | None = None, what: str = IMAGES) -> list[Input]:
    """The inputs alone, for a search whose other files are of no concern."""
    return search_inputs(paths, wanted, what).inputs


def natural_order(name: str) -> tuple[list[str | int], str]:
    """frame2 before frame10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def _named(paths: list[Path], depths: dict[Path, int]) -> dict[Path, str]:
    """Each file's path below its input folder, in natural order."""
    names = unique_names(paths, lambda path, extra: "/".join(path.parts[1:][-depths[path] - extra :]))
    return dict(sorted(zip(paths, names, strict=True), key=lambda pair: natural_order(pair[1])))


def _walk(root: Path, wanted: Callable[[Path], bool], what: str) -> Iterator[tuple[Path, str]]:
    """Each file, with the reason for passing it over if there is one. cervikit's own output is left out."""

    def unlisted(error: OSError) -> None:
        raise CervikitError(f"{error.filename}: the folder could not be listed: {error.strerror}")

    visited = set()
    for folder, folders, files in os.walk(root, onerror=unlisted, followlinks=True):
        here = Path(folder)
        if here.resolve() in visited or (here != root and WORKSPACE_MARKER in files):
            folders.clear()
            continue
        visited.add(here.resolve())
        our_folders = set(output_folders(here))
        our_files = set(output_files(here))
        others = sorted(set(folders) - our_folders)
        yield from ((here / name, "it is a hidden folder") for name in others if name.startswith("."))
        folders[:] = [name for name in others if not name.startswith(".")]
        for name in files:
            reason = _why_passed_over(here / name, wanted, what)
            if not reason or name not in our_files:
                yield here / name, reason


def _why_passed_over(path: Path, wanted: Callable[[Path], bool], what: str) -> str:
    if path.name.startswith("."):
        return HIDDEN
    # A broken link is an input, so that it is listed as failed.
    if not path.is_file() and path.exists():
        return "it is not an ordinary file"
    return "" if wanted(path) else unreadable(what)


def unique_names(items: Sequence[Path], name_of: Callable[[Path, int], str]) -> list[str]:
    """Lengthen the names that collide, one step at a time, for as long as that can tell them apart.

    Paths that differ only in case stay alike however long their names get, so those are left as they are.
    """
    extras = [0] * len(items)
    while True:
        names = list(map(name_of, items, extras))
        same_name = Counter(names)
        paths_by_name: dict[str, set[str]] = defaultdict(set)
        for item, name in zip(items, names, strict=True):
            paths_by_name[name.casefold()].add(str(item).casefold())
        longer = [
            index
            for index, name in enumerate(names)
            if (same_name[name] > 1 or len(paths_by_name[name.casefold()]) > 1)
            and name_of(items[index], extras[index] + 1) != name
        ]
        if not longer:
            return names
        for index in longer:
            extras[index] += 1


def output_stems(names: list[str]) -> list[str]:
    """A stem for each name's output files. It gains folders, then the extension, then a number, only to stay unique."""

    def stem_of(path: Path, extra: int) -> str:
        parts = [*path.parts[:-1], without_suffix(path.name)]
        stem = "_".join(parts[-1 - extra :])
        if extra >= len(parts):
            stem += path.suffix.replace(".", "_")
        return os.fsencode(stem)[-_MAX_STEM_BYTES:].decode(errors="ignore")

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
