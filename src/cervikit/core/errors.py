"""The errors that users are meant to see, and the switch that shows what lies behind them."""

import os
import sys
import traceback

DEBUG_VARIABLE = "CERVIKIT_DEBUG"  # in the environment, so that worker processes inherit it


class CervikitError(Exception):
    """A bad input or call. The message names the cause, and the command line prints it without a traceback."""


class Refusal(CervikitError):
    """The input was read whole, but no number from it could be trusted. The message is the reason."""


class WriteError(OSError):
    """An output could not be written. That is no input's fault, so it stops a run."""


def show_traceback(error: BaseException, about: str = "") -> None:
    """Print the whole traceback under --debug. It can quote paths and a file's contents, so it is never stored."""
    if os.environ.get(DEBUG_VARIABLE):
        heading = f"{about}:\n" if about else ""
        sys.stderr.write(heading + "".join(traceback.format_exception(error)))
