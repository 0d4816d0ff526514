"""`predict` and `guidelines` drop no finished birth's results unless they may prune."""

from functools import partial

import pytest
from helpers import cli_in_process, rows_of

from cervikit import CervikitError, labor

predict = partial(labor.predict, model="example")
each_command = pytest.mark.parametrize(
    ("command", "table"), [(predict, "predictions.csv"), (labor.guidelines, "guidelines.csv")]
)


def write_exams(path, births, dilations=(3, 5, 7)):
    lines = [f"{birth},{2 * index},{dilation}" for birth in births for index, dilation in enumerate(dilations)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["birth,hours,dilation", *lines]))
    return path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@each_command
def test_fewer_births_change_nothing_unless_pruning(tmp_path, command, table):
    exams = tmp_path / "exams.csv"
    out = tmp_path / "out"
    command(write_exams(exams, ["anna", "=1+1", "cleo"]), out)
    before = snapshot(out)
    with pytest.raises(CervikitError, match=r"of 1 input \(cleo\).*--prune"):
        command(write_exams(exams, ["anna", "=1+1"]), out)
    assert snapshot(out) == before
    command(exams, out, prune=True)
    assert {row["birth"] for row in rows_of(out / table)} == {"anna", "'=1+1"}


@each_command
def test_another_hospitals_births_with_the_same_ids_are_a_loss(tmp_path, command, table):
    command(write_exams(tmp_path / "north/exams.csv", ["1", "2"]), tmp_path / "out")
    with pytest.raises(CervikitError, match=r"\(1, 2\)"):
        command(write_exams(tmp_path / "south/exams.csv", ["1", "2"], dilations=(3, 5, 9)), tmp_path / "out")


@each_command
def test_corrected_moved_and_added_births_are_no_loss(tmp_path, command, table):
    out = tmp_path / "out"
    command(write_exams(tmp_path / "exams.csv", ["a"]), out)
    command(write_exams(tmp_path / "exams.csv", ["a"], dilations=(3, 4, 6.5)), out)
    command(write_exams(tmp_path / "later/exams.csv", ["a", "b"], dilations=(3, 4, 6.5, 8)), out)
    assert {row["birth"] for row in rows_of(out / table)} == {"a", "b"}


def test_charts_are_not_deleted_unasked(tmp_path):
    exams = write_exams(tmp_path / "exams.csv", ["a"])
    predict(exams, tmp_path / "out")
    with pytest.raises(CervikitError, match=r"charts/a\.svg"):
        predict(exams, tmp_path / "out", charts=False)


@pytest.mark.parametrize("arguments", [["predict", "--model", "example"], ["guidelines"]])
def test_the_command_line_stops_as_for_a_wrong_call(tmp_path, arguments):
    def status(births, *options):
        exams = write_exams(tmp_path / "exams.csv", births)
        return cli_in_process("labor", *arguments, exams, "--out", tmp_path / "out", *options).returncode

    assert status(["a", "b"]) == 0
    assert status(["a"]) == 2
    assert status(["a"], "--prune") == 0
