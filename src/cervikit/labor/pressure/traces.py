"""Uterine pressure from a WFDB record or a table, as one value a second."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.tables.cells import TABLE_SUFFIXES, TableLike
from cervikit.core.tables.headings import plain
from cervikit.core.tables.numerals import as_number, decimal_mark
from cervikit.core.tables.reading import Table, read_columns
from cervikit.labor.pressure.units import MONITOR_UNITS, PRESSURE_UNITS, SECONDS_PER_UNIT, mmhg_per
from cervikit.labor.pressure.wfdb_records import HEADER_SUFFIX, is_header, read_signal
from cervikit.labor.reading.columns import PRESSURE_COLUMNS, Charting
from cervikit.labor.reading.times import Clock

SUFFIXES = (HEADER_SUFFIX, *TABLE_SUFFIXES)
MAX_HOURS = 14 * 24
NAME_THE_TIME_UNIT = "head the column time_s, time_ms, time_min or time_h, in that unit"
_MAX_STEP_S = 10
_MIN_BARE_STEP_S = 0.02
_MIN_UNIX_TIME = 1e9
_MAX_STEP_BACK_S = 1800  # joined exports may overlap, but a clock that is put back goes further
_MIN_RESTART_S = 60

_TIME_COLUMNS = ("seconds", "minutes", "time")  # in order of preference
_COLUMNS = PRESSURE_COLUMNS | {
    # Left among the names, "pressure mmhg" would lose its unit.
    "pressure": tuple(name for name in PRESSURE_COLUMNS["pressure"] if name != "pressure mmhg"),
    "unit": ("units", "pressure unit", "pressure units"),
}
_HINTS = {"time": "|".join(SECONDS_PER_UNIT), "pressure": "|".join((*PRESSURE_UNITS, *MONITOR_UNITS))}


@dataclass(frozen=True)
class Trace:
    """`pressure` is the mean in each second, and NaN where there is none. `first_s` is the first sample's time."""

    pressure: Array
    in_mmhg: bool  # or else as it was written, in a unit that the file does not state
    first_s: float = 0.0
    seconds_assumed: bool = False  # the times were bare numbers
    may_count_samples: bool = False  # and whole ones
    notes: tuple[str, ...] = ()  # what was not read


def read_trace(source: TableLike, charting: Charting | None = None) -> Trace:
    charting = charting or Charting()
    if isinstance(source, Path | str):
        source = record_file(Path(source))
        if is_header(source):
            return _read_record(source, charting)
    return _read_table(source, charting)


def record_file(path: Path) -> Path:
    """A WFDB record goes by its header, its signal file or its bare name."""
    if path.suffix.lower() == ".dat":
        return path.with_suffix(HEADER_SUFFIX)
    named = (path.with_name(path.name + suffix) for suffix in SUFFIXES) if path.name and not path.is_file() else ()
    return next((file for file in named if file.is_file()), path)


def per_second(seconds: Array, pressure: Array) -> Array:
    if seconds.max() > MAX_HOURS * 3600:
        raise CervikitError(f"the trace lasts {seconds.max() / 3600:.0f} hours; the limit is {MAX_HOURS}")
    bins = (seconds + 1e-3).astype(int)
    known = np.isfinite(pressure)
    totals, counts = (np.bincount(bins[known], weights, bins.max() + 1) for weights in (pressure[known], None))
    return np.divide(totals, counts, out=np.full(len(counts), np.nan), where=counts > 0).round(6)


def _read_record(header: Path, charting: Charting) -> Trace:
    signal = read_signal(header, charting)
    if not len(signal.values) or not signal.hz >= 1 / _MAX_STEP_S:
        raise CervikitError(f"{header}: the record is empty, or has less than a sample every {_MAX_STEP_S} seconds")
    factor = mmhg_per(signal.unit)
    seconds = np.arange(len(signal.values)) / signal.hz
    return Trace(per_second(seconds, signal.values * (factor or 1)), in_mmhg=factor is not None)


def _read_table(source: TableLike, charting: Charting) -> Trace:
    layouts = [(time, "pressure") for time in reversed(_TIME_COLUMNS)]
    table = read_columns(source, _COLUMNS, layouts, mapping=charting.columns, what="the trace", hints=_HINTS)
    _check_mapped(table, charting)
    seconds, seconds_assumed = _seconds(table, charting)
    factor = mmhg_per(_pressure_unit(table))
    pressure = per_second(seconds - seconds.min(), _numbers(table, "pressure") * (factor or 1))
    return Trace(
        pressure,
        in_mmhg=factor is not None,
        first_s=float(seconds.min()),
        seconds_assumed=seconds_assumed,
        may_count_samples=seconds_assumed and bool((seconds % 1 == 0).all()),
        notes=tuple(table.notes),
    )


