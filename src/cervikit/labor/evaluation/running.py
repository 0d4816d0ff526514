"""Run a job for each fold, on as many cores as pay."""

from collections.abc import Callable, Sequence

from cervikit.core.runs.in_flight import Item, Result
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.workers import run_tasks

_BIRTHS_WORTH_PROCESSES = 1000  # summed over the folds: a few seconds' work, where starting processes takes one


def run_folds(
    function: Callable[[Item], Result], jobs: Sequence[Item], *, births: int, scheduler: str | None, progress: Progress
) -> list[Result]:
    """Each job's result. `births` is about how many each one fits its models to.

    Fitting makes many small calls to NumPy, and so holds Python's lock. The threads that `run_tasks` starts with would
    largely take turns, and with ten cores it would never get beyond them.
    """
    is_long = births * len(jobs) >= _BIRTHS_WORTH_PROCESSES
    finished = run_tasks(function, jobs, scheduler=scheduler, in_turn=not is_long, is_long=is_long)

    results = []
    with progress_bar(len(jobs), progress) as advance:
        for result in finished:
            results.append(result)
            advance()
    return results
