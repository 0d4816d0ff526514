"""Choose the frame that a sequence is aligned to."""

from dataclasses import dataclass

from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.photo import Photo, as_rgb
from cervikit.colposcopy.sequence import Sequence, Shot
from cervikit.colposcopy.whitening.masks import check_fits
from cervikit.colposcopy.writing import PAPERWORK, is_paperwork
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.images.readers import Frame
from cervikit.core.runs.matching import FileIndex


@dataclass(frozen=True)
class ReferenceFrame:
    """`pixels` are the whole frame, as 8-bit RGB."""

    shot: Shot
    pixels: Array
    photo: Photo


def open_reference(plan: Plan, options: Options) -> ReferenceFrame:
    """Raises CervikitError for whatever would make the whole sequence fail, and Refusal if it is all paperwork."""
    shot = find_reference(plan.sequence, options)
    if shot.frame is None:
        is_only_file = len(plan.sequence) == 1
        raise CervikitError(shot.reason if is_only_file else f"its reference, {shot.file}, failed: {shot.reason}")
    pixels = as_rgb(shot.frame.image().pixels)
    if is_paperwork(pixels):
        if options.reference is None:
            raise Refusal(PAPERWORK)
        raise CervikitError(f"its reference, {shot.file}, is a photo of writing")
    photo = Photo.of(pixels, shot.frame.pixel_aspect)
    for name, mask in plan.regions.items():
        check_fits(mask, photo.size, f"the region {name}")
    return ReferenceFrame(shot, pixels, photo)


def find_reference(sequence: Sequence, options: Options) -> Shot:
    """The chosen frame, or else the first that may show tissue. Raises CervikitError if the choice is no frame."""
    if options.reference is None:
        return _first_of_tissue(sequence)
    number = _frame_number(sequence, options.reference)
    if sequence.multi_frame:
        for shot in sequence.shots():
            if shot.number == number:
                return shot
    elif number is not None and 0 <= number < len(sequence):
        return sequence.photo(number)
    raise CervikitError(f"the sequence has no frame {options.reference} to be the reference")


def _frame_number(sequence: Sequence, wanted: int | str) -> int | None:
    """Text is a photo's name if there is such a photo, and otherwise a number."""
    if isinstance(wanted, int):
        return wanted
    if not sequence.multi_frame:
        names = [source.name for source in sequence.files]
        name = FileIndex(names).find(wanted, "--reference")
        if name:
            return names.index(name)
    return int(wanted) if wanted.isdecimal() else None


def _first_of_tissue(sequence: Sequence) -> Shot:
    """If there is none, a frame that shows why: one that can't be read, or else the first."""
    unreadable = None
    for shot in sequence.shots():
        if shot.frame is None:
            unreadable = unreadable or shot
        elif _may_be_tissue(shot.frame):
            return shot
    return unreadable or next(sequence.shots())


def _may_be_tissue(frame: Frame) -> bool:
    try:
        return not is_paperwork(as_rgb(frame.image().pixels))
    except CervikitError:  # such as a thumbnail, which is reported when its turn comes
        return False
