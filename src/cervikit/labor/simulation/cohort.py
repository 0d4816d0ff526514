"""Simulated cohorts, set to published figures on the length of labor and on examiners' errors."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.core.arguments import as_folder, as_number, as_whole_number
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.tables.writing import write_table

Row = dict[str, Any]
MOST_BIRTHS = 200_000
# Median hours for each centimetre from 0 to 10, in a spontaneous first labor.
_HOURS_PER_CM = np.array([2.6, 2.0, 1.5, 1.15, 0.95, 0.7, 0.52, 0.45, 0.41, 0.44])
# Induced and parous labors differ up to 6 cm. By (parous, induced): the factor on those hours, and their extra spread.
_EARLY = {
    (False, False): (1.0, 0.45),
    (False, True): (1.93, 0.3),
    (True, False): (0.6, 0.8),
    (True, True): (1.72, 0.55),
}
_PAROUS_LATE = 0.6
_FIRST_DAY = datetime(2020, 5, 1)


@dataclass(frozen=True)
class Course:
    """The hours at which a cervix really reaches each centimetre from 0 to 10. `vigour` is standard normal."""

    hours: Array
    vigour: float

    @classmethod
    def random(cls, parous: bool, induced: bool, rng: np.random.Generator) -> "Course":
        vigour, (factor, spread) = rng.standard_normal(), _EARLY[parous, induced]
        steps = _HOURS_PER_CM * np.exp(-0.62 * vigour + rng.normal(0, 0.45, 10))
        steps[:6] *= factor * np.exp(rng.normal(0, spread))
        steps[6:] *= _PAROUS_LATE if parous else 1
        steps[:4] = 1 / (1 / steps[:4] + 1 / 9)  # a longer latent phase is sent home or augmented
        return cls(np.concatenate([[0], steps.cumsum()]), vigour)


def examine(dilation: Array, rng: np.random.Generator) -> Array:
    """What examiners chart for these true dilations. Most are close, a few are not, and full dilation is plain."""
    error = rng.standard_normal(dilation.shape) * np.where(rng.random(dilation.shape) < 0.22, 1.35, 0.39)
    return np.where(dilation >= 10, 10, np.clip(np.rint(dilation + error), 0, 9))


@dataclass(frozen=True)
class Simulation:
    """The rows of an exams table and of a births table, whose `arrest_time` is the truth about each arrest."""

    exams: list[Row]
    births: list[Row]


def simulate(
    births: int = 1000, out: Path | str | None = None, *, arrested: float = 0.0, parous: float = 0.0, seed: int = 0
) -> Simulation:
    """`arrested` and `parous` are shares of the births. With `out`, writes exams.csv and births.csv there."""
    births = as_whole_number(births, "births")
    seed = as_whole_number(seed, "seed")
    arrested = as_number(arrested, "arrested")
    parous = as_number(parous, "parous")
    if not 1 <= births <= MOST_BIRTHS:
        raise CervikitError(f"expected 1 to {MOST_BIRTHS} births, not {births}")
    if not (0 <= arrested <= 1 and 0 <= parous <= 1) or seed < 0:
        raise CervikitError("expected --arrested and --parous to be shares from 0 to 1, and --seed not to be negative")
    rng, cohort = np.random.default_rng(seed), Simulation([], [])
    for number in range(1, births + 1):
        exams, birth = _labor(f"sim{number:05d}", rng.random() < parous, rng.random() < arrested, rng)
        cohort.exams.extend(exams)
        cohort.births.append(birth)
    if out is not None:
        _write(as_folder(out, "out"), cohort, {"births": births, "arrested": arrested, "parous": parous, "seed": seed})
    return cohort


def _write(out: Path, cohort: Simulation, options: dict[str, Any]) -> None:
    tables = {"exams.csv": cohort.exams, "births.csv": cohort.births}
    with RunFolder(out, "labor simulate", files=list(tables)) as folder:
        for name, rows in tables.items():
            write_table(out / name, list(rows[0]), rows)
        counts = {"births": len(cohort.births), "exams": len(cohort.exams)}
        counts["arrested"] = sum(bool(birth["arrest_time"]) for birth in cohort.births)
        notes = ["These births are simulated. A model fitted to them says nothing about real labors."]
        write_report(out, "labor/simulate.html", title="A simulated cohort", notes=notes, counts=counts)
        folder.describe(model=None, options=options, counts=counts, simulated=True)


def _labor(name: str, parous: bool, arrested: bool, rng: np.random.Generator) -> tuple[list[Row], Row]:
    induced = rng.random() < 0.4
    course = Course.random(parous, induced, rng)
    admitted = float(np.clip(rng.normal(2.3, 0.8) if induced else rng.normal(3.8, 1.2), 0.3, 8))
    stall = rng.uniform(max(admitted, 5), 9) if arrested else 10

    def reaching(dilation: float) -> float:
        return float(np.interp(dilation, np.arange(11), course.hours)) if dilation <= stall else np.inf

    start, stop = reaching(admitted), reaching(stall)
    end = stop + rng.uniform(4, 7) if arrested else stop + rng.exponential(0.15)
    times = [start]
    while times[-1] < end:
        usual = 2.15 - 0.13 * min(np.interp(times[-1], course.hours, np.arange(11)), stall)
        gap = usual * np.exp(rng.normal(0, 0.62))
        # The urge to push, or the decision to operate, brings the last exam forward.
        times.append(max(min(times[-1] + gap, end), times[-1] + 0.05))
    hours = start + np.rint((np.array(times) - start) * 60) / 60
    true = np.minimum(np.interp(times, course.hours, np.arange(11)), stall)

    ripeness, descent = rng.standard_normal(2)
    effacement = 100 / (1 + np.exp(-0.62 * (true - 2.2 + 0.9 * ripeness + 0.4 * course.vigour))) + rng.normal(
        0, 7, len(true)
    )
    station = -2.3 + 3.3 * (true / 10) ** 2.3 + 0.75 * descent - 0.4 * arrested + rng.normal(0, 0.45, len(true))
    rate = np.clip((13 + 1.3 * true) * np.exp(0.1 * course.vigour + rng.normal(0, 0.13)), 6, 32)
    rate *= np.where(hours > stop, rng.uniform(0.7, 1), 1) if arrested else 1
    expected = rate * np.diff(hours, prepend=start)
    counts = np.rint(np.maximum(expected + 0.6 * np.sqrt(expected) * rng.standard_normal(len(true)), 0)).cumsum()
    epidural = reaching(rng.uniform(3, 7.5)) if rng.random() < 0.78 - 0.1 * course.vigour else np.inf
    rupture = min(reaching(float(np.clip(rng.normal(5.2, 2.2), 0, 10))), stop + 1)
    day = _FIRST_DAY + timedelta(minutes=int(rng.integers(130 * 24 * 60)))

    def stamp(moment: float) -> str | None:
        return (
            (day + timedelta(minutes=round((moment - start) * 60))).isoformat(" ", "minutes")
            if moment < np.inf
            else None
        )

    charted = {
        "dilation": examine(true, rng),
        "effacement": np.where(true >= 10, 100, np.clip(np.rint(effacement / 10) * 10, 0, 100)),
        "station": np.clip(np.rint(station), -5, 5),
        "contractions": counts,
        "epidural": hours >= epidural,
        "induced": np.full(len(true), induced),
        "ruptured": hours >= rupture,
    }
    exams = [
        {"birth": name, "time": stamp(moment)} | dict(zip(charted, values, strict=True)) | {"simulated": True}
        for moment, values in zip(hours.tolist(), np.array(list(charted.values()), int).T.tolist(), strict=True)
    ]
    birth = {"birth": name, "gestational_age": round(float(np.clip(rng.normal(39.4, 1.2), 35, 42)), 1)}
    birth |= {"live_birth": True, "singleton": True, "vertex": True, "parity": int(parous), "induced": induced}
    birth |= {"delivery_mode": "caesarean" if arrested else "vaginal", "apgar_5": int(rng.integers(8, 11))}
    birth |= {"shoulder_dystocia": False, "maternal_icu": False, "newborn_icu": False}
    birth |= {"epidural_time": stamp(epidural), "rupture_time": stamp(rupture)}
    birth |= {"delivery_time": stamp(hours[-1] + rng.gamma(3, 0.15 if parous else 0.4))}
    return exams, birth | {"arrest_time": stamp(stop) if arrested else None, "simulated": True}
