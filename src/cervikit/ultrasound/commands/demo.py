"""The ultrasound part of the demo: phantoms of known length, measured by the bundled model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from cervikit.core.files import write_atomically
from cervikit.core.images.image import encode_png
from cervikit.ultrasound.commands.measure import measure
from cervikit.ultrasound.measurement.caliper import length_text
from cervikit.ultrasound.segmentation.model import Model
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


def demonstrate(phantoms: Path, out: Path) -> list[dict[str, Any]]:
    for seed, (name, (_, phantom)) in enumerate(_PHANTOMS.items()):
        write_atomically(phantoms / f"{name}.png", encode_png(scan(phantom, seed).pixels))
    model = Model()
    run = measure(phantoms, out, mm_per_pixel=_BASE.mm_per_pixel, model=model, notes=[SIMULATED])
    found = {row["file"].removesuffix(".png"): row for row in run.rows}
    return [
        {
            "description": description,
            "truth": "0 mm" if name == "open" else f"{phantom.length:g} mm",
            "result": _result(found[name]),
            "short": found[name]["short"],
            "overlay": f"{out.name}/overlays/{name}.png",
            "model": {"name": model.name, "sha256": model.folder.hash},
        }
        for name, (description, phantom) in _PHANTOMS.items()
    ]


def _result(row: dict[str, Any]) -> str:
    if row["status"] != "measured":
        return f"{row['status']}: {row['reason']}"
    return f"measured {length_text(row)} by calipers, {row['length_mm']:.1f} traced" + (
        ", short" if row["short"] else ""
    )
