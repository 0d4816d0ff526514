"""What every part times with."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from serving import Server


@dataclass
class Bench:
    data: Path
    work: Path
    server: Server
    gpflow: str | None

    def fresh(self) -> Path:
        """A new output folder, since an old one would be resumed."""
        return Path(tempfile.mkdtemp(dir=self.work))

    def start(self, *arguments, out=None, cores=None):
        command = [sys.executable, "-m", "cervikit", *map(str, arguments), "--out", str(out or self.fresh())]
        pinned = ["taskset", "-c", cores] if cores else []
        return psutil.Popen(pinned + command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def command(self, *arguments, **options):
        assert self.start(*arguments, **options).wait() == 0

    def watched(self, label, *arguments, **options):
        """One run's time, and the most memory that it and its workers held together."""
        started, process, peak = time.perf_counter(), self.start(*arguments, **options), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(part.memory_info().rss for part in (process, *process.children())))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        print(f"{label}: {time.perf_counter() - started:.1f} s, {peak / 1e9:.2f} GB", flush=True)

    def job(self, instrument, paths, **options):
        """Upload, and wait for the results."""
        run = self.server.upload(instrument, {path.name: path.read_bytes() for path in paths}, **options)
        assert self.server.finished(run) == "done"

    @staticmethod
    def compare(label, ways, *, each=1, rounds=3):
        """Medians. The ways take turns, so that a busy spell falls on all alike."""
        times = {name: [] for name in ways}
        for _ in range(rounds):
            for name, way in ways.items():
                started = time.perf_counter()
                way()
                times[name].append(1000 * (time.perf_counter() - started) / each)
        print(
            f"{label}:",
            "; ".join(f"{name} {statistics.median(found):.4g} ms" for name, found in times.items()),
            flush=True,
        )
