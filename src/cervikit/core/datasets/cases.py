"""A labelled set, read whole and checked before anything is trained or scored."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.layouts import SPLITS, Entry, Scheme, find_entries
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import Image
from cervikit.core.images.readers import read_image, read_single_frame
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.matching import FILE_COLUMN, FileIndex
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.reading import read_table

_PATIENT_COLUMN = {"patient": ("patient id", "subject", "scan")}
PATIENT_TABLES = ("patients.csv", "scans.csv")
_PROBLEMS_SHOWN = 15


@dataclass(frozen=True)
class Case:
    """`labelled` says which classes the case's set marks. To save memory, pixels are read again on request."""

    name: str
    entry: Entry = field(repr=False)
    scheme: Scheme = field(repr=False)
    digest: str  # of the pixels
    mask_digest: str
    labelled: tuple[bool, ...] = ()
    patient: str = ""
    stratum: str = ""
    split: str = ""

    @property
    def has_mask(self) -> bool:
        return bool(self.entry.masks)

    def image(self) -> Image:
        return read_image(self.entry.path)

    def ratings(self) -> dict[str, Array]:
        return {rater: read() for rater, read in self.entry.masks.items()}

    def mask(self) -> Array:
        return self.scheme.combine(list(self.ratings().values()))


def read_cases(
    data: Paths,
    scheme: Scheme,
    *,
    labelled: Sequence[str] | None = None,
    patients: TableLike | None = None,
    balance: str | None = None,
) -> list[Case]:
    """Every fault is listed in one error. Unless `labelled` names them, a set labels the classes seen in its masks."""
    if unknown := set(labelled or ()) - set(scheme.names):
        raise CervikitError(f"{unknown.pop()!r} is not a class; expected some of {', '.join(scheme.names[1:])}")
    sources = as_paths(data)
    problems: list[str] = []
    cases: list[Case] = []
    for source in sources:
        found, seen = [], np.zeros(len(scheme.names), bool)
        for entry in find_entries(source, scheme, problems):
            try:
                found.append(_checked(entry, scheme, seen))
            except CervikitError as error:
                problems.append(str(error))
        marked = tuple(
            not value or (name in labelled if labelled else bool(seen[value]))
            for value, name in enumerate(scheme.names)
        )
        problems += [
            f"{source}: its masks hold {scheme.names[value]}, which --labelled leaves out"
            for value in np.flatnonzero(seen > marked).tolist()
        ]
        folder = source.absolute() if source.is_dir() else source.absolute().parent
        prefix = f"{folder.name}/" if len(sources) > 1 else ""
        found = [replace(case, name=prefix + case.name, labelled=marked) for case in found]
        own_table = next((folder / name for name in PATIENT_TABLES if (folder / name).exists()), None)
        cases += _with_table(found, own_table, balance, prefix) if patients is None and own_table else found
    if len({case.name for case in cases}) < len(cases):
        problems.append("two of the sets have the same name and hold files of the same name; rename one")
    if not problems and not any(case.has_mask for case in cases):
        problems.append(f"{sources[0]}: no image has a mask")
    if problems:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN} more"] if len(problems) > _PROBLEMS_SHOWN else []
        raise CervikitError("\n  ".join(["the data can't be used as it is:", *problems[:_PROBLEMS_SHOWN], *more]))
    cases = cases if patients is None else _with_table(cases, patients, balance)
    if balance and not any(case.stratum for case in cases):
        raise CervikitError(f"--balance {balance} needs a patients table with that column")
    return cases


def _checked(entry: Entry, scheme: Scheme, seen: Array) -> Case:
    frame = read_single_frame(entry.path)
    height, width = frame.values.shape[:2]
    masks = hashlib.sha256()
    for rater, read in sorted(entry.masks.items()):
        mask = read()
        if mask.shape != (height, width):
            whose = f"{rater}'s mask" if rater else "its mask"
            raise CervikitError(
                f"{entry.path}: the image is {width} × {height}, but {whose} is {mask.shape[1]} × {mask.shape[0]}"
            )
        seen |= np.bincount(mask.ravel(), minlength=len(scheme.names)) > 0
        masks.update(mask.tobytes())
    # Patients are only ever compared, and numbered before they are written anywhere.
    digest = hashlib.sha256(frame.values.tobytes()).hexdigest()
    return Case(entry.name, entry, scheme, digest, masks.hexdigest(), patient=frame.patient.hex(), split=entry.split)


def _with_table(cases: list[Case], table: TableLike, balance: str | None, prefix: str = "") -> list[Case]:
    index, by_name = FileIndex(case.name for case in cases), {case.name: case for case in cases}
    listed: dict[str, Case] = {}
    required = FILE_COLUMN | _PATIENT_COLUMN | ({balance: ()} if balance else {})
    for row in read_table(table, required, {"split": ()}):
        if name := index.find(row.text("file"), row.place):
            if (split := row.text("split").lower()) and split not in SPLITS:
                raise CervikitError(f"{row.place}: expected the split to be train, val or test, not {split!r}")
            patient = row.text("patient").casefold()
            case = replace(by_name[name], patient=patient and prefix + patient, stratum=row.text(balance or ""))
            case = replace(case, split=SPLITS.get(split, case.split))
            if listed.setdefault(name, case) != case:
                raise CervikitError(f"{row.place}: {name} is listed in an earlier row, with other values")
    if not listed:
        raise CervikitError(
            f"{table if isinstance(table, Path | str) else 'the patients table'}: no row names one of the images"
        )
    return list((by_name | listed).values())
