"""Labor, beside GPflow."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

from cervikit import labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.design import DILATION, STATION, design_of
from cervikit.labor.models.features import PAPER_PREDICTORS
from cervikit.labor.models.forecasters import preprocessed
from cervikit.labor.models.process_fitting import fit_process
from cervikit.labor.models.scores import rmse


def _fit_and_predict(bench, births):
    cohort = labor.simulate(births, bench.fresh())
    exams = cohort.folder / "exams.csv"
    listed = cohort.folder / "births.csv"
    models = {}

    def fit(method):
        models[method] = labor.fit(exams, bench.fresh(), births=listed, method=method)

    for method in ("default", "paper"):
        command = partial(bench.command, "labor", "fit", exams, "--births", listed, "--method", method)
        bench.compare(f"fit {method}, {births} births", {"Python": partial(fit, method), "command": command}, rounds=1)
    ways = {
        "Python": lambda: labor.predict(exams, bench.fresh(), model="example"),
        "command": lambda: bench.command("labor", "predict", exams, "--model", "example"),
    }
    bench.compare(f"predict with charts, {births} births", ways, rounds=1)
    return cohort, models


def run(bench):
    new = labor.simulate(2000, seed=1).exams
    _fit_and_predict(bench, 300)
    cohort, models = _fit_and_predict(bench, 8022)
    for method, model in models.items():
        print(f"one exam, {method}: Python {_one_exam_ms(model, new[:3000]):.3f} ms")
    one = {"model": "example", "exams": [exam for exam in new if exam["birth"] == "sim00001"]}
    bench.compare(
        "one labor with its chart",
        {"HTTP": lambda: bench.server.api.post("/labor/follow", json=one).raise_for_status()},
        rounds=21,
    )
    if bench.gpflow:
        _beside_gpflow(bench, cohort.exams, new)


def _one_exam_ms(model, exams):
    """The median time of `Monitor.add`, for exams after a birth's first."""
    times = []
    monitors = {}
    for exam in exams:
        values = {name: exam[name] for name in exam.keys() - {"birth", "simulated"}}
        is_first = exam["birth"] not in monitors
        monitor = monitors.setdefault(exam["birth"], labor.Monitor(model))
        started = time.perf_counter()
        monitor.add(**values)
        if not is_first:
            times.append(time.perf_counter() - started)
    return 1000 * np.median(times)


def _beside_gpflow(bench, training_exams, test_exams):
    training = design_of(preprocessed(read_export(training_exams).births))
    test = design_of(preprocessed(read_export(test_exams).births))
    started = time.perf_counter()
    process = fit_process(training, PAPER_PREDICTORS, [DILATION, STATION], np.random.default_rng(0))
    seconds = time.perf_counter() - started
    print(f"the paper's process alone: {seconds:.1f} s, RMSE", rmse(process.standard(test).means - test.findings).round(3))
    bench.compare("its mean for one exam", {"Python": lambda: process.standard(test[:1])}, rounds=2000)
    np.savez(
        bench.work / "design.npz",
        inputs=process.standardiser(training.features),
        findings=training.findings,
        test=process.standardiser(test.features),
        truth=test.findings,
    )
    script = Path(__file__).parents[1] / "labor_gpflow.py"
    peer = subprocess.run([bench.gpflow, script, bench.work / "design.npz"], capture_output=True, check=True)
    print("GPflow:", json.loads(peer.stdout.splitlines()[-1]))
