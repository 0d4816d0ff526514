"""The curve of any region, from a finished sequence's folder."""

from pathlib import Path

from cervikit.colposcopy.alignment.stored import read_result
from cervikit.colposcopy.photo import size_of
from cervikit.colposcopy.whitening.curves import CERVIX_MASK, STACK, measure_curve, on_grid, open_stack
from cervikit.colposcopy.whitening.masks import MaskLike, as_mask, check_fits
from cervikit.core.arguments import as_folder
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import read_image
from cervikit.core.runs.records import Record


def region_curve(sequence_folder: Path | str, mask: MaskLike) -> list[float | None]:
    """Measure the whitening of a region without aligning the sequence again.

    Args:
        sequence_folder: The sequence's folder within the output of `align`.
        mask: A file, or an array (H, W), of the reference's size.

    Returns:
        The whitening in percent, or None, for each of the cervix's rows in curves.csv and in their order. That is
        the order in which the frames were taken, without those that are not in the curves.

    Raises:
        CervikitError: The sequence has no whitening, with the reason; or the mask is none, or does not fit.
    """
    folder = as_folder(sequence_folder, "sequence_folder")
    if not (folder / STACK).exists():
        _raise_recorded_reason(folder)
    stack = open_stack(folder)
    region = as_mask(mask, "the mask")
    check_fits(region, size_of(read_image(folder / CERVIX_MASK).pixels), "the mask")
    return measure_curve(stack, on_grid(region, size_of(stack[0]))).whitening


def _raise_recorded_reason(folder: Path) -> None:
    absolute = folder.resolve()
    record = Record(absolute.name, frame=0, status="").stored(absolute.parent)
    if record is None:
        return
    result = read_result(record)
    reason = result.reason or result.no_whitening
    if reason:
        raise CervikitError(f"{folder}: this sequence has no whitening: {reason}")
