"""The colposcopy part of the demo: a drawn cervix whose lesion whitens."""

from pathlib import Path
from typing import Any

from cervikit.colposcopy.commands.align import align
from cervikit.colposcopy.commands.simulate import SEQUENCE, SIMULATED, write_simulation


def demonstrate(frames: Path, out: Path) -> dict[str, Any]:
    made = write_simulation(frames, truth=False, size=(640, 480))
    run = align(
        frames / SEQUENCE,
        out,
        times=frames / "times.csv",
        baseline=1,
        regions={"lesion": made.lesion},
        notes=[SIMULATED],
    )
    found = (
        f"{run.sequences[0]['aligned']} of {len(made.frames) - 1} frames aligned; peak {run.whitening[1]['peak']:.1f}%"
    )
    return {
        "description": "A lesion that whitens",
        "truth": f"{max(made.whitening):.1f}%",
        "result": found,
        "folder": f"{out.name}/{SEQUENCE}",
    }
