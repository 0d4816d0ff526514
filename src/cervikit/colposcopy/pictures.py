"""The report's pictures. They are blurred beyond the cervix, and wherever else a patient's name could be printed."""

from typing import Any

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, fitted_size, resized, size_of
from cervikit.colposcopy.quality.writing import margins, may_hold_a_caption
from cervikit.colposcopy.registration.field import Field
from cervikit.core.arrays import Array
from cervikit.core.reports.html import render

_AREA, _MOST_FRAMES = 448 * 336, 24
_FEATHER = 5  # pixels over which the blur fades out
_WIDER_THAN_LETTERS = np.ones((9, 15), np.uint8)  # cells of a map
_COLOURS = ("#14599c", "#d9480f", "#2b8a3e", "#7a5aa6", "#8a5a00", "#c2255c")


def thumbnail(pixels: Array, chances: Array, pixel_aspect: float = 1.0) -> Array:
    small = resized(pixels, fitted_size(size_of(pixels), _AREA, pixel_aspect=pixel_aspect))
    beyond_cervix = cv2.resize(chances, size_of(small)) <= 0.15
    return _blurred(small, beyond_cervix | may_hold_a_caption(small))


def _blurred(picture: Array, hidden: Array) -> Array:
    """Nothing can be read where the picture is `hidden`."""
    coarse = cv2.blur(resized(picture, (28, 21)), (3, 3))
    veil = cv2.resize(coarse, size_of(picture))
    grown = cv2.dilate(hidden.view(np.uint8), np.ones((_FEATHER, _FEATHER), np.uint8))
    opacity = cv2.blur(grown.astype(np.float32), (_FEATHER, _FEATHER))
    return cv2.blendLinear(veil, picture, opacity, 1 - opacity)


def encode_jpeg(rgb: Array) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def before_and_after(small: Array, field: Field | None, size: Size) -> Array:
    """A frame's thumbnail beside its aligned self, each of `size`, under crosshairs that stay put."""
    halves = [cv2.resize(small, size)] * 2
    if field:
        scales = np.divide(size_of(small), field.frame_size).tolist()
        x, y = (
            (cv2.resize(part, size) + 0.5) * scale - 0.5 for part, scale in zip((field.x, field.y), scales, strict=True)
        )
        halves[1] = cv2.remap(small, x, y, cv2.INTER_LINEAR)
    pair = np.hstack(halves)
    for left in (0, size[0]):
        for x_share, y_share in ((0.5, 0.5), (0.3, 0.3), (0.7, 0.3), (0.3, 0.7), (0.7, 0.7)):
            cv2.drawMarker(pair, (left + int(x_share * size[0]), int(y_share * size[1])), (0, 255, 220), markerSize=12)
    return pair


class Animation:
    """A strip of evenly spread frames, however many are added."""

    def __init__(self) -> None:
        self.frames: list[Array] = []
        self._stride, self._seen = 1, 0

    def add(self, pair: Array) -> None:
        if self._seen % self._stride == 0:
            self.frames.append(pair)
        self._seen += 1
        if len(self.frames) > _MOST_FRAMES:
            self.frames, self._stride = self.frames[::2], 2 * self._stride


def draw_map(values: Array, background: Array, least_top: float) -> tuple[bytes, float]:
    """The map in colour over the grey reference, and the value at the top of its scale."""
    known = np.isfinite(values)
    top = float(f"{max(np.percentile(values[known], 99.5) if known.any() else 0, least_top):.2g}")
    # A caption's letters can't be measured, and would show as holes or values of their own shape.
    known = cv2.morphologyEx(known.view(np.uint8), cv2.MORPH_OPEN, _WIDER_THAN_LETTERS) > 0
    levels = np.clip(np.nan_to_num(values) * 255 / top, 0, 255).astype(np.uint8)
    levels = np.where(margins(levels.shape), cv2.medianBlur(levels, _WIDER_THAN_LETTERS.shape[1]), levels)
    levels = cv2.resize(levels, size_of(background), interpolation=cv2.INTER_NEAREST)
    coloured = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1]
    shown = cv2.resize(known.view(np.uint8), size_of(background), interpolation=cv2.INTER_NEAREST)[..., None] > 0
    picture = np.where(shown, coloured, cv2.cvtColor(background, cv2.COLOR_RGB2GRAY)[..., None])
    return encode_jpeg(picture), top


def draw_curves(rows: list[dict[str, Any]], method: dict[str, Any]) -> str:
    rows = [row for row in rows if row["whitening"] is not None]
    times, values = ([0.0, *(row[name] for row in rows)] for name in ("time", "whitening"))
    x_ticks, y_ticks = _ticks(min(times), max(*times, 1)), _ticks(min(*values, 0), max(*values, 20))

    def x(time: float) -> int:
        return round(np.interp(time, x_ticks[[0, -1]], (56, 620)))

    def y(value: float) -> int:
        return round(np.interp(value, y_ticks[[0, -1]], (290, 34)))

    names = list(dict.fromkeys(row["region"] for row in rows))[: len(_COLOURS)]
    lines = [
        (
            "".join(filter(str.isprintable, name[:14])),
            colour,
            " ".join(f"{x(row['time'])},{y(row['whitening'])}" for row in rows if row["region"] == name),
        )
        for name, colour in zip(names, _COLOURS, strict=False)
    ]
    ticks = {"across": [(x(tick), f"{tick:g}") for tick in x_ticks], "up": [(y(tick), f"{tick:g}") for tick in y_ticks]}
    return render("colposcopy/curves.svg", lines=lines, method=method, **ticks)


def _ticks(low: float, high: float) -> Array:
    power = 10 ** np.floor(np.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 8)
    return np.arange(np.floor(low / step + 0.1), np.ceil(high / step) + 1) * step + 0.0
