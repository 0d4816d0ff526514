"""A long run that is killed, starved, repeated or spread over workers ends with the same tables."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from helpers import cli, cli_in_process, dicom, free_port, rows_of, save

from cervikit import CervikitError, colposcopy, labor, ultrasound
from cervikit.core.runs import records, workers
from cervikit.core.runs.folder import RunFolder

COUNT = 360  # enough to be worth processes
# The rest are blank, and so are refused at once, with a record like any other.
# Most scans come late, so that a run is still busy when a test stops it.
SCANS = (0, 90, 180, 225, *range(270, COUNT, 9))
TABLES = ("measurements.csv", "cines.csv", "studies.csv")


@pytest.fixture(scope="module")
def archive(tmp_path_factory, scanned):
    folder, small = tmp_path_factory.mktemp("archive"), scanned.pixels[::2, ::2]
    for number in range(COUNT):
        pixels = np.roll(small, number % 7, axis=1) if number in SCANS else np.full_like(small, number % 7)
        save(folder / f"in/{number}.png", pixels)
    dicom(folder / "in/1-cine.dcm", np.stack([small] * 3))
    (folder / "in/2-broken.png").write_bytes((folder / "in/0.png").read_bytes()[:900])
    assert cli(*command(folder, folder / "whole")).returncode == 1
    return folder


def command(archive, out, *more):
    (archive / "salt").write_bytes(b"0123456789abcdef")
    return [
        "ultrasound",
        "measure",
        archive / "in",
        "--mm-per-pixel",
        "0.36",
        "--salt-file",
        archive / "salt",
        "--out",
        out,
        *more,
    ]


def started(arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "cervikit", *map(str, arguments)], stdout=subprocess.DEVNULL, **options
    )


def wait_for_records(out, count, process):
    while len(list(out.glob("records/*.json"))) < count:
        assert process.poll() is None
        time.sleep(0.01)


def stamps(out, files="masks/*.png"):
    return {path.name: path.stat().st_mtime_ns for path in out.glob(files)}


def assert_same_tables(archive, out):
    assert all((out / name).read_bytes() == (archive / "whole" / name).read_bytes() for name in TABLES)


@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_goes_on_where_it_was(archive, tmp_path, how):
    with started(command(archive, tmp_path), stderr=subprocess.PIPE, start_new_session=True) as run:
        wait_for_records(tmp_path, 0.7 * COUNT, run)
        # A kill reaches the command alone; Ctrl-C reaches its workers too.
        (os.kill if how == "SIGKILL" else os.killpg)(run.pid, getattr(signal, how))
        assert b"Traceback" not in run.communicate()[1]
    assert not (tmp_path / "measurements.csv").exists()
    before = stamps(tmp_path, "records/*.json")
    done = cli(*command(archive, tmp_path))
    assert done.returncode == 1 and done.stderr.startswith("2-broken.png: ")
    assert_same_tables(archive, tmp_path)
    assert len(before.items() & stamps(tmp_path, "records/*.json").items()) >= 0.7 * COUNT - 5


def test_only_what_changed_is_redone(tmp_path, scanned):
    first, second, out = (
        save(tmp_path / "in/a.png", scanned.pixels),
        save(tmp_path / "in/b.png", scanned.pixels),
        tmp_path / "out",
    )

    def redone(**options):
        before = stamps(out)
        ultrasound.measure(tmp_path / "in", out, **options)
        return sorted(name for name, _ in stamps(out).items() - before.items())

    assert redone() == ["a.png", "b.png"] and redone() == []
    times = second.stat()
    save(second, scanned.pixels[:, ::-1])
    os.utime(second, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert redone() == ["b.png"]
    (out / "overlays/a.png").unlink()
    assert redone() == ["a.png"]
    next(out.glob("records/*")).write_text("{")
    assert len(redone()) == 1
    assert redone(scales=[{"file": first.name, "mm_per_pixel": 0.2}]) == ["a.png"]
    model = shutil.copytree(ultrasound.Model().folder.path, tmp_path / "model")
    ultrasound.Model(model).folder.amend(name="another")
    assert redone(model=model) == ["a.png", "b.png"]


def test_a_full_disk_stops_the_run_and_loses_nothing(archive, tmp_path, monkeypatch):
    inputs, write, room = (
        [archive / f"in/{number}.png" for number in SCANS[:12]],
        records.write_atomically,
        iter(range(30)),
    )

    def until_full(path, content):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(records, "write_atomically", until_full)
        ultrasound.measure(inputs, tmp_path)
    assert 0 < len(list(tmp_path.glob("records/*"))) < 12
    assert ultrasound.measure(inputs, tmp_path).rows == ultrasound.measure(inputs, tmp_path / "fresh").rows


def test_a_second_run_on_a_busy_folder_is_turned_away(archive, tmp_path):
    with RunFolder(tmp_path, "ultrasound measure"):
        done = cli(*command(archive, tmp_path))
    assert done.returncode == 2 and "another run is writing" in done.stderr


@pytest.mark.skipif(workers.usable_cores() < 2, reason="one core uses no processes")
def test_an_item_that_kills_its_worker_costs_only_itself():
    def fragile(number):
        return os._exit(1) if number == 2 else number

    results = workers.run_tasks(fragile, range(COUNT), crashed=lambda _: "crashed")
    assert list(results) == [0, 1, "crashed", *range(3, COUNT)]


# The `dask` command, without its profiler and with fewer searches for cycles.
DASK = """
import gc
gc.set_threshold(20_000)
import dask
dask.config.set({"distributed.worker.profile.enabled": False})
from dask.__main__ import main
main()
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and its two workers."""
    port, folder = free_port(), tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:

        def dask(*arguments):
            options = [*arguments, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", DASK, *options], cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port))
        address = f"tcp://127.0.0.1:{port}"
        yield (
            address,
            [
                dask("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
                for _ in range(2)
            ],
        )


def test_each_instrument_gives_the_same_on_a_cluster(cluster, tmp_path):
    colposcopy.write_simulation(tmp_path / "made", size=(320, 240), frames=3, truth=False)
    exams = labor.simulate(60).exams
    here, there = (
        (
            colposcopy.align(tmp_path / "made/simulated", tmp_path / f"{name}-align", scheduler=scheduler).curves,
            labor.evaluate(exams, tmp_path / f"{name}-folds", preselected=True, folds=3, scheduler=scheduler).tables[
                "folds"
            ],
        )
        for name, scheduler in (("here", None), ("there", cluster[0]))
    )
    assert here[0] == there[0] and [row["rmse"] for row in here[1]] == pytest.approx(
        [row["rmse"] for row in there[1]], abs=0.01
    )


def test_the_search_runs_on_a_cluster(cluster, tmp_path, scanned):
    for number in range(4):
        save(tmp_path / f"set/images/{number}.png", np.roll(scanned.pixels, number, axis=1))
        save(tmp_path / f"set/masks/{number}.png", np.roll(scanned.mask, number, axis=1))
    options = ["--architecture", "unet", "--search", "--trials", 2, "--epochs", 1, "--one-image-per-patient"]
    done = cli_in_process(
        "ultrasound", "train", tmp_path / "set", "--out", tmp_path / "run", *options, "--scheduler", cluster[0]
    )
    assert done.returncode == 0 and "epoch 1" not in done.stderr, done.stderr
    assert len(rows_of(tmp_path / "run/epochs.csv")) == 2 and ultrasound.Model(tmp_path / "run").name == "unet"


def test_a_worker_killed_mid_run_changes_nothing(archive, cluster, tmp_path):
    with started(command(archive, tmp_path, "--scheduler", cluster[0]), stderr=subprocess.DEVNULL) as run:
        wait_for_records(tmp_path, COUNT / 2, run)
        cluster[1][0].kill()
    assert run.returncode == 1
    assert_same_tables(archive, tmp_path)


def test_a_worker_that_cannot_see_the_output_folder_stops_the_run(tmp_path):
    from cervikit.core.runs.folder import check_reachable

    with pytest.raises(CervikitError, match="shared storage"):
        check_reachable(tmp_path)
