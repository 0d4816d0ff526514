"""A FHIR R4 Observation of cervical length. It names no patient: the hospital's own import adds the subject."""

import json
from typing import Any

import cervikit
from cervikit.core.files import hash_json
from cervikit.core.runs.records import Record
from cervikit.ultrasound.measurement.caliper import rounded_mm
from cervikit.ultrasound.review.finding import Finding

_TERMS = "http://terminology.hl7.org/CodeSystem"
_DICOM = "http://dicom.nema.org/resources/ontology/DCM"
_METHOD = "Calipers between the ora: straight, or in two segments where the canal is curved"


def _concept(system: str, code: str, display: str) -> dict[str, Any]:
    return {"coding": [{"system": system, "code": code, "display": display}]}


def _millimetres(value: float) -> dict[str, Any]:
    return {
        "valueQuantity": {"value": rounded_mm(value), "unit": "mm", "system": "http://unitsofmeasure.org", "code": "mm"}
    }


def observation(record: Record, finding: Finding) -> bytes:
    values = finding.values
    resource = {
        "resourceType": "Observation",
        "id": hash_json([record.content_hash, record.frame])[:32],
        "identifier": [{"type": {"text": "file and frame"}, "value": f"{record.file}#{record.frame}"}],
        "status": "final" if finding.verdict == "accepted" else "preliminary",
        "category": [_concept(f"{_TERMS}/observation-category", "imaging", "Imaging")],
        "code": _concept("http://loinc.org", "11961-0", "Cervix Length US") | {"text": "Cervical length"},
        "bodySite": _concept("http://snomed.info/sct", "71252005", "Cervix uteri structure"),
        "method": {"text": _METHOD + (", corrected by a reviewer" if finding.corrected else "")},
        "device": {"display": f"cervikit {cervikit.__version__}"},
        "note": [{"text": "From research software, not a medical device."}],
    }
    if finding.scale:
        traced = _concept(_DICOM, "121211", "Path length") | {"text": "Length traced along the closed canal"}
        resource |= _millimetres(values["caliper_mm"])
        resource["component"] = [
            {"code": {"text": "Straight length between the ora"}} | _millimetres(values["straight_mm"]),
            {"code": {"text": "Caliper length, straight or in two segments"}} | _millimetres(values["caliper_mm"]),
            {"code": traced} | _millimetres(values["length_mm"]),
        ]
    else:
        resource["dataAbsentReason"] = _concept(f"{_TERMS}/data-absent-reason", "unknown", "Unknown") | {
            "text": "The image has no scale"
        }
    return json.dumps(resource, indent=2).encode()
