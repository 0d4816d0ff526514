"""Users' own masks: indexed or in colour, with any values."""

import re
from collections.abc import Mapping, Sequence
from operator import itemgetter

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import Frame
from cervikit.core.images.readers.frame import Segment
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, COLOURS, NAMES, POSTERIOR

Label = int | str | tuple[int, int, int]  # a value, or a colour as "#rrggbb", a CSS name or (r, g, b)
ClassesLike = str | Mapping[str, Label | Sequence[Label]]
_COLOUR = 1 << 24  # set in the code of a colour, to tell it from a plain value
# A segment's name is recognised whole, so that "posterior fornix" is no lip.
_FILLER_WORDS = re.compile(
    r"\b(the|of|and|with|lip|cervix|(endo)?cervical|urinary|lus|lower uterine segment|potential space)\b"
)
_SEGMENT_CLASSES = {name: value for value, name in enumerate(NAMES)} | {"ant": ANTERIOR, "post": POSTERIOR}
_UNNAMED_SEGMENT = re.compile(r"(segment|label)? ?[0-9 ]*")


class ClassMapping:
    """From text like "anterior=255,posterior=128,canal=#00ff00", or a dictionary. By default, cervikit's own values."""

    def __init__(self, classes: ClassesLike | None = None) -> None:
        self._is_default = classes is None
        self._classes = {0: BACKGROUND, _COLOUR: BACKGROUND}
        if classes is None:
            self._classes |= {value: value for value in range(len(NAMES))}
            self._classes |= {_code(colour): value for value, colour in enumerate(COLOURS)}
            return
        given: dict[int, int] = {}
        for name, label in _pairs(classes):
            if name not in NAMES:
                raise CervikitError(f"{name!r} is not a class; expected pairs like anterior=1, for {', '.join(NAMES)}")
            if given.setdefault(_code(label), NAMES.index(name)) != NAMES.index(name):
                raise CervikitError(f"the mask value {label} is given to two classes")
        self._classes |= given

    def describe(self) -> dict[str, str]:
        return {_spelled(code): NAMES[value] for code, value in sorted(self._classes.items())}

    def read(self, frame: Frame) -> Array:
        """An (H, W) array of cervikit's class values."""
        if frame.segments:
            return self._paint(frame.segments)
        if frame.palette is None:
            return self._map(_codes(frame.values))
        # Image tools renumber a palette as they please, so its colours count first, wherever they are known.
        by_colour = _codes(frame.palette[None])[0].take(frame.values, mode="clip")
        if all(self.class_of(code) is not None for code in np.unique(by_colour).tolist()):
            return self._map(by_colour)
        return self._map(frame.values if any(0 < code < _COLOUR for code in self._classes) else by_colour)

    def class_of(self, code: int) -> int | None:
        grey = code & 255
        twin = _code((grey, grey, grey)) if code == grey else grey if code == _code((grey, grey, grey)) else None
        return self._classes.get(code, None if twin is None else self._classes.get(twin))

    def _paint(self, segments: Sequence[Segment]) -> Array:
        """Where layers overlap, the canal and the bladder lie on top of the lips."""
        mask = np.zeros(segments[0].layer.shape, np.uint8)
        for value, segment in sorted(zip(self._segment_classes(segments), segments, strict=True), key=itemgetter(0)):
            mask[segment.pixels] = value
        return mask

    def _segment_classes(self, segments: Sequence[Segment]) -> list[int]:
        """Slicer numbers segments in the order in which they were added, so their names count for more."""
        names = [" ".join(re.findall(r"[^\W_]+", segment.name.lower())) for segment in segments]
        classes = [_SEGMENT_CLASSES.get(_FILLER_WORDS.sub("", name).strip()) for name in names]
        label_values = [segment.label_value for segment in segments]
        unnamed = all(_UNNAMED_SEGMENT.fullmatch(name) for name in names)
        values_differ = len(set(label_values)) == len(label_values)
        if values_differ and (unnamed or not self._is_default):
            return self._map(np.array([label_values]))[0].tolist()
        if None in classes:
            alternative = ", or name the label values' classes with --classes" if values_differ else ""
            raise CervikitError(
                f"the segment with label value {label_values[classes.index(None)]} is not named after a class; "
                f"call each one of {', '.join(NAMES[1:])}{alternative}"
            )
        return [value for value in classes if value is not None]

    def _map(self, codes: Array) -> Array:
        present = (np.flatnonzero(np.bincount(codes.ravel())) if codes.dtype == np.uint8 else np.unique(codes)).tolist()
        if unknown := [code for code in present if self.class_of(code) is None]:
            listed = ", ".join(map(_spelled, unknown[:6])) + (
                f" and {len(unknown) - 6} more" if len(unknown) > 6 else ""
            )
            advice = (
                "is it a photo, or a mask saved as JPEG?" if len(unknown) > 12 else "name their classes with --classes"
            )
            raise CervikitError(f"the mask has values of no known class ({listed}); {advice}")
        mask = np.zeros(codes.shape, np.uint8)
        for code in present:
            np.putmask(mask, codes == code, self.class_of(code) or 0)
        return mask


def _pairs(classes: ClassesLike) -> list[tuple[str, Label]]:
    if isinstance(classes, str):
        pairs = (pair.partition("=") for pair in classes.split(",") if pair.strip())
        return [(name.strip().lower(), label.strip()) for name, _, label in pairs]
    if not isinstance(classes, Mapping):
        raise CervikitError(f"expected classes as text like anterior=1 or as a dictionary, not {classes!r}")
    return [
        (str(name).lower(), label)  # type: ignore[misc]
        for name, labels in classes.items()
        for label in (labels if isinstance(labels, list) else [labels])
    ]


def _code(label: Label) -> int:
    if isinstance(label, int | np.integer) or (isinstance(label, str) and label.isdecimal()):
        return int(label)
    from PIL import ImageColor

    try:
        red, green, blue = ImageColor.getrgb(label)[:3] if isinstance(label, str) else label
    except (TypeError, ValueError) as error:
        raise CervikitError(f"{label!r} is neither a mask value nor a colour like #ff8000") from error
    return _COLOUR | red << 16 | green << 8 | blue


def _spelled(code: int) -> str:
    return f"#{code ^ _COLOUR:06x}" if code >= _COLOUR else str(code)


def _codes(values: Array) -> Array:
    if values.dtype.kind == "f" and (values % 1).any():
        raise CervikitError("the mask has values that are not whole numbers")
    if values.ndim == 2:
        return values if values.dtype == np.uint8 else values.astype(np.int64)
    if values.shape[2] in (2, 4):
        alpha = values[..., -1:]
        values = values[..., :-1] * ((alpha > 0) | ~alpha.any())
    if values.shape[2] == 1:
        return _codes(values[..., 0])
    red, green, blue = np.moveaxis(values.astype(np.int32), 2, 0)
    return _COLOUR | red << 16 | green << 8 | blue
