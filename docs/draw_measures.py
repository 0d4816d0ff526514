"""Draw docs/measures.png from a phantom, with the lines that cervikit itself measured on it. Coordinates are mm."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cervikit.ultrasound import measure_mask
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import COLOURS, LIPS
from cervikit.ultrasound.simulation.phantom import Phantom

PHANTOM = Phantom(
    length=28,
    bend=62,
    funnel_length=10,
    funnel_width=11,
    plug_width=2.5,
    anterior=12,
    posterior=13,
    uterocervical_angle=118,
    bladder=7,
    turn=4,
    mm_per_pixel=(0.1, 0.1),
    size=(900, 680),
    centre=(0.6, 0.69),
)
WIDTH_MM = 90
HEIGHT_MM = 68
CLASS_OPACITY = 0.45
TITLES = ("Lengths", "Funnel and bend", "Across the canal", "Lower segment")
CLASS_LABELS = {"anterior": (50, 37), "posterior": (62, 57), "canal": (34, 43), "bladder": (36, 12)}


def label(panel, text, point, offset):
    panel.annotate(text, point, point + offset, ha="center", arrowprops={"arrowstyle": "-", "color": "grey"})


def draw(panel, line, text, offset, colour="black", style="-", at=0.5):
    """A line, labelled from the point that lies the share `at` along it."""
    panel.plot(*line.T, style, color=colour, linewidth=2)
    label(panel, text, curves.resample(line, 21)[round(20 * at)], offset)


def draw_lengths(panel, shape):
    draw(panel, shape.lines["length"], "length (traced)", (6, 17), at=0.75)
    draw(panel, shape.lines["straight"], "straight", (6, -17), "tab:red")
    draw(panel, shape.lines["two_segment"], "two_segment", (-8, 18), "tab:purple", "--", at=0.25)
    internal, external = shape.lines["straight"]
    label(panel, "internal os", internal, (-22, 8))
    label(panel, "external os", external, (10, -8))
    for text, (x, y) in CLASS_LABELS.items():
        panel.text(x, y, text, ha="center", style="italic")


def draw_funnel_and_bend(panel, shape):
    draw(panel, shape.lines["funnel_length"], "funnel_length", (-12, 16), "tab:red")
    draw(panel, shape.lines["funnel_width"], "funnel_width", (-17, 2))
    panel.plot(*shape.lines["straight"].T, ":", color="black")
    draw(panel, shape.lines["canal_deviation"], "canal_deviation", (8, -20), "tab:purple")

    foot, corner = shape.lines["canal_deviation"]
    inward = curves.unit(foot - corner)
    angles = np.linspace(-0.95, 0.95, 50)
    unit_arc = np.outer(1 - np.cos(angles), inward) + np.outer(np.sin(angles), curves.perpendicular(inward))
    draw(panel, corner + unit_arc / shape.curvature, "curvature = 1 / radius", (-12, -10), "tab:blue", "--", at=1)


def draw_widths(panel, shape, mask):
    layout = PHANTOM.layout()
    is_closed = (layout.along > PHANTOM.funnel_length) & (layout.above < PHANTOM.anterior + 0.1)
    closed_lips = np.isin(mask, LIPS) & is_closed
    panel.contourf(closed_lips, [0.5, 1], colors="none", hatches=[".."], extent=(0, WIDTH_MM, 0, HEIGHT_MM))
    external = shape.lines["straight"][1]
    label(panel, "closed_area (dotted)", np.add(external, (-1, 8)), (4, -26))
    draw(panel, shape.lines["anterior_thickness"], "anterior_thickness", (-2, -20), "tab:red")
    draw(panel, shape.lines["posterior_thickness"], "posterior_thickness", (-2, 12), "tab:blue")
    beside_the_others = shape.lines["diameter"] - (3, 0)
    draw(panel, beside_the_others, "diameter", (-28, 10), at=0.7)


def draw_lower_segment(panel, shape):
    draw(panel, shape.lower_segment, "inner wall", (-16, 14), "tab:blue")
    draw(panel, shape.lines["lower_segment_thickness"], "lower_segment_thickness", (32, -6), "tab:red")
    internal, external = shape.lines["straight"]
    up_wall = curves.unit(shape.lower_segment[1] - shape.lower_segment[0])
    down_canal = curves.unit(external - internal)
    arms = np.array([internal + 14 * up_wall, internal, external])
    panel.plot(*arms.T, color="black", linewidth=2)
    arc = internal + 6 * curves.unit(np.linspace(up_wall, down_canal, 30))
    draw(panel, arc, "uterocervical_angle", (20, -12), "tab:purple")


def main():
    result = measure_mask(PHANTOM.mask(), PHANTOM.mm_per_pixel)
    shape = result.geometry.shape
    colours = np.array([(255, 255, 255), *COLOURS[1:]]) / 255
    on_white = 1 - CLASS_OPACITY * (1 - colours)

    figure = Figure(figsize=(12, 9.4), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    for panel, title in zip(panels, TITLES, strict=True):
        panel.imshow(on_white[result.mask], extent=(0, WIDTH_MM, HEIGHT_MM, 0))
        panel.plot(*shape.lines["straight"].T, "o", color="black", markersize=5, zorder=5)
        panel.set(title=title, xticks=[], yticks=[])
    draw_lengths(panels[0], shape)
    draw_funnel_and_bend(panels[1], shape)
    draw_widths(panels[2], shape, result.mask)
    draw_lower_segment(panels[3], shape)
    figure.savefig(Path(__file__).with_name("measures.png"), dpi=85, metadata={"Software": None})


if __name__ == "__main__":
    main()
