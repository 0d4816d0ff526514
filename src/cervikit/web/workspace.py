"""Where uploads and their results are kept, and the jobs that turn the one into the other."""

import json
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_json
from cervikit.core.runs.batch import explain
from cervikit.core.runs.folder import WORKSPACE_MARKER, command_of
from cervikit.core.runs.passed_over import describe_passed_over
from cervikit.core.runs.progress import Progress, Stopped
from cervikit.web.runs import ABOUT, COMMANDS, Instrument, Job, Missing, Run, State, Upload
from cervikit.web.upload_files import Chosen

_UPLOAD_ID = re.compile("[0-9a-f]{16}")


class Workspace:
    """The uploads in `folder`, and the user's own `results` folders, whose inputs may be among `originals`."""

    def __init__(self, folder: Path, results: Sequence[Path] = (), originals: Sequence[Path] = ()) -> None:
        self.folder = folder.absolute()
        opened = [_opened(path.absolute(), originals) for path in results]
        self._lock = self._take(folder)
        self.scratch = self.folder / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        self.runs = {run.id: run for run in (*opened, *self._earlier_uploads())}
        self._numbering = threading.Lock()
        self._jobs = ThreadPoolExecutor(1)  # they take turns, since each uses every core

    def _take(self, as_given: Path) -> BaseFileLock:
        """Make the folder a workspace, and this server's alone."""
        marker = self.folder / WORKSPACE_MARKER
        if self.folder.exists() and not marker.exists() and any(self.folder.iterdir()):
            raise CervikitError(f"{as_given}: this folder holds other files; give --workspace a new one")
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        marker.touch()
        lock = FileLock(self.folder / ".lock", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise CervikitError(
                f"{as_given}: another `cervikit serve` is using this workspace; give --workspace another"
            ) from error
        return lock

    def _earlier_uploads(self) -> list[Run]:
        """Oldest first. Those of releases that stored no number get theirs now."""
        abouts = [path for path in self.folder.glob(f"*/{ABOUT}") if _UPLOAD_ID.fullmatch(path.parent.name)]
        runs = sorted(map(_earlier_upload, abouts), key=lambda run: run.upload.created)
        for run in runs:
            if not run.upload.number:
                run.upload.number = _next_number(runs)
                run.store()
        return runs

    def close(self) -> None:
        for run in self.runs.values():
            self.cancel(run)
        self._jobs.shutdown()
        self._lock.release()

    def get(self, name: str) -> Run:
        if name not in self.runs:
            raise Missing("there is no such upload or results folder; it may have been deleted")
        return self.runs[name]

    def create(self, instrument: Instrument, name: str, options: JsonObject, expected: Sequence[Chosen]) -> Run:
        """The options and the expected files are stored now, so that an interrupted upload is known for one."""
        home = self.folder / secrets.token_hex(8)
        with self._numbering:
            upload = Upload(home, _next_number(list(self.runs.values())), datetime.now(UTC), name)
            run = Run(home.name, instrument, home / "results", upload, job=Job("new", options))
            run.expect(expected)
            self.runs[run.id] = run
        return run

    def delete(self, run: Run) -> None:
        with run.lock:
            if not run.uploaded:
                raise CervikitError("cervikit deletes only what was uploaded to it")
            if run.busy:
                raise CervikitError("cancel the job first")
            del self.runs[run.id]
            shutil.rmtree(run.uploaded.home)

    def start(self, run: Run, work: Callable[[Progress], object], options: JsonObject) -> None:
        """Queue `work`, which is given a function to report its progress to. `options` are kept with the upload."""
        with run.lock:
            _check_ready(run)
            earlier, run.job = run.job, Job("running", options)
            try:
                run.store()
            except OSError:
                run.job = earlier
                raise
        self._jobs.submit(_do, run, work)

    def cancel(self, run: Run) -> None:
        with run.lock:
            if run.busy:
                run.job.state = "cancelling"


def _opened(results: Path, originals: Sequence[Path]) -> Run:
    for instrument, command in COMMANDS.items():
        if command_of(results) == command:
            return Run(hash_json(str(results))[:16], instrument, results, originals=originals, job=Job("done"))
    raise CervikitError(f"{results}: expected the results of `ultrasound measure` or `colposcopy align`")


def _earlier_upload(about: Path) -> Run:
    """Up to 0.4.0, only the instrument, the options and whether the job was done were stored."""
    home = about.parent
    stored = json.loads(about.read_bytes())
    if "created" in stored:
        created = datetime.fromisoformat(stored["created"])
    else:
        created = datetime.fromtimestamp(min(path.stat().st_mtime for path in home.iterdir()), UTC)
    upload = Upload(
        home, stored.get("number", 0), created, stored.get("name", ""), stored.get("goes_without_missing", False)
    )
    job = Job(_stored_state(stored), stored.get("options") or {}, error=stored.get("error"))
    return Run(home.name, stored["instrument"], home / "results", upload, job=job)


def _stored_state(stored: JsonObject) -> State:
    if stored.get("done"):
        return "done"
    if stored.get("error"):
        return "failed"
    return "cancelled" if stored.get("started", True) else "new"


def _next_number(runs: Sequence[Run]) -> int:
    return max((run.uploaded.number for run in runs if run.uploaded), default=0) + 1


def _check_ready(run: Run) -> None:
    files = run.upload.files
    if run.busy:
        raise CervikitError("these files are being worked on already")
    if files.missing and not run.upload.goes_without_missing:
        raise CervikitError(
            f"{len(files.missing)} of the files that were chosen have not arrived; "
            "send them, or choose to go on without them"
        )
    if not files.kept:
        beside = f"; {describe_passed_over(run.found().passed_over)}" if files.passed_over else ""
        raise CervikitError(f"there is no image or video among these files{beside}")


def _do(run: Run, work: Callable[[Progress], object]) -> None:
    job = run.job

    def progress(done: int, total: int | None) -> None:
        if job.state == "cancelling":
            raise Stopped
        job.done = done
        job.total = total

    state: State = "failed"
    try:
        progress(0, None)
        work(progress)
        state = "done"
    except Stopped:
        state = "cancelled"
    except OSError as error:
        job.error = f"the results could not be written: {error.strerror}"
    except Exception as error:
        job.error = explain(error).reason
    # If this can't be stored, a restart offers to continue the job, which loses nothing.
    with run.lock, suppress(OSError):
        job.state = state
        run.store()
