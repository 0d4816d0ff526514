"""One image's or frame's automatic result, as a run folder's record keeps it."""

from dataclasses import dataclass, replace

from cervikit.core.files import JsonObject, hash_json
from cervikit.core.images.image import Box, Scale
from cervikit.core.runs.records import REFUSED, Record
from cervikit.ultrasound.measurement.measures import Measures
from cervikit.ultrasound.measurement.method import Method


@dataclass(frozen=True)
class FrameFacts:
    """What is kept of a frame besides its measures. The keys are salted, and `speckle` is for recognising copies."""

    time_s: float | None = None
    in_sequence: bool = False
    may_be_open: bool = False
    may_be_short: bool = False
    patient_key: str | None = None
    study_key: str | None = None
    speckle: str | None = None
    scanner: str | None = None  # its make and model
    pane: Box | None = None  # the one of a split screen that was measured
    method: Method = "default"


def stored_values(measures: Measures, facts: FrameFacts) -> JsonObject:
    """A record's values: the known measures under their columns' names, and the known facts."""
    stored = {
        "time_s": facts.time_s,
        "in_sequence": facts.in_sequence,
        "may_be_open": facts.may_be_open,
        "may_be_short": facts.may_be_short,
        "patient_key": facts.patient_key,
        "study_key": facts.study_key,
        "speckle": facts.speckle,
        "scanner": facts.scanner,
        "pane": facts.pane and list(facts.pane),
        "method": facts.method,
    }
    return {**measures.known(), **{key: value for key, value in stored.items() if value is not None}}


@dataclass(frozen=True, eq=False)
class FrameResult:
    record: Record
    measures: Measures
    facts: FrameFacts

    @classmethod
    def of(cls, record: Record) -> "FrameResult":
        stored = record.values
        facts = FrameFacts(
            time_s=stored.get("time_s"),
            in_sequence=stored.get("in_sequence", False),
            may_be_open=stored.get("may_be_open", False),
            may_be_short=stored.get("may_be_short", False),
            patient_key=stored.get("patient_key"),
            study_key=stored.get("study_key"),
            speckle=stored.get("speckle"),
            scanner=stored.get("scanner"),
            pane=Box(*stored["pane"]) if "pane" in stored else None,
            method=stored.get("method", "default"),
        )
        return cls(record, Measures.from_view(stored), facts)

    def blinded(self) -> "FrameResult":
        """As if nobody had measured it: the bare picture, its place in a cine, and the size of its pixels."""
        outputs = {kind: name for kind, name in self.record.outputs.items() if kind == "scan-areas"}
        record = replace(self.record, status=REFUSED, reason="", values={}, outputs=outputs)
        measures = Measures(pixel_aspect=self.pixel_aspect)
        if scale := self.scale:
            measures = replace(measures, mm_per_pixel_x=scale.x, mm_per_pixel_y=scale.y, scale_source=scale.source)
        return FrameResult(record, measures, FrameFacts(time_s=self.facts.time_s, in_sequence=self.facts.in_sequence))

    @property
    def scale(self) -> Scale | None:
        measures = self.measures
        if not (measures.mm_per_pixel_x and measures.mm_per_pixel_y and measures.scale_source):
            return None
        return Scale(measures.mm_per_pixel_x, measures.mm_per_pixel_y, measures.scale_source)

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height."""
        return self.scale.aspect if self.scale else self.measures.pixel_aspect or 1.0

    @property
    def is_dicom_image(self) -> bool:
        """Whether DICOM output is due for it. Masks, which no model measured, get none."""
        return bool(self.facts.study_key and self.record.model_hash)


def result_identity(record: Record) -> str:
    """Equal for two records only if their automatic outputs are."""
    return hash_json([record.key, record.content_hash, record.options_hash, record.model_hash])[:24]


def output_name(record: Record) -> str:
    """The stem of the record's output files. One that has none goes by its key."""
    overlay = record.outputs.get("overlays")
    return overlay.removeprefix("overlays/").removesuffix(".png") if overlay else record.key
