"""Networks run on the CPU, keep to the user's limit on threads, and give one answer with any number of them."""

import json

import numpy as np
import onnxruntime
import pytest
from helpers import save

from cervikit.ultrasound import Model, measure, measure_image


@pytest.mark.parametrize(("limit", "expected"), [("", 3), ("1", 1), ("2,1", 2), ("8", 3), ("0", 3), ("all", 3)])
def test_omp_num_threads_is_an_upper_limit(monkeypatch, limit, expected):
    threads = []
    start_session = onnxruntime.InferenceSession

    def noting_threads(content, options, providers):
        threads.append(options.intra_op_num_threads)
        return start_session(content, options, providers=providers)

    monkeypatch.setattr(onnxruntime, "InferenceSession", noting_threads)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    Model(threads=3)
    assert set(threads) == {expected}


def test_two_threads_measure_what_one_does(monkeypatch, scanned):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    one, two = (measure_image(scanned.pixels, 0.18, model=Model(threads=threads)) for threads in (1, 2))
    assert two.length_mm == pytest.approx(one.length_mm, abs=0.01)
    assert np.mean(two.mask != one.mask) < 0.001


def test_networks_stay_on_the_cpu_and_the_run_says_so(monkeypatch, tmp_path, scanned):
    chosen = []
    start_session = onnxruntime.InferenceSession

    def noting_providers(content, options, providers):
        chosen.extend(providers)
        return start_session(content, options, providers=providers)

    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    monkeypatch.setattr(onnxruntime, "InferenceSession", noting_providers)
    run = measure(save(tmp_path / "scan.png", scanned.pixels), tmp_path / "out", model=Model(threads=1))
    assert (
        set(chosen) == {json.loads((run.folder / "run.json").read_text())["onnx_provider"]} == {"CPUExecutionProvider"}
    )
