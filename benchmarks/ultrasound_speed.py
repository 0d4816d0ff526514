"""cervikit against the paper's ensemble in MONAI, side by side. The argument is a folder of images."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import torch

from cervikit import ultrasound
from cervikit.core.inputs import find_inputs
from cervikit.ultrasound.study import PAPER_ENSEMBLE
from cervikit.ultrasound.training.architectures import SIZE, Settings

ROUNDS = 5


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def command(*arguments: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "cervikit", *map(str, arguments)], cwd=folder, check=True, capture_output=True
        )


def main() -> None:
    folder = Path(sys.argv[1]).absolute()
    files = [source.path for source in find_inputs(folder)]
    images = [ultrasound.read_image(path).pixels for path in files[:: max(len(files) // 50, 1)]]
    large = [cv2.resize(pixels, (1920, 1080)) for pixels in images[:10]]
    model = ultrasound.Model()
    masks = [mask for pixels in images if (mask := ultrasound.measure_image(pixels, model=model).mask) is not None]
    # A network's time does not depend on its weights.
    networks = [Settings(name).network().eval() for name in PAPER_ENSEMBLE]
    batch = torch.rand(1, 1, *SIZE)

    def ensemble() -> None:
        with torch.inference_mode():
            for network in networks * 5:
                network(batch)

    def in_python() -> None:
        with tempfile.TemporaryDirectory() as out:
            ultrasound.measure(folder, out)

    # What is timed, and how many images each call handles.
    tasks: dict[str, tuple[Callable[[], object], int]] = {
        "The paper's ensemble, networks alone": (ensemble, 5),
        "Array to all measurements": (
            lambda: [ultrasound.measure_image(pixels, 0.17).values for pixels in images],
            len(images),
        ),
        "The same at 1920 × 1080": (
            lambda: [ultrasound.measure_image(pixels, 0.05).values for pixels in large],
            len(large),
        ),
        "Mask to all measurements": (
            lambda: [ultrasound.measure_mask(mask, 0.17).values for mask in masks],
            len(masks),
        ),
        "Folder to report, Python": (in_python, len(files)),
        "Folder to report, command line": (
            lambda: command("ultrasound", "measure", folder, "--out", "out"),
            len(files),
        ),
        "One file, command line": (lambda: command("ultrasound", "measure", files[0], "--out", "out"), 1),
        "--help": (lambda: command("--help"), 1),
    }
    # Taking turns lets a busy spell on the machine fall on every task alike.
    rounds = [{name: milliseconds(work) / count for name, (work, count) in tasks.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in tasks}
    peer = next(iter(medians.values()))
    print(f"{len(files)} files, {torch.get_num_threads()} threads, median of {ROUNDS} rounds")
    for name, median in medians.items():
        print(f"{name:<40}{median:8.1f} ms per image{peer / median:8.1f}× the ensemble's speed")


if __name__ == "__main__":
    main()
