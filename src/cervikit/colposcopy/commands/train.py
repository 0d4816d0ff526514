"""`cervikit colposcopy train`: a cervix segmenter from masks, or the paper's registration network from sequences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from cervikit.colposcopy import sequence as reading
from cervikit.colposcopy.photo import Size, as_photo, as_rgb, resized, size_of
from cervikit.colposcopy.registration.paper_network import CHANNELS, PaperNetwork
from cervikit.colposcopy.segmentation import Segmenter, cervix_mask
from cervikit.core.arrays import Array
from cervikit.core.datasets.cases import Case, read_cases
from cervikit.core.datasets.layouts import Scheme
from cervikit.core.datasets.metrics import dice
from cervikit.core.datasets.split import split_cases
from cervikit.core.datasets.unused import unused_files, without_masks
from cervikit.core.errors import CervikitError
from cervikit.core.extras import require
from cervikit.core.files import hash_file, hash_json
from cervikit.core.images.image import to_grey
from cervikit.core.images.readers import Frame
from cervikit.core.models.fingerprints import TrainingImages, fingerprint
from cervikit.core.models.folder import ModelFolder
from cervikit.core.models.held_out import count_seen, mark_in_summary, seen_notes
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.passed_over import PassedOver, write_passed_over
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.writing import write_table

COMMAND = "colposcopy train"
SHARES = {"train": 0.7, "val": 0.1, "test": 0.2}
_FOLDERS = ("model", "checkpoints")
_MAX_FRAMES = 60  # of each sequence: a video's others add little
_AVERAGE = "average mask"
_LIMITS = ["Research software, not a medical device."]


@dataclass(frozen=True)
class Training:
    folder: Path
    model: Path
    figures: list[dict[str, Any]]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _TrainingFrame:
    pixels: Array
    fingerprint: str


class _CervixValues:
    """In a mask, whatever is not dark. In COCO, the categories named for the cervix, or the only one."""

    def __init__(self, labels: dict[str, Any] | None, path: Path) -> None:
        labels = {name: value for name, value in (labels or {}).items() if name.lower() != "background"}
        self._cervix = [value for name, value in labels.items() if "cervix" in name.lower() or len(labels) == 1]
        if labels and not self._cervix:
            raise CervikitError(f"{path}: none of the labels {', '.join(labels)} is named cervix")

    def class_of(self, code: int) -> int:
        return int(code in self._cervix)

    def read(self, frame: Frame) -> Array:
        values = frame.values if frame.values.ndim == 2 else to_grey(frame.image().pixels)
        if np.mean((values > values.max() / 8) & (values < values.max() * 0.875)) > 0.1:
            raise CervikitError("expected a mask of two values, background and cervix")
        return (values > values.max() / 2).view(np.uint8)


SCHEME = Scheme(("background", "cervix"), _CervixValues, lambda masks: np.max(masks, axis=0), on_top=(1,))


def train_segmenter(
    data: Paths,
    out: Path | str,
    *,
    method: Literal["default", "paper"] = "default",
    patients: TableLike | None = None,
    one_image_per_patient: bool = False,
    backbone: Path | str | None = None,
    size: Size = (608, 416),
    steps: int = 1500,
    seed: int = 0,
    labelled_by: str = "not stated",
    licence: str = "not stated",
) -> Training:
    """Run again, it resumes. `size` is the DETR's, and `steps` are for each of its stages."""
    _check(steps, seed, size, 32)
    if method not in ("default", "paper"):
        raise CervikitError(f"expected the segmenter's method to be default or paper, not {method!r}")
    sets = as_paths(data)
    cases = read_cases(sets, SCHEME, patients=patients)
    cases = split_cases(cases, SHARES, seed=seed, one_image_per_patient=one_image_per_patient)
    passed_over = unused_files(sets, cases, patients) + without_masks(cases)
    groups = {split: [case for case in cases if case.split == split and case.has_mask] for split in SHARES}
    if not groups["train"]:
        raise CervikitError("no labelled image is in the train split")
    options = {
        "task": "segment",
        "method": method,
        "size": size,
        "steps": steps,
        "seed": seed,
        "pretrained": bool(backbone),
    }
    with RunFolder(
        out, COMMAND, folders=_FOLDERS, files=("split.csv",), inputs=(case.entry.path for case in cases)
    ) as folder:
        from cervikit.colposcopy.training import models

        write_table(
            folder.path / "split.csv",
            ("file", "patient", "split"),
            ({"file": case.name} | vars(case) for case in cases),
        )
        photos = [as_photo(case.image().pixels) for case in groups["train"]]
        examples = [
            (photo, cv2.resize(case.mask() * 255, size_of(photo.pixels)))
            for photo, case in zip(photos, groups["train"], strict=True)
        ]
        card: dict[str, Any] = {
            "name": "the paper's DETR" if method == "paper" else "segmenter",
            "labelled_by": labelled_by,
            "limits": _LIMITS,
        }
        card["training_data"] = f"{len(examples)} images; licence: {licence}"
        card |= TrainingImages(frozenset(fingerprint(case.image().pixels) for case in groups["train"])).for_card()
        work = _checkpoints(folder, options, [(case.digest, case.mask_digest) for case in groups["train"]])
        trained = models.train_segmenter(
            examples,
            work,
            folder.path / "model",
            card,
            detr_size=size if method == "paper" else None,
            backbone=(backbone and Path(backbone)) or None,
            steps=steps,
            seed=seed,
        )
        average: Any = np.mean([cv2.resize(mask, (96, 64)) / 255 for _, mask in examples], axis=0, dtype=np.float32)
        segmenters = {"trained": Segmenter(trained.path), "bundled": Segmenter()}
        figures = []
        notes = []
        for split in (split for split in ("val", "test") if groups[split]):
            results = _score(groups[split], segmenters, average)
            figures += [{"split": split, "model": name} | _figure(rows) for name, rows in results.items()]
            notes += seen_notes({f"the {name} model": results[name] for name in segmenters}, f"{split} images")
        trained.amend(figures=figures)
        if not backbone:
            notes.append(
                "No --backbone was given, so training started from random weights, which needs thousands of images."
            )
        return _finish(folder, Segmenter.TASK, options, figures, notes, passed_over)


