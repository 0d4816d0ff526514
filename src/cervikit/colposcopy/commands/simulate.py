"""`cervikit colposcopy simulate`: a simulated sequence as files, with its truth."""

from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.colposcopy.commands.evaluate import TRUTH
from cervikit.colposcopy.simulation.sequence import Simulation, simulate
from cervikit.core.arguments import check_option_names
from cervikit.core.images.image import encode_png
from cervikit.core.images.nrrd import encode_plane
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.records import Record
from cervikit.core.tables.writing import write_table

COMMAND, SEQUENCE = "colposcopy simulate", "simulated"
SIMULATED = "This sequence is simulated. It shows how cervikit works, not how accurate it is."


def write_simulation(out: Path | str, *, truth: bool = True, **options: Any) -> Simulation:
    """The frames go to `out`/simulated. The `options` are those of `simulate`."""
    check_option_names(options, signature(simulate).parameters)
    made = simulate(**options)
    with RunFolder(out, COMMAND, folders=(SEQUENCE,), files=("times.csv", "lesion.png")) as folder:
        names, outputs = [f"frame{number:02d}" for number in range(len(made.frames))], []
        for index, name in enumerate(names):
            outputs.append(f"{SEQUENCE}/{name}.png")
            folder.write(outputs[-1], encode_png(made.frames[index]))
            if truth:
                field, seen = made.truth(index)
                outputs.append(f"{SEQUENCE}/{TRUTH}/{name}.nrrd")
                folder.write(outputs[-1], encode_plane(np.where(seen[..., None], field.displacement, np.nan)))
        folder.write("lesion.png", encode_png(made.lesion.view(np.uint8) * 255))
        rows = [
            {"file": f"{name}.png", "time_s": time, "whitening": value}
            for name, time, value in zip(names, made.times, made.whitening, strict=True)
        ]
        write_table(folder.path / "times.csv", list(rows[0]), rows)
        folder.replace(Record(SEQUENCE, 0, "done", outputs={name: name for name in outputs}))
        write_report(
            folder.path, "colposcopy/simulate.html", title="A simulated sequence", notes=[SIMULATED], rows=rows
        )
        chosen = {name: np.asarray(value).tolist() for name, value in options.items() if name != "photo"}
        folder.describe(model=None, options=chosen, simulated=True)
    return made
