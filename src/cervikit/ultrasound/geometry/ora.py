"""Where the closed canal begins, coming in from one end of the passage between the lips.

Let w(s) be the passage's width at position s, and n the noise of a width. Everything is in mm.

1. The canal has levelled off at the first position s0 where it is closed, and narrows no faster than a level canal:

       w(s0) <= max_os_width
       w(s0) - w(s) <= max(n, LEVEL_SLOPE * (s - s0))      for every s a little way ahead

2. Since that allows for noise, it is met just before the tip of a gentle funnel. So a straight line is fitted to the
   widths that lead up to s0. If it narrows by k >= LEVEL_SLOPE per mm, it is followed to the level part's width:

       os = s0 + (w(s0) - level width) / k

3. If the mask itself shows the funnel's end a little further on, the os is there instead.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.ultrasound.geometry.chords import Chords
from cervikit.ultrasound.geometry.classes import BACKGROUND, CANAL

CLOSED_WIDTH_MM = 3.5  # a canal no wider than this is closed: it holds mucus, and is no funnel
MIN_CLOSED_WIDTH_PIXELS = 2
LEVEL_SLOPE = 0.15  # mm of narrowing per mm along the canal; anything steeper is still funnel
WIDTH_NOISE_MM = 0.35  # how far a drawn or predicted wall wanders
MIN_WIDTH_NOISE_PIXELS = 1.25
MAX_EXCESS_NOISES = 1.5  # the most width that step 2 may take off, which limits how far it moves the os

# Distances along the canal, in units of `Tolerances.reach`.
_LEVEL_AHEAD_REACHES = 2.5  # how far the canal must stay level
_FUNNEL_FIT_REACHES = 2.0  # how much of the funnel the line is fitted to
_MIN_FUNNEL_FIT_REACHES = 0.5

_TOUCHING_PIXELS = 0.5  # lips less far apart than this touch
_MAX_TIP_DISTANCES = 2  # step 3 looks this many times as far as the fitted walls take to meet


@dataclass(frozen=True)
class Tolerances:
    """The limits above for one passage, in mm, widened where its pixels are coarse."""

    pixel: float
    noise: float
    closed_width: float
    max_os_width: float  # above `closed_width` only in a canal that barely closes, or does not

    @classmethod
    def of(cls, chords: Chords, pixel: float) -> Self:
        noise = max(WIDTH_NOISE_MM, MIN_WIDTH_NOISE_PIXELS * pixel)
        closed_width = max(CLOSED_WIDTH_MM, MIN_CLOSED_WIDTH_PIXELS * pixel)
        max_os_width = max(closed_width, float(chords.widths.min()) + noise)
        return cls(pixel, noise, closed_width, max_os_width)

    @property
    def reach(self) -> float:
        """The distance over which a narrowing at LEVEL_SLOPE rises above the noise."""
        return self.noise / LEVEL_SLOPE

    @property
    def chord_bias(self) -> float:
        """How much too narrow a chord reads, since it joins the nearest pixels of two ragged walls."""
        return self.noise / 3


@dataclass(frozen=True)
class _Funnel:
    """A straight line through the widths that lead up to a chord."""

    width_at_end: float
    narrowing_per_mm: float


def find_os(chords: Chords, tolerances: Tolerances) -> float:
    """The position of the os at the chords' first end."""
    index = _first_level_chord(chords, tolerances)
    position = float(chords.positions[index])
    width = chords.widths[index]
    funnel = _fit_funnel(chords, index, tolerances)
    if funnel is None:
        return position

    # A line through a U-shaped funnel is still wide where the funnel has closed, so the chord's own width caps it.
    width_here = min(funnel.width_at_end, width + tolerances.chord_bias)
    level_width = _level_width(chords, index, tolerances)
    excess = np.clip(width_here - level_width, 0, MAX_EXCESS_NOISES * tolerances.noise)
    fitted_tip = float(position + excess / funnel.narrowing_per_mm)

    search_distance = _MAX_TIP_DISTANCES * (width + tolerances.noise) / funnel.narrowing_per_mm
    drawn_tip = _drawn_tip(chords, index, search_distance, tolerances)
    return fitted_tip if drawn_tip is None else max(fitted_tip, drawn_tip)


def mucus_beyond(chords: Chords, position: float, tolerances: Tolerances) -> float:
    """How far labelled canal goes on past `position`, or 0 if it opens there to more than a closed canal's width."""
    is_canal_beyond = (chords.positions > position) & (chords.classes == CANAL)
    if not is_canal_beyond.any() or chords.widths[is_canal_beyond].max() > tolerances.closed_width:
        return 0.0
    return float(chords.positions[is_canal_beyond][-1] - position)


def _first_level_chord(chords: Chords, tolerances: Tolerances) -> int:
    """Step 1. There always is one, since the narrowest chord passes both tests."""
    closed = np.flatnonzero(chords.widths <= tolerances.max_os_width).tolist()
    return next(index for index in closed if _is_level_from(chords, index, tolerances))


def _is_level_from(chords: Chords, index: int, tolerances: Tolerances) -> bool:
    ahead = _ahead(chords, index, _LEVEL_AHEAD_REACHES * tolerances.reach)
    distances = chords.positions[ahead] - chords.positions[index]
    narrowing = chords.widths[index] - chords.widths[ahead]
    return bool((narrowing <= np.maximum(tolerances.noise, LEVEL_SLOPE * distances)).all())


def _fit_funnel(chords: Chords, index: int, tolerances: Tolerances) -> _Funnel | None:
    """None if too little of the passage lies before this chord, or if that part is level."""
    position = chords.positions[index]
    first = np.searchsorted(chords.positions, position - _FUNNEL_FIT_REACHES * tolerances.reach)
    behind = slice(first, index + 1)
    if np.ptp(chords.positions[behind]) < _MIN_FUNNEL_FIT_REACHES * tolerances.reach:
        return None
    slope, intercept = np.polyfit(chords.positions[behind] - position, chords.widths[behind], deg=1)
    if -slope < LEVEL_SLOPE:
        return None
    return _Funnel(width_at_end=intercept, narrowing_per_mm=-slope)


def _level_width(chords: Chords, index: int, tolerances: Tolerances) -> float:
    """The closed canal's width just past a chord. The lower tercile leaves out the last of the funnel."""
    widths = np.sort(chords.widths[_ahead(chords, index, tolerances.reach)])
    width = widths[len(widths) // 3]
    if width < tolerances.chord_bias:
        # The lips touch. The funnel's widths read too narrow, but these can't go below 0, so they are lowered to match.
        return width - tolerances.chord_bias
    return width


def _drawn_tip(chords: Chords, index: int, distance: float, tolerances: Tolerances) -> float | None:
    """Step 3: the first position within `distance` where the lips touch, or a labelled funnel gives way to a gap."""
    is_tip = chords.widths < _TOUCHING_PIXELS * tolerances.pixel
    if chords.classes[index] == CANAL:
        is_tip |= chords.classes == BACKGROUND
    position = chords.positions[index]
    is_near = (chords.positions >= position) & (chords.positions <= position + distance)
    tips = chords.positions[is_tip & is_near]
    return float(tips[0]) if len(tips) else None


def _ahead(chords: Chords, index: int, distance: float) -> slice:
    """This chord, and those that follow within `distance`."""
    return slice(index, np.searchsorted(chords.positions, chords.positions[index] + distance, "right"))
