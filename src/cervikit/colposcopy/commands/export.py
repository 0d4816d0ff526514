"""`cervikit colposcopy export`: corrected outlines as a set that `train` takes."""

from collections.abc import Iterator
from pathlib import Path

from cervikit.colposcopy.alignment.folder import reference_pixels
from cervikit.colposcopy.alignment.reviewing import has_edits
from cervikit.colposcopy.alignment.stored import read_result
from cervikit.colposcopy.alignment.summary import COMMAND
from cervikit.colposcopy.pictures.thumbnail import without_captions
from cervikit.colposcopy.review.store import ReviewStore
from cervikit.core.arguments import as_folder
from cervikit.core.errors import CervikitError
from cervikit.core.files import write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.runs.folder import command_of, read_records
from cervikit.core.tables.writing import table_text

_ABOUT = """Colposcopy photos whose cervix a reviewer outlined in cervikit. In the masks, the cervix is 1.
Each sequence counts as one patient. If two are of one, correct patients.csv before training, or the split will leak.
Captions are blurred. Faint writing can survive, so look at the photos before you share them.
"""
_MIN_PATIENTS_TO_SPLIT = 3


def export_dataset(results: Path | str, out: Path | str) -> int:
    """Write each reference whose cervix was corrected, numbered and with its mask. Returns how many.

    Args:
        results: A folder that `align` wrote.
        out: A new or empty folder.

    Raises:
        CervikitError: If `out` is not empty, no cervix has been corrected, or an edit has not been taken in yet.
    """
    results = as_folder(results, "results")
    out = as_folder(out, "out")
    if command_of(results) != COMMAND:
        raise CervikitError(f"{results}: this is not a folder of results from `{COMMAND}`")
    if out.exists() and any(out.iterdir()):
        raise CervikitError(f"{out}: the folder is not empty; choose a new one")
    count = 0
    for name, content in dataset_files(results):
        write_atomically(out / name, content)
        count += name.startswith("images/")
    return count


def dataset_files(results: Path) -> Iterator[tuple[str, bytes]]:
    """The set's files by their paths, from the final reviews. Any CervikitError comes before the first."""
    reviews = ReviewStore(results).final
    sequences = [read_result(record) for record in read_records(results, COMMAND)]
    for edited in (sequence for sequence in sequences if has_edits(results, sequence)):
        raise CervikitError(f"{results / edited.name}: a mask was edited; run `{COMMAND}` again first, to take it in")
    by_reference = {sequence.reference_digest or "": sequence for sequence in sequences}
    corrected = [(by_reference[key], review.cervix) for key, review in reviews.items() if key in by_reference]
    corrected = [(sequence, mask) for sequence, mask in corrected if mask is not None]
    if not corrected:
        raise CervikitError(f"{results}: no cervix has been corrected on the references of its last run")

    rows = []
    for number, (sequence, mask) in enumerate(corrected, 1):
        assert mask is not None
        pixels = reference_pixels(results, sequence)
        name = f"image{number:05d}.png"
        yield f"images/{name}", encode_png(without_captions(pixels))
        yield f"masks/{name}", encode_png(mask)
        rows.append({"file": name, "patient": number, "split": "train"})
    columns = ["file", "patient"] if len(rows) >= _MIN_PATIENTS_TO_SPLIT else ["file", "patient", "split"]
    yield "patients.csv", table_text(columns, rows).encode()
    yield "README.txt", _ABOUT.encode()
