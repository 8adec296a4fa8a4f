"""The values of all designs that join a sub-design of one stack to one of another.

For each state of each target, P(state, outcome) is one matrix product of the *head's* outcomes with
the *tail's*. It is taken in tiles, each measured while it is in the cache.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...backends.arithmetic import Array
from ...backends.portable import compiled, computing
from ...backends.resources import Resources
from ...measures import Measure, Target
from .stacks import Stack

Pair = tuple[Array, Array]
"""Two arrays (states or 1, outcomes, width) whose products over the width are probabilities."""

TILE_BYTES = 3 << 17
LEAST_OUTCOMES = 1 << 10
"""A tile is this large, unless that would be too few outcomes for long inner loops."""
DEVICE_SIDES = {"cpu": (16, 256), "accelerator": (64, 512, 2048)}
"""JAX compiles for each shape of tile, so tiles are padded to few sides."""
DEVICE_BYTES = 1 << 30
ROUNDING = 2.0**-24
FLOAT32_SCALES = 1e-10, 1e10


class Meeting:
    """Finishes the designs of an enumeration, whose stacks' products sum to `total`."""

    def __init__(self, measure: Measure, total: float, resources: Resources) -> None:
        self._measure, self._total, self._resources = measure, total, resources
        self._targets = {target.node: target for target in measure.targets}

    def values(self, head: Stack, tail: Stack, dtype: type = np.float64) -> np.ndarray:
        """(head's sub-designs, tail's)"""
        targets, pairs = self._pairs(head, tail, dtype)
        values: np.ndarray = np.empty((len(head.plain), len(tail.plain)), dtype)
        fill = self._on_host if self._resources.backend == "numpy" else self._on_device
        fill(self._measure.of(targets), pairs, values)
        for axis, stack in ((1, tail), (0, head)):
            values = np.add.reduceat(values, stack.counts.cumsum() - stack.counts, axis, float)
        return values

    def rounding(self, head: Stack, tail: Stack) -> float:
        """A bound on the error of `values` in float32; infinite where that is not used.

        Each probability is a sum of positive products, so its relative error is at most that of
        `width` roundings. A measure is increasing and homogeneous, so it passes that on, with a
        rounding for each state. Only the entropy subtracts, and its terms, summed over the
        outcomes, are themselves entropies. What underflows is below 1e-18 for each outcome.
        """
        measure = self._measure
        worst = [1.0 if t.regrets is None else t.regrets.max() for t in measure.targets]
        scales = np.array([measure.weights, worst, measure.weights * worst])
        is_tame = FLOAT32_SCALES[0] < scales[2].max() and scales.max() < FLOAT32_SCALES[1]
        if not is_tame or measure.kind == "rare_entropy" or self._resources.backend != "numpy":
            return math.inf
        outcomes = float(head.counts.max() * tail.counts.max())
        steps, scale = measure.states + 16, scales[2].sum()
        size = (head.plain[0].size + steps) * float(measure.weights @ measure.largest)
        if measure.kind == "entropy":
            size += steps * scale * (2 + 2 * math.log2(outcomes * measure.sizes.max()))
        return 2 * ROUNDING * size + 1e-18 * outcomes * measure.states * scale

    def _pairs(self, head: Stack, tail: Stack, dtype: type) -> tuple[list[Target], list[Pair]]:
        """The targets, and the matrices for their states in that order.

        Each column of the head is scaled to sum to 1, so that no entry is too large for float32
        and only negligible ones are too small.
        """
        sums = head.plain.sum(axis=0)

        def scaled(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
            return np.multiply(values, scale, np.empty(values.shape, dtype), casting="same_kind")

        down, up = 1 / np.maximum(sums, 1e-300), sums / self._total
        ours, theirs = scaled(head.plain[None], down), scaled(tail.plain[None], up)
        pairs = [(scaled(head.marked, down), theirs)] if head.targets else []
        pairs += [(ours, scaled(tail.marked, up))] if tail.targets else []
        targets = [*head.targets, *tail.targets]
        for axis, node in enumerate(head.axes, 1):
            if node in self._targets:
                pairs.append((np.moveaxis(ours[0], axis, 0), np.moveaxis(theirs[0], axis, 0)))
                targets.append(self._targets[node])
        flat = [[x.reshape(*x.shape[:2], -1) for x in pair] for pair in pairs]
        return targets, [(left, right) for left, right in flat]

    def _on_host(self, measure: Measure, pairs: Sequence[Pair], values: np.ndarray) -> None:
        rows, columns = values.shape
        tile = max(TILE_BYTES // (values.itemsize * measure.states), LEAST_OUTCOMES)
        across = min(columns, max(math.isqrt(tile), tile // rows))
        down = max(1, tile // across)
        buffers = np.empty((2, measure.states * down * across), values.dtype)
        for ours, theirs in _tiles(values.shape, down, across):
            part = values[ours, theirs]
            flat, scratch = buffers[:, : measure.states * part.size].reshape(2, measure.states, -1)
            joint, start = flat.reshape(measure.states, *part.shape), 0
            for left, right in pairs:
                states = slice(start, start := start + max(len(left), len(right)))
                np.matmul(left[:, ours], right[:, theirs].mT, joint[states])
            part[...] = measure(flat, scratch).reshape(part.shape)

    def _on_device(self, measure: Measure, pairs: Sequence[Pair], values: np.ndarray) -> None:
        """All states in the measure's own order and in padded tiles, so that shapes recur."""
        from ...backends.xla import find_device

        is_cpu = find_device(self._resources.device).platform == "cpu"
        sides = DEVICE_SIDES["cpu" if is_cpu else "accelerator"]
        room = min(DEVICE_BYTES, self._resources.memory // 8) // (8 * measure.states)
        sides = tuple(side for side in sides if side**2 <= room) or sides[:1]
        down, across = (next((s for s in sides if 2 * s >= n), sides[-1]) for n in values.shape)
        width = 4 ** math.ceil(math.log(max(4, *(left.shape[2] for left, _ in pairs)), 4))
        own = self._measure
        places = dict(zip(own.targets, own.split(np.arange(own.states)), strict=True))
        order = np.concatenate([places[target] for target in measure.targets])
        operands = []
        for side, (count, step) in enumerate(zip(values.shape, (down, across), strict=True)):
            padded, start = np.zeros((own.states, -(-count // step) * step, width)), 0
            for pair in pairs:
                states = order[start : (start := start + max(map(len, pair)))]
                padded[states, :count, : pair[side].shape[2]] = pair[side]
            operands.append(padded)
        tile = compiled(own.of_products, self._resources)
        with computing(self._resources):
            spans = list(_tiles(values.shape, down, across))
            found = [tile(operands[0][:, ours], operands[1][:, theirs]) for ours, theirs in spans]
            for span, each in zip(spans, found, strict=True):
                part = values[span]
                part[...] = np.asarray(each)[: len(part), : part.shape[1]]


def _tiles(shape: tuple[int, ...], down: int, across: int) -> Iterator[tuple[slice, slice]]:
    for row, column in itertools.product(range(0, shape[0], down), range(0, shape[1], across)):
        yield slice(row, row + down), slice(column, column + across)
