"""Alignment, refusal, outlines and whitening on the AnnoCerv cases that no bundled network learnt from.

python benchmarks/colposcopy_accuracy.py DATA peers paper slow-peers strangers outlines whitening
    [--segmenter MODEL...] [--card]

`--card` writes the figures of `peers`, `paper` and `outlines` into the cards of the models that they measure.
`slow-peers` needs itk-elastix and antspyx.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import combinations
from pathlib import Path

import colposcopy_peers as peers
import cv2
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "recipes" / "colposcopy"))
from annocerv import AnnoCerv, case_of
from exams import CLOSE_UP, WIDE, simulated_exam

from cervikit import colposcopy
from cervikit.colposcopy.evaluation.scores import score_alignment
from cervikit.colposcopy.photo import Photo
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.methods import ALL_COLOURS, Fields, paper_fields
from cervikit.colposcopy.segmentation import cervix_mask
from cervikit.core.datasets.metrics import dice
from cervikit.core.images.noise import smooth_noise

network = cache(colposcopy.PaperNetwork)
reference_of = cache(lambda name: colposcopy.Reference(data.pixels(name)))
real_shot = cache(lambda name: peers.Shot(data.pixels(name)))
FIRST_SEED = 100
SIZE = (1024, 768)
VIEWS = {"wide": WIDE, "close_up": CLOSE_UP, "rippled": CLOSE_UP}
RIPPLES = 12  # across the picture, and as many down it
RIPPLE_PX = 2.0  # their standard deviation
ALIGNMENT_METHOD = (
    "patients left out: errors on the cervix in frames of 1024 × 768 simulated from their photos, "
    "and Dice of specialists' lesion outlines in real pairs"
)
OVERLAP_METHOD = "patients left out: the bundled segmenter's masks of wide views simulated from their photos"


@dataclass(frozen=True)
class Pair:
    """Two simulated frames. The cervices are model-labelled, less the speculum; `scored` is what both show of it."""

    reference: peers.Shot
    frame: peers.Shot
    truth: colposcopy.Field
    cervix: np.ndarray
    frame_cervix: np.ndarray
    scored: np.ndarray

    def errors(self, field):
        return np.hypot(field.x - self.truth.x, field.y - self.truth.y)[::4, ::4][self.scored[::4, ::4]]


@lru_cache(1)  # a view takes over a gigabyte
def simulated_pairs(view):
    """The middle and the end of an exam, from the first and the last photo of each left-out case."""
    names = [data.cases[case][index] for case in data.left_out for index in (0, -1)]
    pairs = []
    for seed, name in enumerate(names, FIRST_SEED):
        made = simulated_exam(data.pixels(name), data.mask(name), VIEWS[view], size=SIZE, frames=3, seed=seed)
        bend = ripples(made.open_view, seed) if view == "rippled" else colposcopy.Field.identity(SIZE)
        reference = peers.Shot(bend.warp(made.frames[0]))
        cervix = bend.mask_to_reference(made.cervix & made.open_view)
        for index in (1, 2):
            motion, seen = made.truth(index)
            truth = colposcopy.Field(bend.warp(motion.x), bend.warp(motion.y), SIZE)
            frame_cervix = motion.mask_to_frame(made.cervix) & made.open_view
            scored = cervix & bend.mask_to_reference(seen)
            pairs.append(Pair(reference, peers.Shot(made.frames[index]), truth, cervix, frame_cervix, scored))
    return pairs


def ripples(open_view, seed):
    """A fine deformation to bend the reference by. The simulator's own is broad, which suits a spline."""
    rng = np.random.default_rng([seed, 2])
    inner = cv2.erode(open_view.view(np.uint8), np.ones((41, 41), np.uint8), borderValue=0)
    strength = RIPPLE_PX * cv2.blur(inner.astype(np.float32), (41, 41))  # the speculum stays as it is
    return peers.from_flow(np.dstack([strength * smooth_noise(rng, SIZE, RIPPLES) for _ in "xy"]))


def unmoved(reference, frame):
    return peers.unmoved(reference.size)


def default(reference, frame):
    return reference.prepared.align(frame.rgb).field


def paper_colours(reference, frame, method="paper"):
    return paper_fields(network(), method, reference.rgb, frame.rgb)


def paper_green(reference, frame):
    return paper_colours(reference, frame).main


def write_card(model, entry, method, figures):
    if options.card:
        rounded = {name: round(float(value), 3) for name, value in figures.items()}
        model.folder.amend(**{entry: {"method": method} | rounded})


def compare(methods, every=1):
    """Each method's figures. A frame that a method gives up on counts as not moved."""
    figures = {name: {} for name in methods}
    for view in VIEWS:
        pairs = simulated_pairs(view)[::every]
        for pair in pairs:
            pair.reference.prepare()
        # The methods take turns on each pair, so that a busy spell falls on all alike.
        trials = [[trial(method, pair) for method in methods.values()] for pair in pairs]
        for name, of_method in zip(methods, zip(*trials, strict=True), strict=True):
            errors, failures, folds, wall, processor = zip(*of_method, strict=True)
            median, high = np.percentile(np.concatenate(errors), [50, 95])
            figures[name] |= {f"{view}_median_error_px": median, f"{view}_95th_percentile_px": high}
            print(
                f"{view:9}{name:16}median {median:.3f} px, 95th percentile {high:.2f} px,",
                f"gave up on {sum(failures)} of {len(pairs)}, folded {np.mean(folds):.2%},",
                f"{1000 * np.median(wall):.1f} ms ({1000 * np.median(processor):.1f} ms of processor time)",
                flush=True,
            )
    for name, method in methods.items():
        overlaps = {pair: lesion_dice(method, *pair) for pair in data.scored_pairs}
        others = [overlap for (first, _), overlap in overlaps.items() if case_of(first) != "case053"]
        figures[name]["real_dice"] = mean = np.mean(list(overlaps.values()))
        print(f"{'real':9}{name:16}Dice {mean:.3f} ({np.mean(others):.3f} without case 53)", flush=True)
    return figures


