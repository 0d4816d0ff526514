"""Ultrasound, beside the paper's ensemble in MONAI and in ONNX Runtime."""

import av
import cv2
import numpy as np

from cervikit import ultrasound
from cervikit.core.images.image import encode_png
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.core.runs.workers import usable_cores
from cervikit.ultrasound.segmentation.windows import Window

CINE_FRAMES = 320
FRAMES_PER_S = 25
VIEWS = 3  # of each image, by our model


def write_cine(path, frames):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=FRAMES_PER_S, options={"qmax": "3"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="gray")))
        container.mux(stream.encode())
    return path


def swaying(pixels):
    """One real frame, as if under a hand that is not quite still."""
    height, width = pixels.shape
    angles = 3 * np.sin(np.arange(CINE_FRAMES) / 12)
    turns = [cv2.getRotationMatrix2D((width / 2, 0), angle, 1) for angle in angles]
    return [cv2.warpAffine(pixels, turn, (width, height)) for turn in turns]


def run(bench):
    import torch

    from cervikit.core.training.export import to_onnx
    from cervikit.ultrasound.study import PAPER_ENSEMBLE
    from cervikit.ultrasound.training.architectures import SIZE, Settings

    folder = next(bench.data.glob("fugc/**/unlabeled_data/images"))
    files, api = sorted(folder.iterdir()), bench.server.api
    # A network's time does not depend on its weights.
    networks, batch = [Settings(name).network().eval() for name in PAPER_ENSEMBLE], torch.rand(1, 1, *SIZE)

    def in_onnx(network, *, quantise):
        # Random weights would fail the check that the 8-bit file agrees with torch.
        exported = to_onnx(network, batch.numpy(), batch=1, quantise=quantise, agreement=lambda *_: 1.0)
        return OnnxNetwork(exported.content, "", usable_cores())

    in_floats = [in_onnx(network, quantise=False) for network in networks]
    in_8_bits = [in_onnx(network, quantise=True) for network in networks]
    stills = [ultrasound.read_image(path).pixels for path in files[::20]]
    ours = ultrasound.Model().network
    view = Window.whole(stills[0].shape[::-1])
    ways = {
        "the paper's ensemble in MONAI": lambda: [network(batch) for _ in stills for network in networks],
        "in ONNX Runtime": lambda: [network(batch.numpy()) for _ in stills for network in in_floats],
        "in ONNX Runtime, 8-bit": lambda: [network(batch.numpy()) for _ in stills for network in in_8_bits],
        "ours, networks alone": lambda: [ours.look(pixels, view) for pixels in stills for _ in range(VIEWS)],
        "ours, the whole measurement": lambda: [ultrasound.measure_image(pixels, 0.17).values for pixels in stills],
    }
    with torch.inference_mode():
        bench.compare("one array", ways, each=len(stills), rounds=5)
    masks = [ultrasound.measure_image(pixels).mask for pixels in stills]
    ways = {
        method: lambda method=method: [ultrasound.measure_mask(mask, 0.17, method=method).values for mask in masks]
        for method in ("default", "paper")
    }
    bench.compare("one mask", ways, each=len(masks), rounds=5)
    ovaries = [ultrasound.read_image(path).pixels for path in sorted(bench.data.glob("mmotu/*.jpg"))[::20]]
    ways = {"Python": lambda: [ultrasound.read_calipers(pixels) for pixels in ovaries]}
    bench.compare("reading one image's calipers", ways, each=len(ovaries))
    cines = {
        "one frame, swaying": swaying(stills[0]),
        "FUGC's frames in a row": [ultrasound.read_image(path).pixels for path in files[:CINE_FRAMES]],
    }
    for label, frames in cines.items():
        cine = write_cine(bench.fresh() / "cine.mp4", frames)
        ways = {
            "Python": lambda cine=cine: ultrasound.measure(cine, bench.fresh()),
            "command": lambda cine=cine: bench.command("ultrasound", "measure", cine),
            "HTTP": lambda cine=cine: bench.job("ultrasound", [cine]),
        }
        bench.compare(f"a cine to a report, each frame: {label}", ways, each=CINE_FRAMES, rounds=1)
    large = [bench.work / f"{number}.png" for number in range(10)]
    for path, source in zip(large, files[::39], strict=False):
        path.write_bytes(encode_png(cv2.resize(ultrasound.read_image(source).pixels, (1920, 1080))))
    for label, paths in (("544 × 336", files[::20]), ("1920 × 1080", large)):
        arrays = [ultrasound.read_image(path).pixels for path in paths]
        ways = {
            "array": lambda arrays=arrays: [ultrasound.measure_image(pixels, 0.17).values for pixels in arrays],
            "Python": lambda paths=paths: [ultrasound.measure_image(path, 0.17).values for path in paths],
            "HTTP": lambda paths=paths: [
                api.post("/ultrasound/measure?mm_per_pixel=0.17", content=path.read_bytes()).json()["status"]
                for path in paths
            ],
        }
        bench.compare(f"one image, {label}", ways, each=len(paths))
        bench.compare(
            f"one image, {label}", {"command": lambda paths=paths: bench.command("ultrasound", "measure", paths[0])}
        )
    ways = {
        "Python": lambda: ultrasound.measure(folder, bench.fresh()),
        "command": lambda: bench.command("ultrasound", "measure", folder),
        "HTTP": lambda: bench.job("ultrasound", files),
    }
    bench.compare(f"{len(files)} images to a report, each", ways, each=len(files), rounds=1)
