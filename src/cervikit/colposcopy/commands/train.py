"""`cervikit colposcopy train`: a cervix segmenter from masks, or the paper's registration network from sequences."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from cervikit.colposcopy.evaluation.dataset import SCHEME, SHARES
from cervikit.colposcopy.evaluation.segmenters import SegmenterScorer, SplitScore
from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.registration.paper_network import PaperNetwork
from cervikit.colposcopy.segmentation import Segmenter
from cervikit.colposcopy.sequence import find_sequences, search_photos
from cervikit.colposcopy.training.examples import LabelledPhoto, sample_frames
from cervikit.core.datasets.cases import with_masks
from cervikit.core.datasets.entries import TEST, TRAIN, VALIDATION
from cervikit.core.datasets.reading import read_cases
from cervikit.core.datasets.split import split_cases
from cervikit.core.datasets.unused import unused_files, without_masks
from cervikit.core.errors import CervikitError
from cervikit.core.extras import require
from cervikit.core.files import hash_file
from cervikit.core.models.fingerprints import TrainingImages, fingerprint
from cervikit.core.models.folder import ModelFolder
from cervikit.core.runs.inputs import Paths, as_paths
from cervikit.core.runs.passed_over import PassedOver
from cervikit.core.runs.progress import Progress
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.core.training.run import NOT_STATED, TrainingRun, provenance

COMMAND = "colposcopy train"
_TEMPLATE = "colposcopy/train.html"
_MAX_SIDE = 2048  # pixels
# How many times each network shrinks its input, whose sides must be multiples of that.
_DETR_STRIDE = 32
_ALIGNER_STRIDE = 16


@dataclass(frozen=True)
class Training:
    """The result of `train_segmenter` or `train_aligner`.

    Attributes:
        folder: The output folder.
        model: The model's folder.
        split_scores: A segmenter's Dice on the validation and test patients, beside two baselines'.
        notes: What heads the report.
    """

    folder: Path
    model: Path
    split_scores: list[SplitScore]
    notes: list[str]

    @cached_property
    def figures(self) -> list[RowView]:
        """`split_scores` as dictionaries, as the model's card has them."""
        return views(self.split_scores)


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
    labelled_by: str = NOT_STATED,
    licence: str = NOT_STATED,
    progress: Progress = False,
) -> Training:
    """Train a cervix segmenter, with the patients split 7:1:2. Run again with the same data and options, it resumes.

    Args:
        data: Labelled sets: folders of images/ and masks/, nnU-Net folders or COCO files.
        out: The folder for the model, its checkpoints, the split and the report.
        method: "default" for the small network, or "paper" for the DETR.
        patients: A table with `file` and `patient`, and perhaps `split`.
        one_image_per_patient: Let an image whose patient is unknown count as a patient of its own.
        backbone: A copy of timm/resnet18.a1_in1k or, for the DETR, of facebook/detr-resnet-50 or
            microsoft/resnet-50. By default, random weights.
        size: The DETR's input, as width and height in multiples of 32 pixels.
        steps: Of training; the DETR takes as many for each of its two stages.
        seed: Sets the split and all other randomness.
        labelled_by: Who made the masks, for the model's card.
        licence: The data's, for the model's card.
        progress: True for a bar, or a function of the steps done and their total. Each stage counts anew.

    Raises:
        CervikitError: If the data has faults, the split could leak, an option is wrong, or torch is missing.
    """
    _check_options(steps, seed, size, _DETR_STRIDE)
    if method not in ("default", "paper"):
        raise CervikitError(f"expected the segmenter's method to be default or paper, not {method!r}")
    sets = as_paths(data)
    cases = read_cases(sets, SCHEME, patients=patients)
    cases = split_cases(cases, SHARES, seed=seed, one_image_per_patient=one_image_per_patient)
    passed_over = unused_files(sets, cases, patients) + without_masks(cases)
    training_cases = with_masks(cases, TRAIN)
    if not training_cases:
        raise CervikitError("no labelled image is in the train split")
    options = {
        "task": "segment",
        "method": method,
        "size": size,
        "steps": steps,
        "seed": seed,
        "pretrained": bool(backbone),
    }
    data_identity = [(case.digest, case.mask_digest) for case in training_cases]

    with TrainingRun(out, COMMAND, inputs=[case.entry.path for case in cases], passed_over=passed_over) as run:
        from cervikit.colposcopy.training.models import make_segmenter

        run.write_split(cases)
        examples = [LabelledPhoto.of(case.image().pixels, case.mask() * 255) for case in training_cases]
        learnt = TrainingImages().adding(fingerprint(case.image().pixels) for case in training_cases)
        card = {
            "name": "the paper's DETR" if method == "paper" else "segmenter",
            **provenance(training_data=f"{len(examples)} images; licence: {licence}", labelled_by=labelled_by),
            **learnt.for_card(),
        }
        make_segmenter(
            examples,
            run.model_path,
            checkpoints=run.checkpoints([options, data_identity]),
            card=card,
            detr_size=size if method == "paper" else None,
            backbone=Path(backbone) if backbone else None,
            steps=steps,
            seed=seed,
            progress=progress,
        )

        scorer = SegmenterScorer(Segmenter(run.model_path), [example.mask for example in examples])
        scores = []
        for split in (VALIDATION, TEST):
            split_scores, notes = scorer.score(with_masks(cases, split), split)
            scores += split_scores
            run.notes += notes
        if not backbone:
            run.notes.append(
                "No --backbone was given, so training started from random weights, which needs thousands of images."
            )
        run.finish(_TEMPLATE, task=Segmenter.TASK, options=options, figures=scores)
    return Training(run.path, run.model_path, scores, run.notes)


