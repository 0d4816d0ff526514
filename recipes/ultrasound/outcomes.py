"""What each fold's model makes of the frames that it never saw, as they are and altered."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from frames import DRAWN, NO_CERVIX, Frame
from trials import CHANGES, hidden, trials_of, turned

from cervikit.core.arrays import Array
from cervikit.ultrasound import Model, measure_image
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.segmentation.model import Calibration

# As shares of the unaltered canal's length.
MAX_OS_ERROR_IN_PLACE = 0.15  # about 4.5 mm
GROSS_OS_ERROR = 0.3
GROSS_LENGTH_ERROR = 0.25
TURNS = (-16, -8, 8, 16)  # degrees
ALTERED_PER_PATIENT = 6  # drawn frames, so that the radiologist's two scans do not outweigh the rest
TURNED_PER_PATIENT = 6
CHANGED_PER_PATIENT = 2
UNALTERED = "unaltered"
# Refuses nothing, and gives each doubt in pixels as its uncertainty.
NEUTRAL = Calibration(error_per_doubt=1, refuse_above=np.inf)


@dataclass(frozen=True)
class Outcome:
    """Distances are in pixels. They are NaN after a refusal, or where there is no reference."""

    kind: str
    frame: Frame
    reason: str
    length: float
    doubt: float
    doubt_px: float
    true_length: float
    reference_length: float  # of the unaltered canal, or of the trial's if that is longer
    os_error: float  # of the worse os

    @property
    def error(self) -> float:
        return self.length - self.true_length

    @property
    def is_gross(self) -> bool:
        os_is_far = self.os_error > GROSS_OS_ERROR * self.reference_length
        length_is_far = abs(self.error) > GROSS_LENGTH_ERROR * self.reference_length
        return bool(os_is_far or length_is_far)

    @property
    def ora_in_place(self) -> bool:
        return bool(self.os_error <= MAX_OS_ERROR_IN_PLACE * self.reference_length)


def outcomes_of(work: Path, frames: list[Frame]) -> list[Outcome]:
    """`frames` are all those of one patient."""
    model = Model(work / frames[0].fold, threads=1)
    model.calibration = NEUTRAL
    rng = np.random.default_rng(list(frames[0].patient.encode()))
    outcomes = []

    def measure(kind: str, frame: Frame, pixels: Array, trace: Array | None = None, unaltered: float = 0) -> None:
        result = measure_image(pixels, model=model)
        true_length = np.nan if trace is None else curves.length(trace)
        is_comparable = trace is not None and result.trace is not None
        outcome = Outcome(
            kind,
            frame,
            result.reason,
            length=np.nan if result.length_px is None else result.length_px,
            doubt=result.confidence.doubt or np.nan,
            doubt_px=result.confidence.uncertainty_px or np.nan,
            true_length=true_length,
            reference_length=max(true_length, unaltered),
            os_error=curves.norm(result.trace[[0, -1]] - trace[[0, -1]]).max() if is_comparable else np.nan,
        )
        outcomes.append(outcome)

    for frame in frames:
        measure(UNALTERED, frame, frame.pixels(), frame.trace() if frame.labeller in DRAWN else None)
    if frames[0].labeller == NO_CERVIX:
        return outcomes
    for frame in evenly([frame for frame in frames if frame.labeller in DRAWN], ALTERED_PER_PATIENT):
        pixels = frame.pixels()
        trace = frame.trace()
        trials = [*hidden(pixels, trace, rng), *(trials_of(pixels, trace, rng) if frame.is_fugc else ())]
        for trial in trials:
            measure(trial.kind, frame, trial.pixels, trial.trace, curves.length(trace))
    for frame in evenly(frames, TURNED_PER_PATIENT):
        for degrees in TURNS:
            measure("turned", frame, turned(frame.pixels(), degrees))
    for frame in evenly(frames, CHANGED_PER_PATIENT):
        for name, change in CHANGES.items():
            measure(name, frame, change.apply(frame.pixels()))
    return outcomes


def evenly(frames: list[Frame], count: int) -> list[Frame]:
    indices = np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)
    return [frames[index] for index in indices]
