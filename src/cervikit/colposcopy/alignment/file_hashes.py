"""The content of the files that a sequence's results were made from. Names alone would mix patients up."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from cervikit.colposcopy.alignment.stored import read_result
from cervikit.colposcopy.alignment.times import FROM_TABLE
from cervikit.colposcopy.sequence import base_name
from cervikit.core.files import hash_json
from cervikit.core.runs.inputs import Input
from cervikit.core.runs.records import Record


def recorded_hashes(record: Record, inputs: Iterable[Input], hash_of: Callable[[Path], str]) -> dict[str, str]:
    """The hash of each file of the sequence, by its name in the record.

    Release 0.2.0 stored one hash for the whole sequence. Its files' hashes are known only if one folder among the
    `inputs` still gives that hash; otherwise the result is empty.
    """
    result = read_result(record)
    if result.file_hashes is not None:
        return result.file_hashes
    names = list(dict.fromkeys(frame.file for frame in result.frames))
    listed_times = {frame.file: frame.time_s for frame in result.frames} if result.times_from == FROM_TABLE else {}

    folders: dict[Path, dict[str, Path]] = defaultdict(dict)
    for source in inputs:
        folders[source.path.parent][base_name(source.name)] = source.path
    for paths in folders.values():
        if all(base_name(name) in paths for name in names):
            hashes = {name: hash_of(paths[base_name(name)]) for name in names}
            if hash_json([hash_json(list(hashes.items())), listed_times]) == record.content_hash:
                return hashes
    return {}
