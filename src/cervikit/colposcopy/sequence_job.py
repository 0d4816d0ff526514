"""Align one sequence, measure its whitening, and write its folder."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cervikit.colposcopy import pictures
from cervikit.colposcopy.colour import Colour, measure_colour
from cervikit.colposcopy.field import Field
from cervikit.colposcopy.light import WHITE, light_of
from cervikit.colposcopy.methods import Fields, paper_fields
from cervikit.colposcopy.networks import Matcher, PaperNetwork, Segmenter, cervix_mask
from cervikit.colposcopy.options import Options
from cervikit.colposcopy.photo import size_of
from cervikit.colposcopy.registration import ALIGNED, Reference, as_photo, as_rgb
from cervikit.colposcopy.sequences import Sequence, Shot
from cervikit.colposcopy.whitening import STACK, Recorder, Whitening
from cervikit.core.arrays import Array
from cervikit.core.batch import explain
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import write_atomically
from cervikit.core.image import encode_png
from cervikit.core.matching import FileIndex
from cervikit.core.nrrd import encode_plane
from cervikit.core.records import FAILED
from cervikit.core.workers import in_threads

Row = dict[str, Any]
REFERENCE = "reference"
FRAME_FILES = ("aligned/*.png", "valid/*.png", "fields/*.nrrd")
_LEAST_TOPS = {"peak": 20, "time_to_peak": 1, "area": 20, "decay": 0.01}
_MOST_DISAGREEMENT = 0.01  # of the width, between the paper's field and the default's


@dataclass(frozen=True)
class Networks:
    segmenter: Segmenter
    matcher: Matcher
    paper: PaperNetwork | None


@dataclass
class _Done:
    row: Row
    files: dict[str, bytes] = field(default_factory=dict)
    colour: Colour | None = None
    pair: Array | None = None
    taken_s: float | None = None


def find_reference(sequence: Sequence, options: Options) -> Shot:
    """The chosen frame, or the first that can be read; failing that, the first with its reason."""
    wanted = options.reference
    if isinstance(wanted, str) and not sequence.multi_frame:
        names = [source.name for source in sequence.files]
        wanted = names.index(name) if (name := FileIndex(names).find(wanted, "--reference")) else wanted
    wanted = int(wanted) if isinstance(wanted, str) and wanted.isdecimal() else wanted
    if wanted is None:
        return next((shot for shot in sequence.shots() if shot.frame), None) or next(sequence.shots())
    if isinstance(wanted, int) and not sequence.multi_frame and 0 <= wanted < len(sequence):
        return sequence.photo(wanted)
    found = next((shot for shot in sequence.shots() if shot.number == wanted), None) if sequence.multi_frame else None
    if found is None:
        raise CervikitError(f"the sequence has no frame {wanted} to be the reference")
    return found


class SequenceJob:
    """Raises CervikitError if the sequence has no usable reference. `outputs` are below the run folder."""

    def __init__(
        self, sequence: Sequence, out: Path, options: Options, networks: Networks, regions: Mapping[str, Array]
    ) -> None:
        self._sequence, self._out, self._options, self._networks = sequence, out, options, networks
        self._shot = find_reference(sequence, options)
        if self._shot.frame is None:
            raise CervikitError(
                self._shot.reason
                if len(sequence) == 1
                else f"its reference, {self._shot.file}, failed: {self._shot.reason}"
            )
        self._pixels = as_rgb(self._shot.frame.image().pixels)
        self._reference = Reference(self._pixels, segmenter=networks.segmenter, matcher=networks.matcher)
        self._background = pictures.thumbnail(self._pixels, self._reference.chances)
        size = size_of(self._pixels)
        for name, mask in regions.items():
            if size_of(mask) != size:
                raise CervikitError(
                    f"the region {name} is {mask.shape[1]} × {mask.shape[0]}, "
                    f"but the reference is {size[0]} × {size[1]}"
                )
        self._regions = {"cervix": cervix_mask(self._reference.chances, size)} | dict(regions)
        self.outputs: list[str] = []

    def run(self, listed_times: Mapping[str, float], threads: int, advance: Callable[[], None]) -> Row:
        """The sequence's record: its frames, curves, regions and how they were made."""
        rows, taken, animation = [], [], pictures.Animation()
        with closing(Recorder(self._out / self._sequence.name)) as recorder:
            for done in in_threads(self._process, self._shots(), threads):
                self._write(done.files)
                rows.append(done.row)
                taken.append(done.taken_s)
                if done.colour:
                    recorder.add(done.row["frame"], done.colour)
                if done.pair is not None:
                    animation.add(done.pair)
                advance()
            source = _set_times(rows, taken, self._options.interval, listed_times)
            self._write(
                {
                    "cervix.png": encode_png(self._regions["cervix"]),
                    "animation.jpg": pictures.encode_jpeg(np.vstack(animation.frames)),
                }
            )
            found = {"frames": rows, "reference": self._shot.number, "times_from": source, "curves": [], "regions": []}
            found |= {
                "animation": [len(animation.frames), *size_of(animation.frames[0])],
                "size": size_of(self._pixels),
            }
            try:
                return found | self._save(self._whitening(recorder, rows, bool(source)))
            except Refusal as refusal:
                return found | {"no_whitening": str(refusal)}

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
        done = _Done({"file": shot.file, "frame": shot.number, "time_s": None, "status": FAILED, "reason": shot.reason})
        if shot.frame:
            done.row["time_s"], done.taken_s = shot.frame.time_s, shot.frame.taken_s
            try:
                self._align(shot, done)
            except Exception as error:
                return _Done(done.row | {"status": FAILED, "reason": explain(error).reason}, taken_s=done.taken_s)
        return done

    def _align(self, shot: Shot, done: _Done) -> None:
        assert shot.frame
        pixels, reference, row = shot.frame.image().pixels, self._reference, done.row
        # Sixteen bits are analysed as eight, and kept whole in the aligned frame.
        deep = shot.frame.values.dtype == np.uint16 and shot.frame.values.shape == pixels.shape
        stored, main, trusted = shot.frame.values if deep else pixels, None, True
        if shot.number == self._shot.number:
            photo, chances, aligned, valid = reference.photo, reference.chances, stored, np.ones(pixels.shape[:2], bool)
            row |= {"status": REFERENCE, "light": light_of(photo, photo)}
            colours = ("red", "green", "blue") if self._options.method == "paper" else ("",)
            fields = Fields(dict.fromkeys(colours, Field.identity(photo.size))) if self._options.fields else None
        else:
            alignment = reference.align(photo := as_photo(pixels))
            row |= {"status": alignment.status, "reason": alignment.reason} | alignment.quality
            if alignment.field is None:
                return
            fields = Fields({"": alignment.field})
            if self._networks.paper:
                fields = paper_fields(self._networks.paper, self._options.method, self._pixels, as_rgb(pixels))
                apart = np.hypot(fields.main.x - alignment.field.x, fields.main.y - alignment.field.y)
                row["from_default_px"] = round(
                    float(np.median(apart[self._regions["cervix"] >= self._regions["cervix"].max()])), 1
                )
                if not (trusted := row["from_default_px"] <= _MOST_DISAGREEMENT * apart.shape[1]):
                    row["reason"] = (
                        f"{row['from_default_px']:.0f} pixels from the default's alignment, so not in the curves"
                    )
            main, chances, (aligned, valid) = fields.main, self._networks.segmenter.chances(photo), fields.warp(stored)
            row["status"] = ALIGNED
        done.files = {
            f"aligned/{shot.stem}.png": encode_png(aligned),
            f"valid/{shot.stem}.png": encode_png(valid.view(np.uint8) * 255),
        }
        for colour, part in fields.by_colour.items() if fields and self._options.fields else ():
            done.files[f"fields/{shot.stem}{colour and '_'}{colour}.nrrd"] = encode_plane(part.displacement)
        done.pair = pictures.before_and_after(
            pictures.thumbnail(as_rgb(pixels), chances), main, size_of(self._background)
        )
        done.colour = (
            measure_colour(photo, chances, main, reference.photo) if trusted and row["light"] == WHITE else None
        )
        row |= {"in_curves": done.colour is not None, "output": shot.stem}

    def _whitening(self, recorder: Recorder, rows: list[Row], timed: bool) -> Whitening:
        if not self._reference.shows_cervix:
            raise Refusal("no cervix was found in the reference")
        if self._options.acid_time is not None and not timed:
            raise Refusal(
                "--acid-time needs times, which these frames lack; give --interval, or count them with --baseline"
            )
        times = {
            row["frame"]: row["time_s"] if timed else row["frame"]
            for row in rows
            if not timed or row["time_s"] is not None
        }
        return recorder.analyse(
            times, self._regions, in_seconds=timed, baseline=self._options.baseline, acid=self._options.acid_time
        )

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


def _set_times(
    rows: list[Row], taken: list[float | None], interval: float | None, listed: Mapping[str, float]
) -> str | None:
    """Give every row its seconds since the first frame, or else none, and say where they came from."""
    read = [index for index, row in enumerate(rows) if row["status"] != FAILED]
    sources: dict[str, list[Any]] = {
        "the table": [listed.get(row["file"]) for row in rows],
        "the interval": [interval and interval * row["frame"] for row in rows],
        "the file": [row["time_s"] for row in rows],
        "EXIF": taken,
    }
    for source, times in sources.items():
        known = [times[index] for index in read]
        # A copy or an export often gives every photo the same time.
        if known and None not in known and 2 * len(set(known)) > len(known):
            start = min(known) if source == "EXIF" else 0
            for row, time in zip(rows, times, strict=True):
                row["time_s"] = None if time is None else round(time - start, 3)
            return source
    for row in rows:
        row["time_s"] = None
    return None
