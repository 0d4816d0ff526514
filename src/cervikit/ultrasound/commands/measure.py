"""`cervikit ultrasound measure`: many files in, a run folder out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import Scale, ScaleLike
from cervikit.core.images.readers import is_dicom
from cervikit.core.runs.batch import dropped_results, run_batch
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.frames import ImageFile
from cervikit.core.runs.inputs import Inputs, search_inputs
from cervikit.core.runs.losses import describe_loss, stop_unless_pruning
from cervikit.core.runs.passed_over import write_passed_over
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import FAILED, REFUSED
from cervikit.core.runs.workers import Shipped
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.ultrasound.commands.measure_job import MeasureJob, MeasureOptions
from cervikit.ultrasound.formats.scale_table import ScalesLike, read_scales
from cervikit.ultrasound.formats.standards import FOLDERS
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.measurement.from_mask import check_side
from cervikit.ultrasound.measurement.method import Method, check_method
from cervikit.ultrasound.results.final_results import COMMAND, FinalResults
from cervikit.ultrasound.results.publish import TABLES, apply_reviews, write_tables
from cervikit.ultrasound.results.report import write_measure_report
from cervikit.ultrasound.results.standard_files import (
    files_with_standard_files,
    remove_standard_files,
    write_standard_files,
)
from cervikit.ultrasound.results.tables import (
    CineRow,
    MeasurementRow,
    StudyRow,
    cine_rows,
    measurement_rows,
    study_rows,
)
from cervikit.ultrasound.review.final import MEASURED
from cervikit.ultrasound.segmentation.model import Model
from cervikit.ultrasound.segmentation.user_masks import ClassesLike, ClassMapping
from cervikit.ultrasound.visits.archive import Archive
from cervikit.ultrasound.visits.identities import identities_of
from cervikit.ultrasound.visits.register import Register

_OUTPUT_FOLDERS = ("masks", "overlays", "scan-areas", "geometry")
_MIN_SALT_BYTES = 16
_FAILURES_IN_REPORT = 10


@dataclass(frozen=True)
class Run:
    """What `measure` wrote. `rows`, `cines` and `studies` are the tables as dictionaries, for `pandas.DataFrame`.

    `notes` head the report, and `export_failures` has a line for each file whose DICOM or FHIR could not be written.
    """

    folder: Path
    measurements: list[MeasurementRow]
    cine_summaries: list[CineRow]
    study_summaries: list[StudyRow]
    notes: list[str]
    export_failures: list[str]

    @cached_property
    def rows(self) -> list[RowView]:
        return views(self.measurements)

    @cached_property
    def cines(self) -> list[RowView]:
        return views(self.cine_summaries)

    @cached_property
    def studies(self) -> list[RowView]:
        return views(self.study_summaries)

    @property
    def counts(self) -> dict[str, int]:
        """How many images and frames have each automatic status."""
        found = Counter(row.status for row in self.measurements)
        return {status: found[status] for status in (MEASURED, REFUSED, FAILED)}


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
    method: Method = "default",
    uterus: Side | None = None,
    visits: TableLike | None = None,
    identify: bool = False,
    dicom: bool = False,
    prune: bool = False,
    salt: bytes | None = None,
    notes: Sequence[str] = (),
    scheduler: str | None = None,
    progress: Progress = False,
) -> Run:
    """Measure every image, cine or mask below `inputs`. Run again, it does only what is not finished.

    Args:
        inputs: Images, DICOM files, videos, or folders of them.
        out: The folder for the results.
        mm_per_pixel: For images without a scale: the height of a pixel, or its width and height.
        scales: The same by file, as a table or a dictionary. It goes before `mm_per_pixel`.
        override_scale: Use those scales even where a file has its own.
        from_masks: The inputs are masks, and no model is used.
        classes: What the masks' values mean, such as "anterior=255,posterior=128".
        model: A `Model` or its folder. By default the bundled one.
        method: "paper" traces the canal with the published algorithm, on the same masks.
        uterus: Its side of the image. By default that is detected.
        visits: A table of each file's patient, date and gestational age. It goes before DICOM headers.
        identify: Add the patient's id, the date and the accession number to studies.csv, and to nothing else.
        dicom: Also write DICOM SEG and SR, FHIR and .seg.nrrd.
        prune: Let the run remove finished results that it would not make again.
        salt: At least 16 secret bytes, which make patient keys equal across runs.
        notes: Lines for the top of the report.
        scheduler: The address of a Dask scheduler to run on.
        progress: True for a bar, or a function of the files done and their total.

    Returns:
        The tables. A file that is refused or can't be read has a row that says why.

    Raises:
        CervikitError: For a wrong call, or if finished results would be lost. Nothing has then been changed.
        OSError: If the results can't be written.
    """
    if from_masks and model:
        raise CervikitError("masks are measured without a model; leave out --model or --from-masks")
    if classes and not from_masks:
        raise CervikitError("--classes describes masks; add --from-masks")
    if override_scale and mm_per_pixel is None and scales is None:
        raise CervikitError("--override-scale needs a scale: add --mm-per-pixel or --scales")
    _check_salt(salt)
    check_side(uterus)
    check_method(method)
    common_scale = None if mm_per_pixel is None else Scale.of(mm_per_pixel, "option")
    mapping = ClassMapping(classes) if from_masks else None

    found = search_inputs(inputs)
    paths = {source.name: source.path for source in found.inputs}
    notes = [notes] if isinstance(notes, str) else list(notes)
    listed: dict[str, Scale] = {}
    if scales is not None:
        listed, unmatched = read_scales(scales, paths)
        if unmatched:
            notes.append(f"Rows of the scale table that match no input: {len(unmatched)}.")
    options = MeasureOptions(
        common_scale=common_scale,
        scales=listed,
        override_scale=override_scale,
        classes=mapping,
        uterus=uterus,
        method=method,
    )
    shipped = None if from_masks else Shipped(Model, model)
    loaded = shipped.get() if shipped else None

    folders = [*_OUTPUT_FOLDERS, *FOLDERS] if dicom else _OUTPUT_FOLDERS
    folder = RunFolder(out, COMMAND, folders=folders, files=TABLES, inputs=paths.values())
    _check_not_overwritten(visits, folder.path)
    archive = Archive.of(found, visits, from_masks=from_masks, show_progress=progress is True)
    earlier = Register.read(folder.path)
    # Reports count among the inputs here, since they had records up to 0.3.0.
    losses = _losses(folder, list(map(options.item, found.inputs)), dicom=dicom, from_masks=from_masks)
    stop_unless_pruning(folder.path, losses + _lost_visit_facts(earlier, archive, paths), prune=prune)
    with folder:
        job = MeasureJob(options, shipped, salt or folder.salt(), archive.damage)
        identities = identities_of(archive.studies, job.salt) if identify else None
        archive.register(job.salt, identities).write(folder.path)
        records = run_batch(
            list(map(options.item, archive.images)),
            job,
            folder,
            options=job.shared_options(),
            model_hash=loaded.folder.hash if loaded else "",
            scheduler=scheduler,
            progress=progress,
        )
        results = FinalResults(folder.path, records)
        apply_reviews(results)
        notes += write_passed_over(folder.path, archive.passed_over)
        notes += archive.notes
        if method == "paper":
            notes.append("The canals were traced by the paper's algorithm, which is less accurate than the default.")
        if earlier.identity_check and not identify:
            notes.append("Without --identify, studies.csv no longer has patient_id, study_date and accession.")
        notes += _note_on_idle_reviews(results) + _note_on_earlier_traces(results)
        failures = []
        if dicom:
            images = {} if from_masks else paths
            failures = write_standard_files(results, lambda record: images.get(record.file), scheduler)
            notes += _note_on_other_formats(results, images)
        else:
            remove_standard_files(folder.path)
        write_tables(results, identities)
        write_measure_report(results, notes + failures[:_FAILURES_IN_REPORT], loaded.name if loaded else None)
        studies = study_rows(results, identities)
        run = Run(folder.path, measurement_rows(results), cine_rows(results), studies, notes, failures)
        folder.describe(
            model={"name": loaded.name, "sha256": loaded.folder.hash} if loaded else None,
            options=options.describe() | {"dicom": dicom, "visits": visits is not None, "identify": identify},
            counts=run.counts,
            passed_over=len(archive.passed_over),
            notes=notes,
        )
        return run


def _check_salt(salt: bytes | None) -> None:
    if salt is None:
        return
    if not isinstance(salt, bytes):
        raise CervikitError(f"expected the salt as bytes, not {type(salt).__name__}")
    if len(salt) < _MIN_SALT_BYTES:
        raise CervikitError(f"a salt needs at least {_MIN_SALT_BYTES} bytes to be hard to guess, not {len(salt)}")


def _check_not_overwritten(visits: TableLike | None, out: Path) -> None:
    if isinstance(visits, Path | str) and Path(visits).resolve() in {(out / name).resolve() for name in TABLES}:
        raise CervikitError(f"{visits}: the results would overwrite this table; give a copy of it")


def _losses(folder: RunFolder, items: Sequence[ImageFile], *, dicom: bool, from_masks: bool) -> list[str]:
    """What this run would remove from the folder."""
    losses = dropped_results(items, folder)
    if not dicom:
        exported = files_with_standard_files(folder.path, folder.earlier)
        losses += describe_loss("the DICOM, FHIR and Slicer files from --dicom", exported)
    # Images that are read as masks fail, and masks that are read as images are refused.
    names = {item.name for item in items}
    finished = [record for record in folder.earlier if record.file in names and record.status == MEASURED]
    misread = dict.fromkeys(record.file for record in finished if bool(record.model_hash) == from_masks)
    how = "from images" if from_masks else "with --from-masks"
    return losses + describe_loss(f"the results, measured {how},", list(misread))


def _lost_visit_facts(earlier: Register, archive: Archive, paths: Mapping[str, Path]) -> list[str]:
    """What the last run knew of its visits, and this one would not. Another table of visits is no loss."""
    unlisted = [] if archive.listed else [file for file in earlier.listed if file in paths]
    contents = set(archive.reports.values())
    gone = [file for file, content in earlier.reports.items() if file not in paths and content not in contents]
    return describe_loss("the visits from --visits", unlisted) + describe_loss("the sonographers' lengths", gone)


def _note_on_idle_reviews(results: FinalResults) -> list[str]:
    files = results.reviews.without_image(results.records.values())
    return [
        f"Kept, but not used: {reviews}, whose content is not among these."
        for reviews in describe_loss("the reviews", files)
    ]


def _note_on_earlier_traces(results: FinalResults) -> list[str]:
    count = sum(final.is_from_earlier_run for final in results.finals())
    if not count:
        return []
    return [
        f"Final lengths that were accepted from another model or method, and differ from this run's: {count}. "
        "To compare the two, give each its own folder."
    ]


def _note_on_other_formats(results: FinalResults, images: Mapping[str, Path]) -> list[str]:
    with_length = [file for file, summary in results.summaries.items() if summary.chosen]
    others = sum(file not in images or not is_dicom(images[file]) for file in with_length)
    if not others:
        return []
    return [f"SEG and SR must refer to a DICOM image, so {others} other inputs have only FHIR and Slicer files."]
