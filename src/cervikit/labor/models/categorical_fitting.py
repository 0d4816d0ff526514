"""Train a CategoricalNetwork: Adam on the cross-entropy, with early stopping for each member of the ensemble."""

from dataclasses import dataclass, replace

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.adam import Adam, Group
from cervikit.labor.models.categorical import BASIS_FUNCTIONS, CategoricalNetwork
from cervikit.labor.models.design import Design
from cervikit.labor.models.grid import Grid
from cervikit.labor.models.perceptron import Perceptrons

_LEARNING_RATE = 0.008
_INITIAL_COEFFICIENTS = (0.3, 0.5, 1.5, 0, 0.5)  # of the basis functions: a peak at the anchor, leaning forwards
_MAX_EXAMS_PER_EPOCH = 250_000  # a larger cohort gets fewer passes, not more steps
_MIN_STEPS_PER_EPOCH = 12
_VALIDATIONS = 12  # in the course of training
_VALIDATION_BIRTHS = 200  # about this many for each member, which is between a 40th and a sixth of the births
# The learning rate falls as training goes on, so later weights are preferred unless their loss is worse by this much.
_LOSS_TOLERANCE = 0.01


@dataclass(frozen=True)
class NetworkSize:
    members: int
    width: int  # units in each hidden layer
    epochs: int


def fit_categorical(
    design: Design, inputs: Array, anchors: Array, grid: Grid, size: NetworkSize, rng: np.random.Generator
) -> CategoricalNetwork:
    """Learn the design's findings from inputs (N, D) and anchors (N, 2). Training is in single precision.

    Each member sets its own share of the births aside, and keeps the weights that did best on them.
    """
    inputs = inputs.astype(np.float32, order="C")  # in any other order, each `take` below would copy them all
    targets = grid.targets(design.findings)
    network = CategoricalNetwork(_initial_perceptrons(inputs, targets, size, rng), grid, _means(design.findings))
    perceptrons = network.perceptrons

    # Few anchors are distinct, so the basis is computed once for each.
    distinct_anchors, anchor_of_row = np.unique(network.known_anchors(anchors).round(2), axis=0, return_inverse=True)
    anchor_of_row = anchor_of_row.ravel()
    basis = network.basis(distinct_anchors).astype(np.float32)

    def examples(rows: Array) -> tuple[Array, Array, Array]:
        return inputs.take(rows, 0), basis.take(anchor_of_row[rows], 0), targets.take(rows, 0)  # quicker than indexing

    validation_rows, batches = _plan_rows(design.births, size, rng)
    steps = len(batches)
    decay = float(np.clip(25 / np.sqrt(len(inputs)), 0.03, 2))  # the fewer the exams, the stronger
    groups = [Group([*perceptrons.weights, perceptrons.shortcut], weight_decay=decay), Group(perceptrons.biases)]
    optimiser = Adam(groups, learning_rate=_LEARNING_RATE, steps=steps)
    best = _BestWeights(perceptrons)
    for step, rows in enumerate(batches, 1):
        gradient = network.gradient(*examples(rows))
        optimiser.step([[*gradient.weights, gradient.shortcut], gradient.biases])
        steps_left = steps - step
        if steps_left % (steps // _VALIDATIONS) == 0:
            best.consider(perceptrons, network.loss(*examples(validation_rows)))
    return replace(network, perceptrons=best.perceptrons.map(lambda values: values.astype(float)))


class _BestWeights:
    """Early stopping: each member's latest weights whose validation loss was about its lowest."""

    def __init__(self, initial: Perceptrons) -> None:
        self.perceptrons = initial.map(np.copy)
        self._lowest_loss = np.full(initial.members, np.inf)

    def consider(self, current: Perceptrons, loss: Array) -> None:
        is_better = loss < self._lowest_loss + _LOSS_TOLERANCE
        self._lowest_loss = np.minimum(loss, self._lowest_loss)
        for kept, values in zip(self.perceptrons.parameters, current.parameters, strict=True):
            kept[is_better] = values[is_better]


def _initial_perceptrons(inputs: Array, targets: Array, size: NetworkSize, rng: np.random.Generator) -> Perceptrons:
    _, outputs, grid_size = targets.shape
    perceptrons = Perceptrons.random(
        members=size.members,
        inputs=inputs.shape[1],
        width=size.width,
        outputs=outputs * (BASIS_FUNCTIONS + grid_size),
        rng=rng,
        dtype=np.float32,
    )
    bias = perceptrons.output_bias.reshape(size.members, outputs, -1)  # a view
    bias[..., :BASIS_FUNCTIONS] = _INITIAL_COEFFICIENTS
    # A value's free term starts at 0, or lower if it is rarer than one finding in 30.
    frequencies = targets.mean(axis=0) + 1e-4
    bias[..., BASIS_FUNCTIONS:] = np.log(np.minimum(frequencies * 30, 1))
    return perceptrons


def _means(findings: Array) -> Array:
    """Of the known findings; 0 for an output that has none."""
    known = (~np.isnan(findings)).sum(axis=0)
    return np.nansum(findings, axis=0) / np.maximum(known, 1)


def _plan_rows(births: Array, size: NetworkSize, rng: np.random.Generator) -> tuple[Array, list[Array]]:
    """The rows that each member validates on, (E, rows), and those that it trains on at each step, (E, batch).

    The births are dealt into parts. Member i validates on part i, and trains on all the others.
    """
    exams = len(births)
    distinct_births, birth_of_row = np.unique(births, return_inverse=True)
    parts = int(np.clip((len(distinct_births) - 1) // _VALIDATION_BIRTHS, 6, 40))
    parts = max(parts, size.members)
    part_of_birth = rng.permutation(len(distinct_births)) % parts
    part_of_row = part_of_birth[birth_of_row]

    batch_size = int(np.clip(exams // 100, 64, 256))
    steps = size.epochs * min(exams, _MAX_EXAMS_PER_EPOCH) // batch_size
    steps = max(steps, size.epochs * _MIN_STEPS_PER_EPOCH)

    validation = []
    training = []
    for member in range(size.members):
        # The members are computed together, so their rows are repeated or cut to one length.
        validation.append(np.resize(np.flatnonzero(part_of_row == member), exams // parts + 1))
        training.append(_shuffled_passes(np.flatnonzero(part_of_row != member), steps * batch_size, rng))
    return np.array(validation), np.split(np.array(training), steps, axis=1)


def _shuffled_passes(rows: Array, count: int, rng: np.random.Generator) -> Array:
    passes = [rng.permutation(rows) for _ in range(count // len(rows) + 1)]
    return np.concatenate(passes)[:count].astype(np.int32)
