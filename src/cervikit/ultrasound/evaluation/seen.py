"""The fingerprints by which an ultrasound image is recognised as one that a model learnt from."""

from collections.abc import Iterable, Sequence

import numpy as np

from cervikit.core.errors import Refusal
from cervikit.core.images.image import Image
from cervikit.core.models.fingerprints import fingerprint
from cervikit.ultrasound.measurement.pane import find_panes
from cervikit.ultrasound.segmentation.scan_area import ScanArea


def fingerprints_of(images: Iterable[Image]) -> list[str]:
    """All the fingerprints of these images, for a model's card."""
    fingerprints = []
    for image in images:
        try:
            areas = [pane.area for pane in find_panes(image)]
        except Refusal:
            areas = []
        fingerprints += image_fingerprints(image, areas)
    return fingerprints


def image_fingerprints(image: Image, areas: Sequence[ScanArea]) -> list[str]:
    """Of the whole image and of its scan areas alone, which are all that a results folder or its export keeps."""
    if not areas:
        return [fingerprint(image.pixels)]
    scan = np.zeros(image.pixels.shape[:2], np.uint8)
    for area in areas:
        scan[area.box.slices] |= area.echoes
    return [fingerprint(image.pixels), fingerprint(scan)]
