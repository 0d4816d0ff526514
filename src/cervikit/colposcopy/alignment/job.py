"""Align one sequence, measure its whitening, and write its folder."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.colposcopy import pictures
from cervikit.colposcopy.alignment import times as timing
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.photo import Photo, as_rgb, size_of
from cervikit.colposcopy.quality.light import WHITE, light_of
from cervikit.colposcopy.quality.writing import PAPERWORK, is_paperwork
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.methods import Fields, distance_between, paper_fields
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.registration.reference import ALIGNED, UNALIGNED, Reference
from cervikit.colposcopy.segmentation import Segmenter, cervix_mask
from cervikit.colposcopy.sequence import Sequence, Shot, hash_if_readable
from cervikit.colposcopy.whitening.colour import Colour, measure_colour
from cervikit.colposcopy.whitening.curves import CERVIX_MASK, STACK
from cervikit.colposcopy.whitening.recorder import UNKNOWN_LIGHT, Recorder, Whitening
from cervikit.colposcopy.whitening.regions import CERVIX, Regions, check_fits
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import hash_json, write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.images.nrrd import encode_plane
from cervikit.core.images.readers import Frame
from cervikit.core.runs.batch import explain
from cervikit.core.runs.matching import FileIndex
from cervikit.core.runs.records import FAILED
from cervikit.core.runs.workers import in_threads

Row = dict[str, Any]
REFERENCE = "reference"
DONE = "done"  # the status of a sequence that has results
FRAME_FILES = ("aligned/*.png", "valid/*.png", "fields/*.nrrd")
_LEAST_TOPS = {"peak": 20, "time_to_peak": 1, "area": 20, "decay": 0.01}
_MAX_DISAGREEMENT = 0.01  # of the frame's width, between the paper's field and the default's
_OF_THE_DEFAULTS_FIELD = ("matched", "likeness", "zoom", "in_view")


@dataclass(frozen=True)
class Networks:
    segmenter: Segmenter
    matcher: Matcher
    paper: PaperNetwork | None


@dataclass(frozen=True)
class Plan:
    """A sequence, with what the user gave for it alone: its photos' times by name, and its regions."""

    sequence: Sequence
    listed_times: Mapping[str, float] = field(default_factory=dict)
    regions: Regions = field(default_factory=dict)

    def region_hashes(self) -> dict[str, str]:
        return {
            name: sha256(repr(mask.shape).encode() + mask.tobytes()).hexdigest() for name, mask in self.regions.items()
        }

    @property
    def name(self) -> str:
        return self.sequence.name

    @property
    def files(self) -> list[Path]:
        return [source.path for source in self.sequence.files]

    @property
    def options(self) -> object:
        return {
            "files": [source.name for source in self.sequence.files],
            "times": self.listed_times,
            "regions": self.region_hashes(),
        }

    @cached_property
    def file_hashes(self) -> dict[str, str]:
        return {source.name: hash_if_readable(source.path) for source in self.sequence.files}

    def content_hash(self) -> str:
        return hash_json(list(self.file_hashes.values()))


@dataclass
class _Done:
    """One frame's results. `stamp_s` is its time in the video, or on the camera's clock."""

    row: Row
    files: dict[str, bytes] = field(default_factory=dict)
    colour: Colour | None = None
    pair: Array | None = None
    stamp_s: float | None = None


def find_reference(sequence: Sequence, options: Options) -> Shot:
    """The chosen frame, or the first that can be read and is no paperwork; failing that, one that shows why."""
    wanted = options.reference
    if isinstance(wanted, str) and not sequence.multi_frame:
        names = [source.name for source in sequence.files]
        wanted = names.index(name) if (name := FileIndex(names).find(wanted, "--reference")) else wanted
    wanted = int(wanted) if isinstance(wanted, str) and wanted.isdecimal() else wanted
    if wanted is None:
        usable = (shot for shot in sequence.shots() if shot.frame and _may_be_tissue(shot.frame))
        unreadable = (shot for shot in sequence.shots() if not shot.frame)
        return next(usable, None) or next(unreadable, None) or next(sequence.shots())
    if isinstance(wanted, int) and not sequence.multi_frame and 0 <= wanted < len(sequence):
        return sequence.photo(wanted)
    found = next((shot for shot in sequence.shots() if shot.number == wanted), None) if sequence.multi_frame else None
    if found is None:
        raise CervikitError(f"the sequence has no frame {wanted} to be the reference")
    return found


def _may_be_tissue(frame: Frame) -> bool:
    try:
        return not is_paperwork(as_rgb(frame.image().pixels))
    except CervikitError:  # such as a thumbnail, which is reported when its turn comes
        return False


@dataclass(frozen=True)
class ReferenceFrame:
    """`pixels` are the whole frame, as 8-bit RGB."""

    shot: Shot
    pixels: Array
    photo: Photo


