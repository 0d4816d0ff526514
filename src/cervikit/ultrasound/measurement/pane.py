"""One scan area of an image, with its scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Image, Scale
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.measurement.from_mask import measure_classes
from cervikit.ultrasound.measurement.result import Measurement
from cervikit.ultrasound.segmentation.scan_area import ScanArea, find_scan_areas
from cervikit.ultrasound.segmentation.windows import Size, working_copy


@dataclass(frozen=True, eq=False)
class Pane:
    image: Image
    area: ScanArea
    scale: Scale | None

    @property
    def pixel_aspect(self) -> float:
        return self.scale.aspect if self.scale else self.image.pixel_aspect

    @cached_property
    def echoes(self) -> Array:
        """The working copy, which the default network's views are cut from."""
        return working_copy(self.area, self.pixel_aspect)

    @property
    def working_size(self) -> Size:
        height, width = self.echoes.shape
        return width, height

    @property
    def pixels_per_working_pixel(self) -> Array:
        """Along x and y."""
        return np.divide(self.area.box.size, self.working_size)

    def in_image(self, points: Array) -> Array:
        """From the working copy's pixels to the image's."""
        return (points + 0.5) * self.pixels_per_working_pixel - 0.5 + self.area.box[:2]

    def whole_mask(self, classes: Array) -> Array:
        """From a mask of the area's box to one of the image."""
        return self.placed(classes & self.area.inside)

    def measure(self, classes: Array, uterus: Side | None, trace: Array | None = None) -> Measurement:
        """Measure a mask of the area's box, along its own trace unless one is given in the image's pixels."""
        view = self.placed(self.area.inside)
        return measure_classes(self.whole_mask(classes), self.scale, uterus, view, self.image.pixel_aspect, trace)

    def refused(self, reason: str) -> Measurement:
        """With an empty mask, for a reviewer to paint on."""
        return Measurement(np.zeros(self.image.pixels.shape[:2], np.uint8), self.scale, reason=reason)

    def placed(self, in_box: Array) -> Array:
        """From 8-bit pixels of the area's box to the whole image, which is 0 elsewhere."""
        whole = np.zeros(self.image.pixels.shape[:2], np.uint8)
        whole[self.area.box.slices] = in_box
        return whole


def find_panes(image: Image) -> list[Pane]:
    """Raises Refusal if there is none."""
    if len(image.regions) > 1:
        panes: list[Pane] = []
        for box, scale in image.regions:
            try:
                panes += [Pane(image, area, scale) for area in find_scan_areas(image.pixels, box)]
            except Refusal:
                if not panes and box == image.regions[-1].box:
                    raise
        return panes
    # Looking beyond the region first shows whether it still fits: enlarging an image leaves it behind.
    areas = find_scan_areas(image.pixels)
    regions = [image.region_of(area.box) for area in areas]
    if len(areas) == 1 and regions[0] and regions[0].box.overlap(areas[0].box) != areas[0].box:
        return [Pane(image, area, regions[0].scale) for area in find_scan_areas(image.pixels, regions[0].box)]
    scales = [region.scale if region else image.scale for region in regions]
    return [Pane(image, area, scale) for area, scale in zip(areas, scales, strict=True)]
