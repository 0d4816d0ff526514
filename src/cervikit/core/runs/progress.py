"""Progress: a bar on standard error, or a caller's own function."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from cervikit.core.errors import CervikitError

# A function is given the steps done and their total, if known. It may raise Stopped to end the run.
Progress = bool | Callable[[int, int | None], None]


class Stopped(CervikitError):
    """The caller ended the run. What is finished stays."""


@contextmanager
def progress_bar(total: int | None, wanted: Progress) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each of `total` steps. Logs and pipes get no bar."""
    if callable(wanted):
        done = count(1)
        yield lambda: wanted(next(done), total)
        return
    if not wanted or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
