"""From torch to the ONNX files of a model folder, each checked against the network that it came from."""

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.models.onnx_network import OnnxNetwork

_INPUT = "image"
_OPSET = 20  # the first with GELU as one operation
_SIZE_MULTIPLE = 16  # pixels
_MAX_DIFFERENCE = 2e-3  # from torch's output, relative to its largest value where that is above 1
_MIN_QUANTISED_AGREEMENT = 0.98

_Batch = list[Array]  # a network's inputs, of which the images come first


@dataclass(frozen=True)
class Exported:
    """An ONNX file, and how closely it follows torch."""

    content: bytes
    largest_difference: float  # in floating point
    quantised_agreement: float | None = None  # None if the file is in floating point

    def for_card(self) -> JsonObject:
        check = {"largest_probability_difference": self.largest_difference}
        if self.quantised_agreement is not None:
            check["pixels_unchanged_at_8_bits"] = round(self.quantised_agreement, 4)
        return {"onnx_against_torch": check}


class Probabilities(nn.Module):
    """Turns a network's class logits into probabilities, and likewise any further outputs of yes-or-no logits."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        class_logits, *binary_logits = _as_tuple(self.network(images))
        # Written out, because ONNX Runtime's softmax is slow on any axis but the last.
        odds = (class_logits - class_logits.amax(1, keepdim=True)).exp()
        class_probabilities = odds / odds.sum(1, keepdim=True)
        return class_probabilities, *(logits.sigmoid() for logits in binary_logits)


def _share_in_same_class(first: Array, second: Array) -> float:
    return float((first.argmax(1) == second.argmax(1)).mean())


def to_onnx(
    network: nn.Module,
    images: Array,
    *other_inputs: Array,
    batch: int,
    quantise: bool = False,
    any_size: bool = False,
    agreement: Callable[[Array, Array], float] = _share_in_same_class,
) -> Exported:
    """Export the network. Raises CervikitError if its first output then differs from torch's.

    Args:
        images: (N, C, H, W) float32. The file is checked on them, and they set its 8-bit ranges.
        other_inputs: Whatever else the network takes, with a row for each image.
        batch: The number of images that the file takes at once.
        quantise: Give an 8-bit file, unless that would harm the network.
        any_size: Let the height and width be any multiples of 16.
        agreement: From 0 to 1, how well the 8-bit file's output agrees with torch's.
    """
    network = network.cpu().eval()
    starts = range(0, len(images) - batch + 1, batch)
    batches = [[array[start : start + batch] for array in (images, *other_inputs)] for start in starts]
    content = _exported(network, batches[0], any_size)
    expected = _run_torch(network, batches)
    largest_error = np.abs(_run_onnx(content, batches) - expected).max()
    difference = float(largest_error / max(np.abs(expected).max(), 1))
    if not difference <= _MAX_DIFFERENCE:  # NaN fails too
        raise CervikitError(f"the ONNX network differs from torch's by {difference:.2g}")
    if quantise:
        quantised = _quantised(content, batches)
        agreed = agreement(_run_onnx(quantised, batches), expected)
        if agreed >= _MIN_QUANTISED_AGREEMENT:
            return Exported(quantised, difference, agreed)
    return Exported(content, difference)


def _exported(network: nn.Module, example: _Batch, any_size: bool) -> bytes:
    free_axes = None
    if any_size:
        height = _SIZE_MULTIPLE * torch.export.Dim("rows")
        width = _SIZE_MULTIPLE * torch.export.Dim("columns")
        free_axes = [{2: height, 3: width}]
    with _quiet(), torch.no_grad():
        program = torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, example)),
            input_names=[_INPUT],
            opset_version=_OPSET,
            dynamo=True,
            dynamic_shapes=free_axes,
            verbose=False,
        )
    assert program is not None
    return _without_metadata(program.model_proto)


def _as_tuple(outputs: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def _run_torch(network: nn.Module, batches: list[_Batch]) -> Array:
    with _quiet(), torch.no_grad():
        outputs = [_as_tuple(network(*map(torch.from_numpy, inputs))) for inputs in batches]
    return np.concatenate([output[0].numpy() for output in outputs])


def _run_onnx(content: bytes, batches: list[_Batch]) -> Array:
    network = OnnxNetwork(content, "the exported network", torch.get_num_threads())
    return np.concatenate([network(*inputs)[0] for inputs in batches])


def _without_metadata(model: onnx.ModelProto) -> bytes:
    """The exporter notes the source file and line of every operation, and so the user's folders."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model.SerializeToString()


class _CalibrationImages(quantization.CalibrationDataReader):
    def __init__(self, batches: list[_Batch]) -> None:
        self._remaining = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        inputs = next(self._remaining, None)
        return None if inputs is None else {_INPUT: inputs[0]}


def _quantised(content: bytes, batches: list[_Batch]) -> bytes:
    model = onnx.load_from_string(content)
    convolutions = [node.name for node in model.graph.node if node.op_type == "Conv"]
    with tempfile.TemporaryDirectory() as folder, _quiet():
        path = Path(folder) / "network.onnx"
        quantization.quantize_static(
            model,
            path,
            _CalibrationImages(batches),
            per_channel=True,
            reduce_range=True,  # 7-bit weights can't overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool", "Resize"],
            nodes_to_exclude=convolutions[-1:],  # in the last layer, steps of 1/255 would move the edges
        )
        return _without_metadata(onnx.load(path))


def with_quantised_matrices(content: bytes) -> bytes:
    """A transformer's file with 8-bit matrix products. Their inputs' ranges are taken anew from each image."""
    with tempfile.TemporaryDirectory() as folder, _quiet():
        path = Path(folder) / "network.onnx"
        quantization.quantize_dynamic(
            onnx.load_from_string(content), path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )
        return _without_metadata(onnx.load(path))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporters give advice that is meant for their own developers."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
