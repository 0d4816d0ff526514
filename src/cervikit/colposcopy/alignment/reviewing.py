"""Turn a run's corrections into reviews: those that were given, and the masks that were edited where they lie."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cervikit.colposcopy.alignment.networks import Networks
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.alignment.reference_frame import open_reference
from cervikit.colposcopy.alignment.results import LESIONS_MASK, SequenceResult
from cervikit.colposcopy.alignment.stored import read_result
from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.review.corrections import Correction, check_on_cervix
from cervikit.colposcopy.review.store import Review, ReviewStore, digest_of
from cervikit.colposcopy.segmentation import cervix_mask
from cervikit.colposcopy.whitening.curves import CERVIX_MASK
from cervikit.colposcopy.whitening.masks import as_mask
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_file
from cervikit.core.images.readers import read_single_frame
from cervikit.core.runs.folder import REVIEWS, RunFolder


def new_reviews(
    folder: RunFolder,
    store: ReviewStore,
    plans: Sequence[Plan],
    given: Mapping[str, Correction],
    options: Options,
    networks: Networks,
) -> list[Review]:
    """Each is laid over its reference's final review. Nothing is saved yet.

    Raises CervikitError for a correction that can't be used.
    """
    final = store.final
    changed: dict[str, Review] = {}
    found_cervices: dict[str, Array] = {}  # like the reviews, by their reference's digest

    def correct(blank: Review, correction: Correction, size: tuple[int, int]) -> None:
        earlier = changed.get(blank.reference_digest) or final.get(blank.reference_digest) or blank
        changed[blank.reference_digest] = correction.over(
            replace(earlier, file_hash=blank.file_hash, frame=blank.frame), size
        )

    for result in map(read_result, folder.earlier):
        for correction in _edits(folder.path, result):
            assert result.size
            blank = blank_review(result)
            _check_not_both(correction, given.get(result.name))
            correct(blank, correction, result.size)
            found_cervices[blank.reference_digest] = _cervix_in(folder.path / result.name, result.size)
    for plan in (plan for plan in plans if plan.name in given):
        try:
            reference = open_reference(plan, options, networks)
        except CervikitError as error:
            raise CervikitError(f"{plan.name} can't be corrected: {error}") from error
        file_hash = plan.file_hashes[reference.shot.file]
        blank = Review(
            sequence=plan.name,
            file_hash=file_hash,
            reference_digest=digest_of(reference.pixels),
            frame=reference.shot.number,
        )
        correct(blank, given[plan.name], reference.photo.size)
        found_cervices[blank.reference_digest] = cervix_mask(reference.prepared.probabilities, reference.photo.size)
    for digest, review in changed.items():
        check_on_cervix(review, found_cervices[digest])
    # A command that is only run again must not sign anew what is final already.
    return [review for digest, review in changed.items() if not _says_the_same(review, final.get(digest))]


def blank_review(result: SequenceResult) -> Review:
    """One that corrects nothing."""
    assert result.reference_digest and result.reference_file_hash
    return Review(
        sequence=result.name,
        file_hash=result.reference_file_hash,
        reference_digest=result.reference_digest,
        frame=result.reference,
    )


def _says_the_same(review: Review, other: Review | None) -> bool:
    return other is not None and (review.file_hash, review.stored_parts()) == (other.file_hash, other.stored_parts())


def with_reviews(plans: Sequence[Plan], store: ReviewStore) -> list[Plan]:
    """A review follows its file through a change of name."""
    final = store.final
    if not final:
        return list(plans)
    by_file: dict[str, list[Review]] = {}
    for review in final.values():
        by_file.setdefault(review.file_hash, []).append(review)
    hers = [[review for content in plan.file_hashes.values() for review in by_file.get(content, ())] for plan in plans]
    return [replace(plan, reviews=reviews) for plan, reviews in zip(plans, hers, strict=True)]


def note_idle_reviews(store: ReviewStore, results: Sequence[SequenceResult]) -> list[str]:
    used = {result.reference_digest for result in results if result.signature}
    unused = [review for digest in store.final if digest not in used for review in store.of_reference(digest)]
    idle = [f"{REVIEWS}/{store.file_of(review).name}" for review in unused if review.corrected]
    if not idle:
        return []
    return [f"Kept, but not used, since they were drawn on a frame that is no reference now: {', '.join(idle)}"]


def has_edits(results: Path, result: SequenceResult) -> bool:
    return any(True for _ in _edits(results, result))


def _edits(results: Path, result: SequenceResult) -> Iterator[Correction]:
    """A file that was only saved again, with the same pixels, is no edit."""
    for name, written in result.mask_digests.items():
        path = results / result.name / name
        if path.exists() and hash_file(path) != written.file and _pixels(path) != written.pixels:
            yield Correction(cervix=path) if name == CERVIX_MASK else Correction(lesions=path)
    drawn = results / result.name / LESIONS_MASK
    if result.mask_digests and LESIONS_MASK not in result.mask_digests and drawn.exists():
        yield Correction(lesions=drawn)


def _check_not_both(edit: Correction, given: Correction | None) -> None:
    for part in ("cervix", "lesions"):
        edited, other = getattr(edit, part), getattr(given, part, None)
        if edited is None or other is None:
            continue
        if not isinstance(other, str | os.PathLike) or Path(other).resolve() != edited.resolve():
            raise CervikitError(f"{edited} was edited, and --{part} would replace it; drop that, or delete the file")


def _cervix_in(sequence: Path, size: Size) -> Array:
    """Everything, if the mask has been deleted."""
    path = sequence / CERVIX_MASK
    return as_mask(path, CERVIX_MASK) if path.exists() else np.ones(size[::-1], bool)


def _pixels(path: Path) -> str:
    return digest_of(read_single_frame(path).values)
