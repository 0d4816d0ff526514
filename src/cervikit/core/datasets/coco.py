"""A labelled set in a COCO file, whose masks are polygons or run lengths."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.description import read_description
from cervikit.core.datasets.entries import Entry, Labels, MaskValues, Scheme
from cervikit.core.errors import CervikitError
from cervikit.core.extras import require
from cervikit.core.files import JsonObject


def coco_entries(path: Path, scheme: Scheme) -> list[Entry]:
    """The images that the file lists. They lie beside it, or in `images/` beside it."""
    require("train")
    content = read_description(path, "images", "annotations", "categories")
    try:
        annotations = _by_image_and_rater(content["annotations"])
        values = scheme.values(_used_labels(content), path)
        entries = []
        for image in content["images"]:
            name = image["file_name"].replace("\\", "/")
            folder = path.parent if (path.parent / name).exists() else path.parent / "images"
            shape = (int(image["height"]), int(image["width"]))
            entry = Entry(name, folder / name, from_coco=True)
            for rater, drawn in annotations[image["id"]].items():
                entry.masks[rater] = partial(_draw_mask, drawn, shape, values, scheme, f"{path}, {name}")
            entries.append(entry)
    except (KeyError, TypeError, ValueError) as error:
        raise CervikitError(f"{path}: a COCO entry is missing or malformed: {error}") from error
    return entries


def _by_image_and_rater(annotations: list[JsonObject]) -> dict[object, dict[str, list[JsonObject]]]:
    grouped: dict[object, dict[str, list[JsonObject]]] = defaultdict(dict)
    for annotation in annotations:
        by_rater = grouped[annotation["image_id"]]
        rater = str(annotation.get("rater", annotation.get("annotator", "")))
        by_rater.setdefault(rater, []).append(annotation)
    return grouped


def _used_labels(content: JsonObject) -> Labels:
    """A category that nothing is drawn in needs no class."""
    used = {annotation["category_id"] for annotation in content["annotations"]}
    return {category["name"]: category["id"] for category in content["categories"] if category["id"] in used}


def _draw_mask(
    annotations: list[JsonObject], shape: tuple[int, int], values: MaskValues, scheme: Scheme, place: str
) -> Array:
    layers = []
    for annotation in annotations:
        value = values.class_of(annotation["category_id"])
        if value is None:
            raise CervikitError(f"{place}: category {annotation['category_id']} has no class in --classes")
        layers.append((value, annotation))
    layers.sort(key=lambda layer: layer[0] in scheme.on_top)

    mask = np.zeros(shape, np.uint8)
    for value, annotation in layers:
        try:
            mask[_covered_pixels(annotation, shape)] = value
        except Exception as error:  # pycocotools raises bare Exceptions
            raise CervikitError(f"{place}: an annotation has no usable polygon or run-length mask") from error
    return mask


def _covered_pixels(annotation: JsonObject, shape: tuple[int, int]) -> Array:
    from pycocotools import mask as coco

    segmentation = annotation["segmentation"]
    if isinstance(segmentation, list):  # polygons
        compressed = coco.merge(coco.frPyObjects(segmentation, *shape))
    elif isinstance(segmentation["counts"], list):  # plain run lengths
        compressed = coco.frPyObjects(segmentation, *shape)
    else:
        compressed = segmentation
    return coco.decode(compressed) > 0
