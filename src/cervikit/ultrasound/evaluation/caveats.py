"""The notes that head the comparison with sonographers: what its figures rest on, and what they leave out."""

from collections.abc import Collection, Sequence

import numpy as np

from cervikit.core.models.held_out import seen_notes
from cervikit.ultrasound.evaluation.agreement import Comparison
from cervikit.ultrasound.evaluation.intervals import MIN_PATIENTS
from cervikit.ultrasound.evaluation.pairing import NOT_IN_TABLE
from cervikit.ultrasound.evaluation.pairs import COMPARED, ELSEWHERE, NO_SCALE, UNMATCHED, LengthPair
from cervikit.ultrasound.review.final import REJECTED, Final

_UNRELATED = 0.4  # a correlation that two measurements of one cervix far exceed


def training_notes(comparison: Comparison, *, has_model: bool) -> list[str]:
    counted = [pair for pair in comparison.pairs if pair.in_summary is not None]
    if not has_model and any(pair.seen_in_training is None for pair in counted):
        return [
            "It is unknown whether the model was trained on these images. "
            "To find out, give the model that made the results as --model."
        ]
    notes = seen_notes({"the model": counted}, f"{comparison.by}s")
    if any(pair.seen_in_training and pair.origin.study for pair in counted):
        notes[0] += " All of a patient's images count as seen if the model learnt from one of them."
    return notes


def review_notes(comparison: Comparison) -> list[str]:
    pairs = comparison.pairs
    corrected = sum(bool(pair.corrected and pair.in_summary) for pair in pairs)
    rejected = sum(pair.status == REJECTED for pair in pairs)
    if not (corrected or rejected):
        return []
    return [
        f"These figures are not the model's alone. Reviewers corrected {corrected} of the {comparison.by}s, and "
        f"rejected {rejected}, which are left out. For the model's own lengths, add --automatic."
    ]


def method_notes(finals: Collection[Final], *, reviewed: bool) -> list[str]:
    notes = []
    if any(final.automatic.facts.method == "paper" for final in finals):
        notes.append("This run's lengths were traced by the paper's algorithm, and not by the default.")
    earlier = sum(final.is_from_earlier_run for final in finals)
    if reviewed and earlier:
        notes.append(
            f"Lengths that were accepted from another model or method: {earlier}. For this run's own, add --automatic."
        )
    return notes


def table_notes(pairs: Sequence[LengthPair]) -> list[str]:
    rows = [pair for pair in pairs if pair.status == UNMATCHED and pair.reason != NOT_IN_TABLE]
    with_length = sum(pair.sonographer_mm is not None for pair in rows)
    return [f"Rows of the table whose length could not be matched: {with_length}."] if with_length else []


def numbering_notes(key: Sequence[str], visits: Sequence[LengthPair]) -> list[str]:
    """For a table that names visits by cervikit's numbers, where a hospital's own would match the wrong ones."""
    note = (
        f"The table's {' and '.join(key)} went by the numbers in studies.csv, which change when files are added "
        "or removed."
    )
    lengths = np.array([(pair.measured_mm, pair.sonographer_mm) for pair in visits if pair.status == COMPARED])
    if len(lengths) >= MIN_PATIENTS and np.ptp(lengths, axis=0).all() and np.corrcoef(lengths.T)[0, 1] < _UNRELATED:
        note += " The lengths hardly correlate, so check that the rows met the right visits before using any figure."
    return [note]


def data_notes(comparison: Comparison) -> list[str]:
    included = [pair for pair in comparison.pairs if pair.in_summary]
    what = f"{comparison.by.capitalize()}s"
    notes = []
    if without_patient := sum(pair.origin.patient is None for pair in included):
        notes.append(
            f"{what} whose patient is unknown: {without_patient} of {len(included)}. A figure with over a tenth of "
            "these has no interval. Name the patients with `measure --visits`, or in a column patient beside file."
        )
    elif 0 < len({pair.patient_label for pair in comparison.compared}) < MIN_PATIENTS:
        notes.append(f"With fewer than {MIN_PATIENTS} patients, the differences have no intervals, and say little.")
    if without_scale := [pair for pair in included if pair.status == NO_SCALE]:
        in_percent = sum(pair.percent_error is not None for pair in without_scale)
        notes.append(
            f"{what} without a scale, which are in no figure in millimetres: {len(without_scale)}. "
            f"Of these, {in_percent} are in the percent errors."
        )
    if elsewhere := sum(pair.status == ELSEWHERE for pair in included):
        notes.append(
            f"{what} whose calipers are not along a canal that the model found: {elsewhere}. They may measure "
            "something else, or the model may be wholly wrong there, which the differences would not show."
        )
    return notes
