"""Colposcopy: frames beside DIS flow and SIFT, exams with their lesions, corrections, videos and outlines."""

from itertools import count

import colposcopy_peers as peers
import cv2
import numpy as np

from cervikit import colposcopy
from cervikit.colposcopy.simulation.handheld import HandheldVideo, Script, write_video

LARGE_PHOTO = (5664, 4248)
INTERVAL_S = 7.5
SCRIPT = Script(duration=12, room_until=1.2, swab=(3.3, 5.1), pause=(8.5, 9.7))
FRAME_RATE = 30


def run(bench):
    photo = bench.data / "annocerv/case041/frames/1.jpg"
    made = colposcopy.write_simulation(bench.work / "made", photo=photo, truth=False, seed=7)
    single_frames(bench, made.frames)

    exam(bench, "17 photos of 1024 × 768", bench.work / "made/simulated", made.lesion, rounds=3)
    large = bench.fresh()
    for number, frame in enumerate(made.frames[::5]):
        cv2.imwrite(str(large / f"{number}.jpg"), cv2.resize(frame[..., ::-1], LARGE_PHOTO))
    exam(bench, "4 photos of 24 megapixels", large, cv2.resize(made.lesion.view(np.uint8), LARGE_PHOTO), rounds=1)
    bench.watched("4 photos of 24 megapixels to a report, command", "colposcopy", "align", large, "--baseline", 1)

    video(bench, photo, (640, 360), bit_rate=2_000_000)
    video(bench, photo, (1920, 1080), bit_rate=16_000_000)
    outlines(bench)


def single_frames(bench, frames):
    first, *rest = frames[::2]
    reference = colposcopy.Reference(first)
    fixed, *shots = map(peers.Shot, frames[::2])  # the peers' masks are not timed, though ours are
    fixed.prepare()
    ways = {
        "Python": lambda: [reference.align(frame) for frame in rest],
        "with the picture": lambda: [reference.align(frame).field.warp(frame) for frame in rest],
        "DIS": lambda: [peers.dis(fixed, shot) for shot in shots],
        "SIFT, then DIS": lambda: [peers.sift_then_dis(fixed, shot) for shot in shots],
    }
    bench.compare("one frame, 1024 × 768", ways, each=len(rest))


def exam(bench, label, folder, lesion, *, rounds):
    """From the files to the lesions, and then a correction of each way's own results."""
    options = {"baseline": 1, "interval": INTERVAL_S}
    command = ("colposcopy", "align", folder, "--baseline", 1, "--interval", INTERVAL_S)
    results = {}

    def in_python():
        found = colposcopy.align(folder, bench.fresh(), **options)
        assert found.lesions
        results["Python"] = found.folder

    def by_command():
        results["command"] = bench.fresh()
        bench.command(*command, out=results["command"])

    def by_http():
        files = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
        results["HTTP"] = bench.server.upload("colposcopy", files, **options)
        assert bench.server.finished(results["HTTP"]) == "done"

    ways = {"Python": in_python, "command": by_command, "HTTP": by_http}
    bench.compare(f"{label} to lesions and a report", ways, rounds=rounds)

    # Each correction moves the os to another pixel of the lesion, since a repeated one would leave nothing to do.
    y, x = np.mean(np.nonzero(lesion), axis=1).astype(int).tolist()
    places = ((x + shift, y) for shift in count())
    api = bench.server.api
    (listed,) = api.get(f"{results['HTTP']}/sequences").json()
    sequence = f"{results['HTTP']}/sequences/{listed['key']}"

    def correct_in_python():
        colposcopy.align(folder, results["Python"], corrections=colposcopy.Correction(os=next(places)), **options)

    def correct_by_command():
        bench.command(*command, "--os", "{},{}".format(*next(places)), out=results["command"])

    def correct_by_http():
        review = {"version": api.get(sequence).json()["version"], "parts": {"os": next(places)}}
        api.put(f"{sequence}/review", json=review).raise_for_status()

    ways = {"Python": correct_in_python, "command": correct_by_command, "HTTP": correct_by_http}
    bench.compare(f"{label}, correcting the os", ways, rounds=rounds)


def video(bench, photo, size, *, bit_rate):
    path = bench.fresh() / "exam.mp4"
    frames = HandheldVideo(SCRIPT, size, photo=photo, seed=7).frames(FRAME_RATE)
    write_video(path, frames, size, FRAME_RATE, bit_rate=bit_rate)
    ways = {
        "Python": lambda: colposcopy.align(path, bench.fresh(), acid_time="swab"),
        "command": lambda: bench.command("colposcopy", "align", path, "--acid-time", "swab"),
        "HTTP": lambda: bench.job("colposcopy", [path], acid_time="swab"),
    }
    bench.compare(f"a video of {SCRIPT.duration} s, {size[0]} × {size[1]}, to a report", ways, rounds=1)


def outlines(bench):
    files = sorted(bench.data.glob("annocerv/*/frames/*.jpg"))
    ways = {
        "Python": lambda: colposcopy.segment(files, bench.fresh()),
        "command": lambda: bench.command("colposcopy", "segment", *files),
    }
    bench.compare(f"{len(files)} photos outlined, each", ways, each=len(files), rounds=1)
