"""Check each fold's model on the patients that it never saw, calibrate its doubt, and write figures.json."""

import argparse
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from frames import FIGURES, FOLDS, Frame, find_frames
from scipy import stats
from trials import CHANGES, NOMINAL_MM_PER_PIXEL, Trial, trials_of

from cervikit.core.datasets.metrics import dice
from cervikit.ultrasound import Image, Model, measure_image, measure_mask
from cervikit.ultrasound.evaluation.scores import as_labelled
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import LIPS
from cervikit.ultrasound.measurement.from_image import raw_mask
from cervikit.ultrasound.segmentation.model import Calibration

LIPS_ONLY = (True, True, True, False, False)
# As shares of the unaltered canal's length: about 5, 10 and 8 mm.
OS_IN_PLACE, OS_GROSS, LENGTH_GROSS = 0.15, 0.3, 0.25
MARGIN = 0.85  # gross errors are few, so the least doubt among them is itself uncertain


@dataclass
class Outcome:
    """Distances are in pixels. A refusal leaves them NaN."""

    kind: str
    frame: Frame
    reference: float
    error: float = np.nan
    os_error: float = np.nan
    doubt: float = np.nan
    size: float = np.nan

    @property
    def gross(self) -> bool:
        return self.os_error > OS_GROSS * self.reference or abs(self.error) > LENGTH_GROSS * self.reference


def held_out(frames: list[Frame], fold: str, *labellers: str) -> list[Frame]:
    return [frame for frame in frames if frame.patient in FOLDS[fold] and frame.labeller in labellers]


def lip_dice(model: Model, frames: list[Frame]) -> list[float]:
    scores = []
    for frame in frames:
        mask, truth = (as_labelled(mask, LIPS_ONLY) for mask in (raw_mask(Image(frame.pixels()), model), frame.mask()))
        scores.append([dice(mask == lip, truth == lip) for lip in LIPS])
    return np.mean(scores, axis=0).round(3).tolist()


def run_trials(model: Model, frames: list[Frame]) -> list[Outcome]:
    rng, outcomes = np.random.default_rng(0), []
    for frame in frames:
        pixels, trace = frame.pixels(), measure_mask(frame.mask(), uterus=frame.uterus).trace
        altered = trials_of(pixels, trace, rng) if frame.name.startswith("fugc") else ()
        for trial in (Trial("unaltered", pixels, trace), *altered):
            outcome = Outcome(trial.kind, frame, max(curves.length(trace), curves.length(trial.trace)))
            result = measure_image(trial.pixels, model=model)
            if result.trace is not None:
                outcome.error = result.length_px - curves.length(trial.trace)
                outcome.os_error = curves.norm(result.trace[[0, -1]] - trial.trace[[0, -1]]).max()
                outcome.doubt, outcome.size = result.values["doubt"], result.geometry.anatomy.posterior_pixels
            outcomes.append(outcome)
    return outcomes


def calibrate(outcomes: list[Outcome]) -> Calibration:
    """Refuse from a little below the least doubt that came with a gross error; cover 9 errors in 10 of the rest."""
    # Some degraded frames keep no trace of the anatomy, and a limit that caught them all would refuse good scans.
    limit = MARGIN * min(outcome.doubt for outcome in outcomes if outcome.gross and outcome.kind != "degraded")
    ratios = [abs(outcome.error) / (outcome.doubt * outcome.size) for outcome in outcomes if outcome.doubt <= limit]
    return Calibration(error_per_doubt=round(float(np.quantile(ratios, 0.9)), 2), refuse_above=round(limit, 3))


def summarise(outcomes: list[Outcome], calibration: Calibration, *, millimetres: bool = True) -> dict[str, Any]:
    measured = [outcome for outcome in outcomes if outcome.doubt <= calibration.refuse_above]
    errors = np.array([outcome.error for outcome in measured])
    widths = np.array([calibration.error_per_doubt * outcome.doubt * outcome.size for outcome in measured])
    summary = {
        "images": len(outcomes),
        "patients": len({outcome.frame.patient for outcome in outcomes}),
        "measured": len(measured),
        "both_ora_in_place": sum(bool(outcome.os_error <= OS_IN_PLACE * outcome.reference) for outcome in measured),
        "grossly_wrong": sum(bool(outcome.gross) for outcome in measured),
        "grossly_wrong_but_refused": sum(bool(outcome.gross) for outcome in outcomes if outcome not in measured),
        "within_uncertainty": int((np.abs(errors) <= widths).sum()),
    }
    if millimetres and measured:
        summary["mean_error_mm"] = round(np.abs(errors).mean() * NOMINAL_MM_PER_PIXEL, 2)
        summary["bias_mm"] = round(errors.mean() * NOMINAL_MM_PER_PIXEL, 2)
        summary["mean_uncertainty_mm"] = round(widths.mean() * NOMINAL_MM_PER_PIXEL, 2)
    return summary


