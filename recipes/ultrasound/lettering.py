"""Train the network that finds text over echoes: random words, drawn on real and simulated scans and on paper."""

import argparse
import string
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import nn

from cervikit.core.arrays import Array
from cervikit.core.models.folder import ModelFolder
from cervikit.core.training.export import to_onnx
from cervikit.ultrasound.segmentation.graphics import find_graphics, inpaint
from cervikit.ultrasound.segmentation.lettering import CELL, NETWORK, TASK, network_input
from cervikit.ultrasound.simulation.scan import random_phantom, scan, speckle

WIDTH = 128
HEIGHT = 64
BATCH = 32
WORDS = 2500
SOURCE_PROBABILITIES = (0.45, 0.25, 0.3)  # FUGC, FETAL_PLANES_DB, simulations
MIN_CONTRAST = 16  # grey levels; fainter text could not be read
COLOURS_AS_GREY = (29, 76, 105, 117, 150, 150, 150, 173, 179, 226, 255)
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSansMono",
    "DejaVuSansMono-Bold",
    "DejaVuSans-Oblique",
    "DejaVuSerif",
    "STIXGeneral",
    "cmss10",
    "cmtt10",
)
CARD = {
    "name": "bundled text finder",
    "task": TASK,
    "training_data": "Random characters drawn on simulated scans and paper, and on frames from FUGC 2025 "
    "(doi:10.5281/zenodo.16893174) and FETAL_PLANES_DB (Zenodo 3904280), both CC BY 4.0. "
    "docs/model.md says how far these licences were verified.",
    "labelled_by": "nobody: the place of the drawn text is known",
    "limits": [
        "Finds level lines of three or more Latin letters or digits, about 7 to 30 pixels tall.",
        "Text that hardly differs from the echoes behind it can be missed. It is no guarantee of de-identification.",
    ],
}


