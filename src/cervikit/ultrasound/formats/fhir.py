"""A FHIR R4 Observation of cervical length. It names no patient: the hospital's own import adds the subject."""

import json

import cervikit
from cervikit.core.files import JsonObject, hash_json
from cervikit.core.runs.records import Record
from cervikit.ultrasound.measurement.caliper import rounded_mm
from cervikit.ultrasound.review.finding import Finding

_TERMS = "http://terminology.hl7.org/CodeSystem"
_DICOM = "http://dicom.nema.org/resources/ontology/DCM"
_METHOD = "Calipers between the ora: straight, or in two segments where the canal is curved"


def _concept(system: str, code: str, display: str) -> JsonObject:
    return {"coding": [{"system": system, "code": code, "display": display}]}


def _millimetres(value: float | None) -> JsonObject:
    assert value is not None
    return {
        "valueQuantity": {"value": rounded_mm(value), "unit": "mm", "system": "http://unitsofmeasure.org", "code": "mm"}
    }


def observation(record: Record, finding: Finding, *, by_paper: bool) -> bytes:
    measures = finding.measures
    method = _METHOD
    if by_paper:
        method += ", traced by the paper's algorithm"
    if finding.corrected:
        method += ", corrected by a reviewer"
    resource = {
        "resourceType": "Observation",
        "id": hash_json([record.content_hash, record.frame])[:32],
        "identifier": [{"type": {"text": "file and frame"}, "value": f"{record.file}#{record.frame}"}],
        "status": "final" if finding.verdict == "accepted" else "preliminary",
        "category": [_concept(f"{_TERMS}/observation-category", "imaging", "Imaging")],
        "code": _concept("http://loinc.org", "11961-0", "Cervix Length US") | {"text": "Cervical length"},
        "bodySite": _concept("http://snomed.info/sct", "71252005", "Cervix uteri structure"),
        "method": {"text": method},
        "device": {"display": f"cervikit {cervikit.__version__}"},
        "note": [{"text": "From research software, not a medical device."}],
    }
    if measures.caliper_mm is not None:
        traced = _concept(_DICOM, "121211", "Path length") | {"text": "Length traced along the closed canal"}
        resource |= _millimetres(measures.caliper_mm)
        resource["component"] = [
            {"code": {"text": "Straight length between the ora"}} | _millimetres(measures.straight_mm),
            {"code": {"text": "Caliper length, straight or in two segments"}} | _millimetres(measures.caliper_mm),
            {"code": traced} | _millimetres(measures.length_mm),
        ]
    else:
        resource["dataAbsentReason"] = _concept(f"{_TERMS}/data-absent-reason", "unknown", "Unknown") | {
            "text": "The image has no scale"
        }
    return json.dumps(resource, indent=2).encode()
