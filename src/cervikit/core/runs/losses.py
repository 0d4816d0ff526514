"""A run that would drop finished results stops before it changes anything, unless it is told to prune."""

from collections.abc import Sequence
from pathlib import Path

from cervikit.core.errors import CervikitError

_NAMES_SHOWN = 5


def describe_loss(what: str, names: Sequence[str]) -> list[str]:
    """A phrase such as "the results of 7 inputs (a.png, b.png and 5 more)", in a list that is empty for no names."""
    if not names:
        return []
    listed = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        listed += f" and {len(names) - _NAMES_SHOWN} more"
    inputs = "1 input" if len(names) == 1 else f"{len(names)} inputs"
    return [f"{what} of {inputs} ({listed})"]


def stop_unless_pruning(folder: Path, losses: Sequence[str], *, prune: bool) -> None:
    """`losses` are phrases from `describe_loss`."""
    if losses and not prune:
        raise CervikitError(
            f"{folder}: this run would remove {' and '.join(losses)}. Nothing was changed. "
            "Give the same inputs and options as before, choose another folder, or add --prune to let them go"
        )
