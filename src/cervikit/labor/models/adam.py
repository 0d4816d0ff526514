"""The Adam optimiser with decoupled weight decay (AdamW; Loshchilov and Hutter 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array

_MEAN_UPDATE = 0.1  # 1 − β₁
_SQUARE_UPDATE = 0.01  # 1 − β₂
_EPSILON = 1e-8
_WARM_UP_STEPS = 20


@dataclass(frozen=True)
class Group:
    """Parameters that share one weight decay."""

    parameters: Sequence[Array]
    weight_decay: float = 0.0


class Adam:
    """Updates parameters in place. The learning rate warms up, and falls linearly to zero over `steps`."""

    def __init__(self, groups: Sequence[Group], *, learning_rate: float, steps: int) -> None:
        self._groups = [[_Tracked(value, group.weight_decay) for value in group.parameters] for group in groups]
        self._learning_rate = learning_rate
        self._steps = steps
        self._step = 0

    def step(self, gradients: Sequence[Sequence[Array]]) -> None:
        """`gradients` has a list for each group, in the order of that group's parameters."""
        self._step += 1
        warm_up = min(self._step / _WARM_UP_STEPS, 1)
        remaining = 1 - (self._step - 1) / self._steps
        rate = self._learning_rate * warm_up * remaining

        # Both running averages start at zero, which biases them low at first.
        mean_correction = 1 - (1 - _MEAN_UPDATE) ** self._step
        square_correction = 1 - (1 - _SQUARE_UPDATE) ** self._step
        corrected_rate = rate * square_correction**0.5 / mean_correction

        for group, group_gradients in zip(self._groups, gradients, strict=True):
            for parameter, gradient in zip(group, group_gradients, strict=True):
                parameter.update(gradient, rate, corrected_rate)


class _Tracked:
    """A parameter, with running averages of its gradient and of the gradient's square."""

    def __init__(self, value: Array, weight_decay: float) -> None:
        self._value = value
        self._weight_decay = weight_decay
        self._mean = np.zeros_like(value)
        self._square = np.zeros_like(value)

    def update(self, gradient: Array, rate: float, corrected_rate: float) -> None:
        self._mean += _MEAN_UPDATE * (gradient - self._mean)
        self._square += _SQUARE_UPDATE * (gradient * gradient - self._square)
        self._value *= 1 - rate * self._weight_decay
        self._value -= corrected_rate * self._mean / (np.sqrt(self._square) + _EPSILON)
