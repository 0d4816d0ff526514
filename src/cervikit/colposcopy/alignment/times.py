"""When each frame was taken, and which frames are from before the acid."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.sequence import Sequence
from cervikit.core.arguments import as_number
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.runs.matching import FILE_COLUMN, FileIndex
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.reading import read_table

TimesLike = TableLike | Mapping[Any, float]  # a table, or seconds by file
FROM_TABLE = "the table"
FROM_INTERVAL = "the interval"
FROM_FILE = "the file"
FROM_EXIF = "EXIF"
FROM_DICOM = "DICOM tags"


@dataclass(frozen=True)
class Times:
    """The seconds of each frame that has a time, by its number, and where they came from."""

    seconds: Mapping[int, float]
    source: str


@dataclass(frozen=True)
class Timeline:
    """The frames that enter the curves, in the order taken. Times are since the acid, in seconds or else in frames."""

    times: Mapping[int, float]
    baseline: list[int]
    relative_to: str
    in_seconds: bool


def own_times(stamps: Mapping[int, float | None], needed: Collection[int], source: str) -> Times | None:
    """Seconds since the first frame, if every `needed` frame has a time stamp that can be believed."""
    known = {frame: stamp for frame, stamp in stamps.items() if stamp is not None}
    if not needed or any(frame not in known for frame in needed):
        return None
    # A copy or an export often gives every photo the same time.
    if 2 * len({known[frame] for frame in needed}) <= len(needed):
        return None
    start = min(known.values())
    return Times({frame: round(stamp - start, 3) for frame, stamp in known.items()}, source)


def choose_times(
    files: Mapping[int, str], own: Times | None, listed: Mapping[str, float], options: Options
) -> Times | None:
    """`files` has the name of each frame's file, and `listed` the user's time for each name."""
    if listed:
        return Times({frame: round(listed[name], 3) for frame, name in files.items()}, FROM_TABLE)
    interval = options.interval or (None if own else options.fallback_interval)
    if interval:
        return Times({frame: round(interval * frame, 3) for frame in files}, FROM_INTERVAL)
    return own


def lay_out(frames: Collection[int], usable: Collection[int], times: Times | None, options: Options) -> Timeline:
    """Place the `usable` ones among a sequence's `frames`. Raises Refusal if they can give no curve."""
    if options.acid_time is not None and not times:
        raise Refusal(
            "--acid-time needs times, which these frames lack; give --interval, or count them with --baseline"
        )
    clock = times.seconds if times else {frame: frame for frame in frames}
    ordered = sorted(clock, key=lambda frame: (clock[frame], frame))
    kept = [frame for frame in ordered if frame in usable]
    if len(kept) < 2:
        raise Refusal("fewer than two frames are aligned and in white light")
    if options.baseline is None and options.acid_time is None:
        since_first = {frame: round(clock[frame] - clock[kept[0]], 3) for frame in kept}
        return Timeline(since_first, kept[:1], "first frame", bool(times))

    counted = ordered[: options.baseline]
    acid = clock[counted[-1]] if options.acid_time is None else clock[ordered[0]] + options.acid_time
    since_acid = {frame: round(clock[frame] - acid, 3) for frame in ordered}
    stated = counted if options.baseline else [frame for frame in ordered if since_acid[frame] <= 0]
    baseline = [frame for frame in stated if frame in usable]
    if not baseline:
        raise Refusal("no frame from before the acid is aligned and in white light")
    if since_acid[stated[-1]] > 0 or since_acid[kept[-1]] <= 0:
        raise Refusal("the baseline must end by the time of the acid, and some usable frame must come after it")
    return Timeline({frame: since_acid[frame] for frame in kept}, baseline, "baseline", bool(times))


def read_times(table: TimesLike | None, sequences: list[Sequence]) -> dict[str, float]:
    """The user's time for every photo, by its name."""
    if table is None:
        return {}
    paths = {
        source.name: source.path for sequence in sequences if not sequence.multi_frame for source in sequence.files
    }
    if not paths:
        raise CervikitError("--times is for photos, and there is none among the inputs; give --interval for a video")
    index = FileIndex(paths, paths)
    times: dict[str, float] = {}
    for row in read_table(_as_table(table), FILE_COLUMN | {"time_s": ("time", "seconds", "time sec")}):
        name = index.find(row.text("file"), row.place)
        seconds = row.number("time_s", "s")
        if name and seconds is not None and times.setdefault(name, seconds) != seconds:
            raise CervikitError(f"{row.place}: {name} has another time in an earlier row")
    if missing := [name for name in paths if name not in times]:
        label = table if isinstance(table, Path | str) else "the times table"
        raise CervikitError(f"{label}: there is no time for {missing[0]}")
    return times


def _as_table(table: Any) -> TableLike:
    if isinstance(table, Path | str) or hasattr(table, "columns"):
        return table
    if hasattr(table, "items"):  # a dictionary, or a pandas Series
        rows = [{"file": name, "time_s": as_number(time, f"the time of {name}")} for name, time in table.items()]
        if rows and all(isinstance(row["file"], str | os.PathLike) for row in rows):
            return rows
    elif hasattr(table, "__iter__"):
        rows = list(table)
        if all(isinstance(row, Mapping) for row in rows):
            return rows
    raise CervikitError("expected `times` to be a table of file and time_s, or a dictionary of seconds by file name")
