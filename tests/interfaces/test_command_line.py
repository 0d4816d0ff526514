import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from helpers import ROOT, cli, rows_of, save
from known_masks import blocks

# Stands in for a base install with no network: sockets are errors, and the training libraries are missing.
GUARDED = """
import sys
def guard(event, arguments):
    if event.startswith("socket."):
        raise SystemExit(f"network use: {event}")
sys.addaudithook(guard)
from importlib.machinery import PathFinder
find = PathFinder.find_spec
hidden = ("torch", "monai", "transformers", "onnx")
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find(name, *rest)
import cervikit.cli
print(cervikit.__file__)
cervikit.cli.main()
"""


def guarded(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", GUARDED, *map(str, arguments)], capture_output=True, text=True, **options
    )


def test_the_demo_runs_from_a_wheel_offline_and_leaves_nothing_behind(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert sum(entry.file_size for entry in wheel.infolist()) < 60e6
        wheel.extractall(tmp_path / "site")
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "ORT_"))}
    home = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), str(tmp_path / "home"))
    done = guarded("demo", cwd=tmp_path / "work", env=kept | home | {"PYTHONPATH": str(tmp_path / "site")})
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert "simulated" in done.stdout
    assert not list((tmp_path / "home").iterdir())
    demo = tmp_path / "work/cervikit-demo"
    assert "simulated" in (demo / "report.html").read_text()
    lengths = {row["file"]: float(row["length_mm"]) for row in rows_of(demo / "ultrasound/measurements.csv")}
    drawn = {"curved.png": 39, "funnel.png": 16, "normal.png": 36, "open.png": 0, "plug.png": 32, "short.png": 19}
    assert lengths.keys() == drawn.keys()
    del lengths["plug.png"], drawn["plug.png"]  # tests/ultrasound/test_uncertainty.py has that one
    assert lengths == pytest.approx(drawn, abs=1.5)


def test_help_imports_nothing_slow():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cervikit", "--help"], capture_output=True, text=True
    )
    assert "ultrasound" in done.stdout
    assert not [name for name in ("numpy", "cv2", "onnxruntime", "rich", "jinja2") if f"| {name}\n" in done.stderr]


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path):
    done = guarded("ultrasound", "train", tmp_path, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert 'pip install ".[train]"' in done.stderr


def test_agreement_needs_no_torch(tmp_path, scanned):
    (tmp_path / "lengths.csv").write_text("file,length_mm\na.png,33\n")
    arguments = (
        save(tmp_path / "a.png", scanned.pixels),
        "--lengths",
        tmp_path / "lengths.csv",
        "--mm-per-pixel",
        "0.18",
    )
    done = guarded("ultrasound", "evaluate", *arguments, "--out", tmp_path / "out")
    assert "1 compared" in done.stdout, done.stderr


def test_exit_status(tmp_path):
    save(tmp_path / "in/good.png", blocks())
    save(tmp_path / "in/refused.png", np.zeros_like(blocks()))
    command = "ultrasound", "measure", tmp_path / "in", "--from-masks", "--out", tmp_path / "out"
    assert cli(*command, "--mm-per-pixel", "0,2x0,25").returncode == 0
    assert [row["length_mm"] for row in rows_of(tmp_path / "out/measurements.csv")] == ["30", ""]
    (tmp_path / "in/empty.png").touch()
    done = cli(*command)
    assert done.returncode == 1
    assert done.stderr == "empty.png: the file is empty\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing: there is no such file"),
        (["a.png", "--mm-per-pixel", "-1"], "above 0"),
        (["a.png", "--mm-per-pixel", "nan"], "above 0"),
        (["a.png", "--mm-per-pixel", "fine"], "like 0.15"),
        (["a.png", "--scales", "none.csv"], "none.csv"),
        (["a.png", "--model", "."], "not a model folder"),
        (["a.png", "--override-scale"], "needs a scale"),
        (["a.png", "--from-masks", "--classes", "cervix=1"], "not a class"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(tmp_path, arguments, message):
    save(tmp_path / "a.png", blocks())
    done = cli("ultrasound", "measure", *arguments, "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert message in done.stderr
    assert not (tmp_path / "out").exists()
