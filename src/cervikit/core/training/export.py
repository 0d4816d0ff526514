"""From torch to the ONNX files of a model folder, each checked against the network that it came from."""

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.models.onnx_network import OnnxNetwork

_INPUT = "image"
_FLOAT_TOLERANCE = 2e-3
_QUANTISED_AGREEMENT = 0.98


class Probabilities(nn.Module):
    """A network of class logits, and perhaps of further yes-or-no logits, as one of probabilities."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(images)
        logits, *view = outputs if isinstance(outputs, tuple) else (outputs,)
        # Written out, because ONNX Runtime's softmax is slow on any axis but the last.
        odds = (logits - logits.amax(1, keepdim=True)).exp()
        return odds / odds.sum(1, keepdim=True), *(judged.sigmoid() for judged in view)


def _same_class(first: Array, second: Array) -> float:
    return float((first.argmax(1) == second.argmax(1)).mean())


def to_onnx(
    network: nn.Module,
    images: Array,
    *,
    batch: int,
    quantise: bool = False,
    any_size: bool = False,
    agreement: Callable[[Array, Array], float] = _same_class,
) -> tuple[bytes, dict[str, float]]:
    """The ONNX file, and how closely it follows torch on `images` (N, C, H, W), which also set the 8-bit ranges.

    With `any_size`, the height and width may be any multiples of 16.
    """
    network = network.cpu().eval()
    batches = [images[start : start + batch] for start in range(0, len(images) - batch + 1, batch)]
    sizes = [{2: 16 * torch.export.Dim("rows"), 3: 16 * torch.export.Dim("columns")}] if any_size else None
    with _quiet(), torch.no_grad():
        example = (torch.from_numpy(batches[0]),)
        program = torch.onnx.export(
            network, example, input_names=[_INPUT], opset_version=18, dynamo=True, dynamic_shapes=sizes, verbose=False
        )
        outputs = [network(torch.from_numpy(images)) for images in batches]
    assert program is not None
    content = _anonymous(program.model_proto)
    expected = np.concatenate([(output[0] if isinstance(output, tuple) else output).numpy() for output in outputs])
    difference = float(np.abs(_run(content, batches) - expected).max() / max(np.abs(expected).max(), 1))
    if not difference <= _FLOAT_TOLERANCE:
        raise CervikitError(f"the ONNX network differs from torch's by {difference:.2g}")
    check = {"largest_probability_difference": difference}
    if quantise:
        quantised = _quantised(content, batches)
        # A network that 8 bits would harm is kept as it is: slower, but right.
        if (agreed := agreement(_run(quantised, batches), expected)) >= _QUANTISED_AGREEMENT:
            return quantised, check | {"pixels_unchanged_at_8_bits": round(agreed, 4)}
    return content, check


def _run(content: bytes, batches: list[Array]) -> Array:
    network = OnnxNetwork(content, "the exported network", torch.get_num_threads())
    return np.concatenate([network(images)[0] for images in batches])


def _anonymous(model: onnx.ModelProto) -> bytes:
    """The exporter notes the source file and line of every operation, and so the user's folders."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model.SerializeToString()


def _quantised(content: bytes, batches: list[Array]) -> bytes:
    class Reader(quantization.CalibrationDataReader):
        remaining = iter(batches)

        def get_next(self) -> dict[str, Array] | None:
            return next(({_INPUT: images} for images in self.remaining), None)

    model = onnx.load_from_string(content)
    # The last layers stay in floating point, where steps of 1/255 would move the edges.
    outputs = [node.name for node in model.graph.node if node.op_type == "Conv"][-1:]
    with tempfile.TemporaryDirectory() as folder, _quiet():
        path = Path(folder) / "network.onnx"
        quantization.quantize_static(
            model,
            path,
            Reader(),
            per_channel=True,
            reduce_range=True,  # 7-bit weights can't overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool", "Resize"],
            nodes_to_exclude=outputs,
        )
        return _anonymous(onnx.load(path))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporters give advice that is meant for their own developers."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
