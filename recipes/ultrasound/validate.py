"""Check each fold's model on the patients that it never saw, calibrate its doubt, and write figures.json."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from frames import DRAWN, FIGURES, FOLDS, MODEL, NO_CERVIX, RADIOLOGIST, UNLABELLED, Frame, find_frames
from scipy import stats
from trials import CHANGES, NOMINAL_MM_PER_PIXEL, Trial, trials_of

from cervikit.core.datasets.metrics import dice
from cervikit.core.files import JsonObject
from cervikit.core.runs.records import REFUSED
from cervikit.ultrasound import Image, Model, measure_image, measure_mask
from cervikit.ultrasound.evaluation.scores import LIPS_ONLY, as_labelled
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import LIPS
from cervikit.ultrasound.measurement.from_image import raw_mask
from cervikit.ultrasound.segmentation.model import Calibration

# As shares of the unaltered canal's length.
MAX_OS_ERROR_IN_PLACE = 0.15  # about 5 mm
GROSS_OS_ERROR = 0.3  # about 10 mm
GROSS_LENGTH_ERROR = 0.25  # about 8 mm
MARGIN = 0.85  # gross errors are few, so the least doubt among them is itself uncertain
COVERAGE = 0.9  # of the errors, by the stated uncertainty


@dataclass(frozen=True)
class Outcome:
    """What a model made of one trial. Distances are in pixels, and a refusal leaves them NaN."""

    kind: str
    frame: Frame
    reference_length: float
    error: float = np.nan
    os_error: float = np.nan  # of the worse os
    doubt: float = np.nan
    lip_thickness: float = np.nan  # of the posterior lip

    @property
    def is_gross(self) -> bool:
        os_is_far = self.os_error > GROSS_OS_ERROR * self.reference_length
        length_is_far = abs(self.error) > GROSS_LENGTH_ERROR * self.reference_length
        return bool(os_is_far or length_is_far)

    @property
    def ora_in_place(self) -> bool:
        return bool(self.os_error <= MAX_OS_ERROR_IN_PLACE * self.reference_length)

    @property
    def doubt_px(self) -> float:
        return self.doubt * self.lip_thickness

    def is_measured(self, calibration: Calibration) -> bool:
        return self.doubt <= calibration.refuse_above


def held_out(frames: list[Frame], fold: str, *labellers: str) -> list[Frame]:
    return [frame for frame in frames if frame.patient in FOLDS[fold] and frame.labeller in labellers]


def lip_dice(model: Model, frames: list[Frame]) -> list[float]:
    """The mean Dice of the anterior and of the posterior lip."""
    scores = []
    for frame in frames:
        predicted = as_labelled(raw_mask(Image(frame.pixels()), model), LIPS_ONLY)
        truth = as_labelled(frame.mask(), LIPS_ONLY)
        scores.append([dice(predicted == lip, truth == lip) for lip in LIPS])
    return np.mean(scores, axis=0).round(3).tolist()


def run_trials(model: Model, frames: list[Frame]) -> list[Outcome]:
    rng = np.random.default_rng(0)
    outcomes = []
    for frame in frames:
        pixels = frame.pixels()
        trace = measure_mask(frame.mask(), uterus=frame.uterus).trace
        trials = [Trial("unaltered", pixels, trace)]
        if frame.is_fugc:
            trials += trials_of(pixels, trace, rng)
        outcomes += [run_trial(model, frame, trial, curves.length(trace)) for trial in trials]
    return outcomes


def run_trial(model: Model, frame: Frame, trial: Trial, unaltered_length: float) -> Outcome:
    true_length = curves.length(trial.trace)
    reference_length = max(unaltered_length, true_length)
    result = measure_image(trial.pixels, model=model)
    if result.trace is None:
        return Outcome(trial.kind, frame, reference_length)
    return Outcome(
        trial.kind,
        frame,
        reference_length,
        error=result.length_px - true_length,
        os_error=curves.norm(result.trace[[0, -1]] - trial.trace[[0, -1]]).max(),
        doubt=result.confidence.doubt,
        lip_thickness=result.geometry.anatomy.posterior_pixels,
    )


def calibrate(outcomes: list[Outcome]) -> Calibration:
    """Refuse from a little below the least doubt that came with a gross error; cover 9 errors in 10 of the rest."""
    # Some degraded frames keep no trace of the anatomy, and a limit that caught them all would refuse good scans.
    limit = MARGIN * min(outcome.doubt for outcome in outcomes if outcome.is_gross and outcome.kind != "degraded")
    ratios = [abs(outcome.error) / outcome.doubt_px for outcome in outcomes if outcome.doubt <= limit]
    return Calibration(error_per_doubt=round(float(np.quantile(ratios, COVERAGE)), 2), refuse_above=round(limit, 3))


def summarise(outcomes: list[Outcome], calibration: Calibration, *, millimetres: bool = True) -> JsonObject:
    measured = [outcome for outcome in outcomes if outcome.is_measured(calibration)]
    refused = [outcome for outcome in outcomes if not outcome.is_measured(calibration)]
    errors = np.array([outcome.error for outcome in measured])
    uncertainties = np.array([calibration.error_per_doubt * outcome.doubt_px for outcome in measured])
    summary = {
        "images": len(outcomes),
        "patients": len({outcome.frame.patient for outcome in outcomes}),
        "measured": len(measured),
        "both_ora_in_place": sum(outcome.ora_in_place for outcome in measured),
        "grossly_wrong": sum(outcome.is_gross for outcome in measured),
        "grossly_wrong_but_refused": sum(outcome.is_gross for outcome in refused),
        "within_uncertainty": int((np.abs(errors) <= uncertainties).sum()),
    }
    if millimetres and measured:
        summary["mean_error_mm"] = round(np.abs(errors).mean() * NOMINAL_MM_PER_PIXEL, 2)
        summary["bias_mm"] = round(errors.mean() * NOMINAL_MM_PER_PIXEL, 2)
        summary["mean_uncertainty_mm"] = round(uncertainties.mean() * NOMINAL_MM_PER_PIXEL, 2)
    return summary


def lengths_by_group(outcomes: list[Outcome], calibration: Calibration) -> JsonObject:
    unaltered = [outcome for outcome in outcomes if outcome.kind == "unaltered"]
    fugc = [outcome for outcome in unaltered if outcome.frame.is_fugc]
    groups = {
        "unaltered, radiologist's labels": [outcome for outcome in fugc if outcome.frame.labeller == RADIOLOGIST],
        "unaltered, model-labelled": [outcome for outcome in fugc if outcome.frame.labeller == MODEL],
    }
    for kind in ("zoomed", "short", "funnelled", "degraded"):
        groups[kind] = [outcome for outcome in outcomes if outcome.kind == kind]
    lengths = {name: summarise(group, calibration) for name, group in groups.items()}
    other_scanners = [outcome for outcome in unaltered if not outcome.frame.is_fugc]
    lengths["other scanners, model-labelled"] = summarise(other_scanners, calibration, millimetres=False)
    return lengths


def by_uncertainty(outcomes: list[Outcome], calibration: Calibration) -> JsonObject:
    """Whether the error grows with the stated uncertainty."""
    measured = [outcome for outcome in outcomes if outcome.is_measured(calibration)]
    measured.sort(key=lambda outcome: outcome.doubt_px)
    errors = np.abs([outcome.error for outcome in measured]) * NOMINAL_MM_PER_PIXEL
    return {
        "mean_error_mm_by_quarter": [round(quarter.mean(), 2) for quarter in np.array_split(errors, 4)],
        "spearman": round(stats.spearmanr(np.arange(len(errors)), errors).statistic, 2),
    }


def stability(models: dict[str, Model], frames: list[Frame]) -> JsonObject:
    """The percentage by which each change moves a length, over every third held-out frame, labelled or not."""
    percentages: dict[str, list[float]] = {name: [] for name in CHANGES}
    for fold, model in models.items():
        for frame in held_out(frames, fold, UNLABELLED, *DRAWN)[::3]:
            before = measure_image(frame.pixels(), model=model).length_px
            if not before:
                continue
            for name, change in CHANGES.items():
                after = measure_image(change.apply(frame.pixels()), model=model).length_px
                if after:
                    percentages[name].append(100 * abs(after / change.zoom / before - 1))
    return {name: np.percentile(found, [50, 95]).round(1).tolist() for name, found in percentages.items()}


def count_refused(model: Model, frames: list[Frame]) -> int:
    return sum(measure_image(frame.pixels(), model=model).status == REFUSED for frame in frames)


def other_anatomy(models: dict[str, Model], frames: list[Frame]) -> JsonObject:
    images = 0
    refused = 0
    for fold, model in models.items():
        others = held_out(frames, fold, NO_CERVIX)
        images += len(others)
        refused += count_refused(model, others)
    return {"images": images, "refused": refused}


def unseen_scanners(model: Model, frames: list[Frame], calibration: Calibration) -> JsonObject:
    """A model built from FUGC alone, on every labelled image of the other data set."""
    cervices = [frame for frame in frames if not frame.is_fugc and frame.labeller == MODEL]
    others = [frame for frame in frames if frame.labeller == NO_CERVIX]
    model.calibration = None  # so that a doubtful frame still gives its error
    summary = summarise(run_trials(model, cervices), calibration, millimetres=False)
    model.calibration = calibration
    summary["dice"] = lip_dice(model, cervices)
    summary["other_anatomy"] = len(others)
    summary["refused"] = count_refused(model, others)
    return summary


def dice_by_fold(models: dict[str, Model], ensembles: dict[str, Model], frames: list[Frame]) -> JsonObject:
    scores = {}
    for labeller in DRAWN:
        for fold in FOLDS:
            scored = held_out(frames, fold, labeller)
            scores[f"fold {fold}, {labeller}'s labels"] = {
                "default": lip_dice(models[fold], scored),
                "paper's ensemble": lip_dice(ensembles[fold], scored),
            }
    return scores


def models_by_fold(paths: list[Path]) -> dict[str, Model]:
    return {fold: Model(path) for fold, path in zip(FOLDS, paths, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--default", nargs=2, type=Path, required=True, metavar=("A", "B"), help="the folds' models")
    parser.add_argument("--paper", nargs=2, type=Path, required=True, metavar=("A", "B"), help="the folds' ensembles")
    parser.add_argument("--fugc-only", type=Path, required=True, help="a model built without fetal-planes/")
    options = parser.parse_args()
    frames = find_frames(options.data)
    models = models_by_fold(options.default)
    ensembles = models_by_fold(options.paper)

    outcomes = []
    for fold, model in models.items():
        outcomes += run_trials(model, held_out(frames, fold, *DRAWN))
    calibration = calibrate(outcomes)
    for model in models.values():
        model.calibration = calibration
    figures = {
        "method": "Two models made by the same recipe, each on real frames of patients left out of its training. "
        f"Millimetres assume {NOMINAL_MM_PER_PIXEL} per pixel. The same frames calibrated the doubt.",
        "anterior_and_posterior_dice": dice_by_fold(models, ensembles, frames),
        "lengths": lengths_by_group(outcomes, calibration),
        "unseen_scanners": unseen_scanners(Model(options.fugc_only), frames, calibration),
        "uncertainty": by_uncertainty(outcomes, calibration),
        "median_and_95th_percent_change": stability(models, frames),
        "other_anatomy": other_anatomy(models, frames),
    }
    stored_calibration = {"error_per_doubt": calibration.error_per_doubt, "refuse_above": calibration.refuse_above}
    FIGURES.write_text(json.dumps({"calibration": stored_calibration, "figures": figures}, indent=1) + "\n")


if __name__ == "__main__":
    main()
