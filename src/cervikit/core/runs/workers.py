"""Run one function over many items, in order and with bounded work in flight: in threads, processes or on Dask."""

import multiprocessing
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import cv2

from cervikit.core.blas import one_blas_thread
from cervikit.core.errors import CervikitError
from cervikit.core.extras import require
from cervikit.core.models.folder import ModelFolder
from cervikit.core.runs.source_hash import source_hash

Item = TypeVar("Item")
Result = TypeVar("Result")
# A job is long if it has many items, or if at the pace of its first second the rest would outlast starting processes.
_MANY_ITEMS = 300
_MIN_PACED_S = 1
_WORTH_PROCESSES_S = 4
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_WAIT_FOR_WORKERS_S = 60


class _HasFolder(Protocol):
    folder: ModelFolder


Loaded = TypeVar("Loaded", bound=_HasFolder)


class Shipped(Generic[Loaded]):
    """A model that travels as its path and hash, and that each worker loads once."""

    _loaded: dict[tuple[type, str], Any] = {}  # noqa: RUF012
    _lock = threading.Lock()

    def __init__(self, kind: type[Loaded], model: Loaded | Path | str | None) -> None:
        # Items are spread over the cores already, so each runs its network on one.
        self._kind, self._model = kind, model if isinstance(model, kind) else kind(model, threads=1)  # type: ignore[call-arg]
        self._path = None if self._model.folder.bundled else self._model.folder.path.absolute()
        self._hash, self._version = self._model.folder.hash, source_hash()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None}

    def get(self) -> Loaded:
        if self._model is None:
            with self._lock:
                if (self._kind, self._hash) not in self._loaded:
                    model = self._kind(self._path, threads=1)
                    if (model.folder.hash, source_hash()) != (self._hash, self._version):
                        raise CervikitError("a worker has another model, or another version of cervikit")
                    self._loaded[self._kind, self._hash] = model
            self._model = self._loaded[self._kind, self._hash]
        return self._model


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
    crashed: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """Yield each item's result, in order: from Dask given a `scheduler`, and one by one given `in_turn`.

    Otherwise the rule is that a job runs in threads, which start at once, until it proves long. The rest then runs in
    processes, which do not share Python's lock. `crashed` gives the result for an item that kills its worker; without
    it, that stops the run.
    """
    if scheduler:
        yield from _on_cluster(function, items, scheduler, crashed)
        return
    may_move = not in_turn and usable_cores() > 1 and _may_have_children()
    pace = _Pace(len(items), may_move)
    with _single_threaded_libraries():
        yield from in_threads(function, pace.until_long(items), 1 if in_turn else usable_cores(), pace.free_thread)
    if rest := items[pace.started :]:
        yield from _in_processes(function, rest, crashed)


class _Pace:
    """Hands out items one free thread at a time, for as long as the job is too short to be worth processes."""

    def __init__(self, total: int, may_move: bool) -> None:
        self.started = 0
        self._total = total
        self._may_move = may_move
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
        if self._total > _MANY_ITEMS:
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
        for _, future in _ahead(lambda item: pool.submit(call, item), items, lambda: 2 * threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _ahead(submit: Callable[[Item], Any], items: Iterable[Item], most: Callable[[], int]) -> Iterator[tuple[Item, Any]]:
    in_flight: deque[tuple[Item, Any]] = deque()
    for item in items:
        in_flight.append((item, submit(item)))
        while len(in_flight) > most():
            yield in_flight.popleft()
    while in_flight:
        yield in_flight.popleft()


@contextmanager
def _single_threaded_libraries() -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with one_blas_thread():
            yield
    finally:
        cv2.setNumThreads(max(before, cv2.getNumThreads()))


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


def _in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], crashed: Callable[[Item], Result] | None
) -> Iterator[Result]:
    """loky starts fresh interpreters on every system, and does not run the caller's script again in them."""
    from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

    def start(workers: int) -> Any:
        return ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(function, os.getpid()), env=_ONE_THREAD
        )

    pool = start(cores := min(cpu_count(), len(items)))  # loky's count also heeds a container's quota

    def submit(item: Item) -> Any:
        nonlocal pool
        try:
            return pool.submit(_call, item)
        except BrokenProcessPool:
            pool = start(cores)
            return pool.submit(_call, item)

    try:
        for item, future in _ahead(submit, items, lambda: 16 * cores):
            try:
                result = future.result()
            except BrokenProcessPool:
                # Any item in flight may have been the cause, so each is tried by itself.
                with start(1) as alone:
                    try:
                        result = alone.submit(_call, item).result()
                    except BrokenProcessPool as error:
                        result = _after_crash(item, crashed, error)
            yield result
    finally:
        pool.shutdown(kill_workers=True)


def _after_crash(item: Item, crashed: Callable[[Item], Result] | None, error: Exception) -> Result:
    if crashed is None:
        raise CervikitError("a worker was killed again and again, perhaps for lack of memory") from error
    return crashed(item)


def _on_cluster(
    function: Callable[[Item], Result], items: Iterable[Item], address: str, crashed: Callable[[Item], Result] | None
) -> Iterator[Result]:
    require("cluster")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CervikitError(f"no Dask scheduler answered at {address}") from error
    with client:
        try:
            client.wait_for_workers(1, _WAIT_FOR_WORKERS_S)
        except TimeoutError as error:
            raise CervikitError(f"the Dask scheduler at {address} has no workers") from error
        # As a task's result the function is sent once, and made again if the workers that hold it die.
        held, slots = client.submit(_Held, function, pure=False), 8 * max(sum(client.nthreads().values()), 4)
        for item, future in _ahead(
            lambda item: client.submit(_Held.call, held, _Held(item), pure=False), items, lambda: slots
        ):
            try:
                result = future.result()
            except KilledWorker as error:
                result = _after_crash(item, crashed, error)
            yield result


class _Held:
    """Dask looks inside lists and tuples for tasks, and leaves an object like this alone."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def call(self, item: "_Held") -> Any:
        cv2.setNumThreads(1)
        return self.value(item.value)
