"""The labor part of the demo: simulated births under the example model."""

from dataclasses import dataclass
from pathlib import Path

from cervikit.labor.commands.predict import predict
from cervikit.labor.commands.simulate import simulate
from cervikit.labor.models.model import EXAMPLE
from cervikit.labor.prediction.rows import BirthSummary

_EXAMS_WANTED = 7  # enough to show a course, and few enough to read


@dataclass(frozen=True)
class DemoLabor:
    """One labor on the demo's page. `picture` is a path below the demo's folder."""

    description: str
    result: str
    picture: str


def demonstrate(tables: Path, out: Path) -> list[DemoLabor]:
    """A well-charted labor that went normally, and one that arrested."""
    cohort = simulate(60, tables, arrested=0.25, seed=11)
    result = predict(tables / "exams.csv", out, model=EXAMPLE, births=tables / "births.csv")
    arrested_ids = {birth.birth for birth in cohort.birth_rows if birth.arrest_time}
    normal = [summary for summary in result.summaries if summary.birth not in arrested_ids]
    arrested = [summary for summary in result.summaries if summary.birth in arrested_ids]
    return [_show("A normal labor", normal, out), _show("An arrested labor", arrested, out)]


def _show(description: str, candidates: list[BirthSummary], out: Path) -> DemoLabor:
    chosen = min(candidates, key=lambda summary: abs(summary.exams - _EXAMS_WANTED))
    result = "slow for the population" if chosen.slow_progress else "never slow for the population"
    return DemoLabor(description, result, picture=f"{out.name}/{chosen.chart}")
