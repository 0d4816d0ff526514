"""A simulated DICOM archive to its table of visits, its exports, and its check against the sonographers."""

from simulated_archive import write_archive

from cervikit import ultrasound
from cervikit.ultrasound import study

SEED = 2027  # not the tests'


def run(bench):
    for patients in (3, 40):
        time_archive(bench, patients)


def time_archive(bench, patients):
    archive = bench.fresh()
    write_archive(archive, patients, SEED)
    files = sorted(path for path in archive.rglob("*") if path.is_file())
    label = f"{patients} patients in {len(files)} files"
    ways = {
        "Python": lambda: ultrasound.measure(archive, bench.fresh()),
        "command": lambda: bench.command("ultrasound", "measure", archive),
        "HTTP": lambda: bench.job("ultrasound", files),
    }
    bench.compare(f"{label}, to visits", ways, rounds=1)
    ways = {
        "Python": lambda: ultrasound.measure(archive, bench.fresh(), dicom=True),
        "command": lambda: bench.command("ultrasound", "measure", archive, "--dicom"),
    }
    bench.compare(f"{label}, with DICOM and FHIR", ways, rounds=1)
    results = ultrasound.measure(archive, bench.fresh()).folder
    ways = {
        "Python": lambda: study.evaluate_calipers(results, bench.fresh()),
        "command": lambda: bench.command("ultrasound", "evaluate", results),
    }
    bench.compare(f"{label}, checked against the sonographers", ways)
