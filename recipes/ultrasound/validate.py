"""Check each fold's model on the patients that it never saw, calibrate the doubt, and write figures.json."""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from frames import FIGURES, FOLDS, MODEL, NO_CERVIX, RADIOLOGIST, Frame, find_frames
from outcomes import NEUTRAL, TURNS, UNALTERED, Outcome, outcomes_of
from processes import on_every_core
from scipy import stats
from trials import CHANGES, NOMINAL_MM_PER_PIXEL

from cervikit.core.datasets.metrics import dice
from cervikit.core.files import JsonObject
from cervikit.ultrasound import Image, Model, measure_image
from cervikit.ultrasound.evaluation.scores import LIPS_ONLY, as_labelled
from cervikit.ultrasound.geometry.classes import LIPS
from cervikit.ultrasound.measurement.from_image import raw_mask
from cervikit.ultrasound.segmentation.model import Calibration

REFUSE_ABOVE = 0.085  # a little below the least doubt that came with a gross error in an unaltered frame
COVERAGE = 0.92  # of the errors, by the stated uncertainty: a little over 9 in 10, since new patients differ
MAX_HIDDEN_ERROR = 0.15
MAX_TURNED_RANGE = 0.1
ALTERATIONS = ("zoomed", "short", "funnelled", "open", "degraded")


def calibrate(outcomes: list[Outcome]) -> Calibration:
    ratios = [abs(outcome.error) / outcome.doubt_px for outcome in with_errors(outcomes)]
    return Calibration(error_per_doubt=round(float(np.quantile(ratios, COVERAGE)), 2), refuse_above=REFUSE_ABOVE)


def with_errors(outcomes: list[Outcome]) -> list[Outcome]:
    """Those that are measured, and have a closed canal for a reference."""
    return [outcome for outcome in measured(outcomes) if outcome.true_length > 0]


def measured(outcomes: list[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.doubt <= REFUSE_ABOVE]


def of_kind(outcomes: list[Outcome], kind: str) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.kind == kind]


def summarise(outcomes: list[Outcome]) -> JsonObject:
    kept = measured(outcomes)
    summary = {
        "images": len(outcomes),
        "patients": len({outcome.frame.patient for outcome in outcomes}),
        "measured": len(kept),
        "both_ora_in_place": sum(outcome.ora_in_place for outcome in kept),
        "grossly_wrong": sum(outcome.is_gross for outcome in kept),
    }
    errors = np.array([outcome.error for outcome in kept if outcome.frame.is_fugc]) * NOMINAL_MM_PER_PIXEL
    if len(errors):
        summary["mean_error_mm"] = round(np.abs(errors).mean(), 2)
        summary["bias_mm"] = round(errors.mean(), 2)
    return summary


def lengths_by_group(outcomes: list[Outcome]) -> JsonObject:
    drawn = [outcome for outcome in of_kind(outcomes, UNALTERED) if outcome.true_length > 0]
    fugc = [outcome for outcome in drawn if outcome.frame.is_fugc]
    groups = {
        "the radiologist's scans": [outcome for outcome in fugc if outcome.frame.labeller == RADIOLOGIST],
        "FUGC's other scans": [outcome for outcome in fugc if outcome.frame.labeller == MODEL],
        "other scanners": [outcome for outcome in drawn if not outcome.frame.is_fugc],
    }
    groups |= {kind: of_kind(outcomes, kind) for kind in ALTERATIONS}
    return {name: summarise(group) for name, group in groups.items()}


def by_scan(outcomes: list[Outcome]) -> JsonObject:
    """Every frame of each of FUGC's scans, labelled or not. The SD of the drawn lengths shows how much is real."""
    scans = defaultdict(list)
    for outcome in of_kind(outcomes, UNALTERED):
        if outcome.frame.is_fugc:
            scans[outcome.frame.patient].append(outcome)
    return {
        scan: {
            "frames": len(frames),
            "measured": len(measured(frames)),
            "sd_percent": relative_sd([outcome.length for outcome in measured(frames)]),
            "drawn_sd_percent": relative_sd([outcome.true_length for outcome in frames if outcome.true_length > 0]),
        }
        for scan, frames in sorted(scans.items())
    }


def relative_sd(lengths: list[float]) -> float | None:
    return round(100 * np.std(lengths, ddof=1) / np.mean(lengths), 1) if len(lengths) > 1 else None


def hidden_ora(outcomes: list[Outcome]) -> JsonObject:
    hidden = of_kind(outcomes, "hidden")
    wrong = [outcome for outcome in measured(hidden) if abs(outcome.error) > MAX_HIDDEN_ERROR * outcome.true_length]
    return {"images": len(hidden), "measured": len(measured(hidden)), "over_15_percent_off": len(wrong)}


def turning(outcomes: list[Outcome]) -> JsonObject:
    """The range of a frame's lengths over the angles at which it was measured."""
    lengths: dict[Frame, list[float]] = {outcome.frame: [] for outcome in of_kind(outcomes, "turned")}
    for outcome in measured(outcomes):
        if outcome.kind in ("turned", UNALTERED) and outcome.frame in lengths:
            lengths[outcome.frame].append(outcome.length)
    ranges = np.array([np.ptp(found) / np.median(found) for found in lengths.values() if len(found) > 1])
    return {
        "images": len(lengths),
        "measured_at_every_angle": sum(len(found) == 1 + len(TURNS) for found in lengths.values()),
        "measured_at_two_or_more": len(ranges),
        "range_within_10_percent": int((ranges <= MAX_TURNED_RANGE).sum()),
        "median_range_percent": round(100 * np.median(ranges), 1),
    }


