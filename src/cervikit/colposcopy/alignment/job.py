"""The work on one sequence: align its frames, time them, and measure the whitening."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from cervikit.colposcopy.alignment.folder import SequenceFolder
from cervikit.colposcopy.alignment.frames import FrameAligner, Networks, SeenFrame
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.alignment.reference_frame import open_reference
from cervikit.colposcopy.alignment.results import DONE, FrameResult, SequenceResult
from cervikit.colposcopy.alignment.times import time_frames
from cervikit.colposcopy.pictures.animation import Animation
from cervikit.colposcopy.quality.content import Content
from cervikit.colposcopy.quality.focus import blurred_frames
from cervikit.colposcopy.registration.reference import ALIGNED, UNALIGNED
from cervikit.colposcopy.sequence import Shot
from cervikit.colposcopy.whitening.analysis import UNKNOWN_LIGHT, Analysis, analyse
from cervikit.colposcopy.whitening.colour import grid_of
from cervikit.colposcopy.whitening.curves import CERVIX_MASK
from cervikit.colposcopy.whitening.regions import CERVIX
from cervikit.colposcopy.whitening.store import ColourStore
from cervikit.colposcopy.whitening.timeline import Exam, lay_out
from cervikit.core.errors import Refusal
from cervikit.core.images.image import encode_png
from cervikit.core.runs.batch import Worker
from cervikit.core.runs.workers import in_threads

_BLURRED = "it is far more blurred than the sharpest frames, and blur would pass for whitening"
_CHOOSE_ANOTHER = "choose another with --reference"


class SequenceJob:
    """Making one opens the sequence's reference, and raises CervikitError if there is no usable one."""

    def __init__(self, plan: Plan, folder: SequenceFolder, options: Options, networks: Networks) -> None:
        self._plan = plan
        self._folder = folder
        self._options = options
        self._reference = open_reference(plan, options)
        self._aligner = FrameAligner(self._reference, options, networks)

    def run(self, worker: Worker, notes: list[str]) -> SequenceResult:
        """Fill the sequence's folder. `notes` go at the top of its report."""
        self._folder.begin()
        with closing(ColourStore(self._folder.path, grid_of(self._reference.photo))) as colours:
            animation = Animation()
            frames = self._align_frames(worker, colours, animation)
            frames = _set_blurred_aside(frames)
            timing = time_frames(frames, self._plan, self._options)
            result = SequenceResult(
                name=self._plan.name,
                status=DONE,
                frames=[timing.timed(frame.result) for frame in frames],
                file_hashes=self._plan.file_hashes,
                reference=self._reference.shot.number,
                size=self._reference.photo.size,
                pixel_aspect=self._reference.photo.pixel_aspect,
                every=self._options.every,
                times_from=timing.source,
                animation=animation.layout,
            )
            try:
                self._check_reference(result)
                result = self._with_whitening(result, self._measure_whitening(colours, timing.exam))
            except Refusal as refusal:
                result = replace(result, no_whitening=str(refusal))
        self._folder.finish(result, notes)
        return result

    def _align_frames(self, worker: Worker, colours: ColourStore, animation: Animation) -> list[SeenFrame]:
        """Each frame's pixels go to disk as soon as it is done, so that memory does not grow with a video."""
        frames = []
        for frame in in_threads(lambda read: self._aligner.process(read()), self._readers(), worker.threads):
            frames.append(frame.seen)
            self._folder.write(frame.files)
            if frame.colour is not None:
                colours.add(frame.seen.result.frame, frame.colour)
            if frame.before_and_after is not None:
                animation.add(frame.before_and_after)
            if worker.advance:
                worker.advance()
        self._folder.write({CERVIX_MASK: encode_png(self._aligner.cervix), "animation.jpg": animation.jpeg()})
        return frames

    def _readers(self) -> Iterator[Callable[[], Shot]]:
        """A function that gives each frame. Photos are decoded by the threads; a video can only be read in order."""
        sequence = self._plan.sequence
        if sequence.multi_frame:
            shots = _including(self._reference.shot, sequence.shots(self._options.every))
            return map(_already_read, shots)
        return (partial(sequence.photo, number) for number in range(len(sequence)))

    def _check_reference(self, result: SequenceResult) -> None:
        """Raises Refusal if it is the reference that keeps the sequence from having curves."""
        if not self._aligner.shows_cervix:
            raise Refusal(f"no cervix was found in the reference; {_CHOOSE_ANOTHER}")
        is_odd_one_out = result.count(ALIGNED) == 0 and result.count(UNALIGNED) > 1
        if is_odd_one_out and self._options.method == "default":
            raise Refusal(f"fewer than two frames are aligned, so the reference may be no use; {_CHOOSE_ANOTHER}")

    def _measure_whitening(self, colours: ColourStore, exam: Exam) -> Analysis:
        """Raises Refusal if the baseline, the frames' order or the light's colour is unknown."""
        timeline = lay_out(exam, baseline=self._options.baseline, acid_time=self._options.acid_time)
        regions = {CERVIX: self._aligner.cervix} | self._plan.regions
        return analyse(colours, timeline, regions, self._folder.path, fixed_light=self._options.fixed_light)

    def _with_whitening(self, result: SequenceResult, analysis: Analysis) -> SequenceResult:
        map_tops = self._folder.write_whitening(analysis, self._aligner.thumbnail, self._reference.photo.size)
        frames = [
            _out_of_curves(frame, UNKNOWN_LIGHT) if frame.frame in analysis.in_unknown_light else frame
            for frame in result.frames
        ]
        return replace(result, frames=frames, whitening=analysis.whitening, map_tops=map_tops)


def _including(reference: Shot, shots: Iterator[Shot]) -> Iterator[Shot]:
    """The shots, with the reference in its place even if the sampling skipped it."""
    is_due = True
    for shot in shots:
        if is_due and shot.number >= reference.number:
            is_due = False
            if shot.number > reference.number:
                yield reference
        yield shot
    if is_due:
        yield reference


def _already_read(shot: Shot) -> Callable[[], Shot]:
    return lambda: shot


def _set_blurred_aside(frames: list[SeenFrame]) -> list[SeenFrame]:
    sharpness = {frame.result.frame: frame.sharpness for frame in frames if frame.sharpness is not None}
    blurred = blurred_frames(sharpness)
    return [_spoiled_by_blur(frame) if frame.result.frame in blurred else frame for frame in frames]


def _spoiled_by_blur(frame: SeenFrame) -> SeenFrame:
    return replace(frame, result=_out_of_curves(frame.result, _BLURRED), content=Content.SPOILED)


def _out_of_curves(frame: FrameResult, reason: str) -> FrameResult:
    return replace(frame, in_curves=False, reason=f"no whitening: {reason}")
