"""What aligning finds before any correction. It is kept, so that a correction needs neither the inputs nor a model."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cervikit.colposcopy.alignment.results import DONE, SequenceResult
from cervikit.colposcopy.alignment.stored import read_result, stored_values
from cervikit.colposcopy.segmentation import cervix_mask
from cervikit.colposcopy.whitening.regions import Regions
from cervikit.colposcopy.whitening.timeline import Timeline
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import JsonObject
from cervikit.core.runs.records import Record

GROUNDWORK = "groundwork.npz"


@dataclass(frozen=True, kw_only=True)
class Groundwork:
    """`aligned` has the frames and the os that was found, but no whitening or lesions yet."""

    aligned: SequenceResult
    shows_cervix: bool
    probabilities: Array  # of being cervix, in the reference
    picture: Array  # the reference without its glare, on the whitening's grid
    regions: Regions  # the run's, on that grid
    timeline: Timeline | Refusal  # or why the frames can give no curves
    coloured_frames: list[int]  # in the order of the colours' file
    fixed_light: bool
    notes: list[str]  # for the top of the sequence's report

    @property
    def found_cervix(self) -> Array:
        assert self.aligned.size
        return cervix_mask(self.probabilities, self.aligned.size)

    def encode(self) -> bytes:
        facts = {
            "aligned": stored_values(self.aligned),
            "shows_cervix": bool(self.shows_cervix),
            "regions": list(self.regions),
            "timeline": _stored_timeline(self.timeline),
            "coloured_frames": self.coloured_frames,
            "fixed_light": self.fixed_light,
            "notes": self.notes,
        }
        content = io.BytesIO()
        np.savez(
            content,
            facts=np.frombuffer(json.dumps(facts).encode(), np.uint8),
            probabilities=self.probabilities,
            picture=self.picture,
            regions=np.array(list(self.regions.values())),
        )
        return content.getvalue()


def read_groundwork(results: Path, name: str) -> Groundwork:
    """Raises CervikitError if it is missing or damaged."""
    try:
        with np.load(results / name / GROUNDWORK) as stored:
            facts = json.loads(stored["facts"].tobytes())
            return Groundwork(
                aligned=read_result(Record(name, frame=0, status=DONE, values=facts["aligned"])),
                shows_cervix=facts["shows_cervix"],
                probabilities=stored["probabilities"],
                picture=stored["picture"],
                regions=dict(zip(facts["regions"], stored["regions"], strict=True)),
                timeline=_read_timeline(facts["timeline"]),
                coloured_frames=facts["coloured_frames"],
                fixed_light=facts["fixed_light"],
                notes=facts["notes"],
            )
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise CervikitError(f"{name}/{GROUNDWORK} can't be read; delete it, and align the sequence again") from error


def _stored_timeline(timeline: Timeline | Refusal) -> JsonObject:
    if isinstance(timeline, Refusal):
        return {"reason": str(timeline)}
    return {
        "times": list(timeline.times.items()),
        "baseline": timeline.baseline,
        "gaps": timeline.gaps,
        "relative_to": timeline.relative_to,
        "in_seconds": timeline.in_seconds,
    }


def _read_timeline(stored: JsonObject) -> Timeline | Refusal:
    if "reason" in stored:
        return Refusal(stored["reason"])
    return Timeline(
        times=dict(stored["times"]),
        baseline=stored["baseline"],
        gaps=stored["gaps"],
        relative_to=stored["relative_to"],
        in_seconds=stored["in_seconds"],
    )
