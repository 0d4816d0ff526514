"""The fingerprints by which an ultrasound image is recognised as one that a model learnt from."""

from collections.abc import Iterable, Sequence

import numpy as np

from cervikit.core.errors import Refusal
from cervikit.core.fingerprints import fingerprint
from cervikit.core.image import Image
from cervikit.ultrasound.scan_area import ScanArea
from cervikit.ultrasound.segment import find_panes


def fingerprints_of(images: Iterable[Image]) -> list[str]:
    fingerprints = []
    for image in images:
        try:
            areas = [area for area, _ in find_panes(image)]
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