def _check_mapped(table: Table, charting: Charting) -> None:
    """A mistyped heading would otherwise leave a column of a standard name to be read in its place."""
    wanted = charting.columns.get("pressure")
    if wanted and not any(heading.mapped for heading in table.headings("pressure")):
        raise CervikitError(f"{table.label}: there is no column headed {wanted!r}, which was given for pressure")


def _pressure_unit(table: Table) -> str | None:
    # A column headed `unit` may also be the ward's, so only units of pressure count.
    in_rows = set(map(plain, set(table.columns.get("unit", ())))) & set(PRESSURE_UNITS)
    return _stated_unit(table, "pressure", in_rows)


def _stated_unit(table: Table, column: str, in_rows: Iterable[str] = ()) -> str | None:
    units = {heading.hint for heading in table.headings(column) if heading.hint}.union(in_rows)
    if len(units) > 1:
        raise CervikitError(f"{table.label}: the {column} is in several units: {', '.join(sorted(units))}")
    return next(iter(units), None)


def _seconds(table: Table, charting: Charting) -> tuple[Array, bool]:
    """Each row's time, and whether bare numbers were taken for seconds."""
    present = [name for name in _TIME_COLUMNS if name in table.columns]
    column = next((name for name in present if name in charting.columns), present[0])
    texts = table.columns[column]
    if "" in texts:
        raise CervikitError(f"{table.place(texts.index(''))}: the time is empty")
    if len(texts) < 2:
        raise CervikitError(f"{table.label}: there are too few rows")
    if as_number(texts[0]) is None:
        seconds = _clock_seconds(table, texts, charting)
        assumed = False
    else:
        unit = _stated_unit(table, column) if column == "time" else column
        seconds = _numbers(table, column) * SECONDS_PER_UNIT[unit or "seconds"]
        assumed = unit is None and seconds.min() < _MIN_UNIX_TIME
    steps = np.diff(np.unique(seconds))
    step = float(np.median(steps)) if len(steps) else np.inf
    if step > _MAX_STEP_S or (assumed and step < _MIN_BARE_STEP_S):
        raise CervikitError(
            f"{table.label}: samples would be {step:g} seconds apart, but one is needed at least every {_MAX_STEP_S}; "
            f"if the times are not seconds, {NAME_THE_TIME_UNIT}"
        )
    _check_one_recording(table, seconds)
    return seconds, bool(assumed)


def _clock_seconds(table: Table, texts: list[str], charting: Charting) -> Array:
    try:
        clock = Clock.of(texts, charting.date_order, charting.timezone, per_hour=1)
    except ValueError as error:
        raise CervikitError(f"{table.label}: {error}") from error
    hours: list[float] = []
    for index, text in enumerate(texts):
        try:
            hours.append(clock.read(text).hours)
        except ValueError as error:
            raise CervikitError(f"{table.place(index)}: time {text[:40]!r} {error}") from error
    return ((np.array(hours) - min(hours)) * 3600).round(3)


def _check_one_recording(table: Table, seconds: Array) -> None:
    """In rows that are otherwise in order, a leap back would lay one stretch of signal over another."""
    steps = np.diff(seconds)
    if np.mean(steps >= 0) <= 0.99:
        return
    back_at_start = (steps < -_MIN_RESTART_S) & (seconds[1:] <= seconds[0] + _MAX_STEP_S)
    leaps = np.flatnonzero(back_at_start | (steps < -_MAX_STEP_BACK_S))
    if len(leaps):
        raise CervikitError(
            f"{table.place(int(leaps[0]) + 1)}: the time starts again; give each recording its own file, "
            "times their date and offset, and numbers no thousands separator"
        )


def _numbers(table: Table, name: str) -> Array:
    texts = table.columns[name]
    with suppress(ValueError):
        # Most traces hold plain numbers alone, and this is many times faster for those.
        values = np.array([text or "nan" for text in texts], float)
        if not np.isinf(values).any():
            return values
    mark = decimal_mark(set(texts))
    numbers = {text: as_number(text, mark=mark) if text else np.nan for text in set(texts)}
    for index, text in enumerate(texts):
        if numbers[text] is None:
            raise CervikitError(f"{table.place(index)}: {name} is {text[:40]!r}, which is not a number")
    return np.array([numbers[text] for text in texts], float)
