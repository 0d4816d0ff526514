"""A birth's chart: its findings against the expected band, as SVG."""

from collections.abc import Sequence
from math import ceil, isnan
from typing import Any

from cervikit.core.reports.html import render
from cervikit.labor.birth import OUTPUTS, RANGES, Birth
from cervikit.labor.prediction.rows import Row
from cervikit.labor.prediction.time_rules import ALERT, ARREST

_LEFT, _WIDTH = 52, 568
_PANELS = {"dilation": (62, 190), "station": (288, 110)}  # top and height


def draw_chart(birth: Birth, rows: Sequence[Row], *, simulated: bool) -> str:
    start = birth.exams[0].hours
    span = max(birth.exams[-1].hours - start, 1)
    step = next((step for step in (1, 2, 4, 6, 12) if span / step <= 12), ceil(span / 288) * 24)
    end = ceil(span / step + 0.05) * step

    def x(hours: float) -> int:
        return round(_LEFT + _WIDTH * hours / end)

    events = []
    for state, fact, label in (("epidural", "epidural_time", "epidural"), ("ruptured", "rupture_time", "rupture")):
        charted = next((exam.hours for exam in birth.exams if getattr(exam, state) == 1), None)
        if charted is not None:
            exact = birth.facts.get(fact, charted + 1)
            events.append(
                (x(max(min(exact, charted) - start, 0)), label if start <= exact <= charted else f"{label} by now")
            )
    places = [x(exam.hours - start) for exam in birth.exams]
    marks = [
        (place, " ".join(name for name, met in (("WHO", row["who"] == ALERT), ("ACOG", row["acog"] == ARREST)) if met))
        for place, row in zip(places[1:], rows, strict=True)
        if row["who"] == ALERT or row["acog"] == ARREST
    ]
    return render(
        "labor/chart.svg",
        name="".join(filter(str.isprintable, birth.id[:40])),
        panels=[_panel(output, birth, rows, places) for output in OUTPUTS],
        ticks=[(x(hours), hours) for hours in range(0, end + 1, step)],
        events=events,
        marks=marks,
        simulated=simulated,
        outside=any(row["outside_cohort"] for row in rows),
    )


def _panel(output: str, birth: Birth, rows: Sequence[Row], places: list[int]) -> dict[str, str]:
    (low, high), (top, height) = RANGES[output], _PANELS[output]

    def y(value: float) -> int:
        share = (value - low) / (high - low)
        return round(top + height * (share if output == "station" else 1 - share))  # the head descends

    def points(column: str) -> list[str]:
        return [f"{x},{y(row[column])}" for x, row in zip(places[1:], rows, strict=True) if row[column] is not None]

    values: list[Any] = [getattr(exam, output) for exam in birth.exams]
    found = [
        (f"{x},{y(value)}", index)
        for index, (x, value) in enumerate(zip(places, values, strict=True))
        if not isnan(value)
    ]
    lows, highs = points(f"{output}_low"), points(f"{output}_high")
    slow = [point for point, index in found if index and output == "dilation" and rows[index - 1]["slow_progress"]]
    return {
        "band": " ".join(lows + highs[::-1]),
        "bars": "".join(f"M{first}L{second}" for first, second in zip(lows, highs, strict=True)),
        "mean": " ".join(points(f"{output}_mean")),
        "line": " ".join(point for point, _ in found),
        "dots": "".join(f"M{point}h0" for point, _ in found),
        "slow": "".join(f"M{point}h0" for point in slow),
    }
