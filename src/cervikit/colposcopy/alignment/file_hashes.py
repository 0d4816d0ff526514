"""The content of the files that a sequence's results were made from. Names alone would mix patients up."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from cervikit.colposcopy.alignment.times import FROM_TABLE
from cervikit.core.files import hash_json
from cervikit.core.runs.inputs import Input
from cervikit.core.runs.records import Record


def base_name(name: str) -> str:
    """A file's name grows by its folder when another input has the same one. This part never changes."""
    return name.rpartition("/")[2]


def recorded_hashes(record: Record, inputs: Iterable[Input], hash_of: Callable[[Path], str]) -> dict[str, str]:
    """The hash of each file of the sequence, by its name in the record.

    Release 0.2.0 stored one hash for the whole sequence. Its files' hashes are known only if one folder among the
    `inputs` still gives that hash; otherwise the result is empty.
    """
    if "file_hashes" in record.values:
        return record.values["file_hashes"]
    rows = record.values["frames"]
    names = list(dict.fromkeys(row["file"] for row in rows))
    listed = {row["file"]: row["time_s"] for row in rows} if record.values.get("times_from") == FROM_TABLE else {}
    folders: dict[Path, dict[str, Path]] = defaultdict(dict)
    for source in inputs:
        folders[source.path.parent][base_name(source.name)] = source.path
    for paths in folders.values():
        if all(base_name(name) in paths for name in names):
            hashes = {name: hash_of(paths[base_name(name)]) for name in names}
            if hash_json([hash_json(list(hashes.items())), listed]) == record.content_hash:
                return hashes
    return {}
