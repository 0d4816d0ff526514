"""`cervikit demo`: each instrument on simulated data, under one front page."""

from pathlib import Path

from cervikit.core.report import write_report
from cervikit.core.run_folder import RunFolder
from cervikit.ultrasound.demo import SIMULATED, demonstrate


def run_demo(out: Path | str) -> list[str]:
    """Write the demo's inputs and results below `out`, and return a line about each result."""
    folder = RunFolder(out, "demo", folders=("phantoms", "ultrasound"))
    rows = demonstrate(folder.path / "phantoms", folder.path / "ultrasound")
    write_report(folder.path, "ultrasound/demo.html", title="cervikit demo", notes=[SIMULATED], rows=rows)
    folder.describe(options={}, model=rows[0]["model"], simulated=True)
    return [f"  {row['description']:<34}drawn {row['truth']:<10}{row['result']}" for row in rows]