def train_aligner(
    sequences: Paths,
    out: Path | str,
    *,
    size: Size = (64, 48),
    every: float | None = None,
    from_scratch: bool = False,
    steps: int = 1500,
    seed: int = 0,
    licence: str = NOT_STATED,
    progress: Progress = False,
) -> Training:
    """Train the paper's registration network and its grey variant. It needs no labels, and resumes if run again.

    Args:
        sequences: Folders of photos, or videos. Up to 60 frames of each are used.
        out: The folder for the model, its checkpoints and the report.
        size: The network's input, as width and height in multiples of 16 pixels. Frames are fitted into it
            with their shape kept. The larger it is, the smaller the motions that the network can follow.
        every: Seconds between the frames that are taken from a video.
        from_scratch: Start from random weights, not from the bundled ones.
        steps: Of training, with eight pairs of frames each at the default size, and fewer at larger ones.
        seed: Sets all randomness.
        licence: The data's, for the model's card.
        progress: True for a bar, or a function of the steps done and their total.

    Raises:
        CervikitError: If a frame can't be read, no sequence has two, an option is wrong, or torch is missing.
    """
    _check_options(steps, seed, size, _ALIGNER_STRIDE)
    searched = search_photos(sequences)
    found = find_sequences(searched)
    passed_over = list(searched.passed_over)
    pixels_by_sequence = []
    fingerprints = []
    for sequence in found:
        frames = sample_frames(sequence, every, size)
        if len(frames) > 1:
            pixels_by_sequence.append([frame.pixels for frame in frames])
            fingerprints += [frame.fingerprint for frame in frames]
        else:
            passed_over += [PassedOver(source.name, "its sequence has only one frame") for source in sequence.files]
    if not pixels_by_sequence:
        raise CervikitError("no sequence has two frames to learn from")
    options = {"task": "align", "size": size, "steps": steps, "seed": seed, "from_scratch": from_scratch}
    inputs = []
    data_identity = []
    for sequence in found:
        paths = [source.path for source in sequence.files]
        inputs += paths
        data_identity.append([hash_file(path) for path in paths])

    with TrainingRun(out, COMMAND, inputs=inputs, passed_over=passed_over) as run:
        from cervikit.colposcopy.training.models import make_paper_network

        base = None if from_scratch else ModelFolder.open(PaperNetwork.BUNDLED, PaperNetwork.TASK)
        inherited = base.training_images if base else TrainingImages()
        training_data = f"{len(fingerprints)} frames of {len(pixels_by_sequence)} sequences; licence: {licence}"
        card = {
            "name": "the paper's network",
            **provenance(training_data=training_data, labelled_by="nobody: unsupervised"),
            **inherited.adding(fingerprints).for_card(),
        }
        make_paper_network(
            pixels_by_sequence,
            run.model_path,
            checkpoints=run.checkpoints([options | {"every": every}, data_identity]),
            card=card,
            base=base,
            steps=steps,
            seed=seed,
            progress=progress,
        )
        run.notes.append(
            "Training has no truth to score against. Run `colposcopy evaluate --model` on other sequences."
        )
        run.finish(_TEMPLATE, task=PaperNetwork.TASK, options=options, figures=[])
    return Training(run.path, run.model_path, [], run.notes)


def _check_options(steps: int, seed: int, size: Size, stride: int) -> None:
    require("train")
    size_fits = all(side % stride == 0 and 2 * stride <= side <= _MAX_SIDE for side in size)
    if steps < 1 or seed < 0 or not size_fits:
        raise CervikitError(
            f"expected at least one step, a seed of 0 or more, and a size in multiples of {stride} up to {_MAX_SIDE}"
        )
