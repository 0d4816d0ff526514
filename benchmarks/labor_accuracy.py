"""The labor models beside gradient boosting, on two simulated cohorts of the paper's size."""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from other_hospital import boosted_rmse, other_hospital

from cervikit import labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.design import design_of
from cervikit.labor.models.forecasters import forecast
from cervikit.labor.models.scores import ALL, score_forecast

BIRTHS = 8022
MIN_GROUP_EXAMS = 200


def fitted(exams, method):
    with tempfile.TemporaryDirectory() as folder:
        return labor.fit(exams, folder, preselected=True, method=method)


def compare(name, training, test):
    design = design_of(read_export(test).births)
    print(f"{name}: {len(training)} exams to fit, {len(design)} to predict")
    print("  gradient boosting  RMSE", boosted_rmse(design_of(read_export(training).births), design).round(3))
    for method in ("paper", "paper-adapted", "default"):
        model = fitted(training, method)
        expected = forecast(model.forecasters.own, design)
        scores = score_forecast(expected, design.findings, design.column("gap"), min_group_exams=MIN_GROUP_EXAMS)
        for whole in (score for score in scores if score.by == ALL):
            groups = [score for score in scores if score.output == whole.output]
            worst_coverage = min(score.coverage for score in groups)
            worst_tail = max(max(score.below_5th, score.above_95th) for score in groups)
            print(
                f"  {method:14}{whole.output:9} RMSE {whole.rmse:.3f},",
                f"width {whole.width / whole.rmse:.2f} × RMSE,",
                f"coverage {whole.coverage:.1f}%;",
                f"worst group: coverage {worst_coverage:.1f}%, tail {worst_tail:.1f}%",
            )
    return model


def arrests(model):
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
    training = labor.simulate(BIRTHS, seed=0).exams
    test = labor.simulate(BIRTHS, seed=1).exams
    arrests(compare("cervikit's simulator", training, test))
    compare("a second simulator", other_hospital(BIRTHS, 0), other_hospital(BIRTHS, 1))
