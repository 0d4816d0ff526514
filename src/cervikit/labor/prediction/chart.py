"""A birth's chart: its findings against the expected band, as SVG. Places are pixels of templates/chart.svg."""

from collections.abc import Callable, Sequence
from math import isnan
from textwrap import wrap
from typing import NamedTuple

from cervikit.core.reports.html import render
from cervikit.labor.birth import COMPLETE, Birth
from cervikit.labor.prediction.chart_parts import LEFT, WIDTH, Label, ValueAxis, dots, events_of, hour_ticks, title_of
from cervikit.labor.prediction.forecasts import NOT_ADVICE, ForecastRow
from cervikit.labor.prediction.rows import HOW_OFTEN_SLOW, NO_THRESHOLD, Prediction
from cervikit.labor.prediction.time_rules import ALERT, ARREST

_LINE_CHARACTERS = 108


class _Panel(NamedTuple):
    """The points or the path of each SVG element, for dilation or for station."""

    band: str
    bars: str
    mean: str
    line: str
    dots: str
    slow: str


class _Ahead(NamedTuple):
    """The points of the last dilation, and of full dilation at the forecast's three times."""

    now: str
    median: str
    low: str
    high: str


_DILATION_AXIS = ValueAxis("dilation", top=62, height=190, downwards=False)
_STATION_AXIS = ValueAxis("station", top=288, height=110, downwards=True)  # as the head descends


def draw_chart(birth: Birth, predictions: Sequence[Prediction], ahead: ForecastRow | None, *, simulated: bool) -> str:
    """`predictions` are those of the exams after the first, and `ahead` is the last exam's forecast.

    `simulated` adds the warning about the model.
    """
    start = birth.exams[0].hours
    drawn = ahead if ahead and ahead.shows_full_dilation else None
    ticks = hour_ticks(birth.exams[-1].hours - start + ((drawn and drawn.to_full_high_h) or 0))

    def x_of(hours_since_start: float) -> int:
        return round(LEFT + WIDTH * hours_since_start / ticks[-1])

    places = [x_of(exam.hours - start) for exam in birth.exams]
    return render(
        "labor/chart.svg",
        name=title_of(birth),
        panels=[_panel(axis, birth, predictions, places) for axis in (_DILATION_AXIS, _STATION_AXIS)],
        ticks=[(x_of(hours), hours) for hours in ticks],
        events=[Label(x_of(event.hours - start), event.text) for event in events_of(birth, birth.exams[-1].hours)],
        marks=_rules_met(predictions, places[1:]),
        ahead=_ahead(birth, drawn, x_of) if drawn else None,
        ahead_lines=wrap(ahead.text, _LINE_CHARACTERS) if ahead else [],
        not_advice=NOT_ADVICE,
        slow_caption=[HOW_OFTEN_SLOW, NO_THRESHOLD],
        simulated=simulated,
        outside=any(row.outside_cohort for row in predictions) or bool(ahead and ahead.outside_cohort),
    )


def _ahead(birth: Birth, forecast: ForecastRow, x_of: Callable[[float], int]) -> _Ahead:
    hours = (forecast.to_full_median_h, forecast.to_full_low_h, forecast.to_full_high_h)
    places = [x_of(forecast.hours + remaining) for remaining in hours if remaining is not None]
    dilation = next(exam.dilation for exam in reversed(birth.exams) if not isnan(exam.dilation))
    return _Ahead(*_DILATION_AXIS.points([x_of(forecast.hours), *places], [dilation, *[COMPLETE] * len(places)]))


def _rules_met(predictions: Sequence[Prediction], places: Sequence[int]) -> list[Label]:
    marks = []
    for x, row in zip(places, predictions, strict=True):
        names = []
        if row.who == ALERT:
            names.append("WHO")
        if row.acog == ARREST:
            names.append("ACOG")
        if names:
            marks.append(Label(x, " ".join(names)))
    return marks


def _panel(axis: ValueAxis, birth: Birth, predictions: Sequence[Prediction], places: Sequence[int]) -> _Panel:
    later_places = places[1:]

    def predicted(column: str) -> list[str]:
        return axis.points(later_places, [getattr(row, column) for row in predictions])

    findings = [getattr(exam, axis.output) for exam in birth.exams]
    found = axis.points(places, findings)
    lows = predicted(f"{axis.output}_low")
    highs = predicted(f"{axis.output}_high")
    slow = []
    if axis is _DILATION_AXIS:
        slow_findings = [
            finding if row.slow_progress else None for finding, row in zip(findings[1:], predictions, strict=True)
        ]
        slow = axis.points(later_places, slow_findings)
    return _Panel(
        band=" ".join(lows + highs[::-1]),
        bars="".join(f"M{low}L{high}" for low, high in zip(lows, highs, strict=True)),
        mean=" ".join(predicted(f"{axis.output}_mean")),
        line=" ".join(found),
        dots=dots(found),
        slow=dots(slow),
    )
