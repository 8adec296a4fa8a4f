"""Draw nodes from their tables, parents first."""

from collections.abc import Sequence

import numpy as np

from ...inference.sampling import draw, thresholds_of
from ...inference.traceback import States
from ...model.base import Factor


class Forwards:
    """Draws the last node of each of `tables`, whose other nodes come before or are given."""

    def __init__(self, tables: Sequence[Factor]) -> None:
        self._steps = [
            (scope, table.shape, thresholds_of(table.reshape(-1, table.shape[-1]).T))
            for scope, table in tables
        ]

    def __call__(self, given: States, count: int, rng: np.random.Generator) -> States:
        """`given` with `count` states of each node, in a small type that stays cached."""
        states = dict(given)
        for (*parents, node), shape, thresholds in self._steps:
            rows = np.zeros(count, np.intp)
            for parent, size in zip(parents, shape, strict=False):
                rows *= size
                rows += states[parent]
            drawn = draw(thresholds, rows, rng.random(count))
            states[node] = drawn.astype(np.min_scalar_type(shape[-1] - 1))
        return states
