"""The regions that a reader drew on the page: one JSON file for each reader and reference, in reviews/regions/."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from cervikit.colposcopy.lesions.shape import Point
from cervikit.colposcopy.review.store import Review, file_stem
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_json, write_json
from cervikit.core.runs.folder import REVIEWS
from cervikit.core.signature import Signature, reader_key

FORMAT_VERSION = 1
MAX_REGIONS = 10  # as many as one plot can tell apart
_MAX_NAME_LENGTH = 40


@dataclass(frozen=True)
class DrawnRegion:
    """`points` are in the reference's pixels: one for a small spot, or three or more for an outline."""

    name: str
    points: list[Point]


@dataclass(frozen=True, kw_only=True)
class DrawnRegions:
    """One reader's on one reference. `place` is a review that corrects nothing, and says which and whose they are."""

    place: Review
    regions: list[DrawnRegion]

    @property
    def version(self) -> str:
        return hash_json([self.place.reference_digest, [[region.name, region.points] for region in self.regions]])[:24]

    def unused_name(self, taken: Sequence[str]) -> str:
        """`taken` are the names of the plot's other curves."""
        names = [*taken, *(region.name for region in self.regions)]
        return next(name for number in count(1) if not _is_among(name := f"region {number}", names))

    def apart_from(self, taken: Sequence[str]) -> "DrawnRegions":
        """With other names for those whose own are `taken`."""
        regions = [
            replace(region, name=f"drawn {region.name}"[:_MAX_NAME_LENGTH]) if _is_among(region.name, taken) else region
            for region in self.regions
        ]
        return replace(self, regions=regions)

    def replaced_by(self, regions: Sequence[DrawnRegion], taken: Sequence[str]) -> "DrawnRegions":
        """Raises CervikitError if there are too many, or if a name is unfit or is among the `taken` ones."""
        if len(regions) > MAX_REGIONS:
            raise CervikitError(f"a plot has room for {MAX_REGIONS} regions of your own; remove one first")
        names = list(taken)
        checked = []
        for region in regions:
            name = _checked(region.name, names)
            names.append(name)
            checked.append(replace(region, name=name))
        return replace(self, regions=checked)

    def save(self, results: Path) -> None:
        place = self.place
        stored = {
            "format_version": FORMAT_VERSION,
            "sequence": place.sequence,
            "file_hash": place.file_hash,
            "reference": place.reference_digest,
            "frame": place.frame,
            **Signature.now(place.signature.reader).stored(),
            "regions": [{"name": region.name, "points": region.points} for region in self.regions],
        }
        path = _folder(results) / f"{file_stem(place.reference_digest, place.signature.reader)}.json"
        write_json(path, stored, durable=True)


def read_drawn_regions(results: Path, reader: str) -> list[DrawnRegions]:
    """This reader's, on any reference. Raises CervikitError if a file is damaged."""
    everyones = map(_read, sorted(_folder(results).glob("*.json")))
    return [drawn for drawn in everyones if reader_key(drawn.place.signature.reader) == reader_key(reader)]


def _folder(results: Path) -> Path:
    return results / REVIEWS / "regions"


def _read(path: Path) -> DrawnRegions:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise CervikitError(f"{path}: these regions were written by a newer cervikit; upgrade")
        place = Review(
            sequence=stored["sequence"],
            file_hash=stored["file_hash"],
            reference_digest=stored["reference"],
            frame=stored["frame"],
            signature=Signature.from_stored(stored),
        )
        regions = [DrawnRegion(region["name"], [(x, y) for x, y in region["points"]]) for region in stored["regions"]]
        return DrawnRegions(place=place, regions=regions)
    except (KeyError, TypeError, ValueError) as error:
        raise CervikitError(f"{path}: the regions are damaged; restore the file, or delete it to do without") from error


def _checked(typed: str, taken: list[str]) -> str:
    name = " ".join(typed.split())
    if not name or len(name) > _MAX_NAME_LENGTH or not name.isprintable():
        raise CervikitError(f"a region's name has 1 to {_MAX_NAME_LENGTH} printable characters")
    if _is_among(name, taken):
        raise CervikitError(f"there is a region named {name} already; give this one another name")
    return name


def _is_among(name: str, names: Sequence[str]) -> bool:
    return name.casefold() in map(str.casefold, names)
