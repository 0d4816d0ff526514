"""Contractions found in the real CTU-UHB traces, against a gynecologist's marks and beside SciPy's find_peaks.

python benchmarks/labor_contractions.py DATA/ctu-uhb
"""

import csv
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import wfdb
from scipy import ndimage, signal

from cervikit.labor.pressure.detection import detect_contractions

HZ = 4


def plain_peaks(pressure):
    smooth = ndimage.uniform_filter1d(pressure, 15 * HZ)
    _, found = signal.find_peaks(smooth, prominence=15, distance=60 * HZ, width=20 * HZ, rel_height=0.7)
    return list(zip(found["left_ips"] / HZ, found["right_ips"] / HZ, strict=True))


def ours(pressure):
    found = detect_contractions(pressure, HZ)
    return list(zip(found.starts, found.ends, strict=True))


def matches(found, marked):
    """One to one, overlapping by half of the shorter span."""
    free, count = list(marked), 0
    for start, end in found:
        for mark in free:
            if min(end, mark[1]) - max(start, mark[0]) >= min(end - start, mark[1] - mark[0]) / 2:
                free.remove(mark)
                count += 1
                break
    return count


def load(folder):
    marks = defaultdict(list)
    for row in csv.DictReader((folder / "contractions.csv").read_text().splitlines()):
        marks[row["record"]].append((float(row["start_s"]), float(row["end_s"])))
    return [
        (wfdb.read_record(path, layout="uniform").signals.values[:, 1], marks[path.stem])
        for path in sorted(folder.glob("*.hea"))
    ]


def score(detect, records):
    """F1, the mean error in a record's count, and milliseconds a record."""
    started = time.perf_counter()
    found = [detect(pressure) for pressure, _ in records]
    seconds = time.perf_counter() - started
    counts = np.array(
        [(matches(spans, marks), len(spans), len(marks)) for spans, (_, marks) in zip(found, records, strict=True)]
    )
    return (
        2 * counts[:, 0].sum() / counts[:, 1:].sum(),
        np.abs(counts[:, 1] - counts[:, 2]).mean(),
        1000 * seconds / len(records),
    )


if __name__ == "__main__":
    records = load(Path(sys.argv[1]))
    for name, part in (("all", records), ("first, third, ...", records[::2]), ("second, fourth, ...", records[1::2])):
        for detect in (plain_peaks, ours):
            print(
                f"{name:20}{len(part):4} {detect.__name__:12}",
                "F1 {:.3f}  count error {:.1f}  {:.2f} ms".format(*score(detect, part)),
            )