def trial(method, pair):
    """The errors, whether it gave up, the share that is folded, and the seconds by the clock and on the processor."""
    started = np.array([time.perf_counter(), time.process_time()])
    found = method(pair.reference, pair.frame)
    seconds = [time.perf_counter(), time.process_time()] - started
    field = found or unmoved(pair.reference, pair.frame)
    return pair.errors(field), found is None, field.folded, *seconds


def lesion_dice(method, first, second):
    field = method(real_shot(first), real_shot(second))
    lesion = data.lesions[second]
    return dice(data.lesions[first], field.mask_to_reference(lesion) if field else lesion)


def fast_peers():
    general = {
        "ECC": peers.ecc,
        "DIS": peers.dis,
        "SIFT": peers.sift,
        "SIFT, then DIS": peers.sift_then_dis,
        "the same, tuned": peers.sift_then_tuned_dis,
    }
    figures = compare({"none": unmoved, **general, "paper": paper_green, "default": default})
    write_card(Matcher(), "figures", f"{ALIGNMENT_METHOD}; with the dense stage", figures["default"])
    write_card(colposcopy.PaperNetwork(), "figures", ALIGNMENT_METHOD, figures["paper"])


def slow_peers():
    """They take seconds a pair, so they get every seventh simulated one."""
    compare({"elastix": peers.elastix, "ANTs SyN": peers.ants_syn, "default": default}, every=7)


def paper_protocol():
    """The cervix's Dice as the paper has it, segmenting each aligned frame anew, and with the true masks carried."""

    def by_paper(method, pair):
        return paper_colours(pair.reference, pair.frame, method)

    methods = {
        "none": lambda pair: None,
        **{name: partial(by_paper, name) for name in ("paper", "paper-red", "paper-green", "paper-blue", "paper-grey")},
        "default": lambda pair: default(pair.reference, pair.frame),
        "true motion": lambda pair: pair.truth,
    }
    figures = {}
    for view in ("wide", "close_up"):
        for name, method in methods.items():
            anew, carried = np.mean([cervix_dice(pair, method(pair)) for pair in simulated_pairs(view)], axis=0)
            print(f"{view:9}{name:15}Dice {anew:.3f} segmented anew, {carried:.3f} carried", flush=True)
            figures[view, name] = anew
    gain = {"dice_before": figures["wide", "none"], "dice_after": figures["wide", "paper"]}
    write_card(colposcopy.PaperNetwork(), "cervix_overlap", OVERLAP_METHOD, gain)


def cervix_dice(pair, found):
    fields = Fields({ALL_COLOURS: found}) if isinstance(found, colposcopy.Field) else found
    carried = fields.main.mask_to_reference(pair.frame_cervix) if fields else pair.frame_cervix
    return score_alignment(pair.reference.prepared, pair.frame.rgb, fields, None).dice, dice(carried, pair.cervix)


def strangers():
    cases = data.left_out + data.validation
    all_pairs = combinations(data.names(cases), 2)
    false_pairs = [(first, second) for first, second in all_pairs if case_of(first) != case_of(second)]
    for what, pairs in {"scored": data.scored_pairs, "true": data.pairs(cases), "false": false_pairs}.items():
        statuses = [reference_of(first).align(reference_of(second).photo).status for first, second in pairs]
        print(f"{what} pairs: {statuses.count('aligned')} of {len(pairs)} aligned")


def outlines():
    names = data.names(data.left_out)
    average = np.mean([data.mask(name) > 0 for name in data.names(data.training)], axis=0) > 0.5
    average_dice = np.mean([dice(average, data.mask(name) > 0) for name in names])
    print(f"average mask: Dice {average_dice:.3f}")
    for model in map(colposcopy.Segmenter, [None, *options.segmenter]):
        overlaps = np.array([outline_dice(model, name) for name in names])
        ious = overlaps / (2 - overlaps)
        print(f"{model.name}: Dice {overlaps.mean():.3f}, IoU {ious.mean():.3f}, worst Dice {overlaps.min():.3f}")
        method = f"{len(names)} real photos of {len(data.left_out)} patients left out, against model-labelled outlines"
        write_card(model, "figures", method, {"dice": overlaps.mean(), "average_mask_dice": average_dice})


def outline_dice(model, name):
    photo = Photo.of(data.pixels(name))
    return dice(cervix_mask(model.probabilities(photo), photo.size) > 0, data.mask(name) > 0)


def simulated_runs(kind, **settings):
    """The simulation and its run, for each left-out case whose lesion gets a peak."""
    for seed, case in enumerate(data.left_out, FIRST_SEED):
        with tempfile.TemporaryDirectory() as folder:
            photo = cv2.resize(data.pixels(data.cases[case][-1]), (512, 384))
            made = colposcopy.write_simulation(folder, truth=False, photo=photo, size=(512, 384), seed=seed, **settings)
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
    "paper": paper_protocol,
    "slow-peers": slow_peers,
    "strangers": strangers,
    "outlines": outlines,
    "whitening": whitening,
}
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument("--segmenter", nargs="+", type=Path, default=[], metavar="MODEL", help="more for `outlines`")
parser.add_argument("--card", action="store_true")
options = parser.parse_args()
data = AnnoCerv(options.data)
for part in options.parts:
    PARTS[part]()
