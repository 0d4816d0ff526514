"""Draw docs/measures.png from a phantom, with the lines that cervikit itself measured on it."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cervikit.ultrasound import measure_mask
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import COLOURS, LIPS
from cervikit.ultrasound.simulation.phantom import Phantom

phantom = Phantom(
    length=28, bend=62, funnel_length=10, funnel_width=11, plug_width=2.5, anterior=12, posterior=13,
    uterocervical_angle=118, bladder=7, turn=4, mm_per_pixel=(0.1, 0.1), size=(900, 680), centre=(0.6, 0.69),
)  # fmt: skip
result = measure_mask(phantom.mask(), phantom.mm_per_pixel)
shape = result.geometry.shape
lines, (internal, external) = shape.lines, shape.lines["straight"]
picture = (1 - 0.45 * (1 - np.array([(255, 255, 255), *COLOURS[1:]]) / 255))[result.mask]

figure = Figure(figsize=(12, 9.4), layout="constrained")
lengths, funnel, widths, segment = panels = figure.subplots(2, 2).ravel()
for panel, title in zip(panels, ("Lengths", "Funnel and bend", "Across the canal", "Lower segment"), strict=True):
    panel.imshow(picture, extent=(0, 90, 68, 0))
    panel.plot(*lines["straight"].T, "o", color="black", markersize=5, zorder=5)
    panel.set(title=title, xticks=[], yticks=[])


def label(panel, text, point, offset):
    panel.annotate(text, point, point + offset, ha="center", arrowprops={"arrowstyle": "-", "color": "grey"})


def draw(panel, line, text, offset, colour="black", style="-", at=0.5):
    panel.plot(*line.T, style, color=colour, linewidth=2)
    label(panel, text, curves.resample(line, 21)[round(20 * at)], np.array(offset))


draw(lengths, lines["length"], "length (traced)", (6, 17), at=0.75)
draw(lengths, lines["straight"], "straight", (6, -17), "tab:red")
draw(lengths, lines["two_segment"], "two_segment", (-8, 18), "tab:purple", "--", at=0.25)
label(lengths, "internal os", internal, np.array((-22, 8)))
label(lengths, "external os", external, np.array((10, -8)))
for text, place in {"anterior": (50, 37), "posterior": (62, 57), "canal": (34, 43), "bladder": (36, 12)}.items():
    lengths.text(*place, text, ha="center", style="italic")

draw(funnel, lines["funnel_length"], "funnel_length", (-12, 16), "tab:red")
draw(funnel, lines["funnel_width"], "funnel_width", (-17, 2))
funnel.plot(*lines["straight"].T, ":", color="black")
draw(funnel, lines["canal_deviation"], "canal_deviation", (8, -20), "tab:purple")
half = np.linspace(-0.95, 0.95, 50)
corner, inward = lines["canal_deviation"][1], curves.unit(lines["canal_deviation"][0] - lines["canal_deviation"][1])
circle = (
    corner
    + (np.outer(1 - np.cos(half), inward) + np.outer(np.sin(half), curves.perpendicular(inward))) / shape.curvature
)
draw(funnel, circle, "curvature = 1 / radius", (-12, -10), "tab:blue", "--", at=1)

along = phantom.layout().along
widths.contourf(
    np.isin(result.mask, LIPS) & (along > phantom.funnel_length) & (phantom.layout().above < 12.1),
    [0.5, 1],
    colors="none",
    hatches=[".."],
    extent=(0, 90, 0, 68),
)
label(widths, "closed_area (dotted)", external + np.array((-1, 8)), np.array((4, -26)))
draw(widths, lines["anterior_thickness"], "anterior_thickness", (-2, -20), "tab:red")
draw(widths, lines["posterior_thickness"], "posterior_thickness", (-2, 12), "tab:blue")
draw(widths, lines["diameter"] - (3, 0), "diameter", (-28, 10), at=0.7)

draw(segment, shape.lower_segment, "inner wall", (-16, 14), "tab:blue")
draw(segment, lines["lower_segment_thickness"], "lower_segment_thickness", (32, -6), "tab:red")
wall, chord = curves.unit(shape.lower_segment[1] - shape.lower_segment[0]), curves.unit(external - internal)
segment.plot(*np.array([internal + 14 * wall, internal, external]).T, color="black", linewidth=2)
arc = internal + 6 * curves.unit(np.linspace(wall, chord, 30))
draw(segment, arc, "uterocervical_angle", (20, -12), "tab:purple")

figure.savefig(Path(__file__).with_name("measures.png"), dpi=85, metadata={"Software": None})
