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
    """Updates parameters in place. The learning rate warms up, and falls linearly to zero over `steps`.

    The running averages of all the parameters lie in one vector. The arrays are small, so the number of calls to NumPy
    is what takes the time.
    """

    def __init__(self, groups: Sequence[Group], *, learning_rate: float, steps: int) -> None:
        self._groups = groups
        self._learning_rate = learning_rate
        self._steps = steps
        self._step = 0

        self._parameters = [values for group in groups for values in group.parameters]
        ends = np.cumsum([values.size for values in self._parameters])
        self._mean = np.zeros(ends[-1], np.result_type(*self._parameters))  # of the gradient
        self._square = np.zeros_like(self._mean)  # the mean of its square
        self._change = np.zeros_like(self._mean)
        parts = np.split(self._change, ends[:-1])
        self._changes = [part.reshape(values.shape) for part, values in zip(parts, self._parameters, strict=True)]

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

        gradient = np.concatenate([values for group in gradients for values in group], axis=None)
        self._mean += _MEAN_UPDATE * (gradient - self._mean)
        self._square += _SQUARE_UPDATE * (gradient * gradient - self._square)
        np.divide(corrected_rate * self._mean, np.sqrt(self._square) + _EPSILON, out=self._change)

        for group in self._groups:
            if group.weight_decay:
                for values in group.parameters:
                    values *= 1 - rate * group.weight_decay
        for values, change in zip(self._parameters, self._changes, strict=True):
            values -= change
