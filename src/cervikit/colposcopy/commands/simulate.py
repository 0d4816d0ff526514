"""`cervikit colposcopy simulate`: a simulated sequence as files, with its truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cervikit.colposcopy.alignment.results import DONE
from cervikit.colposcopy.evaluation.truth import TRUTH
from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.simulation.sequence import Simulation, simulate
from cervikit.core.arrays import Array
from cervikit.core.images.image import encode_png
from cervikit.core.images.nrrd import encode_plane
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.records import Record
from cervikit.core.tables.rows import TableRow
from cervikit.core.tables.writing import write_rows

COMMAND = "colposcopy simulate"
SEQUENCE = "simulated"
SIMULATED = "This sequence is simulated. It shows how cervikit works, not how accurate it is."


@dataclass(frozen=True)
class _TimesRow(TableRow):
    """times.csv, with the lesion's true whitening in percent."""

    file: str
    time_s: float
    whitening: float


def write_simulation(
    out: Path | str,
    *,
    photo: Array | Path | str | None = None,
    size: Size = (1024, 768),
    frames: int = 17,
    motion: float = 1.0,
    whitening: float = 0.35,
    whole_cervix: bool = False,
    seed: int = 0,
    truth: bool = True,
) -> Simulation:
    """Write a simulated sequence's frames to `out`/simulated, with times.csv and lesion.png beside them.

    `truth` adds each frame's true field, which `evaluate` reads. The other options are those of `simulate`.
    Raises CervikitError as that does, or if the folder holds other results.
    """
    made = simulate(
        photo, size=size, frames=frames, motion=motion, whitening=whitening, whole_cervix=whole_cervix, seed=seed
    )
    rows = [_TimesRow(f"{_stem(index)}.png", time, made.whitening[index]) for index, time in enumerate(made.times)]
    with RunFolder(out, COMMAND, folders=(SEQUENCE,), files=("times.csv", "lesion.png")) as folder:
        outputs = {}
        for name, content in _frame_files(made, truth=truth):
            folder.write(name, content)
            outputs[name] = name
        folder.write("lesion.png", encode_png(made.lesion.view(np.uint8) * 255))
        write_rows(folder.path / "times.csv", _TimesRow, rows)
        folder.replace(Record(SEQUENCE, 0, DONE, outputs=outputs))
        write_report(
            folder.path, "colposcopy/simulate.html", title="A simulated sequence", notes=[SIMULATED], rows=rows
        )
        options = {
            "size": [int(side) for side in size],
            "frames": int(frames),
            "motion": float(motion),
            "whitening": float(whitening),
            "whole_cervix": bool(whole_cervix),
            "seed": int(seed),
        }
        folder.describe(model=None, options=options, simulated=True)
    return made


def _frame_files(made: Simulation, *, truth: bool) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content. A true field is NaN where the frame does not show the tissue."""
    for index, frame in enumerate(made.frames):
        yield f"{SEQUENCE}/{_stem(index)}.png", encode_png(frame)
        if truth:
            field, seen = made.truth(index)
            displacement = np.where(seen[..., None], field.displacement, np.nan)
            yield f"{SEQUENCE}/{TRUTH}/{_stem(index)}.nrrd", encode_plane(displacement)


def _stem(index: int) -> str:
    return f"frame{index:02d}"
