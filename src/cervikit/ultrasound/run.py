"""`cervikit ultrasound measure`: many files in, a run folder out."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cervikit.core.batch import Outcome, run_batch
from cervikit.core.cells import TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.image import Box, Image, Scale, ScaleLike, encode_png
from cervikit.core.inputs import Input, Inputs, find_inputs
from cervikit.core.progress import Progress
from cervikit.core.readers import Frame, is_dicom
from cervikit.core.records import FAILED
from cervikit.core.run_folder import RunFolder, salted_key
from cervikit.core.scale_table import read_scales
from cervikit.core.tables import write_table
from cervikit.core.workers import Shipped
from cervikit.ultrasound.canal import Side
from cervikit.ultrasound.masks import ClassesLike, ClassMapping
from cervikit.ultrasound.measurement import Measurement, measure_mask
from cervikit.ultrasound.model import Model
from cervikit.ultrasound.outlines import export_geometry
from cervikit.ultrasound.overlay import draw_overlay, draw_scan
from cervikit.ultrasound.report import write_measure_report
from cervikit.ultrasound.results import COLUMNS, COMMAND, Results
from cervikit.ultrasound.segment import OUTSIDE_REGION, measure_image
from cervikit.ultrasound.standards import FOLDERS
from cervikit.ultrasound.standards.folder import records_to_hand_on, write_standard_files
from cervikit.ultrasound.summary import CINE_COLUMNS, STUDY_COLUMNS, Row, summarise_cines, summarise_studies


@dataclass(frozen=True)
class Run:
    """The rows of the run's tables, as dictionaries; `pandas.DataFrame(run.rows)` takes them as they are."""

    folder: Path
    rows: list[Row]
    cines: list[Row]
    studies: list[Row]
    notes: list[str]
    export_failures: list[str]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(row["status"] for row in self.rows)
        return {status: found[status] for status in ("measured", "refused", FAILED)}


@dataclass(frozen=True)
class _Job:
    model: Shipped[Model] | None  # None for masks
    mapping: ClassMapping
    scales: dict[str, Scale]
    common_scale: Scale | None
    override_scale: bool
    uterus: Side | None
    salt: bytes

    def __call__(self, source: Input, frame: Frame) -> Outcome:
        image = frame.image().with_scale(self.scales.get(source.name, self.common_scale), override=self.override_scale)
        if self.model:
            result = measure_image(image, model=self.model.get(), uterus=self.uterus)
        else:
            result = _measure_mask(frame, image, self.mapping, self.uterus)
        values = result.values | {"time_s": frame.time_s, "in_sequence": frame.in_sequence}
        if frame.study:
            values["patient_key"] = salted_key(frame.patient, self.salt) if frame.patient else None
            values["study_key"] = salted_key(frame.patient + b"\0" + frame.study, self.salt)
        return Outcome(result.status, result.reason, values, _files(result, Box.of(image.pixels).size))


def measure(
    inputs: Inputs,
    out: Path | str,
    *,
    mm_per_pixel: ScaleLike | None = None,
    scales: TableLike | None = None,
    override_scale: bool = False,
    from_masks: bool = False,
    classes: ClassesLike | None = None,
    model: Model | Path | str | None = None,
    uterus: Side | None = None,
    dicom: bool = False,
    salt: bytes | None = None,
    notes: Sequence[str] = (),
    scheduler: str | None = None,
    progress: Progress = False,
) -> Run:
    """Measure every image, cine or mask below `inputs`. The options are the command's; `notes` head the report."""
    if from_masks and model:
        raise CervikitError("masks are measured without a model; leave out --model or --from-masks")
    if classes and not from_masks:
        raise CervikitError("--classes describes masks; add --from-masks")
    if override_scale and mm_per_pixel is None and scales is None:
        raise CervikitError("--override-scale needs a scale: add --mm-per-pixel or --scales")
    if salt is not None and len(salt) < 16:
        raise CervikitError(f"a salt needs at least 16 bytes to be hard to guess, not {len(salt)}")
    common_scale = None if mm_per_pixel is None else Scale.of(mm_per_pixel, "option")
    mapping, sources, notes = ClassMapping(classes), find_inputs(inputs), list(notes)
    paths = {source.name: source.path for source in sources}
    listed, unmatched = ({}, []) if scales is None else read_scales(scales, paths)
    if unmatched:
        notes.append(f"Rows of the scale table that match no input: {len(unmatched)}.")
    shipped = None if from_masks else Shipped(Model, model)
    loaded = shipped.get() if shipped else None
    tables = ("measurements.csv", "cines.csv", "studies.csv")
    with RunFolder(
        out,
        COMMAND,
        folders=("masks", "overlays", "scan-areas", "geometry", *FOLDERS * dicom),
        files=tables,
        inputs=(source.path for source in sources),
    ) as folder:
        own_scales = {name: [scale.x, scale.y] for name, scale in listed.items()}
        options = {
            "mm_per_pixel": common_scale and [common_scale.x, common_scale.y],
            "scales": own_scales,
            "override_scale": override_scale,
            "from_masks": from_masks,
            "classes": mapping.describe() if from_masks else None,
            "uterus": uterus,
        }
        model_hash = loaded.folder.hash if loaded else ""
        job = _Job(shipped, mapping, listed, common_scale, override_scale, uterus, salt or folder.salt())
        shared = options | {"scales": None, "salt": salted_key(b"", job.salt)}
        records = run_batch(
            sources,
            job,
            folder,
            options=shared,
            own_options=own_scales,
            model_hash=model_hash,
            scheduler=scheduler,
            progress=progress,
        )
        results = Results(folder.path, records)
        rows, cines = results.rows(), summarise_cines(records)
        results.write_reviews()
        handed_on = records_to_hand_on(results, cines) if dicom else []
        failures = write_standard_files(results, handed_on, [] if from_masks else sources, scheduler)
        if dicom and (plain := sum(from_masks or not is_dicom(paths[record.file]) for record in handed_on)):
            notes.append(
                f"SEG and SR must refer to a DICOM image, so {plain} other inputs have only FHIR and Slicer files."
            )
        run = Run(folder.path, rows, cines, summarise_studies(records), notes, failures)
        for name, columns, content in zip(
            tables, (COLUMNS, CINE_COLUMNS, STUDY_COLUMNS), (rows, run.cines, run.studies), strict=True
        ):
            write_table(folder.path / name, columns, content)
        write_measure_report(folder.path, records, run.cines, run.studies, notes + failures[:10], loaded)
        folder.describe(
            model=loaded and {"name": loaded.name, "sha256": model_hash},
            options=options | {"dicom": dicom},
            counts=run.counts,
        )
        return run


def _measure_mask(frame: Frame, image: Image, mapping: ClassMapping, uterus: Side | None) -> Measurement:
    mask = mapping.read(frame)
    region = image.region_of(Box.around(mask > 0))
    result = measure_mask(mask, region.scale if region else image.scale, uterus=uterus)
    return replace(result, scale_note=OUTSIDE_REGION if image.regions and not region else image.scale_note)


def _files(result: Measurement, size: tuple[int, int]) -> dict[str, bytes]:
    files = {}
    if result.mask is not None:
        files["masks/.png"] = encode_png(result.mask)
    if result.mask is not None or result.areas:
        files["overlays/.png"] = encode_png(draw_overlay(result, size))
    if result.areas:
        files["scan-areas/.png"] = encode_png(draw_scan(result, size))
    if result.geometry:
        files["geometry/.json"] = json.dumps(export_geometry(result.geometry), separators=(",", ":")).encode()
    return files
