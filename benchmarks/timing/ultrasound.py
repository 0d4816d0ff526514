"""Ultrasound, beside the paper's ensemble in MONAI."""

import cv2

from cervikit import ultrasound
from cervikit.core.images.image import encode_png


def run(bench):
    import torch

    from cervikit.ultrasound.study import PAPER_ENSEMBLE
    from cervikit.ultrasound.training.architectures import SIZE, Settings

    folder = next(bench.data.glob("fugc/**/unlabeled_data/images"))
    files, api = sorted(folder.iterdir()), bench.server.api
    # A network's time does not depend on its weights.
    networks, batch = [Settings(name).network().eval() for name in PAPER_ENSEMBLE], torch.rand(1, 1, *SIZE)
    with torch.inference_mode():
        bench.compare(
            "the paper's ensemble, networks alone",
            {"MONAI": lambda: [network(batch) for network in networks * 5]},
            each=5,
            rounds=5,
        )
    large = [bench.work / f"{number}.png" for number in range(10)]
    for path, source in zip(large, files[::39], strict=False):
        path.write_bytes(encode_png(cv2.resize(ultrasound.read_image(source).pixels, (1920, 1080))))
    for label, paths in (("544 × 336", files[::8]), ("1920 × 1080", large)):
        arrays = [ultrasound.read_image(path).pixels for path in paths]
        ways = {
            "array": lambda arrays=arrays: [ultrasound.measure_image(pixels, 0.17).values for pixels in arrays],
            "Python": lambda paths=paths: [ultrasound.measure_image(path, 0.17).values for path in paths],
            "HTTP": lambda paths=paths: [
                api.post("/ultrasound/measure?mm_per_pixel=0.17", content=path.read_bytes()).json()["status"]
                for path in paths
            ],
        }
        bench.compare(f"one image, {label}", ways, each=len(paths), rounds=5)
        bench.compare(
            f"one image, {label}", {"command": lambda paths=paths: bench.command("ultrasound", "measure", paths[0])}
        )
    ways = {
        "Python": lambda: ultrasound.measure(folder, bench.fresh()),
        "command": lambda: bench.command("ultrasound", "measure", folder),
        "HTTP": lambda: bench.job("ultrasound", files),
    }
    bench.compare(f"{len(files)} images to a report, each", ways, each=len(files))
