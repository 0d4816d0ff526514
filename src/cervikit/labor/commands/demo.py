"""The labor part of the demo: simulated births under the example model."""

from pathlib import Path
from typing import Any

from cervikit.labor.commands.predict import predict
from cervikit.labor.models.model import EXAMPLE
from cervikit.labor.simulation.cohort import simulate


def demonstrate(tables: Path, out: Path) -> list[dict[str, Any]]:
    """The best-charted labor that went normally, and the same among those that arrested."""
    cohort = simulate(60, tables, arrested=0.25, seed=11)
    result = predict(tables / "exams.csv", out, model=EXAMPLE, births=tables / "births.csv")
    arrested = {birth["birth"] for birth in cohort.births if birth["arrest_time"]}
    shown = []
    for description, stalled in (("A normal labor", False), ("An arrested labor", True)):
        birth = min(
            (birth for birth in result.births if (birth["birth"] in arrested) == stalled),
            key=lambda birth: abs(birth["exams"] - 7),
        )
        verdict = "slow for the population" if birth["slow_progress"] else "never slow for the population"
        shown.append({"description": description, "result": verdict, "picture": f"{out.name}/{birth['chart']}"})
    return shown
