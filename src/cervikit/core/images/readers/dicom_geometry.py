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
_MM_PER_CM = 10
_SCALE_TOLERANCE = 0.005  # relative; two scales this close are one
_MAX_PANE_OVERLAP = 0.05  # of the smaller pane's area
_MAX_OVERHANG = 2  # pixels; scanners give a region's last column as the image's width
# Each gives a pixel's height and then its width.
_SHAPE_TAGS = ("PixelAspectRatio", "PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_CORNER_TAGS = ("RegionLocationMinX0", "RegionLocationMinY0", "RegionLocationMaxX1", "RegionLocationMaxY1")
_SLICE_VECTORS = (Tag("SliceLocationVector"), Tag("GridFrameOffsetVector"), Tag("SliceVector"))
_POSITION_TAGS = {"PlanePositionVolumeSequence": "ImagePositionVolume", "PlanePositionSequence": "ImagePositionPatient"}


def check_not_volume(dataset: pydicom.Dataset, count: int) -> None:
    """A volume's slices would pass for a cine, and the shortest cut through the cervix for its length."""
    if count > 1 and _is_volume(dataset):
        raise Refusal(f"the file is a 3D volume of {count} slices, not a cine; export one slice as a 2D image")


def _is_volume(dataset: pydicom.Dataset) -> bool:
    has_times = dataset.get("FrameTime") or dataset.get("FrameTimeVector")
    return (
        len(_frame_positions(dataset)) > 1
        or dataset.get("SOPClassUID") == EnhancedUSVolumeStorage
        or dataset.get("DimensionOrganizationType") in ("3D", "3D_TEMPORAL")
        or any(tag in dataset for tag in _SLICE_VECTORS)
        or bool(dataset.get("SpacingBetweenSlices") and not has_times)
    )


def _frame_positions(dataset: pydicom.Dataset) -> set[tuple[float, ...]]:
    """The different places in space that the frames state."""
    positions = set()
    for group in dataset.get("PerFrameFunctionalGroupsSequence") or ():
        for sequence, keyword in _POSITION_TAGS.items():
            if group.get(sequence) and keyword in group[sequence][0]:
                positions.add(tuple(group[sequence][0][keyword].value))
    return positions


def pixel_aspect(dataset: pydicom.Dataset, panes: tuple[Region, ...]) -> float:
    """A pixel's width over its height. The scanner's calibration counts first."""
    if panes:
        return panes[0].scale.aspect
    # Converters fill in 1:1, so a tag that says otherwise is the one that was meant.
    stated = list(_stated_aspects(dataset))
    if stated:
        return next((aspect for aspect in stated if aspect != 1), 1.0)
    # Cropping or resizing spoils a region's scale, but leaves its shape.
    return next((aspect_ratio(scale.x, scale.y) for _, scale in _spatial_regions(dataset)), 1.0)


def _stated_aspects(dataset: pydicom.Dataset) -> Iterator[float]:
    items = [dataset]
    for group in dataset.get("SharedFunctionalGroupsSequence") or ():
        items += group.get("PixelMeasuresSequence") or ()
    for item in items:
        for keyword in _SHAPE_TAGS:
            with suppress(TypeError, ValueError):  # absent or malformed
                height, width = map(float, item.get(keyword))
                yield aspect_ratio(width, height)


def _spatial_regions(dataset: pydicom.Dataset) -> list[Region]:
    regions = map(_spatial_region, dataset.get("SequenceOfUltrasoundRegions") or ())
    return [region for region in regions if region]


def calibrated_panes(dataset: pydicom.Dataset) -> tuple[tuple[Region, ...], str]:
    """The calibrated panes from left to right; or none, with the reason that the file's are not trusted."""
    found = _spatial_regions(dataset)
    image = Box(0, 0, dataset.Columns, dataset.Rows)
    for box, _ in found:
        if box.overlap(image.grown(_MAX_OVERHANG)) != box:
            return (), (
                f"the calibrated region reaches ({box.right - 1}, {box.bottom - 1}) in an image of {image.right} × "
                f"{image.bottom} pixels, so the image was cropped or resized after the scan"
            )
    panes: list[Region] = []
    for region in sorted(found, key=lambda region: -region.box.area):
        if not any(_is_part_of(region, pane) for pane in panes):
            panes.append(Region(region.box.overlap(image), region.scale))
    for larger, smaller in combinations(panes, 2):
        if larger.box.overlap(smaller.box).area > _MAX_PANE_OVERLAP * smaller.box.area:
            return (), "calibrated regions with different scales overlap"
    return tuple(sorted(panes, key=lambda pane: pane.box)), ""


def _spatial_region(item: pydicom.Dataset) -> Region | None:
    """None for a region that is no 2D picture in centimetres, such as a Doppler trace, or that is incomplete."""
    if item.get("RegionSpatialFormat", _TWO_DIMENSIONAL) != _TWO_DIMENSIONAL:
        return None
    if item.get("PhysicalUnitsXDirection") != _CENTIMETRES or item.get("PhysicalUnitsYDirection") != _CENTIMETRES:
        return None
    x_mm = abs(item.get("PhysicalDeltaX") or 0) * _MM_PER_CM
    y_mm = abs(item.get("PhysicalDeltaY") or 0) * _MM_PER_CM
    if not (0 < x_mm < math.inf and 0 < y_mm < math.inf):
        return None
    corners = [item.get(keyword) for keyword in _CORNER_TAGS]
    if None in corners:
        return None
    left, top, last_column, last_row = corners
    box = Box(left, top, last_column + 1, last_row + 1)
    return Region(box, Scale(x_mm, y_mm, "dicom")) if box.area else None


def _is_part_of(region: Region, pane: Region) -> bool:
    """Whether it lies mostly inside the pane and shares its scale, as a colour box does."""
    return (
        region.box.overlap(pane.box).area > region.box.area / 2
        and math.isclose(region.scale.x, pane.scale.x, rel_tol=_SCALE_TOLERANCE)
        and math.isclose(region.scale.y, pane.scale.y, rel_tol=_SCALE_TOLERANCE)
    )
