"""The examples that the default network's training views are drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.training.augment import View, random_view, view_without_cervix
from cervikit.ultrasound.training.examples import Example
from cervikit.ultrasound.training.network import INPUT_SIZE

_NO_CERVIX_PROBABILITY = 0.05  # that a cervix frame is turned into something to refuse


@dataclass(frozen=True)
class Pool:
    """Examples, each drawn in proportion to its weight."""

    examples: Sequence[Example]
    weights: Sequence[float]

    @property
    def probabilities(self) -> Array:
        return np.divide(self.weights, sum(self.weights))

    def adding(self, examples: Sequence[Example], total_weight: float) -> "Pool":
        """A pool with these examples too, which share the weight equally."""
        weights = [total_weight / len(examples) for _ in examples]
        return Pool([*self.examples, *examples], [*self.weights, *weights])

    def views(self, count: int, rng: np.random.Generator) -> list[View]:
        """Random views at the network's input size."""
        views = []
        for index, donor_index in rng.choice(len(self.examples), (count, 2), p=self.probabilities):
            example = self.examples[index]
            if example.canal is not None and rng.random() < _NO_CERVIX_PROBABILITY:
                views.append(view_without_cervix(example, INPUT_SIZE, rng))
            else:
                views.append(random_view(example, INPUT_SIZE, rng, self.examples[donor_index]))
        return views
