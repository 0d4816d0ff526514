"""A trace's table must hold one recording. Two would be averaged into a signal that neither patient had."""

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.tables.reading import Table
from cervikit.labor.pressure.trace_times import MAX_STEP_S
from cervikit.labor.reading.columns import TRACE_COLUMNS

PATIENT_COLUMNS = {"birth": TRACE_COLUMNS["birth"], "patient": ("patient id",), "subject": ("subject id",), "mrn": ()}

_MIN_SHARE_IN_ORDER = 0.99
_MAX_STEP_BACK_S = 1800  # joined exports may overlap, but a clock that is put back goes further
_MIN_RESTART_S = 60
_STRETCH_SAMPLES = 240
_MIN_ZIGZAG = 5  # mmHg from one sample to the next, as a stretch's mean
_MIN_ZIGZAG_RATIO = 3  # to the change over two samples; noise has 1


def check_one_recording(table: Table, seconds: Array, pressure: Array) -> None:
    """Raises CervikitError. `seconds` and `pressure` are by row."""
    _check_one_patient(table)
    _check_no_restart(table, seconds)
    _check_not_interleaved(table, seconds, pressure)


def _check_one_patient(table: Table) -> None:
    for column in PATIENT_COLUMNS:
        ids = [text for text in dict.fromkeys(table.columns.get(column, ())) if text]
        if len(ids) > 1:
            place = table.place(table.columns[column].index(ids[1]))
            heading = table.headings(column)[0].text.strip()
            raise CervikitError(
                f"{place}: {heading} changes, so the table holds {len(ids)} traces; give each recording its own file"
            )


def _check_no_restart(table: Table, seconds: Array) -> None:
    """In rows that are otherwise in order, a leap back would lay one stretch of signal over another."""
    steps = np.diff(seconds)
    if np.mean(steps >= 0) <= _MIN_SHARE_IN_ORDER:
        return
    is_back_at_start = (steps < -_MIN_RESTART_S) & (seconds[1:] <= seconds[0] + MAX_STEP_S)
    leaps = np.flatnonzero(is_back_at_start | (steps < -_MAX_STEP_BACK_S))
    if len(leaps):
        raise CervikitError(
            f"{table.place(int(leaps[0]) + 1)}: the time starts again; give each recording its own file, "
            "times their date and offset, and numbers no thousands separator"
        )


def _check_not_interleaved(table: Table, seconds: Array, pressure: Array) -> None:
    """In order of time, two signals zigzag: each sample is far from the next, and near to the one after that."""
    rows = np.argsort(seconds, kind="stable")
    rows = rows[np.isfinite(pressure[rows])]
    stretch_count = len(rows) // _STRETCH_SAMPLES
    rows = rows[: stretch_count * _STRETCH_SAMPLES].reshape(stretch_count, _STRETCH_SAMPLES)
    stretches = pressure[rows]
    to_next = np.abs(stretches[:, 1:] - stretches[:, :-1]).mean(axis=1)
    to_next_but_one = np.abs(stretches[:, 2:] - stretches[:, :-2]).mean(axis=1)
    zigzags = np.flatnonzero((to_next > _MIN_ZIGZAG) & (to_next > _MIN_ZIGZAG_RATIO * to_next_but_one))
    if len(zigzags):
        raise CervikitError(
            f"{table.place(int(rows[zigzags[0], 0]))}: two different signals seem to share the times from about here; "
            "give each recording its own file"
        )
