"""Find the pressure recordings among the inputs, each once however many files it has."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cervikit.core.files import hash_file, hash_json
from cervikit.core.runs.inputs import Input, Paths, as_paths, search_inputs
from cervikit.core.runs.passed_over import PassedOver
from cervikit.core.tables.cells import TABLE_SUFFIXES
from cervikit.labor.pressure.traces import record_file
from cervikit.labor.pressure.wfdb_records import is_header, record_parts


@dataclass(frozen=True)
class Recording:
    """An item of a batch. `record` is its name in the tables, and `files` begin with the source's own."""

    source: Input
    record: str
    files: list[Path]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def options(self) -> object:
        return [self.record, self.source.stem]

    def content_hash(self) -> str:
        return hash_json([hash_file(path) for path in self.files if path.is_file() and os.access(path, os.R_OK)])


def find_recordings(traces: Paths, own_tables: Collection[str]) -> tuple[list[Recording], list[PassedOver]]:
    """In a folder with WFDB records, tables are their notes and not traces. Nor are those named in `own_tables`."""
    parts_of = cache(record_parts)

    @cache
    def headers_in(folder: Path) -> list[Path]:
        return [path for path in folder.iterdir() if is_header(path) and path.is_file() and not _is_hidden(path)]

    @cache
    def parts_in(folder: Path) -> set[Path]:
        return {part for header in headers_in(folder) for part in parts_of(header)}

    def is_wanted(path: Path) -> bool:
        if is_header(path) or path in parts_in(path.parent):
            return True
        return not headers_in(path.parent) and path.suffix.lower() in TABLE_SUFFIXES and path.name not in own_tables

    found = search_inputs(list(map(record_file, as_paths(traces))), is_wanted, "WFDB record or trace table")
    parts = {source.path: parts_of(source.path) for source in found.inputs if is_header(source.path)}
    # A segment has a header of its own, but is read through its record's.
    in_records = {part for listed in parts.values() for part in listed}
    sources = [source for source in found.inputs if source.path not in in_records]
    stems = Counter(source.path.stem.casefold() for source in sources)
    recordings = []
    for source in sources:
        has_own_stem = stems[source.path.stem.casefold()] == 1
        record = source.path.stem if has_own_stem else source.name
        recordings.append(Recording(source, record, files=[source.path, *parts.get(source.path, ())]))
    return recordings, found.passed_over


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".")
