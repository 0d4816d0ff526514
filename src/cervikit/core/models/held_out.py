"""Which images a figure is made from, so that a model's training images never pass for held-out ones."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from cervikit.core.models.fingerprints import Seen

IMAGE_COLUMNS = ("seen_in_training", "in_summary")
SUMMARY_COLUMNS = ("scored_on", "seen_in_training", "left_out_as_seen")
HELD_OUT = "held-out images"
TRAINING = "training images"
MIXED = "training and held-out images"
UNKNOWN = "unknown"


def seen_by_any(marks: Iterable[Seen]) -> Seen:
    found = set(marks)
    if True in found:
        return True
    return None if None in found else False


def mark_in_summary(rows_by_model: Collection[Sequence[dict[str, Any]]]) -> None:
    """Set `in_summary` on the images that no model learnt from, or on all if there is no such image.

    Each model has a row with `seen_in_training` for each of the same images, so all get their figures from the same.
    """
    images = list(zip(*rows_by_model, strict=True))
    unseen = [not any(row["seen_in_training"] for row in rows) for rows in images]
    none_held_out = not any(unseen)
    for rows, is_unseen in zip(images, unseen, strict=True):
        for row in rows:
            row["in_summary"] = is_unseen or none_held_out


def scored_on(marks: Iterable[Seen]) -> str:
    found = set(marks)
    if found == {True}:
        return TRAINING
    if True in found:
        return MIXED
    return UNKNOWN if None in found else HELD_OUT


def count_seen(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The SUMMARY_COLUMNS of a figure, from rows with the IMAGE_COLUMNS."""
    marks = [row["seen_in_training"] for row in rows if row["in_summary"]]
    basis = scored_on(marks)
    return {
        "scored_on": basis,
        "seen_in_training": None if basis == UNKNOWN else marks.count(True),
        "left_out_as_seen": len(rows) - len(marks),
    }


def seen_notes(rows_by_model: Mapping[str, Sequence[Mapping[str, Any]]], what: str = "images") -> list[str]:
    """For the report and the terminal. Each model has a row with the IMAGE_COLUMNS for each of the same images."""
    notes = []
    for model, rows in rows_by_model.items():
        marks = [row["seen_in_training"] for row in rows]
        if True in marks:
            notes.append(f"{marks.count(True)} of the {len(rows)} {what} were seen in training by {model}.")
        if None in marks:
            notes.append(
                f"It is unknown whether {model} was trained on {marks.count(None)} of the {len(rows)} {what}: "
                "it has no complete record of its training images."
            )
    every_row = [row for rows in rows_by_model.values() for row in rows]
    chosen = [row["in_summary"] for row in next(iter(rows_by_model.values()), ())]
    if not all(chosen):
        notes.append(
            f"The figures leave out the {what} that were seen in training, and are on the other {sum(chosen)}."
        )
    elif any(row["seen_in_training"] for row in every_row):
        notes.append(
            f"None of the {what} is held out from all training, so the figures are on all of them. "
            "A score on training images flatters a model, and says little about new patients."
        )
    return notes
