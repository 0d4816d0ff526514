"""Expected dilation and station in labor, with calibrated intervals."""

from cervikit.labor.columns import Charting
from cervikit.labor.contraction_run import Contractions, contractions
from cervikit.labor.detection import Detection, detect_contractions
from cervikit.labor.evaluation import Evaluation, evaluate
from cervikit.labor.fitting import fit
from cervikit.labor.guideline_run import guidelines
from cervikit.labor.model import Model
from cervikit.labor.monitor import Monitor
from cervikit.labor.prediction import Predictions, predict
from cervikit.labor.simulation import Simulation, simulate

__all__ = [
    "Charting",
    "Contractions",
    "Detection",
    "Evaluation",
    "Model",
    "Monitor",
    "Predictions",
    "Simulation",
    "contractions",
    "detect_contractions",
    "evaluate",
    "fit",
    "guidelines",
    "predict",
    "simulate",
]
