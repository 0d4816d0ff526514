"""Measure a stretch of a cine: screen its frames, measure the best few in full, and follow those through the rest.

Neighbouring frames are nearly the same picture, so measuring each in full would mostly repeat the work.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import Image
from cervikit.core.runs.workers import in_threads
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.measurement.from_image import measure_image, of_whole_image, with_picture
from cervikit.ultrasound.measurement.from_survey import first_doubt, is_promising, measure_survey, survey_fully
from cervikit.ultrasound.measurement.pane import find_panes
from cervikit.ultrasound.measurement.result import Measurement
from cervikit.ultrasound.measurement.tracking import Tracked, carry
from cervikit.ultrasound.segmentation.canal_network import CanalNetwork, Judgement
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.segmentation.survey import Survey

FRAMES_IN_A_STRETCH = 32
SCREENED_IN_A_STRETCH = 8
MEASURED_IN_A_STRETCH = 3  # in full
_SCREENED_AFTER_CHANGES = 2
_SUDDEN_CHANGE = 0.15
NOT_AMONG_BEST = (
    "only the best frames of a cine are measured, and those that match them; save this one as a still to measure it"
)


class Stretch:
    """Consecutive frames of one cine. Nothing is computed until one is asked for, and any thread may ask."""

    def __init__(
        self, images: Sequence[Callable[[], Image]], first_frame: int, model: Model, uterus: Side | None, threads: int
    ) -> None:
        self._images = images
        self._first_frame = first_frame
        self._model = model
        self._uterus = uterus
        self._threads = threads
        self._lock = threading.Lock()
        self._is_screened = False
        self._frames: dict[int, Tracked] = {}
        self._in_full: dict[int, Measurement] = {}

    def measure(self, index: int) -> Measurement:
        """`index` counts from the stretch's first frame."""
        network = self._model.network
        if isinstance(network, CanalNetwork) and len(self._images) > MEASURED_IN_A_STRETCH:
            with self._lock:
                if not self._is_screened:
                    self._screen(network)
                    self._is_screened = True
        if index not in self._frames:
            return measure_image(self._images[index](), model=self._model, uterus=self._uterus)
        pane = self._frames[index].pane
        result = self._in_full.get(index) or self._followed(index)
        if result is None and self._is_whole_cine:
            return measure_image(pane.image, model=self._model, uterus=self._uterus)
        return of_whole_image(pane.image, [with_picture(pane, result or pane.refused(NOT_AMONG_BEST))])

    @property
    def _is_whole_cine(self) -> bool:
        """One so short takes little time, even if no two of its frames match."""
        return self._first_frame == 0 and len(self._images) < FRAMES_IN_A_STRETCH

    def _screen(self, network: CanalNetwork) -> None:
        tracked = in_threads(self._tracked, range(len(self._images)), self._threads)
        self._frames = {index: frame for index, frame in enumerate(tracked) if frame}
        stride = math.ceil(len(self._images) / SCREENED_IN_A_STRETCH)
        screened = sorted({*list(self._frames)[::stride], *self._after_sudden_changes()})

        def overview(index: int) -> Survey:
            return Survey.begin(network, self._frames[index].pane.echoes)

        surveys = dict(zip(screened, in_threads(overview, screened, self._threads), strict=True))

        def in_full(index: int) -> Measurement:
            survey = survey_fully(surveys[index], network)
            return measure_survey(self._frames[index].pane, survey, self._model.calibration, self._uterus)

        # A frame that is plainly no cervix costs nothing more to refuse with that reason.
        chosen = _best(surveys) + [index for index in screened if not is_promising(surveys[index])]
        self._in_full = dict(zip(chosen, in_threads(in_full, chosen, self._threads), strict=True))

    def _after_sudden_changes(self) -> list[int]:
        """What comes and goes between two evenly spaced frames would otherwise be missed."""
        frames = self._frames
        changes = {index: frames[index].change_from(frames[before]) for before, index in pairwise(frames)}
        sudden = [index for index, change in changes.items() if change > _SUDDEN_CHANGE]
        return sorted(sudden, key=lambda index: -changes[index])[:_SCREENED_AFTER_CHANGES]

    def _tracked(self, index: int) -> Tracked | None:
        """None for a split screen or a frame with a fault. Those are treated as stills, which gives their reason."""
        with suppress(CervikitError):
            image = self._images[index]()
            image.check_pixel_shape()
            panes = find_panes(image)
            if len(panes) == 1:
                return Tracked(panes[0])
        return None

    def _followed(self, index: int) -> Measurement | None:
        """From the nearest frame that was measured in full, and that this one matches."""
        for source in sorted(self._in_full, key=lambda source: abs(source - index)):
            result = self._in_full[source]
            if result.geometry and (carried := carry(result, self._frames[source], self._frames[index])):
                return replace(carried, followed_from_frame=self._first_frame + source)
        return None


def _best(surveys: dict[int, Survey]) -> list[int]:
    """The surest frame, the shortest one, since a cervix may shorten for a moment, and then the next surest."""
    promising = [index for index, survey in surveys.items() if is_promising(survey)]
    by_doubt = sorted(promising, key=lambda index: first_doubt(surveys[index]))
    by_length = sorted(promising, key=lambda index: _closed_length(surveys[index]))
    return list(dict.fromkeys([*by_doubt[:1], *by_length[:1], *by_doubt]))[:MEASURED_IN_A_STRETCH]


def _closed_length(survey: Survey) -> float:
    return 0.0 if survey.says(Judgement.IS_OPEN) > 0.5 else curves.length(survey.canal)
