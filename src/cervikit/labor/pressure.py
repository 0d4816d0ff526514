"""Uterine pressure from a WFDB record or a table, as one value a second."""

from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.cells import TABLE_SUFFIXES, TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.tables import Table, as_number, plain, read_columns
from cervikit.labor.columns import PRESSURE_COLUMNS, Charting
from cervikit.labor.times import Clock

SUFFIXES = (".hea", *TABLE_SUFFIXES)
MOST_HOURS = 14 * 24
_MOST_SAMPLES = 50_000_000
_MMHG_PER_KPA = 7.5
_TIMES = {"seconds": 1, "minutes": 60, "time": 1}
_SLOWEST_STEP, _FASTEST_BARE_STEP = 10, 0.02


def read_pressure(source: TableLike, charting: Charting | None = None) -> tuple[Array, float]:
    """The mean pressure in each second, NaN where there is none; and the first sample's time, in seconds."""
    charting = charting or Charting()
    if isinstance(source, Path | str):
        source = record_file(Path(source))
        if source.suffix.lower() == ".hea":
            return per_second(*_read_wfdb(source, charting)), 0.0
    layouts = [(time, "pressure") for time in reversed(_TIMES)]
    table = read_columns(source, PRESSURE_COLUMNS, layouts, mapping=charting.columns, what="the trace")
    seconds = _seconds(table, charting)
    return per_second(seconds - seconds.min(), _numbers(table, "pressure")), float(seconds.min())


def record_file(path: Path) -> Path:
    """A WFDB record goes by its header, its signal file or its bare name."""
    if path.suffix.lower() == ".dat":
        return path.with_suffix(".hea")
    named = (path.with_name(path.name + suffix) for suffix in SUFFIXES) if path.name and not path.is_file() else ()
    return next((file for file in named if file.is_file()), path)


def per_second(seconds: Array, pressure: Array) -> Array:
    if seconds.max() > MOST_HOURS * 3600:
        raise CervikitError(f"the trace lasts {seconds.max() / 3600:.0f} hours; the limit is {MOST_HOURS}")
    bins, known = (seconds + 1e-3).astype(int), np.isfinite(pressure)
    totals, counts = (np.bincount(bins[known], weights, bins.max() + 1) for weights in (pressure[known], None))
    return np.divide(totals, counts, out=np.full(len(counts), np.nan), where=counts > 0).round(6)


def _read_wfdb(path: Path, charting: Charting) -> tuple[Array, Array]:
    import wfdb

    # wfdb fetches a name that looks like an address; an absolute path can't.
    local = path.absolute()
    try:
        header = wfdb.read_header(local)
        if (header.n_frames or 0) * header.n_signals > _MOST_SAMPLES:
            raise CervikitError(f"{path}: the record has more than {_MOST_SAMPLES:,} samples")
        record = wfdb.read_record(local, layout="uniform")
    except OSError as error:
        raise CervikitError(f"{path}: its header or signal file could not be read") from error
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise CervikitError(f"{path}: the WFDB record is damaged or cut short") from error
    names = [plain(signal.name or "") for signal in record.metadata.signals]
    wanted = {plain(name) for name in ("pressure", *PRESSURE_COLUMNS["pressure"])}
    wanted = {plain(charting.columns["pressure"])} if "pressure" in charting.columns else wanted
    channels = [index for index, name in enumerate(names) if name in wanted]
    if len(channels) != 1:
        found = ", ".join(names)
        raise CervikitError(f"{path}: expected one pressure signal among {found}; name it with --columns pressure=NAME")
    pressure, rate = record.signals.values[:, channels[0]], record.metadata.fs
    if not len(pressure) or not rate >= 1 / _SLOWEST_STEP:
        raise CervikitError(f"{path}: the record is empty, or has less than a sample every {_SLOWEST_STEP} seconds")
    in_kpa = plain(record.metadata.signals[channels[0]].units or "") == "kpa"
    return np.arange(len(pressure)) / rate, pressure * (_MMHG_PER_KPA if in_kpa else 1)


def _seconds(table: Table, charting: Charting) -> Array:
    heading = next(name for name in _TIMES if name in table.columns)
    texts = table.columns[heading]
    if len(texts) < 2 or not all(texts):
        raise CervikitError(
            f"{table.place(texts.index(''))}: the time is empty"
            if "" in texts
            else f"{table.label}: there are too few rows"
        )
    if bare := as_number(texts[0]) is not None:
        seconds = _numbers(table, heading) * _TIMES[heading]
    else:
        hours: list[float] = []
        try:
            clock = Clock.of(texts, charting.date_order, charting.timezone, per_hour=1)
        except ValueError as error:
            raise CervikitError(f"{table.label}: {error}") from error
        try:
            hours.extend(clock.read(text).hours for text in texts)
        except ValueError as error:
            raise CervikitError(f"{table.place(len(hours))}: time {texts[len(hours)][:40]!r} {error}") from error
        seconds = ((np.array(hours) - min(hours)) * 3600).round(3)
    steps = np.diff(np.unique(seconds))
    step = float(np.median(steps)) if len(steps) else np.inf
    if step > _SLOWEST_STEP or (bare and heading == "time" and step < _FASTEST_BARE_STEP):
        raise CervikitError(
            f"{table.label}: samples would be {step:g} seconds apart; head the column time_s or time_min, in that unit"
        )
    if np.diff(seconds).min() < -1800 and np.mean(np.diff(seconds) >= 0) > 0.99:
        row = table.place(int(np.diff(seconds).argmin()) + 1)
        raise CervikitError(
            f"{row}: the time starts again; give each recording its own file, and times their date and offset"
        )
    return seconds


def _numbers(table: Table, name: str) -> Array:
    texts = table.columns[name]
    try:
        values = np.array([text.replace(",", ".") or "nan" for text in texts], float)
    except ValueError:
        values = np.full(len(texts), np.inf)
    if np.isinf(values).any():
        index = next(index for index, text in enumerate(texts) if text and as_number(text) is None)
        raise CervikitError(f"{table.place(index)}: {name} is {texts[index][:40]!r}, which is not a number")
    return values
