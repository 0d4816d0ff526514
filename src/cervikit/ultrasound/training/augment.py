"""One random view of an example: another patient, on another scanner, in other hands."""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BACKGROUND, CANAL
from cervikit.ultrasound.segmentation.canal_network import CANAL_POINTS, Judgement
from cervikit.ultrasound.segmentation.scan_area import normalise
from cervikit.ultrasound.segmentation.windows import VIEW_SIZE, Window
from cervikit.ultrasound.training.deform import Deformation
from cervikit.ultrasound.training.examples import Example
from cervikit.ultrasound.training.hiding import is_seen, random_covers
from cervikit.ultrasound.training.scanner import random_places, random_sector, rescanned
from cervikit.ultrasound.training.screen import Screen, positions
from cervikit.ultrasound.training.structures import add_structures, borrow_surroundings
from cervikit.ultrasound.training.warp import Warp

# A cervix that is short or funnelled already would be deformed past anything real.
_MIN_LENGTH_TO_DEFORM = 0.18  # of the frame's width
_MAX_LUMEN_TO_DEFORM = 0.003  # of the frame's area
_TYPICAL_CANAL = np.array([[0.35, 0.38], [0.65, 0.3]])  # as shares of the frame, for an example without one
_WARPED_POINTS = 21
_CLOSE_UP_PROBABILITY = 0.6
_MIRRORED_CLOSE_UP_PROBABILITY = 0.1  # a real close-up has the uterus on the left, unless its side was mistaken
_UPSIDE_DOWN_PROBABILITY = 0.06  # of a whole screen
_WARP_PROBABILITY = 0.8
_OWN_ANATOMY_PROBABILITY = 0.3  # nothing is painted in, so that real anatomy stays familiar


@dataclass(frozen=True)
class View:
    """What the network is shown, and what it should answer. NaN is an answer that is not known."""

    echoes: Array  # (H, W) float32, normalised
    mask: Array  # (H, W) class values
    labelled: tuple[bool, ...]  # for each class, whether the mask marks it
    canal: Array  # (CANAL_POINTS, 2) in the view's pixels
    judgements: Array  # in the order of `Judgement`


@dataclass(frozen=True)
class _Patient:
    """An example with another anatomy. Her canal and lip are known before any pixel of her is drawn."""

    example: Example
    deformation: Deformation | None  # None leaves her anatomy as it is
    warp: Warp
    canal: Array
    lip_thickness: float

    @property
    def is_open(self) -> bool:
        return self.example.is_open or (self.deformation is not None and self.deformation.is_open)

    @property
    def cervix_size(self) -> float:
        return max(curves.length(self.canal), 1.5 * self.lip_thickness)


def random_view(example: Example, rng: np.random.Generator, donor: Example | None = None) -> View:
    """A `donor` lends her fetus and surroundings, so that the network can't know a cervix by its neighbours."""
    patient = _random_patient(example, rng)
    screen = Screen.random(example.size, patient.canal, rng)
    window = _random_window(screen, patient, rng)
    x, y = positions(window)
    echoes, mask = _drawn(patient, *patient.warp.source(x, y), donor, rng)

    places = random_places(example.size, screen, x, y, rng)
    in_sector = screen.shows(x, y) & random_sector(example.size, places, patient.canal, rng)
    mask[~in_sector] = BACKGROUND
    canal = window.to_view(curves.resample(patient.canal, CANAL_POINTS))
    covers = random_covers(places, canal[[0, -1]], patient.cervix_size, rng)
    scanned = rescanned(echoes, places, in_sector, covers, example.size, rng)

    judgements = np.full(len(Judgement), np.nan, np.float32)
    is_upside_down = window.down @ screen.window.down < 0
    judgements[Judgement.PROBE_AT_BOTTOM] = is_upside_down
    if not is_upside_down:
        judgements[Judgement.IS_CERVIX] = example.mask.any()
    if is_upside_down or example.canal is None:
        canal[:] = np.nan
    else:
        size_in_view = patient.cervix_size * VIEW_SIZE[0] / window.width
        judgements[Judgement.UTERUS_ON_RIGHT] = window.right @ screen.window.right < 0
        judgements[Judgement.INTERNAL_OS_SEEN] = is_seen(canal[0], scanned.passed, size_in_view)
        judgements[Judgement.EXTERNAL_OS_SEEN] = is_seen(canal[-1], scanned.passed, size_in_view)
        judgements[Judgement.IS_OPEN] = patient.is_open
    return View(normalise(scanned.pixels), mask, example.labelled, canal, judgements)


def _random_patient(example: Example, rng: np.random.Generator) -> _Patient:
    if example.canal is None:
        # Other anatomy is warped and looked at closely too, or either would give a cervix away.
        anywhere = (_TYPICAL_CANAL + rng.normal(0, 0.04, (2, 2))) * example.size
        return _Patient(example, None, _random_warp(anywhere, rng), anywhere, 0.0)
    warp = _random_warp(example.canal, rng)
    if rng.random() < _OWN_ANATOMY_PROBABILITY:
        canal = warp.destination(curves.resample(example.canal, _WARPED_POINTS))
        return _Patient(example, None, warp, canal, example.lip_thickness)
    deformation = Deformation.random(rng) if _is_long_and_closed(example) else Deformation()
    canal = warp.destination(deformation.canal(example.canal))
    return _Patient(example, deformation, warp, canal, example.lip_thickness * deformation.posterior)


def _random_warp(canal: Array, rng: np.random.Generator) -> Warp:
    return Warp.random(canal, rng) if rng.random() < _WARP_PROBABILITY else Warp()


def _random_window(screen: Screen, patient: _Patient, rng: np.random.Generator) -> Window:
    if rng.random() < _CLOSE_UP_PROBABILITY:
        window = screen.random_close_up(patient.canal, patient.lip_thickness, rng)
        return window.mirrored() if rng.random() < _MIRRORED_CLOSE_UP_PROBABILITY else window
    window = screen.window.mirrored() if rng.random() < 0.5 else screen.window
    return window.upside_down() if rng.random() < _UPSIDE_DOWN_PROBABILITY else window


def _drawn(
    patient: _Patient, x: Array, y: Array, donor: Example | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Her echoes and mask, from these positions in the example."""
    example = patient.example
    if patient.deformation is None or example.canal is None:
        return example.sample(x, y)
    deformed = patient.deformation.apply(example, x, y, rng)
    if donor and donor.canal is not None:
        borrow_surroundings(deformed, example.canal, donor, rng)
    add_structures(deformed, rng)
    return deformed.echoes, deformed.mask


def _is_long_and_closed(example: Example) -> bool:
    assert example.canal is not None
    is_long = curves.length(example.canal) > _MIN_LENGTH_TO_DEFORM * example.size[0]
    is_closed = np.mean(example.mask[::4, ::4] == CANAL) < _MAX_LUMEN_TO_DEFORM
    return bool(is_long and is_closed and not example.is_open)
