"""Small neural networks with their gradients, and Adam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cervikit.core.arrays import Array


@dataclass(frozen=True)
class Layers:
    """Several networks side by side, along the first axis: two SiLU layers, and a linear path around them."""

    first: Array
    first_bias: Array
    second: Array
    second_bias: Array
    last: Array
    last_bias: Array
    direct: Array

    @classmethod
    def random(cls, members: int, inputs: int, width: int, outputs: int, rng: np.random.Generator, dtype: Any) -> Self:
        def weights(rows: int, columns: int, gain: float) -> Array:
            return (gain / np.sqrt(max(rows, 1)) * rng.standard_normal((members, rows, columns))).astype(dtype)

        hidden = [weights(inputs, width, 0.5), weights(1, width, 0.3), weights(width, width, 1), weights(1, width, 0)]
        return cls(*hidden, *[weights(width, outputs, 0.1), weights(1, outputs, 0), weights(inputs, outputs, 0)])

    @property
    def parameters(self) -> list[Array]:
        return list(vars(self).values())

    def forward(self, inputs: Array) -> tuple[Array, list[Array]]:
        """(N, I) or (members, N, I) to (members, N, O), and what `backward` needs."""
        hidden, gate = _silu(inputs @ self.first + self.first_bias)
        deep, deep_gate = _silu(hidden @ self.second + self.second_bias)
        return deep @ self.last + inputs @ self.direct + self.last_bias, [inputs, hidden, gate, deep, deep_gate]

    def backward(self, kept: list[Array], by_output: Array) -> list[Array]:
        """The gradient of each of `parameters`, given that of the outputs."""
        inputs, hidden, gate, deep, deep_gate = kept
        by_deep = (by_output @ self.last.mT) * (deep_gate + deep * (1 - deep_gate))
        by_hidden = (by_deep @ self.second.mT) * (gate + hidden * (1 - gate))
        ones = np.ones((1, by_output.shape[1]), by_output.dtype)
        pairs = (inputs, by_hidden), (hidden, by_deep), (deep, by_output)
        return [*(part for taken, by in pairs for part in (taken.mT @ by, ones @ by)), inputs.mT @ by_output]


def _silu(values: Array) -> tuple[Array, Array]:
    gate = 0.5 + 0.5 * np.tanh(0.5 * values)
    return values * gate, gate


class Adam:
    """With decoupled weight decay, a short warm-up, and a rate that falls to zero over `steps`. Updates in place."""

    def __init__(self, parameters: Sequence[Array], decays: Sequence[float], rate: float, steps: int) -> None:
        self._parameters, self._decays, self._rate, self._steps, self._step = parameters, decays, rate, steps, 0
        self._moments = [(np.zeros_like(value), np.zeros_like(value)) for value in parameters]

    def step(self, gradients: Sequence[Array]) -> None:
        self._step += 1
        rate = self._rate * min(self._step / 20, 1) * (1 - (self._step - 1) / self._steps)
        corrected = rate * (1 - 0.99**self._step) ** 0.5 / (1 - 0.9**self._step)
        for value, decay, gradient, (mean, square) in zip(
            self._parameters, self._decays, gradients, self._moments, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            value *= 1 - rate * decay
            value -= corrected * mean / (np.sqrt(square) + 1e-8)
