"""Colposcopy, beside DIS flow and SIFT."""

import colposcopy_peers as peers
import cv2

from cervikit import colposcopy


def run(bench):
    made = colposcopy.write_simulation(
        bench.work / "made", photo=bench.data / "annocerv/case041/frames/1.jpg", truth=False, seed=7
    )
    folder = bench.work / "made/simulated"
    files = sorted(folder.iterdir())
    first, *rest = made.frames
    reference = colposcopy.Reference(first)
    ways = {
        "Python": lambda: [reference.align(frame) for frame in rest],
        "with the picture": lambda: [reference.align(frame).field.warp(frame) for frame in rest],
        "DIS": lambda: [peers.dis(first, frame) for frame in rest],
        "SIFT": lambda: [peers.sift(first, frame) for frame in rest],
    }
    bench.compare("one frame, 1024 × 768", ways, each=len(rest))
    ways = {
        "Python": lambda: colposcopy.align(folder, bench.fresh()),
        "command": lambda: bench.command("colposcopy", "align", folder),
        "HTTP": lambda: bench.job("colposcopy", files),
        "SIFT alone": ways["SIFT"],
    }
    bench.compare("17 frames to a report", ways)
    large = bench.fresh()
    for number, frame in enumerate(made.frames[:4]):
        cv2.imwrite(str(large / f"{number}.jpg"), cv2.resize(frame[..., ::-1], (5664, 4248)))
    bench.watched("4 photos of 24 megapixels to a report, command", "colposcopy", "align", large)
    photos = bench.data / "annocerv"
    files = sorted(photos.glob("*/frames/*.jpg"))
    ways = {
        "Python": lambda: colposcopy.segment(files, bench.fresh()),
        "command": lambda: bench.command("colposcopy", "segment", *files),
    }
    bench.compare(f"{len(files)} photos outlined, each", ways, each=len(files))
