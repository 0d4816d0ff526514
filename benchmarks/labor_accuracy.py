"""The labor figures of docs/labor-models.md, all on simulated births.

python benchmarks/labor_accuracy.py [--only methods station arrests]

`methods` runs `labor evaluate` on two cohorts of the paper's size, and adds two models of its own in the same folds.
`station` shows what modelling station jointly does for dilation. `arrests` counts how often each sign of one is met.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from other_hospital import boosted_rmse, other_hospital
from related_outputs import EXAMS_PER_BIRTH, related_outputs, with_noise_for_station

from cervikit import labor
from cervikit.labor.commands.cohort import CohortReader
from cervikit.labor.evaluation import names
from cervikit.labor.evaluation.folds import assign_folds, split
from cervikit.labor.models.design import DILATION, STATION, design_of
from cervikit.labor.models.features import PAPER_PREDICTORS
from cervikit.labor.models.forecasters import preprocessed, process_prediction
from cervikit.labor.models.process_fitting import fit_adaptation, fit_process
from cervikit.labor.models.scores import ALL, rmse

BIRTHS = 8022
FOLDS = 10
MIN_GROUP_EXAMS = 200
PROTOCOLS = (names.AS_CHARTED, names.PREPROCESSED)
BOOSTING = "gradient boosting"
WITH_GAP = "5b, given the gap too"


def methods():
    for name, exams in (("cervikit's", labor.simulate(BIRTHS).exams), ("the second", other_hospital(BIRTHS))):
        with tempfile.TemporaryDirectory() as folder:
            results = labor.evaluate(exams, folder, preselected=True, folds=FOLDS).results
            reader = CohortReader(charting=None, preselected=True, skip_rules=(), skip_invalid=False, out=Path(folder))
            _, cohort = reader.read(exams, None, None, min_births=FOLDS)
        print(f"{name} simulator: {len(cohort.births)} births, mean RMSE over {FOLDS} folds")
        for row in results.models:
            test = "" if row.p_births is None else f"against {row.versus}, p by birth {row.p_births:.2g}"
            print(f"  {row.of.protocol:23}{row.of.output:10}{row.of.model:26}{row.rmse:.3f} ± {row.rmse_sd:.3f} {test}")
        for (model, protocol), errors in further_models(cohort.births).items():
            print(f"  {protocol:23}{'both':10}{model:26}{np.mean(errors, axis=0).round(3)}")
        print_intervals(results)


def further_models(births):
    """Each fold's RMSE. The paper's predictors lack the hours since the last exam, so one process is given those."""
    assigned = assign_folds(len(births), FOLDS, seed=0)
    errors = {(model, protocol): [] for model in (BOOSTING, WITH_GAP) for protocol in PROTOCOLS}
    for fold in range(FOLDS):
        parts = split(births, assigned, fold)
        designs = {
            names.AS_CHARTED: (design_of(parts.training), design_of(parts.test)),
            names.PREPROCESSED: (design_of(preprocessed(parts.training)), design_of(preprocessed(parts.test))),
        }
        prepared, _ = designs[names.PREPROCESSED]
        process = fitted_process(prepared, [*PAPER_PREDICTORS, "gap"], [DILATION, STATION], seed=fold)
        for protocol, (training, test) in designs.items():
            errors[BOOSTING, protocol].append(boosted_rmse(training, test))
            errors[WITH_GAP, protocol].append(rmse(process_prediction(process, test, adapt=True).means - test.findings))
    return errors


def fitted_process(design, predictors, outputs, seed):
    rng = np.random.default_rng(seed)
    return fit_adaptation(fit_process(design, predictors, outputs, rng), design, rng)


def print_intervals(results):
    for row in results.variances:
        if row.hours == ALL and row.of.model in (names.MIXED_EFFECTS, names.STANDARD, names.ADAPTED):
            groups = [other for other in results.variances if other.of == row.of and other.exams >= MIN_GROUP_EXAMS]
            print(
                f"  own variance, {row.of.protocol:23}{row.of.output:10}{row.of.model:26}deviation {row.sd:.2f},",
                f"coverage {row.coverage:.1f}%, width {row.width:.2f};",
                f"worst gap: coverage {min(group.coverage for group in groups):.1f}%",
            )
    for row in results.calibration:
        whole = row.score
        if whole.by != ALL or row.model == names.POPULATION:
            continue
        scores = [other.score for other in results.calibration if other.model == row.model]
        groups = [score for score in scores if score.output == whole.output and score.exams >= MIN_GROUP_EXAMS]
        print(
            f"  cervikit's interval, {whole.output:10}{row.model:26}coverage {whole.coverage:.1f}%,",
            f"width {whole.width:.2f}; worst group: coverage {min(score.coverage for score in groups):.1f}%,",
            f"tail {max(max(score.below_5th, score.above_95th) for score in groups):.1f}%",
        )


def station():
    """The error is from the noiseless dilation, at exams that follow another predicted one."""
    for model, shared_by, adapt in (("5p", "cohort", False), ("5b", "birth", True)):
        new, truth = related_outputs(2000, seed=100, shared_by=shared_by)
        is_later = np.arange(len(new)) % EXAMS_PER_BIRTH > 0
        errors = []
        for seed in range(10):
            design, _ = related_outputs(300, seed, shared_by=shared_by)
            ways = [
                (design, new, [DILATION]),
                (design, new, [DILATION, STATION]),
                (with_noise_for_station(design, 200 + seed), with_noise_for_station(new, 300), [DILATION, STATION]),
            ]
            for training, test, outputs in ways:
                process = fitted_process(training, PAPER_PREDICTORS, outputs, seed)
                means = process_prediction(process, test, adapt=adapt).means
                errors.append(rmse((means[:, DILATION] - truth)[is_later]))
        alone, joint, with_noise = np.reshape(errors, (-1, 3)).T
        print(
            f"{model}, mean of 10 cohorts: dilation alone {alone.mean():.3f} cm, with station {joint.mean():.3f},",
            f"with noise for station {with_noise.mean():.3f}; station helps in {(joint < alone).sum()} of them",
        )


def arrests():
    with tempfile.TemporaryDirectory() as folder:
        model = labor.fit(labor.simulate(BIRTHS).exams, folder, preselected=True)
    cohort = labor.simulate(4000, arrested=0.5, seed=2)
    onsets = {birth.birth: birth.arrest_time for birth in cohort.birth_rows}
    rows = labor.predict(cohort.exams, model=model, births=cohort.births).predictions
    groups = {
        "normal": [row for row in rows if not onsets[row.birth]],
        "after an arrest": [row for row in rows if onsets[row.birth] and row.time > onsets[row.birth]],
    }
    signs = {
        "own percentile < 5": lambda row: row.dilation_percentile < 5,
        "population percentile < 5": lambda row: row.dilation_population_percentile < 5,
        "slow_progress": lambda row: row.slow_progress,
        "WHO alert": lambda row: row.who == "alert",
    }
    for sign, shows in signs.items():
        for name, group in groups.items():
            flagged = [row for row in group if shows(row)]
            share_of_exams = len(flagged) / len(group)
            share_of_births = len({row.birth for row in flagged}) / len({row.birth for row in group})
            print(f"  {sign:27}{name:17}{share_of_exams:6.1%} of exams, {share_of_births:6.1%} of births")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (methods, station, arrests)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    for name in parser.parse_args().only:
        parts[name]()