def open_reference(plan: Plan, options: Options) -> ReferenceFrame:
    """Raises CervikitError for whatever would make the whole sequence fail, and Refusal for paperwork."""
    shot = find_reference(plan.sequence, options)
    if shot.frame is None:
        only_file = len(plan.sequence) == 1
        raise CervikitError(shot.reason if only_file else f"its reference, {shot.file}, failed: {shot.reason}")
    pixels = as_rgb(shot.frame.image().pixels)
    photo = Photo.of(pixels, shot.frame.pixel_aspect)
    if is_paperwork(pixels):
        if options.reference is None:
            raise Refusal(PAPERWORK)
        raise CervikitError(f"its reference, {shot.file}, is a photo of writing")
    for name, mask in plan.regions.items():
        check_fits(mask, photo.size, f"the region {name}")
    return ReferenceFrame(shot, pixels, photo)


class SequenceJob:
    """Raises CervikitError if the sequence has no usable reference. `outputs` are below the run folder."""

    def __init__(self, plan: Plan, out: Path, options: Options, networks: Networks) -> None:
        self._sequence = plan.sequence
        self._listed_times = plan.listed_times
        self._out = out
        self._options = options
        self._networks = networks
        opened = open_reference(plan, options)
        self._shot = opened.shot
        self._pixels = opened.pixels
        self._reference = Reference(opened.photo, segmenter=networks.segmenter, matcher=networks.matcher)
        self._background = pictures.thumbnail(self._pixels, self._reference.probabilities, opened.photo.pixel_aspect)
        self._regions = {CERVIX: cervix_mask(self._reference.probabilities, opened.photo.size)} | plan.regions
        self.outputs: list[str] = []

    def run(self, threads: int, advance: Callable[[], None]) -> Row:
        """The sequence's record: its frames, curves, regions and how they were made."""
        rows = []
        stamps = {}
        animation = pictures.Animation()
        with closing(Recorder(self._out / self._sequence.name)) as recorder:
            for done in in_threads(self._process, self._shots(), threads):
                self._write(done.files)
                rows.append(done.row)
                stamps[done.row["frame"]] = done.stamp_s
                if done.colour:
                    recorder.add(done.row["frame"], done.colour)
                if done.pair is not None:
                    animation.add(done.pair)
                advance()
            times = self._set_times(rows, stamps)
            self._write({CERVIX_MASK: encode_png(self._regions[CERVIX])})
            self._write({"animation.jpg": pictures.encode_jpeg(np.vstack(animation.frames))})
            found = {
                "frames": rows,
                "reference": self._shot.number,
                "times_from": times.source if times else None,
                "every": self._options.every,
                "curves": [],
                "regions": [],
                "animation": [len(animation.frames), *size_of(animation.frames[0])],
                "size": size_of(self._pixels),
                "pixel_aspect": self._reference.photo.pixel_aspect,
            }
            try:
                return found | self._save(self._whitening(recorder, rows, times))
            except Refusal as refusal:
                return found | {"no_whitening": str(refusal)}

    def _set_times(self, rows: list[Row], stamps: Mapping[int, float | None]) -> timing.Times | None:
        if self._sequence.multi_frame:
            source = timing.FROM_FILE
        else:
            source = timing.FROM_DICOM if self._sequence.dicom_stills else timing.FROM_EXIF
        # A stray picture without a time must not cost the others theirs.
        needed = [row["frame"] for row in rows if row["status"] in (REFERENCE, ALIGNED)]
        own = timing.own_times(stamps, needed, source)
        files = {row["frame"]: row["file"] for row in rows}
        times = timing.choose_times(files, own, self._listed_times, self._options)
        for row in rows:
            row["time_s"] = times.seconds.get(row["frame"]) if times else None
            row["own_time_s"] = own.seconds.get(row["frame"]) if own else None
        return times

    def _shots(self) -> Iterator[Callable[[], Shot]]:
        """Photos are decoded by the threads; a video can only be read in order."""
        if not self._sequence.multi_frame:
            yield from (partial(self._sequence.photo, number) for number in range(len(self._sequence)))
            return
        passed = False
        for shot in self._sequence.shots(self._options.every):
            if not passed and shot.number > self._shot.number:
                yield partial(replace, self._shot)  # the sampling skipped it
            passed = shot.number >= self._shot.number
            yield partial(replace, shot)
        if not passed:
            yield partial(replace, self._shot)

    def _process(self, read: Callable[[], Shot]) -> _Done:
        shot = read()
        done = _Done({"file": shot.file, "frame": shot.number, "status": FAILED, "reason": shot.reason})
        if shot.frame:
            done.stamp_s = shot.frame.time_s if self._sequence.multi_frame else shot.frame.taken_s
            try:
                self._align(shot, done)
            except Exception as error:
                return _Done(done.row | {"status": FAILED, "reason": explain(error).reason}, stamp_s=done.stamp_s)
        return done

    def _align(self, shot: Shot, done: _Done) -> None:
        assert shot.frame
        row = done.row
        pixels = shot.frame.image().pixels
        rgb = as_rgb(pixels)
        # Sixteen bits are analysed as eight, and kept whole in the aligned frame.
        deep = shot.frame.values.dtype == np.uint16 and shot.frame.values.shape == pixels.shape
        stored = shot.frame.values if deep else pixels
        if shot.number == self._shot.number:
            photo = self._reference.photo
            chances = self._reference.probabilities
            row |= {"status": REFERENCE, "light": light_of(photo, photo)}
            colours = ("red", "green", "blue") if self._options.method == "paper" else ("",)
            fields = Fields(dict.fromkeys(colours, Field.identity(photo.size))) if self._options.fields else None
            main = None
            aligned = stored
            valid = np.ones(pixels.shape[:2], bool)
        else:
            photo = Photo.of(rgb, shot.frame.pixel_aspect)
            fields = self._find_fields(photo, rgb, row)
            if fields is None:
                return
            chances = self._networks.segmenter.probabilities(photo)
            main = fields.main
            aligned, valid = fields.warp(stored)
        done.files = {
            f"aligned/{shot.stem}.png": encode_png(aligned),
            f"valid/{shot.stem}.png": encode_png(valid.view(np.uint8) * 255),
        }
        if fields and self._options.fields:
            for colour, part in fields.by_colour.items():
                done.files[f"fields/{shot.stem}{colour and '_'}{colour}.nrrd"] = encode_plane(part.displacement)
        small = pictures.thumbnail(rgb, chances, photo.pixel_aspect)
        done.pair = pictures.before_and_after(small, main, size_of(self._background))
        if row["light"] == WHITE:
            done.colour = measure_colour(photo, chances, main, self._reference.photo)
        row |= {"in_curves": done.colour is not None, "output": shot.stem}

    def _find_fields(self, photo: Photo, rgb: Array, row: Row) -> Fields | None:
        """Gives the `row` its status and quality. There are no fields for a frame that is unaligned."""
        alignment = self._reference.align(photo)
        row |= {"status": alignment.status, "reason": alignment.reason} | alignment.quality
        if alignment.field is None:
            if is_paperwork(rgb):
                row["reason"] = PAPERWORK
            return None
        if not self._networks.paper:
            return Fields({"": alignment.field})
        # The paper's network answers for any pair. The default's field, which was checked, shows how far off it is.
        fields = paper_fields(self._networks.paper, self._options.method, self._pixels, rgb)
        distance = distance_between(fields, alignment.field, self._regions[CERVIX])
        row |= dict.fromkeys(_OF_THE_DEFAULTS_FIELD) | {"from_default_px": round(distance, 1)}
        if distance > _MAX_DISAGREEMENT * photo.size[0]:
            reason = f"the paper's network leaves it {distance:.0f} pixels off; the default method can align it"
            row |= {"status": UNALIGNED, "reason": reason}
            return None
        return fields

    def _whitening(self, recorder: Recorder, rows: list[Row], times: timing.Times | None) -> Whitening:
        if not self._reference.shows_cervix:
            raise Refusal("no cervix was found in the reference")
        usable = {row["frame"] for row in rows if row.get("in_curves")}
        timeline = timing.lay_out([row["frame"] for row in rows], usable, times, self._options)
        whitening = recorder.analyse(timeline, self._regions, fixed_light=self._options.fixed_light)
        for row in rows:
            if row["frame"] in whitening.in_unknown_light:
                row |= {"in_curves": False, "reason": f"no whitening: {UNKNOWN_LIGHT}"}
        return whitening

    def _save(self, whitening: Whitening) -> Row:
        self.outputs.append(f"{self._sequence.name}/{STACK}")
        files, tops = {"curves.svg": pictures.draw_curves(whitening.curves, whitening.method).encode()}, {}
        duration = max(row["time"] for row in whitening.curves)
        for name, values in whitening.maps.items():
            least = {"time_to_peak": duration, "area": 10 * duration}.get(name, 0) or _LEAST_TOPS[name]
            files[f"maps/{name}.jpg"], tops[name] = pictures.draw_map(values, self._background, least)
            files[f"maps/{name}.nrrd"] = encode_plane(values, np.divide(size_of(self._pixels), size_of(values)))
        self._write(files)
        return {"curves": whitening.curves, "regions": whitening.regions, "tops": tops} | whitening.method

    def _write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            self.outputs.append(f"{self._sequence.name}/{name}")
            write_atomically(self._out / self.outputs[-1], content)
