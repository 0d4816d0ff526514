"""From a traces table to the cumulative count of contractions at each exam."""

from collections import defaultdict
from collections.abc import Sequence
from math import nan
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.tables.cells import TableLike
from cervikit.labor.birth import Birth, Problem
from cervikit.labor.pressure.detection import DELAY_S, Detection, detect_in_trace
from cervikit.labor.pressure.traces import read_trace
from cervikit.labor.reading.columns import TRACE_COLUMNS, Charting
from cervikit.labor.reading.sheet import Sheet

_SAME_CONTRACTION_S = 45  # two monitors' clocks and smoothing differ a little
_MIN_COVERAGE = 0.25
_TRUSTED_S = 600  # an interval's own rate is blended with the birth's, which weighs as much as this much signal


def add_traces_table(births: list[Birth], source: TableLike, charting: Charting) -> tuple[list[Problem], list[str]]:
    """Replace the counts of each birth that has a trace. Records are looked for beside the table."""
    sheet = Sheet(source, TRACE_COLUMNS, [list(TRACE_COLUMNS)], charting, "the traces table")
    folder = Path(source).parent if isinstance(source, Path | str) else Path()
    starts, rows, owners = sheet.moments("start_time"), defaultdict(list), dict[str, tuple[str, str]]()
    for index, name in enumerate(sheet.births):
        rows[name].append(index)
        record, start = sheet.columns["record"][index], sheet.columns["start_time"][index]
        if not record or not start:
            sheet.report(index, "the record or its start_time is empty; a start is never assumed")
        elif owners.setdefault(record, (name, start)) != (name, start):
            sheet.report(index, "this record is listed before, with another birth or start")
    uncounted = 0
    for birth in births:
        traces = []
        for index in rows.get(birth.id, ()):
            record, moment = sheet.columns["record"][index], starts[index]
            if record and moment and sheet.on_clock_of(birth, index, moment):
                path = folder / record.replace("\\", "/")
                try:
                    detection = detect_in_trace(read_trace(path, charting))
                    traces.append((3600 * (moment.hours - birth.exams[0].hours), detection))
                except Refusal as refusal:
                    sheet.report(index, f"{path.name}: {refusal}")
                except CervikitError as error:
                    sheet.report(index, str(error).replace(str(path.parent / "_")[:-1], ""))
        if traces:
            seconds = 3600 * (np.array([exam.hours for exam in birth.exams]) - birth.exams[0].hours)
            counted = list(zip(birth.exams, *running_counts(traces, seconds), strict=True))
            birth.exams = [exam._replace(contractions=count, coverage=share) for exam, count, share in counted]
            uncounted += sum(np.isnan(count) for _, count, _ in counted)
    known = {birth.id for birth in births}
    notes = [f"Exams without a count, for lack of signal in the time before them: {uncounted}."] * bool(uncounted)
    if strangers := len(rows.keys() - known):
        notes.append(f"Births in the traces table that have no exams: {strangers}.")
    return [problem for problem in sheet.problems if problem.birth in known], sheet.notes + notes


def running_counts(traces: Sequence[tuple[float, Detection]], exams: Array) -> tuple[list[float], list[float]]:
    """Each exam's count, and the coverage since the exam before. Starts and `exams` are seconds from the first exam.

    A contraction counts DELAY_S after its peak, so no signal after an exam can change that exam's count.
    """
    peaks: list[float] = []
    found = sorted((start + peak, number) for number, (start, trace) in enumerate(traces) for peak in trace.peaks)
    source = -1
    for peak, number in found:
        if number == source or not peaks or peak - peaks[-1] > _SAME_CONTRACTION_S:
            peaks.append(peak)
            source = number
    edges = np.rint(exams).astype(int) - DELAY_S
    # For each second, when it became plain that no trace has a signal; overlapping traces fill each other's gaps.
    lost_at = np.full(edges[-1] - edges[0], -np.inf)
    for start, trace in traces:
        offset = round(start) - edges[0]
        part = lost_at[max(offset, 0) : max(offset + len(trace.lost_at), 0)]
        np.maximum(part, trace.lost_at[max(-offset, 0) :][: len(part)] + start, out=part)

    counts, shares, total = [0.0], [nan], 0.0
    seen, places = np.searchsorted(peaks, edges), edges - edges[0]
    for index in range(1, len(exams)):
        covered = lost_at[: places[index]] > exams[index]
        span, signal = places[index] - places[index - 1], int(covered[places[index - 1] :].sum())
        new, usual = seen[index] - seen[index - 1], (seen[index] - seen[0]) / max(covered.sum(), 1)
        rate = (new + usual * _TRUSTED_S) / (signal + _TRUSTED_S)
        # Time lost before any signal is made up for once there is a rate to go by.
        owed = 0 if covered[: places[index - 1]].any() else places[index - 1]
        total += new + rate * (span - signal + owed)
        shares.append(signal / int(span) if span else nan)
        counts.append(round(float(total), 1) if shares[-1] >= _MIN_COVERAGE else nan)
    return counts, shares
