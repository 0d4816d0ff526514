"""Turn a parser's failure into an error that quotes nothing from the file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from cervikit.core.errors import CervikitError


@contextmanager
def damage_means(cause: str) -> Iterator[None]:
    """Within it, warnings are silenced, and any failure but a CervikitError becomes one that says `cause`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except CervikitError:
        raise
    except Exception:  # a parser fed broken bytes can raise anything
        raise CervikitError(cause) from None
