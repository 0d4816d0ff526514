"""The files of a labelled set that are neither trained on nor scored."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.layouts import NNUNET_DESCRIPTION
from cervikit.core.datasets.patients import PATIENT_TABLES
from cervikit.core.images.readers import is_readable
from cervikit.core.runs.inputs import Paths, as_paths, search_inputs
from cervikit.core.runs.passed_over import PassedOver
from cervikit.core.tables.cells import TableLike

_WHAT_IS_USED = "image, mask or table in a layout"


def unused_files(data: Paths, cases: Sequence[Case], patients: TableLike | None = None) -> list[PassedOver]:
    """Whatever lies in the sets' folders and is no part of a case."""
    sources = as_paths(data)
    folders = [source for source in sources if source.is_dir()]
    used = _used_files(folders, cases, patients)
    unused = []
    for folder in folders:
        prefix = f"{_normalised(folder).name}/" if len(sources) > 1 else ""
        found = search_inputs(folder, lambda path: path in used, _WHAT_IS_USED)
        unused += [PassedOver(prefix + entry.file, entry.reason) for entry in found.passed_over]
    return unused + _not_in_coco(cases, used)


def without_masks(cases: Iterable[Case]) -> list[PassedOver]:
    return [PassedOver(case.name, "it has no mask") for case in cases if not case.has_mask]


def _used_files(folders: Sequence[Path], cases: Sequence[Case], patients: TableLike | None) -> set[Path]:
    used = []
    for case in cases:
        used += [case.entry.path, *case.entry.mask_files]
    for folder in folders:
        used.append(folder / NNUNET_DESCRIPTION)
        if patients is None:
            used += [folder / name for name in PATIENT_TABLES]
    if isinstance(patients, os.PathLike | str):
        used.append(Path(patients))
    return set(map(_normalised, used))


def _not_in_coco(cases: Sequence[Case], used: set[Path]) -> list[PassedOver]:
    """A COCO file may lie anywhere, so only the images beside those that it lists count as its set's."""
    folders = {_normalised(case.entry.path).parent for case in cases if case.entry.from_coco}
    unlisted = []
    for folder in sorted(folders):
        for path in sorted(folder.iterdir()):
            if path not in used and path.is_file() and is_readable(path):
                unlisted.append(PassedOver(path.name, "the COCO file does not list it"))
    return unlisted


def _normalised(path: Path) -> Path:
    """The path as `search_inputs` gives it."""
    return Path(os.path.normpath(path.absolute()))
