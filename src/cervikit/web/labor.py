"""Routes for following a labor. Nothing that they are sent is kept."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field

from cervikit import labor
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.tables.cells import as_text
from cervikit.core.tables.rows import views
from cervikit.labor.commands import follow as following
from cervikit.labor.prediction.chart import draw_chart
from cervikit.labor.prediction.forecasts import NOT_ADVICE, latest_forecast
from cervikit.labor.prediction.partogram import draw_partogram
from cervikit.labor.prediction.rows import HOW_OFTEN_SLOW, NO_THRESHOLD
from cervikit.labor.reading.times import DateOrder
from cervikit.labor.reading.transcript import Transcript
from cervikit.labor.reading.values import StationScale
from cervikit.web import labor_tables
from cervikit.web.common import Body
from cervikit.web.labor_tables import model_named
from cervikit.web.labor_wording import about_typed_exams

router = APIRouter(prefix="/api/labor", tags=["labor"])
router.include_router(labor_tables.router)
Text = Annotated[str, Field(max_length=80)]
Cell = Text | float | bool | None
_MAX_ROWS = 5000  # a flowsheet charts much between its exams


class Labor(Body):
    """`model` is a name from /api/labor/models, or null for the time rules alone. It must be stated.

    `exams` are rows of an exams table, and `details` is a row of a births table. Below an exam with a date, a time of
    day is enough.
    """

    model: str | None
    exams: Annotated[list[dict[str, Cell]], Field(min_length=1, max_length=_MAX_ROWS)]
    birth: Annotated[str, Field(max_length=200)] = following.UNNAMED
    parity: int | Text | None = None
    details: dict[str, Text] = Field(default_factory=dict)
    station: StationScale | None = None
    date_order: DateOrder | None = None
    timezone: Annotated[str | None, Field(max_length=60)] = None

    def transcript(self) -> Transcript:
        exams = [{name: as_text(cell) for name, cell in exam.items()} for exam in self.exams]
        return Transcript(self.birth, self.parity, exams, self.details)

    def charting(self) -> labor.Charting:
        return labor.Charting(station=self.station, date_order=self.date_order, timezone=self.timezone)


@router.get("/models")
def models(request: Request) -> list[JsonObject]:
    found = request.app.state.labor_models.items()
    return [{"name": name, "simulated": model.simulated, "births": model.card.cohort.births} for name, model in found]


@router.post("/follow")
def follow(given: Labor, request: Request) -> JsonObject:
    """`rows`, `forecasts`, `guidelines` and `steps` are as in the tables of `labor predict` and `labor guidelines`.

    `chart` and `partogram` are SVG, and the rest is in words.
    """
    model = model_named(request, given.model)
    try:
        followed = following.follow(given.transcript(), model, given.charting())
    except CervikitError as error:
        raise CervikitError(about_typed_exams(str(error))) from error
    assessment = followed.assessment
    ahead = latest_forecast(assessment.birth, followed.forecasts)
    simulated = bool(model and model.simulated)
    return {
        "rows": views(followed.predictions),
        "forecasts": views(followed.forecasts),
        "latest_forecast": ahead and ahead.view() | {"text": ahead.text},
        "simulated": simulated,
        "guidelines": views(assessment.exams),
        "steps": views(assessment.steps),
        "alerts": assessment.alerts,
        "second_stage": assessment.second_stage.view(),
        "over_zhang": assessment.over_zhang,
        "slow": [row.slow_text for row in followed.predictions],
        "captions": {"slow": f"{HOW_OFTEN_SLOW} {NO_THRESHOLD}", "forecast": NOT_ADVICE},
        "chart": draw_chart(assessment.birth, followed.predictions[1:], ahead, simulated=simulated),
        "partogram": draw_partogram(assessment, timezone=given.timezone),
        "notes": list(map(about_typed_exams, followed.notes)),
    }


@router.post("/save")
def save(given: Labor, request: Request) -> JsonObject:
    """The labor as CSV: its `exams` table, and a `births` table if it needs one. They are returned, and not stored."""
    return asdict(following.saved_tables(given.transcript(), model_named(request, given.model), given.charting()))
