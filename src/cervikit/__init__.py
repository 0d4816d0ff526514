"""Measure the uterine cervix, offline. Research software, not a medical device."""

import os

# Read when ONNX Runtime is first imported, and inherited by worker processes.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from cervikit.core.errors import CervikitError, Refusal

__version__ = "0.5.0"
__all__ = ["CervikitError", "Refusal", "__version__"]
