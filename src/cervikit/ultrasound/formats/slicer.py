"""A mask as 3D Slicer's .seg.nrrd."""

from cervikit.core.arrays import Array
from cervikit.core.images.image import Scale
from cervikit.core.images.nrrd import encode_nrrd
from cervikit.ultrasound.geometry.classes import COLOURS, NAMES


def segmentation_nrrd(mask: Array, scale: Scale | None) -> bytes:
    """One slice, spaced in millimetres or, without a scale, in pixels."""
    height, width = mask.shape
    x = scale.x if scale else 1
    y = scale.y if scale else 1
    directions = [(x, 0, 0), (0, y, 0), (0, 0, 1)]
    fields: dict[str, object] = {"space": "left-posterior-superior", "space directions": directions}
    fields |= {"kinds": ["domain", "domain", "domain"], "space origin": (0, 0, 0)}
    extra = {"Segmentation_MasterRepresentation": "Binary labelmap", "Segmentation_ReferenceImageExtentOffset": "0 0 0"}
    extra["cervikit_units"] = "mm" if scale else "pixels"
    for index, (name, colour) in enumerate(zip(NAMES[1:], COLOURS[1:], strict=True)):
        segment = {"ID": name, "Name": name, "LabelValue": str(index + 1), "Layer": "0"}
        segment |= {
            "Color": " ".join(f"{part / 255:.3f}" for part in colour),
            "Extent": f"0 {width - 1} 0 {height - 1} 0 0",
        }
        extra |= {f"Segment{index}_{key}": value for key, value in segment.items()}
    return encode_nrrd(mask[None], fields, extra)
