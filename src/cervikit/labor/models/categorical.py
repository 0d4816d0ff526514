"""A network that gives a probability to each value of the grid, for each output, such as dilation and station.

Each output has an anchor a, such as the last finding. For the grid's values vₖ, perceptrons give free terms cₖ and
coefficients wⱼ from an exam's inputs:

    logitₖ = cₖ + Σⱼ wⱼ φⱼ(vₖ − a)
    pₖ     = softmax(logit)ₖ, averaged over the ensemble's members

The basis functions φ make a peak near the anchor, so a small cohort can share what it learns across levels of dilation.
The free terms let a large one learn the pile-up at 10 cm, or a hospital's liking for even numbers.
"""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.grid import Grid
from cervikit.labor.models.perceptron import Perceptrons

BASIS_FUNCTIONS = 5
_PADDING_LOGIT = -1e4
_MIN_RELATIVE_LOGIT = -40  # keeps every probability above zero, so that its logarithm is finite
_EXAMS_AT_ONCE = 512  # more would no longer fit the processor's cache


@dataclass(frozen=True)
class CategoricalNetwork:
    """The perceptrons' outputs are, for each output in turn, the coefficients w and the free terms c."""

    perceptrons: Perceptrons
    grid: Grid
    default_anchors: Array  # (2,), the cohort's mean findings, in place of an anchor that is unknown

    def probabilities(self, inputs: Array, anchors: Array) -> Array:
        """(N, 2, K), from inputs (N, D) and anchors (N, 2)."""
        if len(inputs) > _EXAMS_AT_ONCE:
            chunks = [slice(start, start + _EXAMS_AT_ONCE) for start in range(0, len(inputs), _EXAMS_AT_ONCE)]
            return np.concatenate([self.probabilities(inputs[rows], anchors[rows]) for rows in chunks])
        outputs = self.perceptrons.forward(inputs).outputs
        by_member = self._member_probabilities(outputs, self.basis(self.known_anchors(anchors)))
        return by_member.sum(axis=0) / self.perceptrons.members

    def known_anchors(self, anchors: Array) -> Array:
        return np.where(np.isnan(anchors), self.default_anchors, anchors)

    def basis(self, anchors: Array) -> Array:
        """φⱼ(vₖ − a), as (N, 2, BASIS_FUNCTIONS, K), for anchors (N, 2) that are all known."""
        change = self.grid.values - anchors[..., None]
        distance = np.abs(change)
        basis = np.empty((*anchors.shape, BASIS_FUNCTIONS, self.grid.size))
        basis[:, :, 0] = change  # shifts the peak
        basis[:, :, 1] = -0.2 * distance * distance  # a Gaussian peak
        basis[:, :, 2] = -0.5 * distance  # a Laplace peak, with heavier tails
        basis[:, :, 3] = np.maximum(1 - 2 * distance, 0)  # a spike for no change at all
        basis[:, :, 4] = np.minimum(change, 0)  # a penalty for going back
        return basis

    def loss(self, inputs: Array, basis: Array, targets: Array) -> Array:
        """Each member's mean cross-entropy, (E,). Each member has its own exams: `targets` are (E, N, 2, K)."""
        probabilities = self._member_probabilities(self.perceptrons.forward(inputs).outputs, basis)
        members, exams = targets.shape[:2]
        return -(targets * np.log(probabilities)).reshape(members, -1).sum(axis=1) / exams

    def gradient(self, inputs: Array, basis: Array, targets: Array) -> Perceptrons:
        """The gradient of `loss` by the perceptrons' parameters."""
        members, exams = targets.shape[:2]
        forward = self.perceptrons.forward(inputs)
        probabilities = self._member_probabilities(forward.outputs, basis)
        # The usual p − target; but an unknown finding's target sums to 0, and then so is its gradient.
        logit_gradient = (probabilities * _sum_over_grid(targets) - targets) / exams
        coefficient_gradient = np.einsum("...k,...jk->...j", logit_gradient, basis)
        output_gradient = np.concatenate([coefficient_gradient, logit_gradient], axis=-1)
        return self.perceptrons.backward(forward, output_gradient.reshape(members, exams, -1))

    def _member_probabilities(self, outputs: Array, basis: Array) -> Array:
        """(E, N, 2, K), from the perceptrons' outputs."""
        members, exams, _ = outputs.shape
        outputs = outputs.reshape(members, exams, self.grid.outputs, BASIS_FUNCTIONS + self.grid.size)
        coefficients = outputs[..., :BASIS_FUNCTIONS]
        free_terms = outputs[..., BASIS_FUNCTIONS:]
        logits = free_terms + np.einsum("...j,...jk->...k", coefficients, basis)
        return _softmax(np.where(self.grid.used, logits, _PADDING_LOGIT))


def _softmax(logits: Array) -> Array:
    relative = logits - _max_over_grid(logits)
    weights = np.exp(np.maximum(relative, _MIN_RELATIVE_LOGIT))
    return weights / _sum_over_grid(weights)


def _max_over_grid(values: Array) -> Array:
    """`values.max(axis=-1, keepdims=True)`. NumPy is slow along short rows, so they are made columns first."""
    columns = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T)
    return columns.max(axis=0).reshape(*values.shape[:-1], 1)


def _sum_over_grid(values: Array) -> Array:
    """`values.sum(axis=-1, keepdims=True)`, which NumPy does many times more slowly than this matrix product."""
    size = values.shape[-1]
    sums = values.reshape(-1, size) @ np.ones(size, values.dtype)
    return sums.reshape(*values.shape[:-1], 1)
