"""`cervikit ultrasound measure`: many files in, a run folder out."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import Box, Scale, ScaleLike, encode_png
from cervikit.core.images.readers import Frame, is_dicom
from cervikit.core.runs.batch import dropped_results, run_batch
from cervikit.core.runs.folder import RunFolder, salted_key
from cervikit.core.runs.frames import FrameJob, FrameOutcome, ImageFile
from cervikit.core.runs.inputs import Input, Inputs, search_inputs
from cervikit.core.runs.losses import describe_loss, stop_unless_pruning
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import FAILED, Record
from cervikit.core.runs.workers import Shipped
from cervikit.ultrasound.formats.outlines import export_geometry
from cervikit.ultrasound.formats.overlay import draw_overlay, draw_scan
from cervikit.ultrasound.formats.scale_table import ScalesLike, read_scales
from cervikit.ultrasound.formats.standards import FOLDERS
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.measurement.from_image import measure_image
from cervikit.ultrasound.measurement.result import Measurement, check_side, measure_mask_frame
from cervikit.ultrasound.results.final_results import COMMAND, FinalResults
from cervikit.ultrasound.results.publish import TABLES, apply_reviews, write_tables
from cervikit.ultrasound.results.report import write_measure_report
from cervikit.ultrasound.results.standard_files import (
    files_with_standard_files,
    remove_standard_files,
    write_standard_files,
)
from cervikit.ultrasound.results.tables import Row, cine_rows, measurement_row, study_rows
from cervikit.ultrasound.review.final import MEASURED
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.segmentation.user_masks import ClassesLike, ClassMapping
from cervikit.ultrasound.visits.copies import speckle_fingerprint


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
class _Job(FrameJob):
    model: Shipped[Model] | None  # None for masks
    mapping: ClassMapping
    scales: dict[str, Scale]
    common_scale: Scale | None
    override_scale: bool
    uterus: Side | None
    salt: bytes

    def process(self, source: Input, frame: Frame) -> FrameOutcome:
        image = frame.image().with_scale(self.scales.get(source.name, self.common_scale), override=self.override_scale)
        if self.model:
            result = measure_image(image, model=self.model.get(), uterus=self.uterus)
        else:
            result = measure_mask_frame(frame, image, self.mapping, self.uterus)
        values = result.values | {"time_s": frame.time_s, "in_sequence": frame.in_sequence}
        if frame.study:
            values["speckle"] = speckle_fingerprint(image.pixels) if result.areas else None
            values["patient_key"] = salted_key(frame.patient, self.salt) if frame.patient else None
            values["study_key"] = salted_key(frame.patient + b"\0" + frame.study, self.salt)
        return FrameOutcome(result.status, result.reason, values, _files(result, Box.of(image.pixels).size))


def measure(
    inputs: Inputs,
    out: Path | str,
    *,
    mm_per_pixel: ScaleLike | None = None,
    scales: ScalesLike | None = None,
    override_scale: bool = False,
    from_masks: bool = False,
    classes: ClassesLike | None = None,
    model: Model | Path | str | None = None,
    uterus: Side | None = None,
    dicom: bool = False,
    prune: bool = False,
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
    if salt is not None and not isinstance(salt, bytes):
        raise CervikitError(f"expected the salt as bytes, not {type(salt).__name__}")
    if salt is not None and len(salt) < 16:
        raise CervikitError(f"a salt needs at least 16 bytes to be hard to guess, not {len(salt)}")
    check_side(uterus)
    common_scale = None if mm_per_pixel is None else Scale.of(mm_per_pixel, "option")
    mapping = ClassMapping(classes)
    found = search_inputs(inputs)
    sources = found.inputs
    notes = list(notes)
    paths = {source.name: source.path for source in sources}
    listed, unmatched = ({}, []) if scales is None else read_scales(scales, paths)
    if unmatched:
        notes.append(f"Rows of the scale table that match no input: {len(unmatched)}.")
    shipped = None if from_masks else Shipped(Model, model)
    loaded = shipped.get() if shipped else None
    folders = ["masks", "overlays", "scan-areas", "geometry", *(FOLDERS if dicom else ())]
    folder = RunFolder(out, COMMAND, folders=folders, files=TABLES, inputs=paths.values())
    own_scales = {name: [scale.x, scale.y] for name, scale in listed.items()}
    items = [ImageFile(source, own_scales.get(source.name)) for source in sources]
    losses = dropped_results(items, folder)
    if not dicom:
        exported = files_with_standard_files(folder.path, folder.earlier)
        losses += describe_loss("the DICOM, FHIR and Slicer files from --dicom", exported)
    losses += _read_otherwise(folder.earlier, paths, from_masks)
    stop_unless_pruning(folder.path, losses, prune=prune)
    with folder:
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
            items,
            job,
            folder,
            options=shared,
            model_hash=model_hash,
            scheduler=scheduler,
            progress=progress,
        )
        results = FinalResults(folder.path, records)
        apply_reviews(results)
        notes += write_passed_over(folder.path, found.passed_over)
        if idle := results.reviews.count_unused(records):
            notes.append(f"Reviews of images that are not among these inputs, and are kept for them: {idle}.")
        failures = []
        if dicom:
            images = {} if from_masks else paths
            failures = write_standard_files(results, lambda record: images.get(record.file), scheduler)
            notes += _note_on_other_formats(results, images)
        else:
            remove_standard_files(folder.path)
        write_tables(results)
        rows = [measurement_row(results, final) for final in results.finals()]
        run = Run(folder.path, rows, cine_rows(results), study_rows(results), notes, failures)
        write_measure_report(results, notes + failures[:10], loaded.name if loaded else None)
        folder.describe(
            model=loaded and {"name": loaded.name, "sha256": model_hash},
            options=options | {"dicom": dicom},
            counts=run.counts,
            passed_over=len(found.passed_over),
            notes=notes,
        )
        return run


def _read_otherwise(earlier: Sequence[Record], names: Collection[str], from_masks: bool) -> list[str]:
    """Images that are read as masks fail, and masks that are read as images are refused."""
    finished = [record for record in earlier if record.file in names and record.status == MEASURED]
    misread = [record.file for record in finished if bool(record.model_hash) == from_masks]
    how = "from images" if from_masks else "with --from-masks"
    return describe_loss(f"the results, measured {how},", list(dict.fromkeys(misread)))


def _note_on_other_formats(results: FinalResults, images: Mapping[str, Path]) -> list[str]:
    with_length = [file for file, summary in results.summaries.items() if summary.chosen]
    others = sum(file not in images or not is_dicom(images[file]) for file in with_length)
    if not others:
        return []
    return [f"SEG and SR must refer to a DICOM image, so {others} other inputs have only FHIR and Slicer files."]


def _files(result: Measurement, size: tuple[int, int]) -> dict[str, bytes]:
    files = {}
    if result.mask is not None:
        files["masks/.png"] = encode_png(result.mask)
    if result.mask is not None or result.areas:
        files["overlays/.png"] = encode_png(draw_overlay(result, size))
    if result.areas:
        files["scan-areas/.png"] = encode_png(draw_scan(result, size))
    if result.geometry:
        files["geometry/.json"] = export_geometry(result)
    return files
