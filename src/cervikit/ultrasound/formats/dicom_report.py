"""The lengths as a DICOM SR: a TID 1500 measurement report."""

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

import cervikit
from cervikit.core.arrays import Array
from cervikit.ultrasound.formats.dicom_references import CERVIX, MANUFACTURER, Identity
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.shape import trace_lines
from cervikit.ultrasound.review.finding import ACCEPTED, Finding

_IMAGING = Code("363679005", "SCT", "Imaging procedure")
_CERVIX_LENGTH = Code("11961-0", "LN", "Cervix Length")
_PATH_LENGTH = Code("121211", "DCM", "Path length")
_DISTANCE = Code("121206", "DCM", "Distance")
_DEVICE = Code("121007", "DCM", "Device")
_MM = Code("mm", "UCUM", "mm")
_PIXELS = Code("{pixels}", "UCUM", "pixels")
_TRACE_POINTS = 60
_FIRST_PIXEL_CENTRE = 0.5  # in an SR's coordinates
_SERIES_NUMBER = 9002


def report(source: Dataset, finding: Finding, identity: Identity, *, by_paper: bool) -> Dataset:
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(generate_uid(entropy_srcs=[identity.instance_uid]), "Cervical canal"),
        finding_sites=[hd.sr.FindingSite(CERVIX)],
        measurements=_measurements(source, finding),
    )
    context = hd.sr.ObservationContext(observer_device_context=device_observer())
    description = "Cervical length (research, the paper's algorithm)" if by_paper else "Cervical length (research)"
    return hd.sr.ComprehensiveSR(
        [source],
        hd.sr.MeasurementReport(context, _IMAGING, imaging_measurements=[group]),
        series_instance_uid=identity.series_uid,
        series_number=_SERIES_NUMBER,
        sop_instance_uid=identity.instance_uid,
        instance_number=1,
        manufacturer=MANUFACTURER,
        is_complete=True,
        is_final=finding.verdict == ACCEPTED,
        series_description=description,
    )


def device_observer() -> hd.sr.ObserverContext:
    device_uid = generate_uid(entropy_srcs=["cervikit"])
    device = hd.sr.DeviceObserverIdentifyingAttributes(device_uid, name=f"cervikit {cervikit.__version__}")
    return hd.sr.ObserverContext(hd.sr.CodedConcept.from_code(_DEVICE), device)


def cervix_length(source: Dataset, finding: Finding, sites: list[hd.sr.FindingSite] | None = None) -> hd.sr.Measurement:
    """The caliper length, with its line. The finding must have a scale."""
    millimetres = finding.measures.caliper_mm
    assert millimetres is not None
    line = _coordinates(source, _caliper_line(finding))
    return hd.sr.Measurement(_CERVIX_LENGTH, millimetres, _MM, finding_sites=sites, referenced_coordinates=[line])


def _measurements(source: Dataset, finding: Finding) -> list[hd.sr.Measurement]:
    """The caliper, traced and straight lengths, each with its line."""
    assert finding.trace is not None
    measures = finding.measures

    def measured(name: Code, millimetres: float | None, pixels: float | None, points: Array) -> hd.sr.Measurement:
        value = pixels if millimetres is None else millimetres
        assert value is not None
        unit = _PIXELS if millimetres is None else _MM
        return hd.sr.Measurement(name, value, unit, referenced_coordinates=[_coordinates(source, points)])

    trace = finding.trace if measures.open_canal else curves.resample(finding.trace, _TRACE_POINTS)
    measurements = []
    # An archive takes this code for the length that guidelines mean, so pixels are never given under it.
    if finding.scale:
        measurements.append(cervix_length(source, finding))
    measurements.append(measured(_PATH_LENGTH, measures.length_mm, measures.length_px, trace))
    if not measures.open_canal:
        measurements.append(measured(_DISTANCE, measures.straight_mm, measures.straight_px, trace[[0, -1]]))
    return measurements


def _coordinates(source: Dataset, points: Array) -> hd.sr.CoordinatesForMeasurement:
    """An open canal has only a point."""
    image = hd.sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID)
    kind = "POLYLINE" if len(points) > 1 else "POINT"
    return hd.sr.CoordinatesForMeasurement(kind, points + _FIRST_PIXEL_CENTRE, image)


def _caliper_line(finding: Finding) -> Array:
    """In pixels: both ora and, where the canal is curved, the corner between them."""
    assert finding.trace is not None and finding.scale is not None
    if len(finding.trace) == 1:
        return finding.trace
    spacing = (finding.scale.x, finding.scale.y)
    lines = trace_lines(finding.trace * spacing)
    return lines["two_segment" if finding.measures.is_in_two_segments else "straight"] / spacing
