"""One sequence's folder of results."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cervikit.colposcopy.alignment.results import MaskDigests, SequenceResult
from cervikit.colposcopy.photo import Size, as_rgb, size_of
from cervikit.colposcopy.pictures.chart import draw_curves
from cervikit.colposcopy.pictures.maps import draw_map, top_of_scale
from cervikit.colposcopy.review.store import digest_of
from cervikit.colposcopy.whitening.analysis import Analysis
from cervikit.colposcopy.whitening.curves import STACK
from cervikit.core.arrays import Array
from cervikit.core.files import hash_file, write_atomically
from cervikit.core.images.image import encode_png
from cervikit.core.images.nrrd import encode_plane
from cervikit.core.reports.html import write_report

_UNFINISHED = ".unfinished"
_FRAME_FILES = ("aligned/*.png", "valid/*.png", "fields/*.nrrd")


def reference_pixels(results: Path, result: SequenceResult) -> Array:
    """A finished sequence's reference, as RGB."""
    return as_rgb(results / result.name / "aligned" / f"{result.reference_frame.output}.png")


class SequenceFolder:
    """`outputs` lists what has been written, by its path below the run folder."""

    def __init__(self, run_folder: Path, name: str) -> None:
        self.path = run_folder / name
        self.outputs: list[str] = []
        self.mask_digests: dict[str, MaskDigests] = {}

    def remove_leftovers(self) -> None:
        """A run that was stopped left no record that lists its files."""
        if (self.path / _UNFINISHED).exists():
            for pattern in _FRAME_FILES:
                for path in self.path.glob(pattern):
                    path.unlink()

    def begin(self) -> None:
        write_atomically(self.path / _UNFINISHED, b"")

    def write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(self.path / name, content)
            self._list(name)

    def write_mask(self, name: str, mask: Array) -> None:
        """One that a user may edit where it lies."""
        self.write({name: encode_png(mask)})
        self.mask_digests[name] = MaskDigests(hash_file(self.path / name), digest_of(mask))

    def write_whitening(self, analysis: Analysis, background: Array, reference_size: Size) -> dict[str, float]:
        """Write the chart and the maps. Returns the value at the top of each map's scale."""
        whitening = analysis.whitening
        self._list(STACK)  # which the analysis wrote
        self.write({"curves.svg": draw_curves(whitening.curves, whitening).encode()})

        duration = max(point.time for point in whitening.curves)
        min_tops = {"peak": 20, "time_to_peak": duration or 1, "area": 10 * duration or 20, "decay": 0.01}
        tops = {}
        for name, values in analysis.maps.items():
            tops[name] = top_of_scale(values, min_tops[name])
            cell_size = np.divide(reference_size, size_of(values))
            self.write({f"maps/{name}.jpg": draw_map(values, background, tops[name])})
            self.write({f"maps/{name}.nrrd": encode_plane(values, cell_size)})
        return tops

    def finish(self, result: SequenceResult, notes: list[str]) -> None:
        """Write the sequence's own report."""
        write_report(self.path, "colposcopy/sequence.html", title=result.name, notes=notes, result=result, root="../")
        self._list("report.html")
        (self.path / _UNFINISHED).unlink(missing_ok=True)

    def _list(self, name: str) -> None:
        self.outputs.append(f"{self.path.name}/{name}")