def by_uncertainty(outcomes: list[Outcome], calibration: Calibration) -> dict[str, Any]:
    measured = sorted((o for o in outcomes if o.doubt <= calibration.refuse_above), key=lambda o: o.doubt * o.size)
    errors = np.abs([outcome.error for outcome in measured]) * NOMINAL_MM_PER_PIXEL
    return {
        "mean_error_mm_by_quarter": [round(part.mean(), 2) for part in np.array_split(errors, 4)],
        "spearman": round(stats.spearmanr(np.arange(len(errors)), errors).statistic, 2),
    }


def stability(models: dict[str, Model], frames: list[Frame]) -> dict[str, Any]:
    """The percentage by which each change moves a length, over every third held-out frame, labelled or not."""
    changes: dict[str, list[float]] = {name: [] for name in CHANGES}
    for fold, model in models.items():
        for frame in held_out(frames, fold, "", "model", "radiologist")[::3]:
            before = measure_image(frame.pixels(), model=model).length_px
            for name, (change, factor) in CHANGES.items():
                if before and (after := measure_image(change(frame.pixels()), model=model).length_px):
                    changes[name].append(100 * abs(after / factor / before - 1))
    return {name: np.percentile(found, [50, 95]).round(1).tolist() for name, found in changes.items()}


def unseen_scanners(model: Model, frames: list[Frame], calibration: Calibration) -> dict[str, Any]:
    """A model built from FUGC alone, on every labelled image of the other data set."""
    foreign = [frame for frame in frames if frame.name.startswith("fetal-planes")]
    cervices = [frame for frame in foreign if frame.labeller == "model"]
    model.calibration = None
    summary = summarise(run_trials(model, cervices), calibration, millimetres=False)
    model.calibration = calibration
    others = [measure_image(frame.pixels(), model=model).status for frame in foreign if frame.labeller == "no cervix"]
    return summary | {
        "dice": lip_dice(model, cervices),
        "other_anatomy": len(others),
        "refused": others.count("refused"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--default", nargs=2, type=Path, required=True, metavar=("A", "B"), help="the folds' models")
    parser.add_argument("--paper", nargs=2, type=Path, required=True, metavar=("A", "B"), help="the folds' ensembles")
    parser.add_argument("--fugc-only", type=Path, required=True, help="a model built without fetal-planes/")
    options = parser.parse_args()
    frames = find_frames(options.data)
    models, ensembles = (dict(zip(FOLDS, map(Model, paths), strict=True)) for paths in (options.default, options.paper))

    outcomes = [
        outcome
        for fold in FOLDS
        for outcome in run_trials(models[fold], held_out(frames, fold, "radiologist", "model"))
    ]
    calibration = calibrate(outcomes)
    unaltered = [outcome for outcome in outcomes if outcome.kind == "unaltered"]
    groups = {
        "unaltered, radiologist's labels": [o for o in unaltered if o.frame.labeller == "radiologist"],
        "unaltered, model-labelled": [o for o in unaltered if o.frame.labeller == "model" and "fugc" in o.frame.name],
    } | {kind: [o for o in outcomes if o.kind == kind] for kind in ("zoomed", "short", "funnelled", "degraded")}
    other_scanners = [outcome for outcome in unaltered if "fugc" not in outcome.frame.name]
    lengths = {name: summarise(group, calibration) for name, group in groups.items()}
    lengths["other scanners, model-labelled"] = summarise(other_scanners, calibration, millimetres=False)
    for model in models.values():
        model.calibration = calibration
    other_anatomy = [
        measure_image(frame.pixels(), model=models[fold]).status
        for fold in FOLDS
        for frame in held_out(frames, fold, "no cervix")
    ]
    figures = {
        "method": "Two models made by the same recipe, each on real frames of patients left out of its training. "
        f"Millimetres assume {NOMINAL_MM_PER_PIXEL} per pixel. The same frames calibrated the doubt.",
        "anterior_and_posterior_dice": {
            f"fold {fold}, {labeller}'s labels": {
                method: lip_dice(trained[fold], held_out(frames, fold, labeller))
                for method, trained in (("default", models), ("paper's ensemble", ensembles))
            }
            for labeller in ("radiologist", "model")
            for fold in FOLDS
        },
        "lengths": lengths,
        "unseen_scanners": unseen_scanners(Model(options.fugc_only), frames, calibration),
        "uncertainty": by_uncertainty(outcomes, calibration),
        "median_and_95th_percent_change": stability(models, frames),
        "other_anatomy": {"images": len(other_anatomy), "refused": other_anatomy.count("refused")},
    }
    FIGURES.write_text(json.dumps({"calibration": asdict(calibration), "figures": figures}, indent=1) + "\n")


if __name__ == "__main__":
    main()