def real_frames(data: Path) -> tuple[list[Array], list[Array]]:
    """FUGC's frames, which have no text, and the middles of FETAL_PLANES_DB's, whose text is in the margins."""
    fugc = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(data.glob("fugc/train/*/images/*"))[1::2]]
    planes = []
    for path in sorted(data.glob("fetal-planes/*/*.png")):
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        height, width = grey.shape
        middle = grey[height // 6 : -height // 5, width // 6 : -width // 6].copy()
        inpaint(middle, find_graphics(middle, middle))
        planes.append(middle)
    return fugc, planes


def simulated_frames(rng: np.random.Generator) -> list[Array]:
    """Scans of phantoms, bare speckle, and grainy paper."""
    frames = [scan(random_phantom(rng), seed).pixels for seed in range(1000, 1024)]
    for _ in range(16):
        echoes = speckle(rng, (320, 240), rng.uniform(0.8, 4)) ** rng.uniform(0.4, 1) * rng.uniform(30, 130)
        frames.append(echoes.clip(0, 255).astype(np.uint8))
    for _ in range(8):
        grain = cv2.GaussianBlur(rng.normal(0, rng.uniform(0, 25), (240, 320)), (0, 0), rng.uniform(0.4, 1.5))
        frames.append((rng.uniform(0, 240) + grain).clip(0, 255).astype(np.uint8))
    return frames


def random_words(rng: np.random.Generator) -> Array:
    """One line's coverage by ink, from 0 to 1, cropped to it."""
    alphabets = (string.ascii_uppercase, string.ascii_uppercase, string.ascii_lowercase, string.digits + "/.-")
    words = []
    for _ in range(rng.integers(1, 4)):
        alphabet = list(rng.choice(alphabets))
        words.append("".join(rng.choice(alphabet, rng.integers(3, 8))))
    text = " ".join(word.capitalize() if word.islower() else word for word in words)
    size = float(np.exp(rng.uniform(np.log(10), np.log(38))))
    ink = np.zeros((70, 400), np.uint8)
    if rng.random() < 0.35:
        stroke_font = int(rng.integers(4))
        thickness = int(rng.integers(1, 3))
        cv2.putText(ink, text, (4, 50), stroke_font, size / 30, 255, thickness, cv2.LINE_AA)
    else:
        font = ImageFont.truetype(Path(matplotlib.get_data_path()) / f"fonts/ttf/{rng.choice(FONTS)}.ttf", size)
        picture = Image.fromarray(ink)
        pen = ImageDraw.Draw(picture)
        pen.fontmode = "1" if rng.random() < 0.25 else "L"
        pen.text((4, 10), text, 255, ImageFont.load_default(size) if rng.random() < 0.15 else font)
        ink = np.array(picture)
    x, y, width, height = cv2.boundingRect(ink)
    return ink[y : y + height, x : x + width].astype(np.float32) / 255


def background(rng: np.random.Generator, frame: Array) -> Array:
    """A random crop of the frame, with another gamma and gain."""
    zoom = 1 if rng.random() < 0.4 else np.exp(rng.uniform(-0.6, 0.7))
    turn = 0 if rng.random() < 0.8 else rng.uniform(-90, 90)
    centre = np.rint(rng.uniform(0.08, 0.92, 2) * frame.shape[::-1])
    matrix = cv2.getRotationMatrix2D(centre.tolist(), turn, zoom)
    matrix[:, 2] += (WIDTH / 2, HEIGHT / 2) - centre
    y_direction = rng.choice([1, -1])
    x_direction = rng.choice([1, -1])
    crop = cv2.warpAffine(frame, matrix, (WIDTH, HEIGHT))[::y_direction, ::x_direction]
    gamma = rng.uniform(0.6, 1.2)
    white = rng.uniform(200, 330)
    return (crop.astype(np.float32) / 255) ** gamma * white


def draw_calipers(rng: np.random.Generator, crop: Array) -> None:
    """They lie on the canal, where filling in a whole box would hide it. They must not pass for text."""
    ends = rng.integers(0, (WIDTH, HEIGHT), (2, 2))
    shade = float(rng.choice(COLOURS_AS_GREY))
    for end in ends.tolist():
        kind = int(rng.integers(2))  # + or ×
        size = int(rng.integers(7, 16))
        thickness = int(rng.integers(1, 3))
        cv2.drawMarker(crop, end, shade, kind, size, thickness)
    for x, y in np.linspace(*ends, rng.integers(2, 16)).astype(int).tolist():
        crop[y : y + 2, x : x + 2] = shade


def example(rng: np.random.Generator, frame: Array, words: list[Array]) -> tuple[Array, Array]:
    """The network's input, and the share of each of its cells that a line of text covers."""
    crop = background(rng, frame).clip(0, 255)
    target = np.zeros_like(crop)
    if rng.random() < 0.15:
        draw_calipers(rng, crop)
    for _ in range(rng.choice(3, p=[0.4, 0.5, 0.1])):
        ink = words[rng.integers(len(words))]
        left = int(rng.integers(0, WIDTH - 40))
        top = int(rng.integers(0, max(HEIGHT - len(ink), 1)))
        ink = ink[: HEIGHT - top, : WIDTH - left]
        place = np.s_[top : top + ink.shape[0], left : left + ink.shape[1]]
        shade = float(rng.choice(COLOURS_AS_GREY) if rng.random() < 0.6 else rng.uniform(0, 255))
        if target[place].any() or np.abs(shade - crop[place]).mean() < MIN_CONTRAST:
            continue
        crop[place] += ink * (shade - crop[place])
        target[max(top - 2, 0) : place[0].stop + 2, max(left - 2, 0) : place[1].stop + 2] = 1
    if rng.random() < 0.25:
        crop = cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.4, 0.9))
    grey = crop.astype(np.uint8)
    if rng.random() < 0.4:
        encoded = cv2.imencode(".jpg", grey, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))))[1]
        grey = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
    covered = cv2.resize(target, (WIDTH // CELL, HEIGHT // CELL), interpolation=cv2.INTER_AREA)
    return network_input(grey), covered[None]


def text_network() -> nn.Module:
    def block(convolution: nn.Conv2d) -> nn.Module:
        return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU())

    return nn.Sequential(
        block(nn.Conv2d(2, 16, 4, stride=2, padding=1)),
        block(nn.Conv2d(16, 16, 4, stride=2, padding=1)),
        block(nn.Conv2d(16, 32, 4, stride=2, padding=1)),
        block(nn.Conv2d(32, 32, 3, padding=1)),
        block(nn.Conv2d(32, 32, 3, padding=(1, 2), dilation=(1, 2))),
        nn.Conv2d(32, 1, 3, padding=1),
    )


def train(data: Path, out: Path, steps: int) -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    sources = (*real_frames(data), simulated_frames(rng))
    words = [random_words(rng) for _ in range(WORDS)]
    network = text_network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        chosen = [sources[index] for index in rng.choice(len(sources), BATCH, p=SOURCE_PROBABILITIES)]
        examples = [example(rng, frames[rng.integers(len(frames))], words) for frames in chosen]
        images = np.stack([image for image, _ in examples])
        targets = np.stack([target for _, target in examples])
        logits = network(torch.from_numpy(images).contiguous(memory_format=torch.channels_last))
        loss = nn.functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(targets))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    finished = nn.Sequential(network.to(memory_format=torch.contiguous_format), nn.Sigmoid())
    exported = to_onnx(finished, images, batch=1, any_size=True)
    ModelFolder.write(out, CARD, {NETWORK: exported.content})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=2000)
    arguments = parser.parse_args()
    train(arguments.data, arguments.out, arguments.steps)


if __name__ == "__main__":
    main()
