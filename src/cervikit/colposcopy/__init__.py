"""Aligned colposcopy sequences, cervix outlines and whitening."""

from cervikit.colposcopy.curves import region_curve
from cervikit.colposcopy.evaluation import Evaluation, evaluate
from cervikit.colposcopy.field import Field
from cervikit.colposcopy.networks import PaperNetwork, Segmenter
from cervikit.colposcopy.options import Options
from cervikit.colposcopy.registration import Alignment, Reference
from cervikit.colposcopy.run import Run, align
from cervikit.colposcopy.segmentation import Segmentation, segment, segment_image
from cervikit.colposcopy.simulation import Simulation, simulate
from cervikit.colposcopy.simulation_run import write_simulation
from cervikit.colposcopy.training_run import Training, train_aligner, train_segmenter

__all__ = [
    "Alignment",
    "Evaluation",
    "Field",
    "Options",
    "PaperNetwork",
    "Reference",
    "Run",
    "Segmentation",
    "Segmenter",
    "Simulation",
    "Training",
    "align",
    "evaluate",
    "region_curve",
    "segment",
    "segment_image",
    "simulate",
    "train_aligner",
    "train_segmenter",
    "write_simulation",
]
