"""The files of a labelled set that are neither trained on nor scored."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from cervikit.core.datasets.cases import PATIENT_TABLES, Case
from cervikit.core.datasets.layouts import NNUNET_DESCRIPTION
from cervikit.core.images.readers import is_readable
from cervikit.core.runs.inputs import Paths, as_paths, search_inputs
from cervikit.core.runs.passed_over import PassedOver
from cervikit.core.tables.cells import TableLike

_WHAT = "image, mask or table in a layout"


def unused_files(data: Paths, cases: Sequence[Case], patients: TableLike | None = None) -> list[PassedOver]:
    """Whatever lies in the sets' folders and is no part of a case."""
    sources = as_paths(data)
    folders = [source for source in sources if source.is_dir()]
    used = {_normal(path) for case in cases for path in (case.entry.path, *case.entry.mask_files)}
    used |= {_normal(folder / NNUNET_DESCRIPTION) for folder in folders}
    if patients is None:
        used |= {_normal(folder / name) for folder in folders for name in PATIENT_TABLES}
    elif isinstance(patients, os.PathLike | str):
        used.add(_normal(Path(patients)))
    unused = []
    for source in sources:
        found = search_inputs(source, used.__contains__, _WHAT).passed_over if source in folders else []
        prefix = f"{_normal(source).name}/" if len(sources) > 1 else ""
        unused += [PassedOver(prefix + entry.file, entry.reason) for entry in found]
    return unused + _not_in_coco(cases, used)


def without_masks(cases: Iterable[Case]) -> list[PassedOver]:
    return [PassedOver(case.name, "it has no mask") for case in cases if not case.has_mask]


def _not_in_coco(cases: Sequence[Case], used: set[Path]) -> list[PassedOver]:
    """A COCO file may lie anywhere, so only the images beside those that it lists count as its set's."""
    folders = {_normal(case.entry.path).parent for case in cases if case.entry.from_coco}
    return [
        PassedOver(path.name, "the COCO file does not list it")
        for folder in sorted(folders)
        for path in sorted(folder.iterdir())
        if path not in used and path.is_file() and is_readable(path)
    ]


def _normal(path: Path) -> Path:
    """As `search_inputs` gives paths."""
    return Path(os.path.normpath(path.absolute()))
