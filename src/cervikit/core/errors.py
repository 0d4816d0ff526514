"""The errors that users are meant to see."""


class CervikitError(Exception):
    """A bad input or call. The message names the cause, and the command line prints it without a traceback."""


class Refusal(CervikitError):
    """The input was read whole, but no number from it could be trusted. The message is the reason."""
