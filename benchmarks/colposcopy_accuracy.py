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


def default(reference, frame, known={}):  # noqa: B006
    if known.get("pixels") is not reference:
        known.update(pixels=reference, prepared=colposcopy.Reference(reference))
    return known["prepared"].align(frame).field


def paper(reference, frame):
    return paper_fields(network(), "paper", reference, frame).main


def compare(methods):
    """Two frames of a sequence from each left-out case, and every pair that has the specialists' outlines."""
    simulated = []
    for seed, case in enumerate(data.left_out, 100):
        made = colposcopy.simulate(data.pixels(data.cases[case][-1]), seed=seed, frames=5)
        simulated += [(made.frames[0], made.frames[index], *made.truth(index)) for index in (2, 4)]
    for name, method in methods.items():
        errors, folds, overlaps, seconds = [], [], {}, 0
        for reference, frame, truth, seen in simulated:
            started = time.perf_counter()
            field = method(reference, frame) or colposcopy.Field.identity(size_of(frame))
            seconds += time.perf_counter() - started
            errors.append(np.hypot(field.x - truth.x, field.y - truth.y)[seen].mean())
            folds.append(field.folded)
        for first, second in data.scored_pairs:
            field, lesion = method(data.pixels(first), data.pixels(second)), data.lesions[second]
            overlaps[first, second] = dice(data.lesions[first], field.mask_to_reference(lesion) if field else lesion)
        others = [overlap for (first, _), overlap in overlaps.items() if "case053" not in first]
        print(
            f"{name:10}error {np.mean(errors):5.2f} px, folded {np.mean(folds):.3%},",
            f"real Dice {np.mean(list(overlaps.values())):.3f}",
            f"({np.mean(others):.3f} without case 53), {1000 * seconds / len(simulated):.0f} ms",
            flush=True,
        )


def strangers():
    cases = data.left_out + data.validation
    for pairs, what in (
        (data.scored_pairs, "scored"),
        (data.pairs(cases), "true"),
        (combinations(data.names(cases), 2), "false"),
    ):
        pairs = [(first, second) for first, second in pairs if (first[:7] != second[:7]) == (what == "false")]
        aligned = sum(bool(reference_of(first).align(reference_of(second).photo).field) for first, second in pairs)
        print(f"{what} pairs: {aligned} of {len(pairs)} aligned")


def outlines():
    names, models = data.names(data.left_out), {"bundled": colposcopy.Segmenter()}
    models |= {path: colposcopy.Segmenter(path) for path in sys.argv[2:] if Path(path).is_dir()}
    average = np.mean([data.mask(name) > 0 for name in data.names(data.training)], axis=0) > 0.5
    print(f"average mask: Dice {np.mean([dice(average, data.mask(name) > 0) for name in names]):.3f}")
    for label, model in models.items():
        masks = (cervix_mask(model.probabilities(Photo.of(data.pixels(name))), size_of(average)) > 0 for name in names)
        overlaps = np.array([dice(mask, data.mask(name) > 0) for mask, name in zip(masks, names, strict=True)])
        print(
            f"{label}: Dice {overlaps.mean():.3f}, IoU {np.mean(overlaps / (2 - overlaps)):.3f},",
            f"worst Dice {overlaps.min():.3f}",
        )


def whitening():
    for kind, options in (("lesion", {}), ("everywhere", {"whole_cervix": True}), ("none", {"whitening": 0})):
        peaks, lags = [], []
        for seed, case in enumerate(data.left_out, 100):
            with tempfile.TemporaryDirectory() as folder:
                photo = cv2.resize(data.pixels(data.cases[case][-1]), (512, 384))
                made = colposcopy.write_simulation(
                    folder, truth=False, photo=photo, size=(512, 384), seed=seed, **options
                )
                run = colposcopy.align(
                    f"{folder}/simulated", f"{folder}/out", interval=7.5, baseline=1, regions={"lesion": made.lesion}
                )
            if not run.whitening or run.whitening[1]["peak"] is None:
                print(f"{kind}, {case}: no peak")
                continue
            found = run.whitening[1]
            largest = max(abs(row["whitening"] or 0) for row in run.curves)
            peaks.append(largest if kind == "none" else 100 * (found["peak"] / max(made.whitening) - 1))
            lags.append(abs((found["time_to_peak"] or 0) / 7.5 - np.argmax(made.whitening)))
        what = "largest value, points" if kind == "none" else "error in the peak, %"
        print(
            f"{kind}: {what}",
            np.round(peaks, 1).tolist(),
            *[] if kind == "none" else ["frames off", np.int_(lags).tolist()],
        )


PARTS = {
    "peers": lambda: compare(
        {
            "none": lambda *_: None,
            "ECC": peers.ecc,
            "DIS": peers.dis,
            "SIFT": peers.sift,
            "paper": paper,
            "default": default,
        }
    ),
    "slow-peers": lambda: compare({"elastix": peers.elastix, "ANTs SyN": peers.ants_syn}),
    "strangers": strangers,
    "outlines": outlines,
    "whitening": whitening,
}
for part in sys.argv[2:]:
    PARTS.get(part, lambda: None)()
