"""Networks that give a probability to each value that a chart can show, for dilation and station."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS, RANGES
from cervikit.labor.models.layers import Adam, Layers

_SHAPES = 5
_UNUSED = -1e4
_CHUNK = 2048
_CHECKS = 12
_AMPLE_EXAMS = 250_000  # a larger cohort gets fewer passes, not more steps


@dataclass(frozen=True)
class Grid:
    """The charted values of dilation and station, (2, K), rising. A shorter row is padded beyond `used`."""

    values: Array
    used: Array
    charted: Array  # for each output, 1, or NaN if the cohort never charts it

    @classmethod
    def of(cls, findings: Array) -> Self:
        """Whole numbers, and any other value that the cohort charts often, such as 4.5 cm or a station in thirds."""
        rows = []
        for name, column in zip(OUTPUTS, findings.T, strict=True):
            low, high = RANGES[name]
            found, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            values = np.union1d(np.arange(low, high + 1.0), found[counts >= max(0.003 * counts.sum(), 3)])
            if len(values) > 31 or counts[~np.isin(found, values)].sum() > 0.1 * counts.sum():
                values = np.linspace(low, high, 41)  # an instrument's readings, not a hand's
            rows.append(values)
        size = max(map(len, rows))
        padded = [np.pad(row, (0, size - len(row)), "edge") for row in rows]
        return cls(
            np.array(padded),
            np.array([np.arange(size) < len(row) for row in rows]),
            np.where(np.isfinite(findings).any(axis=0), 1, np.nan),
        )

    def shares(self, findings: Array) -> Array:
        """(N, 2, K): a finding between two values is split so as to keep its mean; an unknown one is all zero."""
        shares = np.zeros((len(findings), *self.values.shape), np.float32)
        for output, (values, used) in enumerate(zip(self.values, self.used, strict=True)):
            place = np.interp(findings[:, output], values[used], np.arange(used.sum()))
            shares[:, output] = np.nan_to_num(np.maximum(1 - np.abs(place[:, None] - np.arange(len(values))), 0))
        return shares


@dataclass(frozen=True)
class ChartedNetwork:
    """Each value's logit is a free term, plus a learnt bell around an anchor such as the last finding.

    The bell lets a small cohort share what it learns across levels; the free terms let a large one learn the pile-up at
    10 cm, or a hospital's liking for even numbers.
    """

    layers: Layers
    grid: Grid
    usual: Array  # the anchors for a birth that has none

    def probabilities(self, inputs: Array, anchors: Array) -> Array:
        """(N, 2, K), the mean over the members."""
        if len(inputs) > _CHUNK:
            chunks = (slice(start, start + _CHUNK) for start in range(0, len(inputs), _CHUNK))
            return np.concatenate([self.probabilities(inputs[rows], anchors[rows]) for rows in chunks])
        return _softmax(self._logits(inputs, self._shapes(anchors))[0]).sum(axis=0) / len(self.layers.first)

    def _shapes(self, anchors: Array) -> Array:
        """(N, 2, _SHAPES, K)"""
        change = self.grid.values - np.where(np.isnan(anchors), self.usual, anchors)[..., None]
        size = np.abs(change)
        shapes = np.empty((len(anchors), 2, _SHAPES, change.shape[-1]))
        shapes[:, :, 0], shapes[:, :, 1], shapes[:, :, 2] = change, -0.2 * size * size, -0.5 * size
        shapes[:, :, 3], shapes[:, :, 4] = np.maximum(1 - 2 * size, 0), np.minimum(change, 0)
        return shapes

    def _logits(self, inputs: Array, shapes: Array) -> tuple[Array, list[Array]]:
        outputs, kept = self.layers.forward(inputs)
        outputs = outputs.reshape(*outputs.shape[:2], 2, _SHAPES + self.grid.used.shape[1])
        logits = outputs[..., _SHAPES:] + np.einsum("...s,...sk->...k", outputs[..., :_SHAPES], shapes)
        return np.where(self.grid.used, logits, _UNUSED), kept

    def loss_and_gradients(self, inputs: Array, shapes: Array, shares: Array) -> tuple[Array, list[Array]]:
        """Each member's mean cross-entropy. The arguments have a first axis of members."""
        logits, kept = self._logits(inputs, shapes)
        probabilities = _softmax(logits)
        by_logit = (probabilities * _total(shares) - shares) / shares.shape[1]
        by_output = np.concatenate([np.einsum("...k,...sk->...s", by_logit, shapes), by_logit], axis=-1)
        return _entropy(probabilities, shares), self.layers.backward(kept, by_output.reshape(*shares.shape[:2], -1))

    @classmethod
    def fit(
        cls,
        inputs: Array,
        anchors: Array,
        findings: Array,
        births: Array,
        grid: Grid,
        *,
        members: int,
        width: int,
        epochs: int,
        rng: np.random.Generator,
    ) -> Self:
        """Each member sets its own share of the births aside, and keeps the weights that did best on them."""
        size, known = grid.values.shape[1], ~np.isnan(findings)
        layers = Layers.random(members, inputs.shape[1], width, 2 * (_SHAPES + size), rng, np.float32)
        usual = np.nansum(findings, axis=0) / np.maximum(known.sum(axis=0), 1)
        network, inputs, shares = cls(layers, grid, usual), inputs.astype(np.float32), grid.shares(findings)
        distinct, anchor_rows = np.unique(
            np.where(np.isnan(anchors), usual, anchors).round(2) @ [1, 1j], return_inverse=True
        )
        shapes = network._shapes(np.column_stack([distinct.real, distinct.imag])).astype(np.float32)
        start = layers.last_bias.reshape(members, 2, -1)
        start[..., :_SHAPES] = (0.3, 0.5, 1.5, 0, 0.5)
        start[..., _SHAPES:] = np.log(np.minimum((shares.mean(axis=0) + 1e-4) * 30, 1))

        _, owners = np.unique(births, return_inverse=True)
        parts = max(members, int(np.clip(owners.max() // 200, 6, 40)))
        part = (rng.permutation(owners.max() + 1) % parts)[owners]
        aside = np.array(
            [np.resize(np.flatnonzero(part == member), len(inputs) // parts + 1) for member in range(members)]
        )
        batch = int(np.clip(len(inputs) // 100, 64, 256))
        steps = max(epochs * min(len(inputs), _AMPLE_EXAMS) // batch, 12 * epochs)
        orders = np.array([_shuffled(np.flatnonzero(part != member), steps * batch, rng) for member in range(members)])
        # The fewer the exams, the harder the weights are held down.
        decay = float(np.clip(25 / np.sqrt(len(inputs)), 0.03, 2))
        adam = Adam(layers.parameters, [decay * (value.shape[1] > 1) for value in layers.parameters], 0.008, steps)
        best, least = [value.copy() for value in layers.parameters], np.full(members, np.inf)
        for step, rows in enumerate(np.split(orders, steps, axis=1), 1):
            adam.step(network.loss_and_gradients(inputs[rows], shapes[anchor_rows[rows]], shares[rows])[1])
            if (steps - step) % (steps // _CHECKS) == 0:
                loss = _entropy(_softmax(network._logits(inputs[aside], shapes[anchor_rows[aside]])[0]), shares[aside])
                # The rate falls as training goes on, so later weights are better unless they are clearly worse.
                better, least = loss < least + 0.01, np.minimum(loss, least)
                for kept, value in zip(best, layers.parameters, strict=True):
                    kept[better] = value[better]
        return cls(Layers(*(value.astype(float) for value in best)), grid, usual)


def _shuffled(rows: Array, count: int, rng: np.random.Generator) -> Array:
    return np.concatenate([rng.permutation(rows) for _ in range(count // len(rows) + 1)])[:count].astype(np.int32)


def _total(values: Array) -> Array:
    # NumPy sums a short last axis many times more slowly than it multiplies matrices.
    return (values.reshape(-1, values.shape[-1]) @ np.ones(values.shape[-1], values.dtype)).reshape(
        *values.shape[:-1], 1
    )


def _softmax(logits: Array) -> Array:
    weights = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -40))
    return weights / _total(weights)


def _entropy(probabilities: Array, shares: Array) -> Array:
    return -(shares * np.log(probabilities)).reshape(len(shares), -1).sum(axis=1) / shares.shape[1]
