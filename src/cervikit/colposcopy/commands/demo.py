"""The colposcopy part of the demo: a drawn cervix whose lesion whitens."""

from dataclasses import dataclass
from pathlib import Path

from cervikit.colposcopy.commands.align import align
from cervikit.colposcopy.commands.simulate import SEQUENCE, SIMULATED, write_simulation
from cervikit.colposcopy.registration.reference import ALIGNED


@dataclass(frozen=True)
class DemoLesion:
    """The lesion's card on the demo's page. `folder` is a path below the demo's."""

    description: str
    truth: str
    result: str
    folder: str


def demonstrate(frames: Path, out: Path) -> DemoLesion:
    """Write the frames and their results, and return the texts of the demo's card."""
    made = write_simulation(frames, truth=False, size=(640, 480))
    run = align(
        frames / SEQUENCE,
        out,
        times=frames / "times.csv",
        baseline=1,
        regions={"lesion": made.lesion},
        notes=[SIMULATED],
    )
    (result,) = run.results
    assert result.whitening, result.no_whitening
    _cervix, lesion = result.whitening.regions
    found = f"{result.count(ALIGNED)} of {len(made.frames) - 1} frames aligned; peak {lesion.measures.peak:.1f}%"
    return DemoLesion(
        description="A lesion that whitens",
        truth=f"{max(made.whitening):.1f}%",
        result=found,
        folder=f"{out.name}/{SEQUENCE}",
    )
