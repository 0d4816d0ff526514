"""`cervikit demo`: each instrument on simulated data, under one front page."""

from pathlib import Path

from cervikit.colposcopy.commands import demo as colposcopy
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.labor.commands import demo as labor
from cervikit.ultrasound.commands import demo as ultrasound
from cervikit.ultrasound.segmentation.model import as_model


def run_demo(out: Path | str) -> list[str]:
    """Write the demo's inputs and results below `out`, and return a line about each result."""
    with RunFolder(
        out, "demo", folders=("phantoms", "ultrasound", "cohort", "labor", "sequence", "colposcopy")
    ) as folder:
        images = ultrasound.demonstrate(folder.path / "phantoms", folder.path / "ultrasound")
        labors = labor.demonstrate(folder.path / "cohort", folder.path / "labor")
        lesion = colposcopy.demonstrate(folder.path / "sequence", folder.path / "colposcopy")
        notes = ["Everything here is simulated. It shows how cervikit works, not how accurate it is."]
        write_report(
            folder.path,
            "core/demo.html",
            title="cervikit demo",
            notes=notes,
            images=images,
            labors=labors,
            lesion=lesion,
        )
        model = as_model(None)
        folder.describe(options={}, model={"name": model.name, "sha256": model.folder.hash}, simulated=True)
        lines = [f"  {row.description:<34}drawn {row.truth:<10}{row.result}" for row in images]
        lines.append(f"  {lesion.description:<34}drawn {lesion.truth:<10}{lesion.result}")
        return lines + [f"  {row.description:<34}{row.result}" for row in labors]
