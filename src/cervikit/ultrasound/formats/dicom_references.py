"""What the DICOM SEG and SR share: the codes for the anatomy, and their own identity."""

from dataclasses import dataclass

from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from cervikit.core.files import hash_json

CERVIX = Code("71252005", "SCT", "Cervix")
MANUFACTURER = "cervikit"


@dataclass(frozen=True)
class Identity:
    series_uid: str
    instance_uid: str

    @classmethod
    def of(cls, content: object, kind: str) -> "Identity":
        """Equal content, given as JSON values, gets equal UIDs. Sending one result twice then adds nothing."""
        series_uid = generate_uid(entropy_srcs=[hash_json([content, kind, "series"])])
        instance_uid = generate_uid(entropy_srcs=[hash_json([content, kind, "sop"])])
        return cls(series_uid, instance_uid)
