"""From a traces table to the cumulative count of contractions at each exam."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan, nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.tables.cells import TableLike
from cervikit.labor.birth import Birth
from cervikit.labor.pressure.detection import detect_in_trace
from cervikit.labor.pressure.traces import read_trace
from cervikit.labor.pressure.waves import DELAY_S, Detection
from cervikit.labor.reading.columns import TRACE_COLUMNS, Charting
from cervikit.labor.reading.sheet import Sheet

_SAME_CONTRACTION_S = 45  # two monitors' clocks and smoothing differ a little
_MIN_COVERAGE = 0.25  # of the time since the exam before, for an exam to have a count
_PRIOR_WEIGHT_S = 600  # an interval's own rate is blended with the birth's, which weighs as much as this much signal


class PlacedTrace(NamedTuple):
    """A trace's contractions, and when it starts: in seconds from the birth's first exam."""

    start_s: float
    detection: Detection


def add_traces_table(births: list[Birth], source: TableLike, charting: Charting) -> Sheet:
    """Replace the counts of each birth that has a trace. Records are looked for beside the table.

    Returns the table, with its problems and notes.
    """
    sheet = Sheet(source, TRACE_COLUMNS, [list(TRACE_COLUMNS)], charting, "the traces table")
    folder = Path(source).parent if isinstance(source, Path | str) else Path()
    starts = sheet.moments("start_time")
    rows = _rows_by_birth(sheet)
    uncounted = 0
    for birth in births:
        traces = []
        for index in rows.get(birth.id, ()):
            start = starts[index]
            if sheet.columns["record"][index] and start and sheet.on_clock_of(birth, index, start):
                detection = _detect_or_report(sheet, index, folder)
                if detection is not None:
                    traces.append(PlacedTrace(3600 * (start.hours - birth.exams[0].hours), detection))
        if traces:
            _set_counts(birth, traces)
            uncounted += sum(isnan(exam.contractions) for exam in birth.exams)

    known = {birth.id for birth in births}
    sheet.problems = [problem for problem in sheet.problems if problem.birth in known]
    if uncounted:
        sheet.notes.append(f"Exams without a count, for lack of signal in the time before them: {uncounted}.")
    if without_exams := len(rows.keys() - known):
        sheet.notes.append(f"Births in the traces table that have no exams: {without_exams}.")
    return sheet


def _rows_by_birth(sheet: Sheet) -> dict[str, list[int]]:
    """Reports each row that is incomplete, or contradicts an earlier one."""
    rows = defaultdict(list)
    first_listed: dict[str, tuple[str, str]] = {}
    for index, birth_id in enumerate(sheet.births):
        rows[birth_id].append(index)
        record = sheet.columns["record"][index]
        start = sheet.columns["start_time"][index]
        if not record or not start:
            sheet.report(index, "the record or its start_time is empty; a start is never assumed")
        elif first_listed.setdefault(record, (birth_id, start)) != (birth_id, start):
            sheet.report(index, "this record is listed before, with another birth or start")
    return rows


def _detect_or_report(sheet: Sheet, index: int, folder: Path) -> Detection | None:
    path = folder / sheet.columns["record"][index].replace("\\", "/")
    try:
        return detect_in_trace(read_trace(path, sheet.charting))
    except Refusal as refusal:
        sheet.report(index, f"{path.name}: {refusal}")
    except CervikitError as error:
        folders = str(path).removesuffix(path.name)  # they must not reach problems.csv
        sheet.report(index, str(error).replace(folders, ""))
    return None


def _set_counts(birth: Birth, traces: Sequence[PlacedTrace]) -> None:
    exam_hours = np.array([exam.hours for exam in birth.exams])
    counts, coverages = running_counts(traces, 3600 * (exam_hours - exam_hours[0]))
    birth.exams = [
        exam._replace(contractions=count, coverage=coverage)
        for exam, count, coverage in zip(birth.exams, counts, coverages, strict=True)
    ]


def running_counts(traces: Sequence[PlacedTrace], exam_s: Array) -> tuple[list[float], list[float]]:
    """Each exam's count, and the coverage since the exam before. `exam_s` are seconds from the first exam.

    A contraction counts DELAY_S after its peak, so no signal after an exam can change that exam's count.
    Time without a signal is filled in at the rate

        (contractions in the interval + the birth's rate so far * w) / (seconds of signal in the interval + w)

    where w is _PRIOR_WEIGHT_S.
    """
    cutoffs = np.rint(exam_s).astype(int) - DELAY_S  # the latest peak that each exam counts
    peaks_before = np.searchsorted(_distinct_peaks(traces), cutoffs)
    lost_at = _joint_lost_at(traces, cutoffs[0], cutoffs[-1])
    offsets = cutoffs - cutoffs[0]  # into `lost_at`

    counts = [0.0]
    coverages = [nan]
    total = 0.0
    for index in range(1, len(exam_s)):
        start = offsets[index - 1]
        end = offsets[index]
        has_signal = lost_at[:end] > exam_s[index]
        interval_s = end - start
        signal_s = int(has_signal[start:].sum())
        found = peaks_before[index] - peaks_before[index - 1]
        birth_rate = (peaks_before[index] - peaks_before[0]) / max(has_signal.sum(), 1)
        rate = (found + birth_rate * _PRIOR_WEIGHT_S) / (signal_s + _PRIOR_WEIGHT_S)
        # Time lost before any signal is made up for once there is a rate to go by.
        lost_earlier_s = 0 if has_signal[:start].any() else start
        total += found + rate * (interval_s - signal_s + lost_earlier_s)
        coverage = signal_s / int(interval_s) if interval_s else nan
        coverages.append(coverage)
        counts.append(round(float(total), 1) if coverage >= _MIN_COVERAGE else nan)
    return counts, coverages


def _distinct_peaks(traces: Sequence[PlacedTrace]) -> list[float]:
    """In order. A contraction that two overlapping traces both have is there once."""
    found = []
    for number, (start_s, detection) in enumerate(traces):
        found += [(start_s + peak, number) for peak in detection.peaks]
    peaks: list[float] = []
    last_trace = None
    for peak, number in sorted(found):
        if not peaks or number == last_trace or peak - peaks[-1] > _SAME_CONTRACTION_S:
            peaks.append(peak)
            last_trace = number
    return peaks


def _joint_lost_at(traces: Sequence[PlacedTrace], first_s: int, last_s: int) -> Array:
    """For each of these seconds, when it became plain that no trace has a signal. Traces fill each other's gaps."""
    lost_at = np.full(last_s - first_s, -np.inf)
    for start_s, detection in traces:
        offset = round(start_s) - first_s
        overlap = lost_at[max(offset, 0) : max(offset + len(detection.lost_at), 0)]
        from_first_second = detection.lost_at[max(-offset, 0) :]
        np.maximum(overlap, from_first_second[: len(overlap)] + start_s, out=overlap)
    return lost_at
