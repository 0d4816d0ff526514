"""Draw docs/lengths.png from the overlays of three simulated cervices: python docs/draw_lengths.py"""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.image import imread

from cervikit.ultrasound.commands.demo import demonstrate

NAMES = ("normal.png", "funnel.png", "open.png")


def main() -> None:
    figure = Figure(figsize=(13, 3.3), layout="constrained")
    with tempfile.TemporaryDirectory() as folder:
        demonstrate(Path(folder, "phantoms"), Path(folder, "lengths"))
        for panel, name in zip(figure.subplots(1, len(NAMES)), NAMES, strict=True):
            panel.imshow(imread(Path(folder, "lengths/overlays", name)))
            panel.set(title=f"overlays/{name}", xticks=[], yticks=[])
    figure.savefig(Path(__file__).with_name("lengths.png"), dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
