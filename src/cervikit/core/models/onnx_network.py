"""Run an ONNX network. Importing `cervikit` has already switched ONNX Runtime's telemetry off."""

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

# By name, since the list that ONNX Runtime offers includes a remote one.
_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


class OnnxNetwork:
    """Safe to call from several threads at once."""

    def __init__(self, content: bytes, name: str, threads: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows ignores the environment variable
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle threads would otherwise spin on, taking the cores from the work between two runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=providers)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise CervikitError(f"{name}: the network could not be loaded: {error}") from error
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
