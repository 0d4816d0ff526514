"""Edited code takes effect, and a failure can be traced."""

import os
import shutil
from pathlib import Path

from helpers import cli, rows_of, save
from known_masks import lips

import cervikit


def test_a_run_is_redone_once_the_code_is_edited(tmp_path):
    copy = shutil.copytree(Path(cervikit.__file__).parent, tmp_path / "code/cervikit")
    command = ["ultrasound", "measure", save(tmp_path / "a.png", lips(140)), "--from-masks", "--mm-per-pixel", 0.2]

    def short():
        cli(*command, "--out", tmp_path / "out", env=os.environ | {"PYTHONPATH": str(copy.parent)}, check=True)
        return rows_of(tmp_path / "out/measurements.csv")[0]["short"]

    assert short() == "false"
    source = copy / "ultrasound/measurement/caliper.py"
    source.write_bytes(source.read_bytes().replace(b"SHORT_MM = 25.0", b"SHORT_MM = 30"))
    assert short() == "true"


def test_debug_prints_a_failed_items_traceback_and_stores_none(tmp_path):
    whole = save(tmp_path / "in/whole.png", lips(140))
    (tmp_path / "in/cut.png").write_bytes(whole.read_bytes()[:200])
    command = ["ultrasound", "measure", tmp_path / "in", "--from-masks", "--out", tmp_path / "out"]
    assert "Traceback" not in cli(*command).stderr
    for done in (cli(*command, "--debug"), cli("--debug", *command)):
        assert done.returncode == 1 and done.stderr.startswith("cut.png:\nTraceback") and "still.py" in done.stderr
    assert not [path for path in (tmp_path / "out").rglob("*.*") if b"Traceback" in path.read_bytes()]
