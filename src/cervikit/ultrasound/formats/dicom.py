"""DICOM SEG, and a TID 1500 SR. They carry the source's patient identity, or no archive could file them."""

import io
import threading
import warnings
from hashlib import sha256
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

import cervikit
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_file, hash_json
from cervikit.core.images.image import Box
from cervikit.core.runs.records import Record
from cervikit.ultrasound.formats.dicom_source import read_source, recover_source
from cervikit.ultrasound.formats.origin import Origin
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BLADDER, COLOURS, NAMES
from cervikit.ultrasound.geometry.shape import trace_lines
from cervikit.ultrasound.review.finding import Finding

_CERVIX, _BLADDER = Code("71252005", "SCT", "Cervix"), Code("89837001", "SCT", "Bladder")
_PARTS = {
    1: Code("255549009", "SCT", "Anterior"),
    2: Code("255551008", "SCT", "Posterior"),
    3: Code("113342003", "SCT", "Lumen"),
}
_ANATOMY, _IMAGING = Code("91723000", "SCT", "Anatomical Structure"), Code("363679005", "SCT", "Imaging procedure")
_LENGTH, _DISTANCE = Code("11961-0", "LN", "Cervix Length"), Code("121206", "DCM", "Distance")
_PATH_LENGTH = Code("121211", "DCM", "Path length")
_MM, _PIXELS = Code("mm", "UCUM", "mm"), Code("{pixels}", "UCUM", "pixels")
_ONE_AT_A_TIME = threading.Lock()  # warning filters are the whole process's
_TRACE_POINTS = 60
_NOMINAL_THICKNESS = 1.0  # readers demand one beside a spacing, though a single plane has none


def dicom_files(origin: Origin, record: Record, finding: Finding) -> dict[str, bytes]:
    """The SR and, given a mask, the SEG. One finding always gets the same UIDs, so sending it twice adds nothing."""
    if not origin.is_earlier_report and hash_file(origin.path) != record.content_hash:
        raise CervikitError(f"{record.file}: the file has changed since it was measured")
    assert finding.trace is not None
    # highdicom's warnings can quote the patient's name.
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        if origin.is_earlier_report:
            found = recover_source(origin.path, Box.of(finding.painted).size, record.values["in_sequence"])
        else:
            found = read_source(origin.path, record.content_hash)
        source = found.stand_in
        mask = finding.mask
        frame = record.frame + 1 if found.is_cine else None
        made = [
            cervikit.__version__,
            record.content_hash,
            record.frame,
            finding.values,
            finding.state,
            None if mask is None else sha256(mask.tobytes()).hexdigest(),
        ]

        def identity(kind: str, series: int) -> dict[str, Any]:
            uids = {
                f"{part}_instance_uid": generate_uid(entropy_srcs=[hash_json([made, kind, part])])
                for part in ("series", "sop")
            }
            return uids | {"series_number": series, "instance_number": 1, "manufacturer": "cervikit"}

        documents = {"sr": _report(source, finding, identity("sr", 9002))}
        if mask is not None:
            documents["seg"] = _segmentation(source, mask, finding, identity("seg", 9001))
        return {kind: _encoded(document, source, found.sop_class, frame) for kind, document in documents.items()}


def _segmentation(source: Dataset, mask: Array, finding: Finding, identity: dict[str, Any]) -> Dataset:
    present = [value for value in range(1, len(NAMES)) if (mask == value).any()]
    algorithm = hd.AlgorithmIdentificationSequence(
        "cervikit", Code("123110", "DCM", "Artificial Intelligence"), cervikit.__version__
    )
    descriptions = []
    for number, value in enumerate(present, 1):
        kind, colour = (
            "SEMIAUTOMATIC" if finding.corrected else "AUTOMATIC",
            hd.color.CIELabColor.from_rgb(*COLOURS[value]),
        )
        descriptions.append(
            hd.seg.SegmentDescription(
                number,
                NAMES[value],
                _ANATOMY,
                _BLADDER if value == BLADDER else _CERVIX,
                kind,
                algorithm,
                display_color=colour,
            )
        )
        if value in _PARTS:
            descriptions[-1].SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [
                hd.sr.CodedConcept.from_code(_PARTS[value])
            ]
    measures = finding.scale and hd.PixelMeasuresSequence((finding.scale.y, finding.scale.x), _NOMINAL_THICKNESS)
    segmentation = hd.seg.Segmentation(
        [source],
        (mask[..., None] == present)[None],
        "BINARY",
        descriptions,
        manufacturer_model_name="cervikit",
        software_versions=cervikit.__version__,
        device_serial_number="0",
        pixel_measures=measures,  # type: ignore[arg-type]
        series_description="Cervix segmentation (research)",
        content_label="CERVIX",
        **identity,
    )
    segmentation.PatientOrientation = ""
    return segmentation


