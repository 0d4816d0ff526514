"""The work on one sequence: align its frames and time them, and then have it measured."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from cervikit.colposcopy.alignment.folder import SequenceFolder
from cervikit.colposcopy.alignment.frames import FrameAligner, SeenFrame
from cervikit.colposcopy.alignment.groundwork import GROUNDWORK, Groundwork
from cervikit.colposcopy.alignment.measuring import CHOOSE_ANOTHER, measure_sequence, out_of_curves
from cervikit.colposcopy.alignment.networks import Networks
from cervikit.colposcopy.alignment.notes import notes_on
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.alignment.reference_frame import open_reference
from cervikit.colposcopy.alignment.results import DONE, SequenceResult
from cervikit.colposcopy.alignment.strangers import settle_strangers
from cervikit.colposcopy.alignment.times import Timing, time_frames
from cervikit.colposcopy.external_os import find_os
from cervikit.colposcopy.photo import resized
from cervikit.colposcopy.pictures.animation import Animation
from cervikit.colposcopy.quality.content import Content
from cervikit.colposcopy.quality.focus import blurred_frames
from cervikit.colposcopy.quality.view import View
from cervikit.colposcopy.registration.reference import ALIGNED, UNALIGNED
from cervikit.colposcopy.review.store import digest_of
from cervikit.colposcopy.sequence import Shot
from cervikit.colposcopy.whitening.colour import grid_of
from cervikit.colposcopy.whitening.curves import on_grid
from cervikit.colposcopy.whitening.exam import Exam
from cervikit.colposcopy.whitening.store import COLOURS, ColourStore
from cervikit.colposcopy.whitening.swab import offered_acid_time
from cervikit.colposcopy.whitening.timeline import Timeline, lay_out
from cervikit.core.errors import Refusal
from cervikit.core.runs.batch import Worker
from cervikit.core.runs.workers import in_threads

_BLURRED = "it is far more blurred than the sharpest frames, and blur would pass for whitening"


class SequenceJob:
    """Making one opens the sequence's reference, and raises CervikitError if there is no usable one."""

    def __init__(self, plan: Plan, folder: SequenceFolder, options: Options, networks: Networks) -> None:
        self._plan = plan
        self._folder = folder
        self._options = plan.options_in(options)
        self._networks = networks
        self._reference = open_reference(plan, options, networks)
        self._aligner = FrameAligner(self._reference, options, networks)

    def run(self, worker: Worker, notes: list[str]) -> SequenceResult:
        """Fill the sequence's folder. `notes` go at the top of its report."""
        self._folder.begin()
        groundwork = self._lay_groundwork(worker, notes)
        self._folder.write({GROUNDWORK: groundwork.encode()})
        digest = groundwork.aligned.reference_digest
        review = next((review for review in self._plan.reviews if review.reference_digest == digest), None)
        result = measure_sequence(groundwork, review, self._reference.pixels, self._folder)
        self._folder.finish(result, notes)
        return result

    def _lay_groundwork(self, worker: Worker, notes: list[str]) -> Groundwork:
        reference = self._reference
        probabilities = reference.prepared.probabilities
        grid = grid_of(reference.photo)
        self._folder.write({COLOURS: b""})
        colours = ColourStore(self._folder.path, grid)
        animation = Animation()
        frames = self._align_frames(worker, colours, animation)
        frames = self._set_strangers_aside(_set_blurred_aside(frames))
        timing = time_frames(frames, self._plan, self._options)
        aligned = SequenceResult(
            name=self._plan.name,
            status=DONE,
            frames=[timing.timed(frame.result) for frame in frames],
            file_hashes=self._plan.file_hashes,
            method=self._options.method,
            reference=reference.shot.number,
            size=reference.photo.size,
            pixel_aspect=reference.photo.pixel_aspect,
            every=self._span_s(timing),
            best_frame=_best_frame(frames),
            swab_s=offered_acid_time(timing.exam),
            notes=notes_on(frames, timing.exam, reference.shot.number, self._plan, self._options),
            times_from=timing.source,
            animation=animation.layout,
            os=find_os(reference.photo, probabilities) if reference.shows_cervix else None,
            reference_digest=digest_of(reference.pixels),
            reference_file_hash=self._plan.file_hashes[reference.shot.file],
        )
        return Groundwork(
            aligned=aligned,
            shows_cervix=reference.shows_cervix,
            probabilities=probabilities,
            picture=resized(reference.photo.pixels, grid),
            regions={name: on_grid(mask, grid) for name, mask in self._plan.regions.items()},
            timeline=self._timeline(aligned, timing.exam),
            coloured_frames=colours.frames,
            fixed_light=self._options.fixed_light,
            notes=notes,
        )

    def _align_frames(self, worker: Worker, colours: ColourStore, animation: Animation) -> list[SeenFrame]:
        """Each frame's pixels go to disk as soon as it is done, so that memory does not grow with a video."""
        frames = []
        for frame in in_threads(lambda read: self._aligner.process(read()), self._readers(), worker.threads):
            frames.append(frame.seen)
            self._folder.write(frame.files)
            if frame.tissue is not None:
                colours.add(frame.seen.result.frame, frame.tissue)
            if frame.before_and_after is not None:
                animation.add(frame.before_and_after)
            if worker.advance:
                worker.advance()
        self._folder.write({"animation.jpg": animation.jpeg()})
        return frames

    def _readers(self) -> Iterator[Callable[[], Shot]]:
        """A function that gives each frame. Photos are decoded by the threads; a video can only be read in order."""
        sequence = self._plan.sequence
        if sequence.multi_frame:
            sampling = self._options.sampling
            if sampling and self._options.reference is None:
                sampling = replace(sampling, favourite=self._reference.shot.number)
            shots = _including(self._reference.shot, sequence.shots(sampling))
            return map(_already_read, shots)
        reference = self._reference.shot
        return (
            _already_read(reference) if number == reference.number else partial(sequence.photo, number)
            for number in range(len(sequence))
        )

    def _span_s(self, timing: Timing) -> float | None:
        """None unless it is a video with times to thin it by."""
        sampling = self._options.sampling
        has_times = bool(timing.own_seconds or self._options.interval)
        return sampling.span_s if sampling and has_times and self._plan.sequence.multi_frame else None

    def _set_strangers_aside(self, frames: list[SeenFrame]) -> list[SeenFrame]:
        exam = time_frames(frames, self._plan, self._options).exam
        return settle_strangers(frames, exam, self._plan.sequence, self._options.baseline, self._networks)

    def _timeline(self, aligned: SequenceResult, exam: Exam) -> Timeline | Refusal:
        """Or why there can be no curves: the reference, the baseline or the frames' order."""
        is_odd_one_out = aligned.count(ALIGNED) == 0 and aligned.count(UNALIGNED) > 1
        if is_odd_one_out and self._options.method == "default":
            return Refusal(f"fewer than two frames are aligned, so the reference may be no use; {CHOOSE_ANOTHER}")
        try:
            return lay_out(exam, baseline=self._options.baseline, acid_time=self._options.acid_time)
        except Refusal as refusal:
            return refusal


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


def _usable_views(frames: list[SeenFrame]) -> dict[int, View]:
    return {frame.result.frame: frame.view for frame in frames if frame.view and frame.content is Content.USABLE}


def _best_frame(frames: list[SeenFrame]) -> int | None:
    """The earliest of equals. The reference has all of its cervix in view."""
    in_view = {frame.result.frame: frame.result.in_view or 1.0 for frame in frames}
    merits = {number: view.merit * in_view[number] for number, view in _usable_views(frames).items()}
    return max(merits, key=merits.__getitem__, default=None)


def _set_blurred_aside(frames: list[SeenFrame]) -> list[SeenFrame]:
    sharpness = {number: view.sharpness for number, view in _usable_views(frames).items()}
    blurred = blurred_frames(sharpness)
    return [_spoiled_by_blur(frame) if frame.result.frame in blurred else frame for frame in frames]


def _spoiled_by_blur(frame: SeenFrame) -> SeenFrame:
    return replace(frame, result=out_of_curves(frame.result, _BLURRED), content=Content.SPOILED)
