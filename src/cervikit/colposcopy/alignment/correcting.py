"""Correct a finished sequence where it lies. Its files, the tables and the report follow at once."""

from collections.abc import Callable
from dataclasses import replace

from cervikit.colposcopy.alignment.finished import FinishedSequence, OutOfDate
from cervikit.colposcopy.alignment.folder import SequenceFolder, reference_pixels
from cervikit.colposcopy.alignment.groundwork import Groundwork, read_groundwork
from cervikit.colposcopy.alignment.measuring import is_measured_output, measure_sequence
from cervikit.colposcopy.alignment.results import DONE
from cervikit.colposcopy.alignment.reviewing import blank_review, has_edits
from cervikit.colposcopy.alignment.stored import read_result, stored_values
from cervikit.colposcopy.alignment.summary import COMMAND, Contents, write_summary
from cervikit.colposcopy.photo import size_of
from cervikit.colposcopy.review.corrections import Correction, check_on_cervix
from cervikit.colposcopy.review.store import Review
from cervikit.colposcopy.whitening.store import ColourStore
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.runs.folder import locked, read_records


def why_not_correctable(sequence: FinishedSequence) -> str | None:
    if sequence.result.status != DONE:
        return "nothing was aligned"
    if not sequence.has_groundwork:
        return "an earlier release made these results, and kept too little to measure them anew; align them again"
    if not all((sequence.folder / name).exists() for name in sequence.result.mask_digests):
        return "a mask has been deleted from its folder; align it again"
    if has_edits(sequence.results, sequence.result):
        return "a mask was edited in its folder, and would be lost; align it again first, to take that in"
    return None


def correct(
    sequence: FinishedSequence,
    make_correction: Callable[[FinishedSequence], Correction],
    *,
    reader: str,
    version: str,
    afresh: bool = False,
) -> FinishedSequence:
    """Save a correction as this reader's review, which becomes the final one.

    Args:
        sequence: As it was last read.
        make_correction: Is called once no one else can change the sequence.
        reader: Whose review it is.
        version: That of the sequence which the reader saw.
        afresh: Lay the correction over the automatic result, and not over the final one.

    Raises:
        OutOfDate: The sequence has changed since that version.
        CervikitError: The correction does not fit, or the sequence can't be measured anew. Nothing has changed.
    """
    results = sequence.results
    with locked(results):
        record = sequence.record.stored(results)
        if record is None or FinishedSequence(results, record).version != version:
            raise OutOfDate
        sequence = FinishedSequence(results, record)
        if reason := why_not_correctable(sequence):
            raise CervikitError(f"this sequence can't be corrected: {reason}")
        result = sequence.result
        assert result.size
        groundwork = read_groundwork(results, result.name)
        ColourStore(sequence.folder, size_of(groundwork.picture), groundwork.coloured_frames).check_is_whole()
        reference = reference_pixels(results, result)

        store = sequence.reviews()
        final = store.final.get(result.reference_digest or "")
        if (final and final.signature) != result.signature:
            # A review's file was copied in or deleted, so the reader was not looking at the final result.
            _measure_anew(sequence, groundwork, final, reference)
            raise OutOfDate
        review = blank_review(result)
        if final and not afresh:
            review = replace(final, sequence=review.sequence, file_hash=review.file_hash, frame=review.frame)
        review = make_correction(sequence).over(review, result.size)
        check_on_cervix(review, groundwork.found_cervix)
        return _measure_anew(sequence, groundwork, store.save(review, reader), reference)


def _measure_anew(
    sequence: FinishedSequence, groundwork: Groundwork, review: Review | None, reference: Array
) -> FinishedSequence:
    results = sequence.results
    earlier = sequence.record
    folder = SequenceFolder(results, earlier.file)
    result = measure_sequence(groundwork, review, reference, folder)
    folder.finish(result, groundwork.notes)

    measured_before = {name for name in earlier.outputs if is_measured_output(name.removeprefix(f"{earlier.file}/"))}
    outputs = [*(name for name in earlier.outputs if name not in measured_before), *folder.outputs]
    # The run's hash covered the review that it used, so it no longer vouches for this record.
    record = replace(earlier, values=stored_values(result), outputs={name: name for name in outputs}, options_hash="")
    record.save(results)
    for name in measured_before.difference(outputs):
        (results / name).unlink(missing_ok=True)

    contents = Contents.of_last_run(results)
    every_result = [read_result(record) for record in read_records(results, COMMAND)]
    write_summary(results, contents.in_order(every_result), contents.notes)
    return FinishedSequence(results, record)
