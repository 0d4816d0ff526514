"""Labor, beside GPflow. Each command is timed on a small cohort and on one of the paper's size."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

from cervikit import labor
from cervikit.core.blas import one_blas_thread
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.design import DILATION, STATION, design_of
from cervikit.labor.models.features import PAPER_PREDICTORS
from cervikit.labor.models.forecasters import preprocessed
from cervikit.labor.models.process_fitting import fit_process
from cervikit.labor.models.scores import rmse

SMALL = 300
LARGE = 8022
GPFLOW_WAYS = ("usual", "helped")  # labor_gpflow.py explains them, and has a third that is slower than `helped`


def run(bench):
    new = labor.simulate(2000, seed=1).exams
    _commands(bench, SMALL)
    cohort, models = _commands(bench, LARGE)
    for method, model in models.items():
        _monitor(method, model, new[:3000])
    _one_labor(bench, new)
    if bench.gpflow:
        _beside_gpflow(bench, cohort.exams, new)


def _commands(bench, births):
    cohort = labor.simulate(births, bench.fresh())
    exams = cohort.folder / "exams.csv"
    listed = cohort.folder / "births.csv"

    def timed(label, name, *arguments, by_command=True, **options):
        """Returns the result from Python."""
        results = []
        ways = {"Python": lambda: results.append(getattr(labor, name)(exams, bench.fresh(), births=listed, **options))}
        if by_command:
            ways["command"] = partial(bench.command, "labor", name, exams, "--births", listed, *arguments)
        bench.compare(f"{label}, {births} births", ways, rounds=1)
        return results[0]

    models = {
        method: timed(f"fit {method}, with forecasts", "fit", "--method", method, method=method)
        for method in ("default", "paper")
    }
    timed("predict, with forecasts and charts", "predict", "--model", "example", model="example")
    timed("guidelines, with partograms", "guidelines")
    timed("curves", "curves")
    if births == SMALL:
        timed("evaluate, 10 folds", "evaluate")
    else:  # ten folds, or the command as well, would take as long as all the rest
        timed("evaluate, 4 folds", "evaluate", by_command=False, folds=4)
    upload = partial(
        bench.server.api.post,
        "/labor/table",
        params={"name": "exams.csv", "births_bytes": listed.stat().st_size},
        content=exams.read_bytes() + listed.read_bytes(),
    )
    ways = {"Python": lambda: read_export(exams, listed), "HTTP": lambda: upload().raise_for_status()}
    bench.compare(f"read the tables, {births} births", ways, rounds=1)
    return cohort, models


def _monitor(method, model, exams):
    """Median times, for exams after a birth's first."""
    adding = []
    forecasting = []
    monitors = {}
    for exam in exams:
        values = {name: exam[name] for name in exam.keys() - {"birth", "simulated"}}
        is_first = exam["birth"] not in monitors
        if is_first:
            monitors[exam["birth"]] = labor.Monitor(model)
        monitor = monitors[exam["birth"]]
        started = time.perf_counter()
        monitor.add(**values)
        added = time.perf_counter()
        monitor.forecast()
        if not is_first:
            adding.append(added - started)
            forecasting.append(time.perf_counter() - added)
    print(f"one exam, {method}: {1000 * np.median(adding):.3f} ms; its forecast {1000 * np.median(forecasting):.3f} ms")


def _one_labor(bench, exams):
    """Its predictions, forecasts, time rules, chart and partogram. The long one has an exam every five minutes."""
    usual = [exam for exam in exams if exam["birth"] == "sim00001"]
    long = [
        {"birth": "long", "time": round(step / 12, 3), "dilation": 2 + step // 35, "station": step // 60 - 3}
        for step in range(288)
    ]
    for rows in (usual, long):

        def in_python(rows=rows):
            labor.predict(rows, bench.fresh(), model="example")
            labor.guidelines(rows, bench.fresh())

        follow = partial(bench.server.api.post, "/labor/follow", json={"model": "example", "exams": rows})
        ways = {"Python, to two reports": in_python, "HTTP": lambda follow=follow: follow().raise_for_status()}
        bench.compare(f"one labor of {len(rows)} exams, with its chart and partogram", ways, rounds=11)


def _beside_gpflow(bench, training_exams, test_exams):
    training = design_of(preprocessed(read_export(training_exams).births))
    test = design_of(preprocessed(read_export(test_exams).births))
    started = time.perf_counter()
    cpu_started = time.process_time()
    with one_blas_thread():  # as in `fit`
        process = fit_process(training, PAPER_PREDICTORS, [DILATION, STATION], np.random.default_rng(0))
    times = f"{time.perf_counter() - started:.2f} s, CPU {time.process_time() - cpu_started:.2f} s"
    print(f"the paper's process alone: {times}, RMSE", rmse(process.standard(test).means - test.findings).round(3))
    bench.compare("its mean and variance for one exam", {"Python": lambda: process.standard(test[:1])}, rounds=2000)
    np.savez(
        bench.work / "design.npz",
        inputs=process.standardiser(training.features),
        findings=training.findings,
        inducing_points=process.inducing_points,
        test=process.standardiser(test.features),
        truth=test.findings,
    )
    script = Path(__file__).parents[1] / "labor_gpflow.py"
    for way in GPFLOW_WAYS:
        peer = subprocess.run([bench.gpflow, script, bench.work / "design.npz", way], capture_output=True, check=True)
        print(f"GPflow, {way}:", json.loads(peer.stdout.splitlines()[-1]), flush=True)