def stability(outcomes: list[Outcome]) -> JsonObject:
    """The median and the 95th percentile of the percentage by which each change moves a length."""
    kept = measured(outcomes)
    before = {outcome.frame: outcome.length for outcome in of_kind(kept, UNALTERED)}
    figures = {}
    for name, change in CHANGES.items():
        after = [outcome for outcome in of_kind(kept, name) if outcome.frame in before]
        percentages = [100 * abs(outcome.length / change.zoom / before[outcome.frame] - 1) for outcome in after]
        figures[name] = np.percentile(percentages, [50, 95]).round(1).tolist()
    return figures


def uncertainty(outcomes: list[Outcome]) -> JsonObject:
    """Each fold's uncertainties come from the calibration that the other folds give."""
    judged = []
    for fold in FOLDS:
        others = calibrate([outcome for outcome in outcomes if outcome.frame.fold != fold])
        own = with_errors([outcome for outcome in outcomes if outcome.frame.fold == fold])
        judged += [replace(outcome, doubt_px=others.error_per_doubt * outcome.doubt_px) for outcome in own]
    errors = np.abs([outcome.error for outcome in judged])
    uncertainties = np.array([outcome.doubt_px for outcome in judged])
    is_covered = errors <= uncertainties
    is_unaltered = np.array([outcome.kind == UNALTERED for outcome in judged])
    is_fugc = np.array([outcome.frame.is_fugc for outcome in judged])
    return {
        "covered_percent": round(100 * is_covered.mean(), 1),
        "unaltered_covered_percent": round(100 * is_covered[is_unaltered].mean(), 1),
        "median_mm": round(np.median(uncertainties[is_fugc]) * NOMINAL_MM_PER_PIXEL, 1),
        "spearman": round(stats.spearmanr(uncertainties[is_fugc], errors[is_fugc]).statistic, 2),
    }


def other_anatomy(outcomes: list[Outcome]) -> JsonObject:
    others = [outcome for outcome in outcomes if outcome.frame.labeller == NO_CERVIX]
    return {"images": len(others), "measured": len(measured(others))}


def ovaries(work: Path, paths: list[Path], fold: str) -> JsonObject:
    """No model learnt from these, so each fold's takes them all."""
    model = Model(work / fold, threads=1)
    model.calibration = replace(NEUTRAL, refuse_above=REFUSE_ABOVE)
    counts = {"images": len(paths), "measured": 0, "may_be_open": 0}
    for path in paths:
        result = measure_image(path, model=model)
        counts["measured"] += result.geometry is not None
        counts["may_be_open"] += result.may_be_open
    return counts


def lip_dice(model: Model, scan: list[Frame]) -> list[float]:
    """The mean Dice of the anterior and of the posterior lip, against the masks just as the radiologist drew them."""
    scores = []
    for frame in scan:
        predicted = as_labelled(raw_mask(Image(frame.pixels()), model), LIPS_ONLY)
        scores.append([dice(predicted == lip, frame.drawn_mask() == lip) for lip in LIPS])
    return np.mean(scores, axis=0).round(3).tolist()


def by_patient(frames: list[Frame]) -> dict[str, list[Frame]]:
    patients = defaultdict(list)
    for frame in frames:
        patients[frame.patient].append(frame)
    return patients


def figures_of(outcomes: list[Outcome]) -> JsonObject:
    return {
        "lengths": lengths_by_group(outcomes),
        "scans": by_scan(outcomes),
        "hidden_ora": hidden_ora(outcomes),
        "turned": turning(outcomes),
        "uncertainty": uncertainty(outcomes),
        "median_and_95th_percent_change": stability(outcomes),
        "other_anatomy": other_anatomy(outcomes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="where build.py --folds put the models")
    options = parser.parse_args()
    frames = find_frames(options.data)
    per_patient = on_every_core(partial(outcomes_of, options.work), list(by_patient(frames).values()))
    outcomes = [outcome for found in per_patient for outcome in found]
    scans = by_patient([frame for frame in frames if frame.labeller == RADIOLOGIST])
    scores = {name: lip_dice(Model(options.work / scan[0].fold), scan) for name, scan in scans.items()}
    ovary_paths = sorted(options.data.glob("mmotu/*.jpg"))
    figures = {
        "method": f"{len(FOLDS)} models made by the same recipe, each on real frames of patients left out of its "
        f"training. Every external os is model-labelled. Millimetres assume {NOMINAL_MM_PER_PIXEL} per pixel.",
        "anterior_and_posterior_dice": scores,
        "ovaries_by_fold": on_every_core(partial(ovaries, options.work, ovary_paths), list(FOLDS)),
    } | figures_of(outcomes)
    FIGURES.write_text(json.dumps({"calibration": calibrate(outcomes).to_json(), "figures": figures}, indent=1) + "\n")


if __name__ == "__main__":
    main()
