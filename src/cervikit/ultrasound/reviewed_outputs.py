"""The mask, overlay and geometry of an image that a reviewer corrected or rejected."""

from cervikit.ultrasound.final import Final
from cervikit.ultrasound.final_results import FinalResults


def reviewed_outputs(results: FinalResults, final: Final) -> dict[str, bytes]:
    """By output folder. A rejected image has only an overlay, and a trace that no mask fits has no mask."""
    return {}
