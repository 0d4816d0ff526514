"""The ultrasound part of the demo: phantoms of known length, measured by the bundled model."""

from dataclasses import dataclass, replace
from pathlib import Path

from cervikit.core.files import write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.runs.records import MEASURED
from cervikit.ultrasound.commands.measure import measure
from cervikit.ultrasound.results.tables import MeasurementRow
from cervikit.ultrasound.simulation.phantom import Phantom
from cervikit.ultrasound.simulation.scan import scan

SIMULATED = "These images are simulated phantoms, not patients. They show how cervikit works, not how accurate it is."
_BASE = Phantom(size=(544, 368), mm_per_pixel=(0.18, 0.18), turn=12)
_PHANTOMS = {
    "normal": ("A long, closed cervix", replace(_BASE, length=36, bladder=8)),
    "curved": ("Curved, uterus on the right", replace(_BASE, length=39, bend=55, mirrored=True)),
    "plug": ("With a mucus plug", replace(_BASE, length=32, plug_width=4)),
    "short": ("Short", replace(_BASE, length=19, bend=10)),
    "funnel": ("Short, with a funnel", replace(_BASE, length=16, funnel_length=15, funnel_width=13)),
    "open": ("Open throughout", replace(_BASE, length=26, canal_width=7)),
}


@dataclass(frozen=True)
class DemoImage:
    """One phantom on the demo's page. `overlay` is a path below the demo's folder."""

    description: str
    truth: str
    result: str
    short: bool | None
    overlay: str


def demonstrate(phantoms: Path, out: Path) -> list[DemoImage]:
    for seed, (name, (_, phantom)) in enumerate(_PHANTOMS.items()):
        write_atomically(phantoms / f"{name}.png", encode_png(scan(phantom, seed).pixels))
    run = measure(phantoms, out, mm_per_pixel=_BASE.mm_per_pixel, notes=[SIMULATED])
    rows = {row.file.removesuffix(".png"): row for row in run.measurements}
    return [
        DemoImage(
            description=description,
            truth="0 mm" if name == "open" else f"{phantom.length:g} mm",
            result=_result(rows[name]),
            short=rows[name].measures.short,
            overlay=f"{out.name}/overlays/{name}.png",
        )
        for name, (description, phantom) in _PHANTOMS.items()
    ]


def _result(row: MeasurementRow) -> str:
    if row.status != MEASURED:
        return f"{row.status}: {row.reason}"
    text = f"measured {row.measures.length_text} by calipers, {row.measures.length_mm:.1f} traced"
    return f"{text}, short" if row.measures.short else text
