"""Which images a figure is made from, so that a model's training images never pass for held-out ones."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

from cervikit.core.models.fingerprints import Seen
from cervikit.core.tables.rows import TableRow

HELD_OUT = "held-out images"
TRAINING = "training images"
MIXED = "training and held-out images"
UNKNOWN = "unknown"

ImageKey = TypeVar("ImageKey", bound=Hashable)


class ScoredImage(Protocol):
    """A row with one model's scores on one image."""

    @property
    def seen_in_training(self) -> Seen:
        """Whether this model learnt from the image."""

    @property
    def in_summary(self) -> bool | None:
        """Whether the figures include the image."""


@dataclass(frozen=True, kw_only=True)
class Basis(TableRow):
    """What a figure is made from."""

    scored_on: str  # HELD_OUT, TRAINING, MIXED or UNKNOWN
    seen_in_training: int | None  # how many of its images the model learnt from
    left_out_as_seen: int

    @classmethod
    def of(cls, images: Iterable[ScoredImage]) -> Self:
        """From one model's images, both those in the figure and those left out."""
        images = list(images)
        seen = [image.seen_in_training for image in images if image.in_summary]
        kind = scored_on(seen)
        return cls(
            scored_on=kind,
            seen_in_training=None if kind == UNKNOWN else seen.count(True),
            left_out_as_seen=len(images) - len(seen),
        )


def images_for_summary(seen: Iterable[tuple[ImageKey, Seen]]) -> set[ImageKey]:
    """The images that no model learnt from, or all of them if there is no such image.

    `seen` names each image once for each model, so that all models get their figures from the same images.
    """
    every_image = set()
    learnt = set()
    for image, was_seen in seen:
        every_image.add(image)
        if was_seen:
            learnt.add(image)
    return (every_image - learnt) or every_image


def scored_on(seen: Iterable[Seen]) -> str:
    """The kind of images that a figure is made from, given whether each was seen in training."""
    answers = set(seen)
    if answers == {True}:
        return TRAINING
    if True in answers:
        return MIXED
    return UNKNOWN if None in answers else HELD_OUT


def seen_notes(images_by_model: Mapping[str, Sequence[ScoredImage]], what: str = "images") -> list[str]:
    """Notes for the report and the terminal. Every model has a row for each of the same images."""
    notes = []
    any_was_seen = False
    for model, images in images_by_model.items():
        seen = [image.seen_in_training for image in images]
        if True in seen:
            any_was_seen = True
            notes.append(f"{seen.count(True)} of the {len(images)} {what} were seen in training by {model}.")
        if None in seen:
            notes.append(
                f"It is unknown whether {model} was trained on {seen.count(None)} of the {len(images)} {what}: "
                "it has no complete record of its training images."
            )
    images = next(iter(images_by_model.values()), ())
    included = [image for image in images if image.in_summary]
    if len(included) < len(images):
        notes.append(
            f"The figures leave out the {what} that were seen in training, and are on the other {len(included)}."
        )
    elif any_was_seen:
        notes.append(
            f"None of the {what} is held out from all training, so the figures are on all of them. "
            "A score on training images flatters a model, and says little about new patients."
        )
    return notes
