"""The standard files of a whole run: one set for each measured image, and for the chosen frame of each cine."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.batch import explain
from cervikit.core.files import write_atomically, write_json
from cervikit.core.inputs import Input
from cervikit.core.records import Record
from cervikit.core.run_folder import check_reachable
from cervikit.core.workers import run_tasks
from cervikit.ultrasound.results import automatic_finding
from cervikit.ultrasound.standards import FOLDERS, standard_files

_MANIFEST = ".cervikit-standard.json"
_SECONDS_EACH = 0.04


@dataclass(frozen=True)
class _Task:
    out: Path

    def __call__(self, item: tuple[Record, Path | None]) -> str:
        """Returns why not, if they could not be made."""
        record, source = item
        check_reachable(self.out)
        try:
            files = standard_files(record, automatic_finding(self.out, record), source)
        except Exception as error:
            return f"{record.file}: no standard files were written: {explain(error).reason}"
        for kind, content in files.items():
            write_atomically(self.out / kind.replace("/", f"/{record.values['output']}"), content)
        return ""


def write_standard_files(out: Path, records: list[Record], sources: list[Input], scheduler: str | None) -> list[str]:
    """Replace those of any earlier run, which may no longer hold. Returns a line for each failure."""
    with suppress(FileNotFoundError):
        for name in json.loads((out / _MANIFEST).read_bytes()):
            if Path(name).parent.name in FOLDERS and len(Path(name).parts) == 2:
                (out / name).unlink(missing_ok=True)
    if not records:
        (out / _MANIFEST).unlink(missing_ok=True)
        return []
    # Listed before they are written, so that a killed run leaves none behind unlisted.
    kinds = ("dicom/{}_sr.dcm", "dicom/{}_seg.dcm", "fhir/{}.json", "slicer/{}.seg.nrrd")
    write_json(out / _MANIFEST, [kind.format(record.values["output"]) for record in records for kind in kinds])
    paths = {source.name: source.path for source in sources}
    items = ((record, paths.get(record.file)) for record in records)
    done = run_tasks(
        _Task(out.absolute()), items, scheduler=scheduler, alone=len(records) < 125, work_s=_SECONDS_EACH * len(records)
    )
    return list(filter(None, done))
