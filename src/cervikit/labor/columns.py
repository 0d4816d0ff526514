"""The headings that each column goes by, and the options for reading them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cervikit.core.errors import CervikitError
from cervikit.labor.charting import StationScale
from cervikit.labor.times import DateOrder


def _aliases(**columns: str) -> dict[str, tuple[str, ...]]:
    return {name: tuple(filter(None, others.split(","))) for name, others in columns.items()}


_BIRTH = _aliases(birth="birth id,delivery id,encounter,encounter id")
MEASURES = _aliases(
    dilation="dilation cm,dilatation,dilatation cm,cervical dilation,cervical dilation cm,cervical dilatation,dil",
    effacement="effacement pct,effacement percent,cervical effacement,eff",
    station="fetal station,station cm",
    contractions="contraction count,cumulative contractions",
    epidural="",
    induced="induction",
    ruptured="rom,membranes,membranes ruptured,ruptured membranes",
    oxytocin="pitocin",
    adequate="adequate contractions",
    parity="para",
    simulated="",
)
ELAPSED = {"hours": 1, "minutes": 60}
EXAM_COLUMNS = (
    _BIRTH
    | MEASURES
    | _aliases(
        time="exam time,timestamp,datetime,exam datetime,recorded time",
        date="exam date",
        hours="time h,time hours,elapsed hours,hour",
        minutes="time min,time minutes,elapsed minutes",
        measure="measurement,variable,item,parameter,flowsheet row",
        value="result",
    )
)
BIRTH_COLUMNS = _BIRTH | _aliases(
    gestational_age="gestational age weeks,gestational weeks,gestation,gestation weeks,ga,ga weeks",
    live_birth="live,liveborn",
    singleton="",
    fetuses="plurality,number of fetuses",
    vertex="presentation,cephalic",
    parity="para",
    nulliparous="nullipara",
    delivery_mode="mode,mode of delivery,delivery method,delivery type",
    vaginal="vaginal delivery,vaginal birth",
    caesarean="cesarean,c-section",
    apgar_5="apgar,apgar 5 min,apgar at 5 min",
    shoulder_dystocia="",
    maternal_icu="",
    newborn_icu="nicu,neonatal icu,nicu admission",
    induced="induction",
    epidural="",
    ruptured="",
    delivery_time="birth time,time of birth,time of delivery",
    epidural_time="epidural at",
    rupture_time="rom time,ruptured time,ruptured at",
    simulated="",
)
TRACE_COLUMNS = _BIRTH | _aliases(record="file,recording,trace", start_time="start")
PRESSURE_COLUMNS = _aliases(
    time="timestamp,datetime,t",
    seconds="time s,time sec,time seconds",
    minutes="time min,time minutes",
    pressure="uc,up,ua,toco,iup,iupc,uterine pressure,uterine activity,pressure mmhg",
)


@dataclass(frozen=True, kw_only=True)
class Charting:
    """How your tables are written. `columns` maps our names to your headings, or to a flowsheet's measures."""

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    timezone: str | None = None
    station: StationScale = "fifths"

    def __post_init__(self) -> None:
        known = EXAM_COLUMNS | BIRTH_COLUMNS | TRACE_COLUMNS | PRESSURE_COLUMNS
        if unknown := [name for name in self.columns if name not in known]:
            raise CervikitError(f"there is no column {unknown[0]!r} to map; expected one of {', '.join(known)}")
        if self.station not in ("fifths", "thirds"):
            raise CervikitError(f"expected the station in fifths or thirds, not {self.station!r}")

    def describe(self) -> dict[str, object]:
        return vars(self) | {"columns": dict(self.columns)}
