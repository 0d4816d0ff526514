"""What the ways of running tasks share: a bound on the work in flight, and what a crash leads to."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from cervikit.core.errors import CervikitError

Item = TypeVar("Item")
Result = TypeVar("Result")
Future = TypeVar("Future")


def submitted_ahead(
    submit: Callable[[Item], Future], items: Iterable[Item], limit: int
) -> Iterator[tuple[Item, Future]]:
    """Yield each item with its future, in order, with at most `limit` more submitted behind it."""
    in_flight: deque[tuple[Item, Future]] = deque()
    for item in items:
        in_flight.append((item, submit(item)))
        if len(in_flight) > limit:
            yield in_flight.popleft()
    while in_flight:
        yield in_flight.popleft()


def after_crash(item: Item, crashed: Callable[[Item], Result] | None, error: Exception) -> Result:
    if crashed is None:
        raise CervikitError("a worker was killed again and again, perhaps for lack of memory") from error
    return crashed(item)
