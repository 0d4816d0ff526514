"""Labor, beside GPflow."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

from cervikit import labor
from cervikit.labor.cohort.inclusion import preprocess
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.features import PAPER_PREDICTORS, design_of
from cervikit.labor.models.gaussian_process import GaussianProcess


def _fit_and_predict(bench, births):
    cohort = labor.simulate(births, folder := bench.fresh())
    exams, listed, models = folder / "exams.csv", folder / "births.csv", {}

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
    times, monitors = [], {}
    for exam in exams:
        values, known = {name: exam[name] for name in exam.keys() - {"birth", "simulated"}}, exam["birth"] in monitors
        monitor = monitors.setdefault(exam["birth"], labor.Monitor(model))
        started = time.perf_counter()
        monitor.add(**values)
        times += [time.perf_counter() - started] * known
    return 1000 * np.median(times)


def _beside_gpflow(bench, *cohorts):
    training, test = (design_of(preprocess(read_export(exams).births)[0]) for exams in cohorts)
    started = time.perf_counter()
    process = GaussianProcess.fit(training, PAPER_PREDICTORS, [0, 1], np.random.default_rng(0))
    seconds, errors = time.perf_counter() - started, process.standard(test) - test.findings
    print(f"the paper's process alone: {seconds:.1f} s, RMSE", np.sqrt((errors**2).mean(axis=0)).round(3))
    bench.compare("its mean for one exam", {"Python": lambda: process.standard(test[:1])}, rounds=2000)
    inputs, tested = (process.inputs(design.features) for design in (training, test))
    np.savez(bench.work / "design.npz", inputs=inputs, findings=training.findings, test=tested, truth=test.findings)
    script = Path(__file__).parents[1] / "labor_gpflow.py"
    peer = subprocess.run([bench.gpflow, script, bench.work / "design.npz"], capture_output=True, check=True)
    print("GPflow:", json.loads(peer.stdout.splitlines()[-1]))
