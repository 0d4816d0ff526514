"""A mask as a binary DICOM SEG on its source's grid."""

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

import cervikit
from cervikit.core.arrays import Array
from cervikit.ultrasound.formats.dicom_references import CERVIX, MANUFACTURER, Identity
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, COLOURS, NAMES, POSTERIOR
from cervikit.ultrasound.review.finding import Finding

_ANATOMY = Code("91723000", "SCT", "Anatomical Structure")
_BLADDER = Code("89837001", "SCT", "Bladder")
_PARTS_OF_CERVIX = {
    ANTERIOR: Code("255549009", "SCT", "Anterior"),
    POSTERIOR: Code("255551008", "SCT", "Posterior"),
    CANAL: Code("113342003", "SCT", "Lumen"),
}
_ALGORITHM_FAMILY = Code("123110", "DCM", "Artificial Intelligence")
_NOMINAL_THICKNESS_MM = 1.0  # readers demand one beside a spacing, though a single plane has none
_SERIES_NUMBER = 9001


def segmentation(source: Dataset, mask: Array, finding: Finding, identity: Identity) -> Dataset:
    present = [value for value in range(1, len(NAMES)) if (mask == value).any()]
    segments = [_segment(number, value, finding.corrected) for number, value in enumerate(present, 1)]
    one_layer_a_segment = mask[..., None] == present
    spacing = None
    if finding.scale:
        spacing = hd.PixelMeasuresSequence((finding.scale.y, finding.scale.x), _NOMINAL_THICKNESS_MM)
    document = hd.seg.Segmentation(
        [source],
        one_layer_a_segment[None],
        "BINARY",
        segments,
        series_instance_uid=identity.series_uid,
        series_number=_SERIES_NUMBER,
        sop_instance_uid=identity.instance_uid,
        instance_number=1,
        manufacturer=MANUFACTURER,
        manufacturer_model_name="cervikit",
        software_versions=cervikit.__version__,
        device_serial_number="0",
        pixel_measures=spacing,
        series_description="Cervix segmentation (research)",
        content_label="CERVIX",
    )
    document.PatientOrientation = ""
    return document


def _segment(number: int, value: int, corrected: bool) -> hd.seg.SegmentDescription:
    segment = hd.seg.SegmentDescription(
        number,
        NAMES[value],
        _ANATOMY,
        _BLADDER if value == BLADDER else CERVIX,
        "SEMIAUTOMATIC" if corrected else "AUTOMATIC",
        hd.AlgorithmIdentificationSequence("cervikit", _ALGORITHM_FAMILY, cervikit.__version__),
        display_color=hd.color.CIELabColor.from_rgb(*COLOURS[value]),
    )
    if value in _PARTS_OF_CERVIX:
        part = hd.sr.CodedConcept.from_code(_PARTS_OF_CERVIX[value])
        segment.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [part]
    return segment
