"""An ensemble of small multilayer perceptrons, with backpropagation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from cervikit.core.arrays import Array


class Hidden(NamedTuple):
    """A hidden layer after its activation, SiLU(z) = z · sigmoid(z)."""

    values: Array
    sigmoid: Array

    @classmethod
    def of(cls, z: Array) -> "Hidden":
        sigmoid = 0.5 + 0.5 * np.tanh(0.5 * z)  # this form can't overflow
        return cls(z * sigmoid, sigmoid)

    def derivative(self) -> Array:
        return self.sigmoid + self.values * (1 - self.sigmoid)


class ForwardPass(NamedTuple):
    """The outputs, (E, N, outputs), and what backpropagation needs of the way there."""

    inputs: Array
    first: Hidden
    second: Hidden
    outputs: Array


@dataclass(frozen=True)
class Perceptrons:
    """E networks of one size, computed together. Each has two hidden layers and a linear shortcut around them:

        h₁ = SiLU(x W₁ + b₁)
        h₂ = SiLU(h₁ W₂ + b₂)
        y  = h₂ W₃ + x S + b₃

    Weights are (E, units in, units out) and biases (E, 1, units out). A gradient is held in this class too.
    """

    first_weights: Array
    first_bias: Array
    second_weights: Array
    second_bias: Array
    output_weights: Array
    output_bias: Array
    shortcut: Array

    @classmethod
    def random(
        cls, *, members: int, inputs: int, width: int, outputs: int, rng: np.random.Generator, dtype: DTypeLike
    ) -> Self:
        """Normal weights with a deviation of gain / √(units in). The outputs start close to zero."""

        def draw(rows: int, columns: int, gain: float) -> Array:
            deviation = gain / np.sqrt(max(rows, 1))
            return (deviation * rng.standard_normal((members, rows, columns))).astype(dtype)

        return cls(
            first_weights=draw(inputs, width, gain=0.5),
            first_bias=draw(1, width, gain=0.3),
            second_weights=draw(width, width, gain=1),
            second_bias=draw(1, width, gain=0),
            output_weights=draw(width, outputs, gain=0.1),
            output_bias=draw(1, outputs, gain=0),
            shortcut=draw(inputs, outputs, gain=0),
        )

    @property
    def members(self) -> int:
        return len(self.first_weights)

    @property
    def weights(self) -> list[Array]:
        """Those of the three layers, without the shortcut."""
        return [self.first_weights, self.second_weights, self.output_weights]

    @property
    def biases(self) -> list[Array]:
        return [self.first_bias, self.second_bias, self.output_bias]

    @property
    def parameters(self) -> list[Array]:
        return [*self.weights, *self.biases, self.shortcut]

    def map(self, change: Callable[[Array], Array]) -> "Perceptrons":
        """The same networks with `change` applied to every parameter."""
        return Perceptrons(
            first_weights=change(self.first_weights),
            first_bias=change(self.first_bias),
            second_weights=change(self.second_weights),
            second_bias=change(self.second_bias),
            output_weights=change(self.output_weights),
            output_bias=change(self.output_bias),
            shortcut=change(self.shortcut),
        )

    def forward(self, inputs: Array) -> ForwardPass:
        """`inputs` are (N, D), or (E, N, D) to give each member its own."""
        first = Hidden.of(inputs @ self.first_weights + self.first_bias)
        second = Hidden.of(first.values @ self.second_weights + self.second_bias)
        outputs = second.values @ self.output_weights + inputs @ self.shortcut + self.output_bias
        return ForwardPass(inputs, first, second, outputs)

    def predict_single(self, inputs: Array) -> Array:
        """The outputs, (N, outputs), of an ensemble of one."""
        (outputs,) = self.forward(inputs).outputs
        return outputs

    def backward(self, forward: ForwardPass, output_gradient: Array) -> "Perceptrons":
        """A loss's gradient by every parameter, given its gradient by the outputs, (E, N, outputs)."""
        second_gradient = (output_gradient @ self.output_weights.mT) * forward.second.derivative()
        first_gradient = (second_gradient @ self.second_weights.mT) * forward.first.derivative()
        ones = np.ones((1, output_gradient.shape[1]), output_gradient.dtype)  # the input that a bias multiplies
        return Perceptrons(
            first_weights=forward.inputs.mT @ first_gradient,
            first_bias=ones @ first_gradient,
            second_weights=forward.first.values.mT @ second_gradient,
            second_bias=ones @ second_gradient,
            output_weights=forward.second.values.mT @ output_gradient,
            output_bias=ones @ output_gradient,
            shortcut=forward.inputs.mT @ output_gradient,
        )
