"""Known motion, which lies in a folder beside a sequence's photos, as `simulate` writes it."""

from pathlib import Path

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.sequence import Sequence, Shot
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

TRUTH = "truth"
_MAX_STILL_PX = 0.01


def is_truth(path: Path) -> bool:
    return path.parent.name == TRUTH and path.suffix == ".nrrd"


def check_first_frame(sequence: Sequence, first: Shot, size: Size) -> None:
    """Raises CervikitError if the true motion starts from another frame, as it does once the first has been removed."""
    truth = read_truth(sequence, first, size)
    if truth is not None and (abs(truth) > _MAX_STILL_PX).any():
        raise CervikitError(f"{TRUTH}/{first.stem}.nrrd moves the first frame, so the true motion is from another one")


def read_truth(sequence: Sequence, shot: Shot, size: Size) -> Array | None:
    """The frame's true field, (H, W, 2) in pixels on the grid of the first frame, whose `size` is given; if any."""
    import nrrd

    path = sequence.files[0].path.parent / TRUTH / f"{shot.stem}.nrrd"
    if not path.exists():
        return None
    try:
        truth, _header = nrrd.read(str(path), index_order="C")
    except (nrrd.NRRDError, StopIteration, ValueError) as error:
        raise CervikitError(f"{TRUTH}/{path.name} could not be read") from error
    width, height = size
    if truth.shape != (height, width, 2):
        raise CervikitError(f"{TRUTH}/{path.name} is not a field on the first frame's grid")
    return truth
