"""Fitting and predicting, beside GPflow: python benchmarks/labor_speed.py GPFLOW_PYTHON [--large]"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np

from cervikit import labor
from cervikit.labor.cohort import preprocess
from cervikit.labor.export import read_export
from cervikit.labor.features import PAPER_PREDICTORS, design_of
from cervikit.labor.models.gaussian_process import GaussianProcess

BIRTHS = 8022
COMMAND = [str(Path(sys.executable).with_name("cervikit")), "labor"]


def command(*arguments):
    started = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def one_exam_ms(model, exams):
    times, monitors = [], {}
    for exam in exams[:3000]:
        values = {name: value for name, value in exam.items() if name not in ("birth", "simulated")}
        known = exam["birth"] in monitors
        monitor = monitors.setdefault(exam["birth"], labor.Monitor(model))
        started = time.perf_counter()
        monitor.add(**values)
        times += [time.perf_counter() - started] * known
    return 1000 * np.median(times)


def beside_gpflow(work, cohort):
    training, test = (
        design_of(preprocess(read_export(part.exams).births)[0]) for part in (cohort, labor.simulate(2000, seed=1))
    )
    started = time.perf_counter()
    process = GaussianProcess.fit(training, PAPER_PREDICTORS, [0, 1], np.random.default_rng(0))
    seconds, errors = time.perf_counter() - started, process.standard(test) - test.findings
    print(f"our process: fit {seconds:.1f} s, RMSE", np.sqrt((errors**2).mean(axis=0)).round(3))
    rows = [test[index : index + 1] for index in range(2000)]
    times = [timeit(partial(process.standard, row), number=1) for row in rows]
    print(f"  its mean for one exam: {1000 * np.median(times):.3f} ms")
    inputs, tested = (process.inputs(design.features) for design in (training, test))
    np.savez(work / "design.npz", inputs=inputs, findings=training.findings, test=tested, truth=test.findings)
    peer = subprocess.run(
        [sys.argv[1], Path(__file__).with_name("labor_gpflow.py"), work / "design.npz"], capture_output=True, check=True
    )
    print("GPflow:", json.loads(peer.stdout.splitlines()[-1]))


with tempfile.TemporaryDirectory() as folder:
    work = Path(folder)
    for births in (BIRTHS, 10 * BIRTHS)[: 1 + ("--large" in sys.argv)]:
        command("simulate", "--births", births, "--out", work / "cohort")
        tables = work / "cohort/exams.csv", "--births", work / "cohort/births.csv"
        for method in ("default", "paper", "paper-adapted") if births == BIRTHS else ("default", "paper"):
            print(
                f"{births} births, fit {method}:", command("fit", *tables, "--method", method, "--out", work / method)
            )
            print(f"  one exam: {one_exam_ms(labor.Model(work / method), labor.simulate(600, seed=1).exams):.3f} ms")
        print(
            f"{births} births, predict:",
            command("predict", *tables, "--model", work / "default", "--out", work / "out"),
        )
    beside_gpflow(work, labor.simulate(BIRTHS))
