"""Known motion, which lies in a folder beside a sequence's photos, as `simulate` writes it."""

from pathlib import Path

from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.sequence import Sequence, Shot
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

TRUTH = "truth"


def is_truth(path: Path) -> bool:
    return path.parent.name == TRUTH and path.suffix == ".nrrd"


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
