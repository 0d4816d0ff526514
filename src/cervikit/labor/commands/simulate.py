"""`cervikit labor simulate`: the exams and births tables of a simulated cohort."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cervikit.core.arguments import as_folder, as_number, as_whole_number
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.tables.rows import RowView, views
from cervikit.core.tables.writing import write_rows
from cervikit.labor.simulation.cohort import SimulatedBirth, SimulatedExam, simulate_labor

MAX_BIRTHS = 200_000
_NOTE = "These births are simulated. A model fitted to them says nothing about real labors."


@dataclass(frozen=True)
class Simulation:
    """A simulated cohort. `exams` and `births` are its rows as dictionaries, which other commands take as tables."""

    folder: Path | None
    exam_rows: list[SimulatedExam]
    birth_rows: list[SimulatedBirth]
    notes: list[str]

    @cached_property
    def exams(self) -> list[RowView]:
        return views(self.exam_rows)

    @cached_property
    def births(self) -> list[RowView]:
        return views(self.birth_rows)


def simulate(
    births: int = 1000,
    out: Path | str | None = None,
    *,
    arrested: float = 0.0,
    parous: float = 0.0,
    seed: int = 0,
    progress: Progress = False,
) -> Simulation:
    """Simulate this many births, and with `out`, write exams.csv and births.csv there.

    `arrested` is the share of labors that arrest and end in a caesarean, and `parous` that of women who have given
    birth before; both are from 0 to 1. Raises CervikitError for an argument out of range.
    """
    births = as_whole_number(births, "births")
    seed = as_whole_number(seed, "seed")
    arrested = as_number(arrested, "arrested")
    parous = as_number(parous, "parous")
    out = None if out is None else as_folder(out, "out")
    if not 1 <= births <= MAX_BIRTHS:
        raise CervikitError(f"expected 1 to {MAX_BIRTHS} births, not {births}")
    if not (0 <= arrested <= 1 and 0 <= parous <= 1) or seed < 0:
        raise CervikitError("expected --arrested and --parous to be shares from 0 to 1, and --seed not to be negative")

    rng = np.random.default_rng(seed)
    exam_rows = []
    birth_rows = []
    with progress_bar(births, progress) as advance:
        for number in range(1, births + 1):
            is_parous = rng.random() < parous
            is_arrested = rng.random() < arrested
            exams, birth = simulate_labor(f"sim{number:05d}", parous=is_parous, arrested=is_arrested, rng=rng)
            exam_rows += exams
            birth_rows.append(birth)
            advance()
    cohort = Simulation(out, exam_rows, birth_rows, [_NOTE])
    if out is not None:
        _write(out, cohort, options={"births": births, "arrested": arrested, "parous": parous, "seed": seed})
    return cohort


def _write(out: Path, cohort: Simulation, options: JsonObject) -> None:
    counts = {
        "births": len(cohort.birth_rows),
        "exams": len(cohort.exam_rows),
        "arrested": sum(birth.arrest_time is not None for birth in cohort.birth_rows),
    }
    with RunFolder(out, "labor simulate", files=("exams.csv", "births.csv")) as folder:
        write_rows(out / "exams.csv", SimulatedExam, cohort.exam_rows)
        write_rows(out / "births.csv", SimulatedBirth, cohort.birth_rows)
        write_report(out, "labor/simulate.html", title="A simulated cohort", notes=cohort.notes, counts=counts)
        folder.describe(model=None, options=options, counts=counts, simulated=True)
