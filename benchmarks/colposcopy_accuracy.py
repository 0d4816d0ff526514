"""Alignment, refusal, outlines and whitening on the AnnoCerv cases that no bundled network learnt from.

python benchmarks/colposcopy_accuracy.py DATA peers slow-peers strangers whitening outlines [SEGMENTER...]
"""

import sys
import tempfile
import time
from functools import cache
from itertools import combinations
from pathlib import Path

import colposcopy_peers as peers
import cv2
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "recipes" / "colposcopy"))
from annocerv import AnnoCerv

from cervikit import colposcopy
from cervikit.colposcopy.photo import Photo, size_of
from cervikit.colposcopy.registration.methods import paper_fields
from cervikit.colposcopy.segmentation import cervix_mask
from cervikit.core.datasets.metrics import dice

data = AnnoCerv(sys.argv[1])
network = cache(colposcopy.PaperNetwork)
reference_of = cache(lambda name: colposcopy.Reference(data.pixels(name)))
prepared = peers.once_for_each_reference(colposcopy.Reference)
FIRST_SEED = 100


def unaligned(reference, frame):
    return None


def default(reference, frame):
    return prepared(reference).align(frame).field


def paper(reference, frame):
    return paper_fields(network(), "paper", reference, frame).main


def compare(methods):
    """Two frames of a sequence from each left-out case, and every pair that has the specialists' outlines."""
    simulated = []
    for seed, case in enumerate(data.left_out, FIRST_SEED):
        made = colposcopy.simulate(data.pixels(data.cases[case][-1]), seed=seed, frames=5)
        simulated += [(made.frames[0], made.frames[index], *made.truth(index)) for index in (2, 4)]
    for name, method in methods.items():
        errors = []
        folds = []
        seconds = []
        for reference, frame, truth, seen in simulated:
            started = time.perf_counter()
            field = method(reference, frame) or colposcopy.Field.identity(size_of(frame))
            seconds.append(time.perf_counter() - started)
            errors.append(np.hypot(field.x - truth.x, field.y - truth.y)[seen].mean())
            folds.append(field.folded)
        overlaps = {pair: lesion_dice(method, *pair) for pair in data.scored_pairs}
        others = [overlap for (first, _), overlap in overlaps.items() if case_of(first) != "case053"]
        print(
            f"{name:10}error {np.mean(errors):5.2f} px, folded {np.mean(folds):.3%},",
            f"real Dice {np.mean(list(overlaps.values())):.3f}",
            f"({np.mean(others):.3f} without case 53), {1000 * np.mean(seconds):.0f} ms",
            flush=True,
        )


def lesion_dice(method, first, second):
    field = method(data.pixels(first), data.pixels(second))
    lesion = data.lesions[second]
    return dice(data.lesions[first], field.mask_to_reference(lesion) if field else lesion)


def case_of(name):
    return name[: len("case000")]


def fast_peers():
    compare(
        {"none": unaligned, "ECC": peers.ecc, "DIS": peers.dis, "SIFT": peers.sift, "paper": paper, "default": default}
    )


def slow_peers():
    compare({"elastix": peers.elastix, "ANTs SyN": peers.ants_syn})


def strangers():
    cases = data.left_out + data.validation
    all_pairs = combinations(data.names(cases), 2)
    false_pairs = [(first, second) for first, second in all_pairs if case_of(first) != case_of(second)]
    for what, pairs in {"scored": data.scored_pairs, "true": data.pairs(cases), "false": false_pairs}.items():
        statuses = [reference_of(first).align(reference_of(second).photo).status for first, second in pairs]
        print(f"{what} pairs: {statuses.count('aligned')} of {len(pairs)} aligned")


def outlines():
    names = data.names(data.left_out)
    models = {"bundled": colposcopy.Segmenter()}
    models |= {path: colposcopy.Segmenter(path) for path in sys.argv[2:] if path not in PARTS}
    average = np.mean([data.mask(name) > 0 for name in data.names(data.training)], axis=0) > 0.5
    print(f"average mask: Dice {np.mean([dice(average, data.mask(name) > 0) for name in names]):.3f}")
    for label, model in models.items():
        overlaps = np.array([outline_dice(model, name) for name in names])
        ious = overlaps / (2 - overlaps)
        print(f"{label}: Dice {overlaps.mean():.3f}, IoU {ious.mean():.3f}, worst Dice {overlaps.min():.3f}")


def outline_dice(model, name):
    photo = Photo.of(data.pixels(name))
    return dice(cervix_mask(model.probabilities(photo), photo.size) > 0, data.mask(name) > 0)


def simulated_runs(kind, **options):
    """The simulation and its run, for each left-out case whose lesion gets a peak."""
    for seed, case in enumerate(data.left_out, FIRST_SEED):
        with tempfile.TemporaryDirectory() as folder:
            photo = cv2.resize(data.pixels(data.cases[case][-1]), (512, 384))
            made = colposcopy.write_simulation(folder, truth=False, photo=photo, size=(512, 384), seed=seed, **options)
            regions = {"lesion": made.lesion}
            run = colposcopy.align(f"{folder}/simulated", f"{folder}/out", interval=7.5, baseline=1, regions=regions)
        if run.whitening and run.whitening[1]["peak"] is not None:
            yield made, run
        else:
            print(f"{kind}, {case}: no peak")


def whitening():
    for kind in ("lesion", "everywhere"):
        errors = []
        lags = []
        for made, run in simulated_runs(kind, whole_cervix=kind == "everywhere"):
            _cervix, lesion = run.whitening
            errors.append(round(100 * (lesion["peak"] / max(made.whitening) - 1), 1))
            lags.append(int(abs((lesion["time_to_peak"] or 0) / 7.5 - np.argmax(made.whitening))))
        print(f"{kind}: error in the peak, %", errors, "frames off", lags)
    largest = []
    for _, run in simulated_runs("none", whitening=0):
        largest.append(max(abs(row["whitening"] or 0) for row in run.curves))
    print("none: largest value, points", np.round(largest, 1).tolist())


PARTS = {
    "peers": fast_peers,
    "slow-peers": slow_peers,
    "strangers": strangers,
    "outlines": outlines,
    "whitening": whitening,
}
for part in sys.argv[2:]:
    if part in PARTS:
        PARTS[part]()