def _report(source: Dataset, finding: Finding, identity: dict[str, Any]) -> Dataset:
    assert finding.trace is not None
    values, (suffix, unit) = finding.values, ("mm", _MM) if finding.scale else ("px", _PIXELS)
    image = hd.sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID)

    def measured(name: Code, value: float, points: Array) -> hd.sr.Measurement:
        # Here the first pixel's centre is (0.5, 0.5).
        line = hd.sr.CoordinatesForMeasurement("POLYLINE" if len(points) > 1 else "POINT", points + 0.5, image)
        return hd.sr.Measurement(name, value, unit, referenced_coordinates=[line])

    closed = len(finding.trace) > 1
    trace = curves.resample(finding.trace, _TRACE_POINTS) if closed else finding.trace
    measurements = []
    # An archive takes this code for the length that guidelines mean, so pixels are never given under it.
    if finding.scale:
        measurements.append(measured(_LENGTH, values["caliper_mm"], _caliper_line(finding)))
    measurements.append(measured(_PATH_LENGTH, values[f"length_{suffix}"], trace))
    if closed:
        measurements.append(measured(_DISTANCE, values[f"straight_{suffix}"], trace[[0, -1]]))
    tracking = hd.sr.TrackingIdentifier(generate_uid(entropy_srcs=[identity["sop_instance_uid"]]), "Cervical canal")
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking, finding_sites=[hd.sr.FindingSite(_CERVIX)], measurements=measurements
    )
    device = hd.sr.DeviceObserverIdentifyingAttributes(
        generate_uid(entropy_srcs=["cervikit"]), name=f"cervikit {cervikit.__version__}"
    )
    observer = hd.sr.ObservationContext(
        observer_device_context=hd.sr.ObserverContext(hd.sr.CodedConcept("121007", "DCM", "Device"), device)
    )
    content = hd.sr.MeasurementReport(observer, _IMAGING, imaging_measurements=[group])
    return hd.sr.ComprehensiveSR(
        [source],
        content,
        is_complete=True,
        is_final=finding.verdict == "accepted",
        series_description="Cervical length (research)",
        **identity,
    )


def _caliper_line(finding: Finding) -> Array:
    """In pixels: both ora and, where the canal is curved, the corner between them."""
    assert finding.trace is not None and finding.scale is not None
    if len(finding.trace) == 1:
        return finding.trace
    spacing = (finding.scale.x, finding.scale.y)
    is_straight = finding.values["caliper_mm"] == finding.values["straight_mm"]
    return trace_lines(finding.trace * spacing)["straight" if is_straight else "two_segment"] / spacing


def _encoded(document: Dataset, source: Dataset, sop_class: str, frame: int | None) -> bytes:
    """highdicom was shown one frame of a plain image, so each reference is pointed at the real source and its frame."""

    def redirect(item: Dataset, in_content: bool) -> None:
        if item.get("ReferencedSOPInstanceUID") == source.SOPInstanceUID:
            item.ReferencedSOPClassUID = sop_class
            if frame and in_content:
                item.ReferencedFrameNumber = frame
        for element in item:
            for child in element.value if element.VR == "SQ" else ():
                redirect(child, in_content or element.keyword in ("ContentSequence", "DerivationImageSequence"))

    redirect(document, False)
    document.SpecificCharacterSet = "ISO_IR 192"
    content = io.BytesIO()
    document.save_as(content, enforce_file_format=True)
    return content.getvalue()
