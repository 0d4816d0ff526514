"""Run one function over many items, in order and with bounded work in flight: in threads, processes or on Dask."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import cv2

from cervikit.core.blas import one_blas_thread
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import ModelFolder
from cervikit.core.runs.cluster import on_cluster
from cervikit.core.runs.in_flight import Item, Result, submitted_ahead
from cervikit.core.runs.processes import in_processes
from cervikit.core.runs.source_hash import source_hash

# A job is long if it has many items, or if at the pace of its first second the rest would outlast starting processes.
_MANY_ITEMS = 300
_MIN_PACED_S = 1
_WORTH_PROCESSES_S = 4


class _HasFolder(Protocol):
    folder: ModelFolder


Loaded = TypeVar("Loaded", bound=_HasFolder)


class Shipped(Generic[Loaded]):
    """A model that travels as its path and hash, and that each worker loads once."""

    _loaded: dict[tuple[type, str], Any] = {}  # noqa: RUF012
    _lock = threading.Lock()

    def __init__(self, kind: type[Loaded], model: Loaded | Path | str | None) -> None:
        # Items are spread over the cores already, so each runs its network on one.
        self._model = model if isinstance(model, kind) else kind(model, threads=1)  # type: ignore[call-arg]
        self._kind = kind
        self._path = None if self._model.folder.bundled else self._model.folder.path.absolute()
        self._model_hash = self._model.folder.hash
        self._source_hash = source_hash()

    def __getstate__(self) -> object:
        return vars(self) | {"_model": None}

    def get(self) -> Loaded:
        if self._model is None:
            key = (self._kind, self._model_hash)
            with self._lock:
                if key not in self._loaded:
                    self._loaded[key] = self._load()
            self._model = self._loaded[key]
        return self._model

    def _load(self) -> Loaded:
        model = self._kind(self._path, threads=1)  # type: ignore[call-arg]
        if model.folder.hash != self._model_hash or source_hash() != self._source_hash:
            raise CervikitError("a worker has another model, or another version of cervikit")
        return model


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_per_task(tasks: int, scheduler: str | None) -> int:
    """A few tasks take turns, each with every core; many get one each."""
    return 1 if scheduler or tasks >= 2 * usable_cores() else usable_cores()


def run_tasks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    scheduler: str | None = None,
    in_turn: bool = False,
    is_long: bool = False,
    crashed: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """Yield each item's result, in order: from Dask given a `scheduler`, and one by one given `in_turn`.

    Otherwise the rule is that a job runs in threads, which start at once, until it proves long. The rest then runs in
    processes, which do not share Python's lock. One that `is_long` starts there. `crashed` gives the result for an item
    that kills its worker; without it, that stops the run.
    """
    if scheduler:
        yield from on_cluster(function, items, scheduler, crashed)
        return
    may_move = not in_turn and usable_cores() > 1 and _may_have_children()
    pace = _Pace(len(items), may_move, is_long)
    with _single_threaded_libraries():
        yield from in_threads(function, pace.until_long(items), 1 if in_turn else usable_cores(), pace.free_thread)
    if rest := items[pace.started :]:
        yield from in_processes(function, rest, crashed)


class _Pace:
    """Hands out items one free thread at a time, for as long as the job is too short to be worth processes."""

    def __init__(self, total: int, may_move: bool, is_long: bool) -> None:
        self.started = 0
        self._total = total
        self._may_move = may_move
        self._is_known_long = is_long or total > _MANY_ITEMS
        self._began = time.perf_counter()
        self._threads = usable_cores()
        self._free = threading.Semaphore(self._threads)

    def until_long(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if self._may_move:
                self._free.acquire()
                if self._is_long():
                    return
            self.started += 1
            yield item

    def free_thread(self) -> None:
        self._free.release()

    def _is_long(self) -> bool:
        if self._is_known_long:
            return True
        elapsed = time.perf_counter() - self._began
        left = self._total - self.started
        if elapsed < _MIN_PACED_S or left < self._threads or self.started < self._threads:
            return False
        return elapsed / self.started * left > _WORTH_PROCESSES_S


def _may_have_children() -> bool:
    """A worker of `multiprocessing.Pool` may not."""
    return not multiprocessing.current_process().daemon


def in_threads(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    after_each: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """Yield each item's result, in order. `after_each` is called by a thread as it ends an item, however it ends."""
    if threads == 1:
        yield from map(function, items)
        return

    def call(item: Item) -> Result:
        try:
            return function(item)
        finally:
            if after_each:
                after_each()

    pool = ThreadPoolExecutor(threads)
    try:
        for _, future in submitted_ahead(lambda item: pool.submit(call, item), items, 2 * threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _single_threaded_libraries() -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with one_blas_thread():
            yield
    finally:
        cv2.setNumThreads(max(before, cv2.getNumThreads()))
