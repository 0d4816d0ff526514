"""Hold NumPy's linear algebra to one thread, for matrices too small to gain from more.

Its idle threads spin, which makes a network that runs just afterwards three times as slow.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()  # holds the limit while it has users
_users = 0


@cache
def _controller(_with_scipy: bool) -> ThreadpoolController:
    """Cached, because finding the libraries takes a millisecond. The argument renews it once SciPy loads its own."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last thread to leave restores it."""
    global _users
    with _lock:
        if not _users:
            controller = _controller("scipy.linalg" in sys.modules)
            _limit.enter_context(controller.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
