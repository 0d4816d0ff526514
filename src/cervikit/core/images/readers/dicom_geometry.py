"""What a DICOM header says of space: the calibrated regions, the shape of a pixel, and whether it is a volume."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import pydicom
from pydicom.tag import Tag
from pydicom.uid import EnhancedUSVolumeStorage

from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box, Region, Scale, aspect_ratio

_TWO_DIMENSIONAL = 1
_CENTIMETRES = 3
_OVERHANG = 2  # pixels; scanners give a region's last column as the image's width
# Each gives a pixel's height and then its width.
_SHAPE_TAGS = ("PixelAspectRatio", "PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_SLICE_VECTORS = (Tag("SliceLocationVector"), Tag("GridFrameOffsetVector"), Tag("SliceVector"))
_POSITION_TAGS = {"PlanePositionVolumeSequence": "ImagePositionVolume", "PlanePositionSequence": "ImagePositionPatient"}


def check_not_volume(dataset: pydicom.Dataset, count: int) -> None:
    """A volume's slices would pass for a cine, and the shortest cut through the cervix for its length."""
    if count > 1 and _is_volume(dataset):
        raise Refusal(f"the file is a 3D volume of {count} slices, not a cine; export one slice as a 2D image")


def _is_volume(dataset: pydicom.Dataset) -> bool:
    positions = {
        tuple(group[sequence][0][keyword].value)
        for group in dataset.get("PerFrameFunctionalGroupsSequence") or ()
        for sequence, keyword in _POSITION_TAGS.items()
        if group.get(sequence) and keyword in group[sequence][0]
    }
    has_times = dataset.get("FrameTime") or dataset.get("FrameTimeVector")
    return (
        len(positions) > 1
        or dataset.get("SOPClassUID") == EnhancedUSVolumeStorage
        or dataset.get("DimensionOrganizationType") in ("3D", "3D_TEMPORAL")
        or any(tag in dataset for tag in _SLICE_VECTORS)
        or bool(dataset.get("SpacingBetweenSlices") and not has_times)
    )


def pixel_aspect(dataset: pydicom.Dataset, panes: tuple[Region, ...]) -> float:
    """A pixel's width over its height. The scanner's calibration counts first."""
    if panes:
        return panes[0].scale.aspect
    # Converters fill in 1:1, so a tag that says otherwise is the one that was meant.
    if stated := list(_stated_aspects(dataset)):
        return next((aspect for aspect in stated if aspect != 1), 1.0)
    # Cropping or resizing spoils a region's scale, but leaves its shape.
    return next((aspect_ratio(scale.x, scale.y) for _, scale in _spatial_regions(dataset)), 1.0)


def _stated_aspects(dataset: pydicom.Dataset) -> Iterator[float]:
    shared = dataset.get("SharedFunctionalGroupsSequence") or ()
    pixel_measures = [item for group in shared for item in group.get("PixelMeasuresSequence") or ()]
    for item in (dataset, *pixel_measures):
        for keyword in _SHAPE_TAGS:
            with suppress(TypeError, ValueError):  # absent or malformed
                height, width = map(float, item.get(keyword))
                yield aspect_ratio(width, height)


def _spatial_regions(dataset: pydicom.Dataset) -> list[Region]:
    return [region for item in dataset.get("SequenceOfUltrasoundRegions") or () if (region := _spatial(item))]


def calibrated_panes(dataset: pydicom.Dataset) -> tuple[tuple[Region, ...], str]:
    """The calibrated panes, or none and the reason."""
    found = _spatial_regions(dataset)
    image = Box(0, 0, dataset.Columns, dataset.Rows)
    for box, _ in found:
        if box.overlap(image.grown(_OVERHANG)) != box:
            return (), (
                f"the calibrated region reaches ({box.right - 1}, {box.bottom - 1}) in an image of {image.right} × "
                f"{image.bottom} pixels, so the image was cropped or resized after the scan"
            )
    panes: list[Region] = []
    for box, scale in sorted(found, key=lambda region: -region.box.area):
        # A colour box lies inside its pane and shares its scale.
        if not any(box.overlap(pane.box).area > box.area / 2 and _same(scale, pane.scale) for pane in panes):
            panes.append(Region(box.overlap(image), scale))
    if any(first.box.overlap(second.box).area > 0.05 * second.box.area for first, second in combinations(panes, 2)):
        return (), "calibrated regions with different scales overlap"
    return tuple(sorted(panes, key=lambda pane: pane.box)), ""


def _spatial(item: pydicom.Dataset) -> Region | None:
    units = item.get("PhysicalUnitsXDirection"), item.get("PhysicalUnitsYDirection")
    if item.get("RegionSpatialFormat", _TWO_DIMENSIONAL) != _TWO_DIMENSIONAL or units != (_CENTIMETRES, _CENTIMETRES):
        return None
    steps = [abs(item.get(f"PhysicalDelta{axis}") or 0) * 10 for axis in "XY"]
    corners = [item.get(f"RegionLocation{corner}") for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
    if None in corners or not all(0 < step < math.inf for step in steps):
        return None
    box = Box(corners[0], corners[1], corners[2] + 1, corners[3] + 1)
    return Region(box, Scale(steps[0], steps[1], "dicom")) if box.area else None


def _same(first: Scale, second: Scale) -> bool:
    return math.isclose(first.x, second.x, rel_tol=0.005) and math.isclose(first.y, second.y, rel_tol=0.005)
