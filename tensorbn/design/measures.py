"""Measures of uncertainty. Each is concave, so that observing more never raises it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ArgumentError

MEASURES = ("variance", "entropy", "error", "joint_entropy")
LARGEST = 1e150
SMALLEST = 1e-300
"""Stands for zero under a logarithm or a fraction bar, where the result is then multiplied by 0."""


@dataclass(frozen=True, init=False, eq=False)
class Payoffs:
    """Separate decisions: for each node, what each action (rows) pays in each state (columns).

    As a measure, it is the regret against knowing the state, so a gain is a value of information.

    >>> Payoffs({"oil": [[-70, 50, 200], [0, 0, 0]]}).tables["oil"].shape
    (2, 3)
    """

    tables: dict[str, np.ndarray]

    def __init__(self, tables: Mapping[str, ArrayLike]) -> None:
        if not isinstance(tables, Mapping) or not tables:
            raise ArgumentError("Payoffs maps at least one node's name to its table")
        vars(self)["tables"] = {str(name): _checked(name, table) for name, table in tables.items()}


def _checked(name: str, values: Any) -> np.ndarray:
    try:
        table = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or not table.size or not np.isfinite(table).all():
        raise ArgumentError(
            f"the payoffs of {name!r} must be finite numbers, with a row for each action and a "
            "column for each state"
        )
    if np.abs(table).max() > LARGEST:
        raise ArgumentError(f"the payoffs of {name!r} must not exceed {LARGEST:g}")
    table.flags.writeable = False
    return table


@dataclass(frozen=True, eq=False)
class Target:
    node: int
    states: int
    weight: float
    regrets: np.ndarray | None = None
    """(actions, states): how much less than the best action each one pays."""


class Loss:
    """Σ weight · m · f(q / m) over some targets, where q = P(target, outcome) and m = Σq.

    Summed over a design's outcomes, this is the uncertainty expected to remain. With no targets
    it is -m log₂ m, whose sum is the entropy of the outcomes themselves.
    """

    def __init__(self, measure: str, targets: Sequence[Target]) -> None:
        self.measure, self.targets = measure, tuple(targets)
        self.rows = sum(target.states for target in targets) or 1
        self.scopes: list[tuple[int, ...]] = [(target.node,) for target in targets] or [()]
        """The nodes whose states make each run of rows."""
        self._runs = []
        start = 0
        for states, alike in groupby(targets, key=lambda target: target.states):
            run = list(alike)
            rows = slice(start, start := start + states * len(run))
            self._runs.append((rows, run, np.array([target.weight for target in run])))

    def __call__(self, q: np.ndarray, scratch: np.ndarray | None = None) -> np.ndarray:
        """From (the states of all targets, outcomes) to (outcomes,).

        A loop passes `scratch`, of the same shape: some allocators, such as that of a Dask worker,
        give every large temporary back to the system.
        """
        if not self.targets:
            return -_x_log_x(q[0])
        scratch = np.empty(q.shape) if scratch is None else scratch
        mass, total = q[: self.targets[0].states].sum(axis=0), np.zeros(q.shape[1])
        for rows, run, weights in self._runs:
            block = q[rows].reshape(len(run), run[0].states, -1)
            if self.measure == "entropy":
                total -= weights.repeat(run[0].states) @ _x_log_x(q[rows], scratch[rows])
            elif self.measure == "payoffs":
                for target, joint in zip(run, block, strict=True):
                    assert target.regrets is not None
                    total += target.weight * (target.regrets @ joint).min(axis=0)
            else:
                spare = scratch[rows].reshape(run[0].states, len(run), -1)
                total += weights @ _over_pairs(block, *PAIRINGS[self.measure], spare)
        if self.measure == "entropy":
            return total + sum(target.weight for target in self.targets) * _x_log_x(mass)
        return total / np.maximum(mass, SMALLEST) if self.measure == "variance" else total


def _x_log_x(values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    logs = np.add(values, SMALLEST, out=out)
    return np.multiply(np.log2(logs, out=logs), values, out=logs)


def _split_entropy(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> np.ndarray:
    """The mass times the entropy of telling two parts apart, in bits."""
    small, large = np.minimum(first, second), np.maximum(first, second)
    odds = small / np.maximum(large, SMALLEST)
    return np.subtract(
        (small + large) * np.log1p(odds) / np.log(2), small * np.log2(odds + SMALLEST), out
    )


PAIRINGS: dict[str, tuple[Any, Any]] = {
    "variance": (np.multiply, np.add),
    "error": (np.minimum, np.maximum),
    "rare_entropy": (_split_entropy, np.add),
}
"""The last is the entropy by a slower formula, which keeps its digits when it is tiny."""


def _over_pairs(block: np.ndarray, pair: Any, merge: Any, spare: np.ndarray) -> np.ndarray:
    """Σ pair(all earlier states merged, this state), which subtracts nothing and so is exact.

    With products and sums it is (m² - Σq²) / 2; with minima and maxima, m - max q.
    """
    earlier, total = block[:, 0], pair(block[:, 0], block[:, 1], out=spare[0])
    for state in range(2, block.shape[1]):
        earlier = merge(earlier, block[:, state - 1], out=spare[1])
        total += pair(earlier, block[:, state], out=spare[2])
    return total
