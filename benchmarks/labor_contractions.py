"""Contractions found in the real CTU-UHB traces, against a gynecologist's marks and beside SciPy's find_peaks.

python benchmarks/labor_contractions.py DATA/ctu-uhb
"""

import csv
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import wfdb
from scipy import ndimage, signal

from cervikit.labor import detect_contractions

HZ = 4
PRESSURE_CHANNEL = 1


@dataclass(frozen=True)
class MarkedTrace:
    pressure: np.ndarray
    marks: list[tuple[float, float]]  # each contraction's start and end, in seconds


@dataclass(frozen=True)
class Score:
    f1: float
    count_error: float  # the mean over traces
    milliseconds: float  # a trace


def plain_peaks(pressure):
    smooth = ndimage.uniform_filter1d(pressure, 15 * HZ)
    _, found = signal.find_peaks(smooth, prominence=15, distance=60 * HZ, width=20 * HZ, rel_height=0.7)
    return list(zip(found["left_ips"] / HZ, found["right_ips"] / HZ, strict=True))


def ours(pressure):
    found = detect_contractions(pressure, HZ)
    return list(zip(found.starts, found.ends, strict=True))


def count_matches(found, marks):
    """One to one, overlapping by half of the shorter span."""
    unmatched = list(marks)
    for start, end in found:
        for mark_start, mark_end in unmatched:
            overlap = min(end, mark_end) - max(start, mark_start)
            if overlap >= min(end - start, mark_end - mark_start) / 2:
                unmatched.remove((mark_start, mark_end))
                break
    return len(marks) - len(unmatched)


def load(folder):
    marks = defaultdict(list)
    for row in csv.DictReader((folder / "contractions.csv").read_text().splitlines()):
        marks[row["record"]].append((float(row["start_s"]), float(row["end_s"])))
    traces = []
    for header in sorted(folder.glob("*.hea")):
        signals = wfdb.read_record(header, layout="uniform").signals.values
        traces.append(MarkedTrace(signals[:, PRESSURE_CHANNEL], marks[header.stem]))
    return traces


def score(detect, traces):
    started = time.perf_counter()
    detections = [detect(trace.pressure) for trace in traces]
    seconds = time.perf_counter() - started
    pairs = list(zip(detections, traces, strict=True))
    matched = sum(count_matches(found, trace.marks) for found, trace in pairs)
    found_and_marked = sum(len(found) + len(trace.marks) for found, trace in pairs)
    return Score(
        f1=2 * matched / found_and_marked,
        count_error=mean(abs(len(found) - len(trace.marks)) for found, trace in pairs),
        milliseconds=1000 * seconds / len(traces),
    )


def main(folder):
    traces = load(folder)
    parts = {"all": traces, "first, third, ...": traces[::2], "second, fourth, ...": traces[1::2]}
    for name, part in parts.items():
        for detect in (plain_peaks, ours):
            result = score(detect, part)
            print(
                f"{name:20}{len(part):4} {detect.__name__:12}",
                f"F1 {result.f1:.3f}  count error {result.count_error:.1f}  {result.milliseconds:.2f} ms",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
