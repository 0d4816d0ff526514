"""The report of `measure`: what needs a second look comes first."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from cervikit.core.records import FAILED, REFUSED, Record
from cervikit.core.report import write_report
from cervikit.ultrasound import overlay
from cervikit.ultrasound.classes import COLOURS, NAMES
from cervikit.ultrasound.clear import CRITERIA
from cervikit.ultrasound.measurement import SHORT_MM
from cervikit.ultrasound.model import Model
from cervikit.ultrasound.summary import Row

MOST_PER_SECTION = 500


def write_measure_report(
    folder: Path, records: Sequence[Record], cines: list[Row], studies: list[Row], notes: list[str], model: Model | None
) -> None:
    rows = [defaultdict(lambda: None, record.row(), overlay=record.outputs.get("overlays")) for record in records]
    measured = [row for row in rows if row["status"] == "measured"]
    short = sorted((row for row in measured if row["short"]), key=lambda row: row["caliper_mm"] or 0)
    # A cine is shown by the frame that its summary chose, or else by its first; short frames are all shown.
    shown = {cine["file"]: cine.get("frame") or 0 for cine in cines}
    others = [row for row in rows if not row["short"] and row["frame"] == shown.get(row["file"], row["frame"])]
    urgent = [row for row in rows if row["may_be_open"]]
    if unscaled := sum(row["length_mm"] is None for row in measured):
        notes = [
            *notes,
            f"No scale for {unscaled} of {len(measured)}: those lengths are in pixels, "
            "and can't be judged short. Give --mm-per-pixel or --scales.",
        ]
    legend = dict(zip(NAMES[1:], COLOURS[1:], strict=True))
    legend |= {"trace": overlay.TRACE, "internal os": overlay.INTERNAL_OS, "external os": overlay.EXTERNAL_OS}
    write_report(
        folder,
        "ultrasound/measure.html",
        title="Cervical length",
        notes=notes,
        counts=Counter(row["status"] for row in rows),
        short_count=len(short),
        judged=sum(row["short"] is not None for row in measured),
        failed=[row for row in rows if row["status"] == FAILED],
        galleries={
            f"Short: {SHORT_MM:.0f} mm or less": short,
            "Refused, but may be open throughout": urgent,
            "Refused": [row for row in others if row["status"] == REFUSED and not row["may_be_open"]],
            "Measured": [row for row in others if row["status"] == "measured"],
        },
        cines=[defaultdict(lambda: None, cine) for cine in cines],
        studies=[defaultdict(lambda: None, study) for study in studies],
        most=MOST_PER_SECTION,
        legend=legend,
        criteria=CRITERIA,
        source=f"Segmented by the model “{model.name}”" if model else "Measured from the masks given",
    )
