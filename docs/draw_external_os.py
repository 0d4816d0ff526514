"""Draw docs/external-os.png: a diagram of where the external os lies. Coordinates are mm, with the probe at the top."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, Rectangle

from cervikit.ultrasound.geometry.classes import ANTERIOR, COLOURS, POSTERIOR

LENGTH = 32
LIP = 14
ROUNDING = 5
WALL = 4.5
OPACITY = 0.45


def tint(value):
    return 1 - OPACITY * (1 - np.array(COLOURS[value]) / 255)


def rounded(corner, width, height, rounding, colour):
    style = f"round,pad=0,rounding_size={rounding}"
    return FancyBboxPatch(corner, width, height, boxstyle=style, facecolor=colour, edgecolor="none")


def label(panel, text, point, place):
    panel.annotate(text, point, place, ha="left", va="center", arrowprops={"arrowstyle": "-", "color": "grey"})


def main():
    figure = Figure(figsize=(8, 4.3), layout="constrained")
    panel = figure.subplots()
    panel.add_patch(rounded((12, -LIP - WALL), LENGTH - 12 + WALL, 2 * (LIP + WALL), ROUNDING + WALL, "lightgrey"))
    for value, top in ((ANTERIOR, -LIP), (POSTERIOR, 0)):
        panel.add_patch(rounded((0, top), LENGTH, LIP, ROUNDING, tint(value)))
        panel.add_patch(Rectangle((0, top), LENGTH / 2, LIP, facecolor=tint(value)))
    panel.add_patch(Circle((18, -LIP - 9), 9, facecolor="dimgrey"))

    external = LENGTH - ROUNDING + 1.5  # the rounded lips still look closed a little past their tangent point
    panel.plot([0, external], [0, 0], "o-", color="black", linewidth=2)
    panel.plot([LENGTH + WALL], [0], "x", color="tab:red", markersize=9, markeredgewidth=2)
    for text, x, y in (("anterior lip", 14, -7), ("posterior lip", 14, 7), ("uterus", -7, 6)):
        panel.text(x, y, text, ha="center", va="center", style="italic")
    panel.text(18, -19, "probe", ha="center", color="white", style="italic")
    label(panel, "internal os", (0, 0), (-13, -6))
    label(panel, "external os: the lips part", (external, 0), (41, -10))
    label(panel, "not here: this is the outer\nedge of the vaginal wall", (LENGTH + WALL, 0), (41, 2))
    label(panel, "vaginal wall", (LENGTH + WALL / 2 - 1, 11), (41, 14))
    panel.set(xlim=(-14, 66), ylim=(20, -22), aspect="equal")
    panel.axis("off")
    figure.savefig(Path(__file__).with_name("external-os.png"), dpi=85, metadata={"Software": None})


if __name__ == "__main__":
    main()
