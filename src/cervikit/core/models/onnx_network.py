"""Run an ONNX network. Importing `cervikit` has already switched ONNX Runtime's telemetry off."""

import os

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

# The bundled networks are mostly 8-bit, which CUDA's provider can't run. ONNX Runtime's own list has a remote one too.
PROVIDER = "CPUExecutionProvider"


class OnnxNetwork:
    """Safe to call from several threads at once. It uses `threads` of its own, or OMP_NUM_THREADS if that is fewer."""

    def __init__(self, content: bytes, name: str, threads: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows ignores the environment variable
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _within_limit(threads)
        options.log_severity_level = 3
        # Idle threads would otherwise spin on, taking the cores from the work between two runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=[PROVIDER])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise CervikitError(f"{name}: the network could not be loaded: {error}") from error
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))


def _within_limit(threads: int) -> int:
    """Those who run several programs side by side set this limit for NumPy and torch, but ONNX Runtime ignores it.

    Its threads spin while they wait for one another, so on busy cores two take longer than one.
    """
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # any others are for nested threads
    if limit.isdecimal() and int(limit) > 0:
        return min(threads, int(limit))
    return threads
