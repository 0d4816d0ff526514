"""Users' own masks: indexed or in colour, with any values, or as named segments."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import Frame
from cervikit.core.images.readers.frame import Segment
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, COLOURS, NAMES, POSTERIOR
from cervikit.ultrasound.segmentation.label_codes import BLACK, Label, code_of, codes_of, distinct, grey_twin, spelled

ClassesLike = str | Mapping[str, Label | Sequence[Label]]

# A segment's name is recognised whole, so that "posterior fornix" is no lip.
_FILLER_WORDS = re.compile(
    r"\b(the|of|and|with|lip|cervix|(endo)?cervical|urinary|lus|lower uterine segment|potential space)\b"
)
_SEGMENT_CLASSES = {name: value for value, name in enumerate(NAMES)} | {"ant": ANTERIOR, "post": POSTERIOR}
_UNNAMED_SEGMENT = re.compile(r"(segment|label)? ?[0-9 ]*")
_MAX_LISTED_CODES = 6
_MAX_CODES_IN_A_MASK = 12  # more unknown ones than this suggest that it is none


class ClassMapping:
    """Which class each label of a mask stands for.

    `classes` is text like "anterior=255,posterior=128,canal=#00ff00", or a dictionary from a class's name to a label
    or a list of them. By default, cervikit's own values and colours. 0 and black are background unless they are named.
    Raises CervikitError for an unknown class, or a label that is given to two.
    """

    def __init__(self, classes: ClassesLike | None = None) -> None:
        self._is_default = classes is None
        self._class_by_code = {0: BACKGROUND, BLACK: BACKGROUND}
        self._class_by_code |= _own_classes() if classes is None else _given_classes(classes)

    def describe(self) -> dict[str, str]:
        """The class's name for each label."""
        return {spelled(code): NAMES[value] for code, value in sorted(self._class_by_code.items())}

    def read(self, frame: Frame) -> Array:
        """An (H, W) array of cervikit's class values. Raises CervikitError if a label has no class."""
        if frame.segments:
            return self._paint(frame.segments)
        if frame.palette is None:
            return self._classes_of(codes_of(frame.values))
        # Image tools renumber a palette as they please, so its colours count first, wherever they are known.
        palette_codes = codes_of(frame.palette[None])[0]
        colours = palette_codes.take(frame.values, mode="clip")
        knows_every_colour = all(self.class_of(code) is not None for code in distinct(colours))
        knows_plain_values = any(0 < code < BLACK for code in self._class_by_code)
        if knows_plain_values and not knows_every_colour:
            return self._classes_of(frame.values)
        return self._classes_of(colours)

    def class_of(self, code: int) -> int | None:
        if code in self._class_by_code:
            return self._class_by_code[code]
        twin = grey_twin(code)
        return None if twin is None else self._class_by_code.get(twin)

    def _classes_of(self, codes: Array) -> Array:
        mask = np.zeros(codes.shape, np.uint8)
        classes = {code: self.class_of(code) for code in distinct(codes)}
        unknown = [code for code, value in classes.items() if value is None]
        if unknown:
            raise CervikitError(_unknown_codes_message(unknown))
        for code, value in classes.items():
            if value:  # the background is there already
                np.putmask(mask, codes == code, value)
        return mask

    def _paint(self, segments: Sequence[Segment]) -> Array:
        """Where layers overlap the higher class wins, so the canal and the bladder lie on top of the lips."""
        classes = self._segment_classes(segments)
        mask = np.zeros(segments[0].layer.shape, np.uint8)
        for index in np.argsort(classes):
            mask[segments[index].pixels] = classes[index]
        return mask

    def _segment_classes(self, segments: Sequence[Segment]) -> list[int]:
        """By name, since Slicer numbers segments in the order in which they were added.

        Label values are used instead if they all differ, and the user gave their classes or no segment has a name.
        """
        names = [_plain_words(segment.name) for segment in segments]
        label_values = [segment.label_value for segment in segments]
        values_differ = len(set(label_values)) == len(label_values)
        all_unnamed = all(_UNNAMED_SEGMENT.fullmatch(name) for name in names)
        if values_differ and (all_unnamed or not self._is_default):
            return self._classes_of(np.array(label_values)).tolist()

        classes = []
        for segment, name in zip(segments, names, strict=True):
            value = _SEGMENT_CLASSES.get(_FILLER_WORDS.sub("", name).strip())
            if value is None:
                alternative = ", or name the label values' classes with --classes" if values_differ else ""
                raise CervikitError(
                    f"the segment with label value {segment.label_value} is not named after a class; "
                    f"call each one of {', '.join(NAMES[1:])}{alternative}"
                )
            classes.append(value)
        return classes


def _own_classes() -> dict[int, int]:
    by_value = {value: value for value in range(len(NAMES))}
    by_colour = {code_of(colour): value for value, colour in enumerate(COLOURS)}
    return by_value | by_colour


def _given_classes(classes: ClassesLike) -> dict[int, int]:
    class_by_code: dict[int, int] = {}
    for name, label in _names_and_labels(classes):
        if name not in NAMES:
            raise CervikitError(f"{name!r} is not a class; expected pairs like anterior=1, for {', '.join(NAMES)}")
        code = code_of(label)
        value = NAMES.index(name)
        if class_by_code.get(code, value) != value:
            raise CervikitError(f"the mask value {label} is given to two classes")
        class_by_code[code] = value
    return class_by_code


def _names_and_labels(classes: ClassesLike) -> list[tuple[str, Label]]:
    pairs: list[tuple[str, Label]] = []
    if isinstance(classes, str):
        for pair in classes.split(","):
            if pair.strip():
                name, _, text = pair.partition("=")
                pairs.append((name.strip().lower(), text.strip()))
    elif isinstance(classes, Mapping):
        for name, given in classes.items():
            labels = given if isinstance(given, list) else [given]  # a tuple is one colour
            pairs += [(str(name).lower(), label) for label in labels]  # type: ignore[misc]
    else:
        raise CervikitError(f"expected classes as text like anterior=1 or as a dictionary, not {classes!r}")
    return pairs


def _plain_words(name: str) -> str:
    """Lower-case letters and digits, with single spaces between the words."""
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def _unknown_codes_message(codes: list[int]) -> str:
    listed = ", ".join(spelled(code) for code in codes[:_MAX_LISTED_CODES])
    if len(codes) > _MAX_LISTED_CODES:
        listed += f" and {len(codes) - _MAX_LISTED_CODES} more"
    if len(codes) > _MAX_CODES_IN_A_MASK:
        advice = "is it a photo, or a mask saved as JPEG?"
    else:
        advice = "name their classes with --classes"
    return f"the mask has values of no known class ({listed}); {advice}"
