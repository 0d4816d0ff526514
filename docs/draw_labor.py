"""Run the worked example of docs/labor.md as it is written, save its chart as docs/labor.png, and print its table."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import BROWSER_FLAGS

DOCS = Path(__file__).parent


def run_example(folder: Path) -> None:
    page = (DOCS / "labor.md").read_text(encoding="utf-8")
    (exams,) = re.findall(r"```csv\n(.*?)```", page, re.DOTALL)
    (folder / "today.csv").write_text(exams)
    for command in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
        subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=folder, check=True)


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def print_table(results: Path) -> None:
    caesareans = {row["time"]: float(row["caesarean_probability"]) for row in rows_of(results / "forecasts.csv")}
    for row in rows_of(results / "predictions.csv"):
        cells = (
            row["time"].split()[1],
            f"{row['dilation']} cm",
            f"{float(row['dilation_mean']):.1f} cm ({row['dilation_low']} to {row['dilation_high']})",
            f"{float(row['dilation_percentile']):.0f}",
            row["slow_progress"],
            f"{caesareans[row['time']]:.2f}",
        )
        print("|", " | ".join(cells), "|")


def save_chart(chart: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS).new_page()
        page.set_content(f'<div style="width: 800px">{chart.read_text(encoding="utf-8")}</div>')
        page.locator("svg").screenshot(path=DOCS / "labor.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run_example(Path(folder))
        print_table(Path(folder, "results"))
        save_chart(Path(folder, "results/charts/A.svg"))
