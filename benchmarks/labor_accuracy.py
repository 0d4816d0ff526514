"""The labor models beside gradient boosting, on two simulated cohorts of the paper's size."""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from other_hospital import boosted_rmse, other_hospital

from cervikit import labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.features import design_of
from cervikit.labor.models.model import forecast
from cervikit.labor.models.scores import calibration_rows

BIRTHS, LEAST_GROUP = 8022, 200


def fitted(exams, method):
    with tempfile.TemporaryDirectory() as folder:
        return labor.fit(exams, folder, preselected=True, method=method)


def compare(name, training, test):
    design = design_of(read_export(test).births)
    print(f"{name}: {len(training)} exams to fit, {len(design)} to predict")
    print("  gradient boosting  RMSE", boosted_rmse(design_of(read_export(training).births), design).round(3))
    for method in ("paper", "paper-adapted", "default"):
        model = fitted(training, method)
        rows = calibration_rows(
            forecast(model.predictors.own, design), design.findings, design.column("gap"), least=LEAST_GROUP
        )
        for whole in (row for row in rows if row["by"] == "all"):
            groups = [row for row in rows if row["output"] == whole["output"]]
            print(
                f"  {method:14}{whole['output']:9} RMSE {whole['rmse']:.3f},",
                f"width {whole['width'] / whole['rmse']:.2f} × RMSE,",
                f"coverage {whole['coverage']:.1f}%;",
                f"worst group: coverage {min(row['coverage'] for row in groups):.1f}%,",
                f"tail {max(max(row['below_5th'], row['above_95th']) for row in groups):.1f}%",
            )
    return model


def arrests(model):
    cohort = labor.simulate(4000, arrested=0.5, seed=2)
    onsets = {birth["birth"]: birth["arrest_time"] for birth in cohort.births}
    rows = labor.predict(cohort.exams, model=model, births=cohort.births).rows
    groups = {
        "normal": [row for row in rows if not onsets[row["birth"]]],
        "after an arrest": [row for row in rows if row["time"] > (onsets[row["birth"]] or "never")],
    }
    signs = {
        "own percentile < 5": lambda row: row["dilation_percentile"] < 5,
        "population percentile < 5": lambda row: row["dilation_population_percentile"] < 5,
        "slow_progress": lambda row: row["slow_progress"],
        "WHO alert": lambda row: row["who"] == "alert",
    }
    for sign, shows in signs.items():
        for name, group in groups.items():
            births = len({row["birth"] for row in group if shows(row)}) / len({row["birth"] for row in group})
            print(
                f"  {sign:27}{name:17}{np.mean([shows(row) for row in group]):6.1%} of exams, {births:6.1%} of births"
            )


if __name__ == "__main__":
    arrests(compare("cervikit's simulator", labor.simulate(BIRTHS, seed=0).exams, labor.simulate(BIRTHS, seed=1).exams))
    compare("a second simulator", other_hospital(BIRTHS, 0), other_hospital(BIRTHS, 1))
