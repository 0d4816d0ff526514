"""Run tasks in worker processes on this machine."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2

from cervikit.core.runs.in_flight import Item, Result, after_crash, submitted_ahead

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_QUEUED_PER_WORKER = 16

# A worker's function, which is sent to it once and not with every item.
_function: Any = None


def _start_worker(function: Callable[..., Any], parent: int) -> None:
    global _function
    _function = function
    cv2.setNumThreads(1)

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=leave_with_parent, daemon=True).start()


def _call(item: Any) -> Any:
    return _function(item)


def in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], crashed: Callable[[Item], Result] | None
) -> Iterator[Result]:
    """loky starts fresh interpreters on every system, and does not run the caller's script again in them."""
    from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

    def start(workers: int) -> Any:
        return ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(function, os.getpid()), env=_ONE_THREAD
        )

    cores = min(cpu_count(), len(items))  # loky's count also heeds a container's quota
    pool = start(cores)

    def submit(item: Item) -> Any:
        nonlocal pool
        try:
            return pool.submit(_call, item)
        except BrokenProcessPool:
            pool = start(cores)
            return pool.submit(_call, item)

    try:
        for item, future in submitted_ahead(submit, items, _QUEUED_PER_WORKER * cores):
            try:
                result = future.result()
            except BrokenProcessPool:
                # Any item in flight may have been the cause, so each is tried by itself.
                with start(1) as alone:
                    try:
                        result = alone.submit(_call, item).result()
                    except BrokenProcessPool as error:
                        result = after_crash(item, crashed, error)
            yield result
    finally:
        pool.shutdown(kill_workers=True)
