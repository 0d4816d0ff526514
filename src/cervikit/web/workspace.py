"""Where uploads and their results are kept, and the jobs that turn the one into the other."""

import json
import re
import secrets
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_json, write_json
from cervikit.core.runs.batch import explain
from cervikit.core.runs.folder import WORKSPACE_MARKER, command_of
from cervikit.core.runs.passed_over import describe_passed_over
from cervikit.core.runs.progress import Progress, Stopped
from cervikit.web.runs import Instrument, Job, Missing, Run

FORMAT_VERSION = 1
_COMMANDS: dict[str | None, Instrument] = {"ultrasound measure": "ultrasound", "colposcopy align": "colposcopy"}
_ABOUT = "upload.json"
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
        """Oldest first."""
        runs = []
        for about in sorted(self.folder.glob(f"*/{_ABOUT}"), key=lambda path: path.stat().st_mtime):
            home = about.parent
            if _UPLOAD_ID.fullmatch(home.name):
                stored = json.loads(about.read_bytes())
                job = Job("done" if stored.get("done") else "cancelled", stored.get("options"))
                runs.append(Run(home.name, stored["instrument"], home / "results", home, job=job))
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

    def create(self, instrument: Instrument) -> Run:
        home = self.folder / secrets.token_hex(8)
        run = Run(home.name, instrument, home / "results", home)
        _store(run, done=False)
        self.runs[run.id] = run
        return run

    def delete(self, run: Run) -> None:
        if not run.home or run.busy:
            raise CervikitError("cancel the job first" if run.home else "cervikit deletes only what was uploaded to it")
        del self.runs[run.id]
        shutil.rmtree(run.home)

    def start(self, run: Run, work: Callable[[Progress], object], options: JsonObject) -> None:
        """Queue `work`, which is given a function to report its progress to. `options` are kept with the upload."""
        with run.lock:
            if not run.home or run.busy or not run.uploads:
                message = "a job needs uploaded images or video, and no other job running on them"
                if run.passed_over:
                    message += f"; {describe_passed_over(run.found().passed_over)}"
                raise CervikitError(message)
            run.job = Job("running", options)
        self._jobs.submit(_do, run, work)

    def cancel(self, run: Run) -> None:
        if run.busy:
            run.job.state = "cancelling"


def _opened(results: Path, originals: Sequence[Path]) -> Run:
    instrument = _COMMANDS.get(command_of(results))
    if instrument is None:
        raise CervikitError(f"{results}: expected the results of `ultrasound measure` or `colposcopy align`")
    return Run(hash_json(str(results))[:16], instrument, results, originals=originals, job=Job("done"))


def _do(run: Run, work: Callable[[Progress], object]) -> None:
    job = run.job

    def progress(done: int, total: int | None) -> None:
        if job.state == "cancelling":
            raise Stopped
        job.done = done
        job.total = total

    try:
        _store(run, done=False)
        progress(0, None)
        work(progress)
        _store(run, done=True)
        job.state = "done"
    except Stopped:
        job.state = "cancelled"
    except OSError as error:
        job.error = f"the results could not be written: {error.strerror}"
        job.state = "failed"
    except Exception as error:
        job.error = explain(error).reason
        job.state = "failed"


def _store(run: Run, *, done: bool) -> None:
    assert run.home
    options = run.job.options or {}
    about = {"format_version": FORMAT_VERSION, "instrument": run.instrument, "options": options, "done": done}
    write_json(run.home / _ABOUT, about)
