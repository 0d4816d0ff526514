"""Run tasks on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cv2

from cervikit.core.errors import CervikitError
from cervikit.core.extras import require
from cervikit.core.runs.in_flight import Item, Result, after_crash, submitted_ahead

_WAIT_FOR_WORKERS_S = 60
_QUEUED_PER_THREAD = 8
_MIN_THREADS = 4  # the other workers may not have joined yet


def on_cluster(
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
        held = client.submit(_Held, function, pure=False)
        threads = max(sum(client.nthreads().values()), _MIN_THREADS)

        def submit(item: Item) -> Any:
            return client.submit(_Held.call, held, _Held(item), pure=False)

        for item, future in submitted_ahead(submit, items, _QUEUED_PER_THREAD * threads):
            try:
                result = future.result()
            except KilledWorker as error:
                result = after_crash(item, crashed, error)
            yield result


class _Held:
    """Dask looks inside lists and tuples for tasks, and leaves an object like this alone."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def call(self, item: "_Held") -> Any:
        cv2.setNumThreads(1)
        return self.value(item.value)
