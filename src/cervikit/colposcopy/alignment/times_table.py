"""The user's table of when each photo was taken."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cervikit.colposcopy.sequence import Sequence
from cervikit.core.arguments import as_number
from cervikit.core.errors import CervikitError
from cervikit.core.runs.matching import FILE_COLUMN, FileIndex
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.reading import read_table

TimesLike = TableLike | Mapping[Any, float]  # a table, or seconds by file
_SIMULATED_COLUMNS = {"whitening": ()}  # the truth in the table that `simulate` writes, which is no news to anyone
_COLUMNS = FILE_COLUMN | {"time_s": ("time", "seconds", "time sec")}


def read_times(table: TimesLike | None, sequences: list[Sequence]) -> dict[str, float]:
    """The seconds of every photo, by its name. Raises CervikitError if one has no time, or two."""
    if table is None:
        return {}
    paths = {}
    for sequence in sequences:
        if not sequence.multi_frame:
            paths.update({source.name: source.path for source in sequence.files})
    if not paths:
        raise CervikitError("--times is for photos, and there is none among the inputs; give --interval for a video")

    index = FileIndex(paths, paths)
    times: dict[str, float] = {}
    for row in read_table(_as_table(table), _COLUMNS, _SIMULATED_COLUMNS):
        name = index.find(row.text("file"), row.place)
        seconds = row.number("time_s", "s")
        if name is None or seconds is None:
            continue
        if name in times and times[name] != seconds:
            raise CervikitError(f"{row.place}: {name} has another time in an earlier row")
        times[name] = seconds

    for name in paths:
        if name not in times:
            label = table if isinstance(table, Path | str) else "the times table"
            raise CervikitError(f"{label}: there is no time for {name}")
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
