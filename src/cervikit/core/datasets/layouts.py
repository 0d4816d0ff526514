"""Find the images and masks of a labelled set: folders, nnU-Net's layout, or COCO."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.extras import require
from cervikit.core.images.readers import SUFFIXES, Frame, read_single_frame, without_suffix
from cervikit.core.runs.folder import output_folders
from cervikit.core.runs.inputs import find_inputs

NNUNET_DESCRIPTION = "dataset.json"
SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


@dataclass
class Entry:
    """An image, and how to read each rater's mask of it. An unlabelled image has no masks."""

    name: str
    path: Path
    masks: dict[str, Callable[[], Array]] = field(default_factory=dict)
    split: str = ""
    mask_files: list[Path] = field(default_factory=list)
    from_coco: bool = False


class MaskValues(Protocol):
    def read(self, frame: Frame) -> Array: ...

    def class_of(self, code: int) -> int | None: ...


@dataclass(frozen=True)
class Scheme:
    """An instrument's classes, and how a set's masks map onto them."""

    names: Sequence[str]
    values: Callable[[dict[str, Any] | None, Path], MaskValues]  # given the set's own names for its values, if any
    combine: Callable[[Sequence[Array]], Array]  # several raters' masks into one
    on_top: Collection[int] = ()  # the classes that are drawn over others


def find_entries(source: Path, scheme: Scheme, problems: list[str]) -> list[Entry]:
    if not source.exists():
        raise CervikitError(f"{source}: there is no such file or folder")
    if source.is_file():
        return _coco(source, scheme)
    if (source / NNUNET_DESCRIPTION).exists() and any(source.glob("imagesT[rs]")):
        return _nnunet(source, scheme, problems)
    entries = []
    for images in _image_folders(source):
        masks = next((child for child in images.parent.iterdir() if child.name.lower() in ("masks", "labels")), None)
        split = next((SPLITS[part.lower()] for part in images.relative_to(source).parts if part.lower() in SPLITS), "")
        entries += _paired(source, images, masks, scheme.values(None, source), split, problems)
    if not entries:
        raise CervikitError(
            f"{source}: expected images/ and masks/ folders, nnU-Net's dataset.json, or a COCO .json file"
        )
    return entries


def _image_folders(folder: Path) -> Iterator[Path]:
    for child in sorted(folder.iterdir()):
        if child.is_dir() and child.name.lower() == "images":
            yield child
        elif child.is_dir() and not child.is_symlink() and child.name not in output_folders(folder):
            yield from _image_folders(child)


def _paired(
    root: Path,
    images: Path,
    masks: Path | None,
    mapping: MaskValues,
    split: str,
    problems: list[str],
    channel: str = "",
) -> list[Entry]:
    """A mask has its image's name; with several raters, each has a subfolder."""
    entries: dict[str, Entry] = {}
    for found in find_inputs(images):
        entry = Entry(f"{images.relative_to(root).as_posix()}/{found.name}", found.path, split=split)
        if entries.setdefault(without_suffix(found.name).removesuffix(channel).casefold(), entry) is not entry:
            problems.append(f"{found.path}: another image has the same name, so their masks can't be told apart")
    for found in find_inputs(masks) if masks and any(masks.iterdir()) else ():
        key, rater = without_suffix(found.name).casefold(), ""
        if key not in entries:
            rater, key = found.name.partition("/")[0], key.partition("/")[2]
        if key not in entries:
            problems.append(f"{found.path}: there is no image of this name in {images}")
        elif rater in entries[key].masks:
            problems.append(f"{found.path}: its image has another mask of the same name; keep one")
        else:
            entries[key].masks[rater] = partial(_read_mask, found.path, mapping)
            entries[key].mask_files.append(found.path)
    return list(entries.values())


def _read_mask(path: Path, mapping: MaskValues) -> Array:
    frame = read_single_frame(path)
    try:
        return mapping.read(frame)
    except CervikitError as error:
        raise CervikitError(f"{path}: {error}") from error


def _load_json(path: Path, *keys: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        return {key: content[key] for key in keys} | content
    except (ValueError, TypeError, KeyError) as error:
        raise CervikitError(f"{path}: expected JSON with the entries {', '.join(keys)}") from error


def _nnunet(root: Path, scheme: Scheme, problems: list[str]) -> list[Entry]:
    description = _load_json(root / NNUNET_DESCRIPTION, "labels")
    if (ending := description.get("file_ending", ".png")).lower() not in SUFFIXES:
        raise CervikitError(f"{root}: expected 2D images, such as .png, .tif or .nii.gz, not {ending}")
    mapping = scheme.values(description["labels"], root / NNUNET_DESCRIPTION)
    entries = []
    for part, split in (("Tr", ""), ("Ts", "test")):
        images, masks = root / f"images{part}", root / f"labels{part}"
        if images.is_dir() and any(images.iterdir()):
            entries += _paired(root, images, masks if masks.is_dir() else None, mapping, split, problems, "_0000")
    return entries


def _coco(path: Path, scheme: Scheme) -> list[Entry]:
    require("train")
    content = _load_json(path, "images", "annotations", "categories")
    try:
        drawn: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for annotation in content["annotations"]:
            drawn[annotation["image_id"]][str(annotation.get("rater", annotation.get("annotator", "")))].append(
                annotation
            )
        used = {annotation["category_id"] for annotation in content["annotations"]}
        names = {category["name"]: category["id"] for category in content["categories"] if category["id"] in used}
        mapping = scheme.values(names, path)
        entries = []
        for image in content["images"]:
            name = image["file_name"].replace("\\", "/")
            folder = path.parent if (path.parent / name).exists() else path.parent / "images"
            shape = (int(image["height"]), int(image["width"]))
            entries.append(Entry(name, folder / name, from_coco=True))
            for rater, annotations in drawn[image["id"]].items():
                entries[-1].masks[rater] = partial(_draw, annotations, shape, mapping, scheme, f"{path}, {name}")
    except (KeyError, TypeError, ValueError) as error:
        raise CervikitError(f"{path}: a COCO entry is missing or malformed: {error}") from error
    return entries


def _draw(annotations: list[Any], shape: tuple[int, int], mapping: MaskValues, scheme: Scheme, place: str) -> Array:
    from pycocotools import mask as coco

    mask = np.zeros(shape, np.uint8)
    values = [mapping.class_of(annotation["category_id"]) for annotation in annotations]
    if None in values:
        raise CervikitError(
            f"{place}: category {annotations[values.index(None)]['category_id']} has no class in --classes"
        )
    for value, annotation in sorted(zip(values, annotations, strict=True), key=lambda pair: pair[0] in scheme.on_top):
        try:
            outline = annotation["segmentation"]
            if isinstance(outline, list):
                outline = coco.merge(coco.frPyObjects(outline, *shape))
            elif isinstance(outline["counts"], list):
                outline = coco.frPyObjects(outline, *shape)
            mask[coco.decode(outline) > 0] = value or 0
        except Exception as error:  # pycocotools raises bare Exceptions
            raise CervikitError(f"{place}: an annotation has no usable polygon or run-length mask") from error
    return mask
