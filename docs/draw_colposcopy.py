"""Draw docs/colposcopy.png: the worked example of docs/colposcopy.md, on a drawn cervix."""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure

from cervikit import colposcopy
from cervikit.core.images.readers import read_single_frame

SHOWN_FRAME = 9
OUTLINE = "#00e5ff"


def show(panel, title, pixels, cervix):
    panel.imshow(pixels)
    panel.contour(cervix, [0.5], colors="white", linewidths=0.8, linestyles="dashed")
    panel.set_title(title, fontsize=11)
    panel.axis("off")


def plot_curves(panel, made, run):
    rows = run.results[0].lesions.curves
    panel.plot(made.times, made.whitening, color="grey", linewidth=4, alpha=0.4, label="the lesion's true curve")
    for region, colour in (("lesion 1", "tab:blue"), ("background", "tab:orange")):
        points = [(row.time, row.whitening) for row in rows if row.region == region]
        panel.plot(*zip(*points, strict=True), ".-", color=colour, label=f"{region}, measured")
    panel.set(xlabel="Seconds since the acid", ylabel="Whitening, %")
    panel.set_title("4. The whitening curves", fontsize=11)
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, loc=(0.35, 0.2))


def main():
    with tempfile.TemporaryDirectory() as folder:
        exam = Path(folder, "exam")
        made = colposcopy.write_simulation(exam, truth=False)
        run = colposcopy.align(exam / "simulated", Path(folder, "results"), times=exam / "times.csv", baseline=1)
        aligned, cervix, lesions = (
            read_single_frame(run.folder / "simulated" / name).values
            for name in (f"aligned/frame{SHOWN_FRAME:02d}.png", "cervix.png", "lesions.png")
        )

    figure = Figure(figsize=(8.4, 6.6), layout="constrained")
    reference, moved, result, curves = figure.subplots(2, 2).flat
    show(reference, "1. The reference, before the acid", made.frames[0], cervix)
    show(moved, f"2. After {made.times[SHOWN_FRAME]:g} s, as it was taken", made.frames[SHOWN_FRAME], cervix)
    show(result, "3. The same frame, aligned, with its lesion", aligned, cervix)
    result.contour(lesions > 0, [0.5], colors=OUTLINE, linewidths=1.5)
    plot_curves(curves, made, run)
    figure.savefig(Path(__file__).with_name("colposcopy.png"), dpi=85, metadata={"Software": None})


if __name__ == "__main__":
    main()