def _score(cases: Sequence[Case], segmenters: dict[str, Segmenter], average: Array) -> dict[str, list[dict[str, Any]]]:
    """A row for each image, by each segmenter and by the training masks' `average`."""
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in (*segmenters, _AVERAGE)}
    for case in cases:
        pixels = case.image().pixels
        photo = as_photo(pixels)
        truth = case.mask() > 0
        for name, rows in results.items():
            segmenter = segmenters["trained" if name == _AVERAGE else name]
            probabilities = average if name == _AVERAGE else segmenter.probabilities(photo)
            seen = segmenter.folder.training_images.include([fingerprint(pixels)])
            rows.append({"dice": dice(cervix_mask(probabilities, photo.size) > 0, truth), "seen_in_training": seen})
    mark_in_summary(results.values())
    return results


def _figure(rows: list[dict[str, Any]]) -> dict[str, Any]:
    overlaps = np.array([row["dice"] for row in rows if row["in_summary"]])
    means = {"dice": round(np.nanmean(overlaps), 4), "iou": round(np.nanmean(overlaps / (2 - overlaps)), 4)}
    return {"images": len(overlaps)} | means | count_seen(rows)


def train_aligner(
    sequences: Paths,
    out: Path | str,
    *,
    size: Size = (256, 192),
    every: float | None = None,
    from_scratch: bool = False,
    steps: int = 1500,
    seed: int = 0,
    licence: str = "not stated",
) -> Training:
    """The paper's network and its grey variant, starting from the bundled weights unless `from_scratch`."""
    _check(steps, seed, size, 16)
    searched = reading.search_photos(sequences)
    found = reading.find_sequences(searched)
    passed_over = list(searched.passed_over)
    frames = []
    for sequence in found:
        kept = _sample_frames(sequence, every, size)
        if len(kept) > 1:
            frames.append(kept)
        else:
            passed_over += [PassedOver(source.name, "its sequence has only one frame") for source in sequence.files]
    if not frames:
        raise CervikitError("no sequence has two frames to learn from")
    options = {"task": "align", "size": size, "steps": steps, "seed": seed, "from_scratch": from_scratch}
    with RunFolder(
        out, COMMAND, folders=_FOLDERS, inputs=(source.path for sequence in found for source in sequence.files)
    ) as folder:
        from cervikit.colposcopy.training.models import train_paper_network

        base = None if from_scratch else ModelFolder.open(PaperNetwork.BUNDLED, PaperNetwork.TASK)
        inherited = base.training_images if base else TrainingImages()
        card: dict[str, Any] = {"name": "the paper's network", "labelled_by": "nobody: unsupervised", "limits": _LIMITS}
        card["training_data"] = f"{sum(map(len, frames))} frames of {len(frames)} sequences; licence: {licence}"
        card |= inherited.adding(frame.fingerprint for kept in frames for frame in kept).for_card()
        contents = [[hash_file(source.path) for source in sequence.files] for sequence in found]
        work = _checkpoints(folder, options | {"every": every}, contents)
        pixels = [[frame.pixels for frame in kept] for kept in frames]
        train_paper_network(
            pixels, work, folder.path / "model", card, channels=CHANNELS, base=base, steps=steps, seed=seed
        )
        notes = ["Training has no truth to score against. Run `colposcopy evaluate --model` on other sequences."]
        return _finish(folder, PaperNetwork.TASK, options, [], notes, passed_over)


def _sample_frames(sequence: reading.Sequence, every: float | None, size: Size) -> list[_TrainingFrame]:
    """Spread evenly over the sequence, whose length is not known beforehand."""
    kept: list[_TrainingFrame] = []
    stride = 1
    for count, shot in enumerate(sequence.shots(every)):
        if shot.frame is None:
            raise CervikitError(f"{sequence.name}, {shot.file}: {shot.reason}")
        if count % stride == 0:
            rgb = as_rgb(shot.frame.image().pixels)
            kept.append(_TrainingFrame(resized(rgb, size), fingerprint(rgb)))
        if len(kept) > _MAX_FRAMES:
            kept = kept[::2]
            stride *= 2
    return kept


def _check(steps: int, seed: int, size: Size, multiple: int) -> None:
    require("train")
    if steps < 1 or seed < 0 or any(side % multiple or not 2 * multiple <= side <= 2048 for side in size):
        raise CervikitError(
            f"expected at least one step, a seed of 0 or more, and a size in multiples of {multiple} up to 2048"
        )


def _checkpoints(folder: RunFolder, options: dict[str, Any], data: Sequence[Any]) -> Path:
    """Named for the data and options, so that a changed run never resumes from another's."""
    return folder.path / "checkpoints" / hash_json([options, data])[:12]


def _finish(
    folder: RunFolder,
    task: str,
    options: dict[str, Any],
    figures: list[dict[str, Any]],
    notes: list[str],
    passed_over: Sequence[PassedOver],
) -> Training:
    notes = notes + write_passed_over(folder.path, passed_over)
    model = ModelFolder.open(folder.path / "model", task)
    write_report(folder.path, "colposcopy/train.html", title="Training", notes=notes, card=model.card, figures=figures)
    folder.describe(model={"sha256": model.hash}, options=options, results=figures, passed_over=len(passed_over))
    return Training(folder.path, model.path, figures, notes)
