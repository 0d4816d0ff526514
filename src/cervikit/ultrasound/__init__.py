"""Cervical length and shape from transvaginal ultrasound."""

from cervikit.core.image import Image, Scale
from cervikit.core.readers import read_image
from cervikit.ultrasound.measurement import Measurement, measure_mask
from cervikit.ultrasound.model import Model
from cervikit.ultrasound.results import Results
from cervikit.ultrasound.review_dataset import export_dataset
from cervikit.ultrasound.run import Run, measure
from cervikit.ultrasound.segment import measure_image

__all__ = [
    "Image",
    "Measurement",
    "Model",
    "Results",
    "Run",
    "Scale",
    "export_dataset",
    "measure",
    "measure_image",
    "measure_mask",
    "read_image",
]
