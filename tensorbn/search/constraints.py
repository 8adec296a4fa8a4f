"""Which designs are allowed: those of one size, or those within a budget and a size."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .diagram import NONE, Automaton, Diagram, product
from .symmetry import Symmetry

BUDGET_SLACK = 1e-9
"""A design may cost this share more than the budget, so that 0.1 + 0.2 fits 0.3."""
RESOLUTION = 128
COARSE_RESOLUTION = 8
LEAST_SHARE = 1e-100
"""What a free candidate is taken to cost, so that it comes first."""


class Count(NamedTuple):
    """The automaton whose state is the number of candidates taken."""

    sizes: range

    def step(self, column: int, states: np.ndarray) -> np.ndarray:
        return np.stack([states, np.where(states + 1 < self.sizes.stop, states + 1, NONE)], axis=1)

    def accepts(self, states: np.ndarray) -> np.ndarray:
        return states >= self.sizes.start


class Constraints:
    """Without a `budget` a design has exactly `size` members, and `costs` play no part.

    `is_useful` flags the candidates that could tell anything. With `only_best`, no runner-up is
    wanted; then a design so small that any other candidate fits beside it needs no look, since
    observing more never does harm.
    """

    def __init__(
        self,
        is_useful: np.ndarray,
        size: int | None,
        costs: np.ndarray | None = None,
        budget: float | None = None,
        only_best: bool = False,
    ) -> None:
        self.count, self.has_budget = len(is_useful), budget is not None
        self.costs = np.zeros(self.count) if costs is None or budget is None else costs
        self.budget = math.inf if budget is None else budget * (1 + BUDGET_SLACK)
        self.is_worth_taking = is_useful | (not self.has_budget)
        affordable = int((np.sort(self.costs).cumsum() <= self.budget).sum())
        self.most = affordable if size is None else min(size, affordable)
        self._is_counted = self.has_budget and self.most < affordable
        dearest = np.sort(self.costs[self.is_worth_taking])[::-1]
        fewest = min(int((dearest.cumsum() <= self.budget).sum()), self.most)
        self.sizes = range(fewest if only_best or not self.has_budget else 0, self.most + 1)
        """The sizes of the designs that a proof must look at."""
        self._shares = np.minimum(self.costs, 2 * self.budget + 1e-300) / max(self.budget, 5e-301)
        """Each cost as a share of the budget, capped where it is unaffordable."""
        self.burdens = np.maximum(self._shares, LEAST_SHARE) if self.has_budget else 1 + self.costs
        """What a greedy step divides each candidate's gain by."""

    def allows(self, masks: np.ndarray) -> np.ndarray:
        """Which designs are neither too large nor too dear."""
        return (masks.sum(axis=1) <= self.most) & (masks @ self.costs <= self.budget)

    def additions(self, design: np.ndarray) -> np.ndarray:
        """Flags for the candidates that could join a design."""
        fits = self.costs + self.costs @ design <= self.budget
        return ~design & fits & self.is_worth_taking & (design.sum() < self.most)

    def swaps(self, design: np.ndarray) -> np.ndarray:
        """(members, candidates): flags for the candidates that could take each member's place."""
        kept = self.costs @ design - self.costs[design]
        return ~design & (self.costs + kept[:, None] <= self.budget) & self.is_worth_taking

    def typical(self, designs: int) -> np.ndarray:
        """Seeded random designs of the largest size."""
        ranks = np.random.default_rng(0).random((designs, self.count)).argsort(axis=1)
        return ranks < self.most

    def designs(self, symmetry: Symmetry) -> float:
        """No fewer than the allowed canonical designs, and seldom many more."""
        ways = np.ones(1)
        for members in symmetry.classes:
            ways = np.minimum(np.convolve(ways, np.ones(len(members) + 1))[: self.most + 1], 1e290)
        if not self.has_budget:
            return float(ways[self.most])
        units, bands = self.spending(np.arange(self.count), RESOLUTION)
        affordable = np.eye(1, len(bands[-1]))[0]
        for unit in units:
            affordable[unit:] += np.minimum(affordable[: max(0, len(affordable) - unit)], 1e290)
        return float(min(ways[self.sizes.start :].sum(), affordable.sum()))

    def diagram(self, base: float, symmetry: Symmetry, counted: bool = False) -> Diagram:
        """Every allowed canonical design, as a path of length `base`.

        The diagram itself spends the size, or else the budget. All other constraints are automata:
        the symmetry, and beside a budget the size if it is limited or if `counted`.
        """
        automata: list[Automaton] = [] if symmetry.is_trivial else [symmetry]
        if self._is_counted or (counted and self.has_budget):
            automata.append(Count(self.sizes))
        columns = np.array(symmetry.columns, int)
        layers = product(symmetry.columns, automata)
        return Diagram(columns, layers, *self.spending(columns, self.resolution), base)

    @cached_property
    def resolution(self) -> int:
        """The units that the diagram first divides a budget into: few, unless more are exact."""
        units, bands = self.spending(np.arange(self.count), RESOLUTION)
        if not self.has_budget:
            return RESOLUTION
        rounded = np.multiply(units, self.budget / max(1, len(bands[-1]) - 1))
        return RESOLUTION if np.allclose(rounded, self.costs, rtol=1e-6) else COARSE_RESOLUTION

    def spending(self, columns: np.ndarray, resolution: int) -> tuple[list[int], list[range]]:
        """Whole units for each layer, and what may be spent before each.

        Costs are rounded down, so no design within the budget is lost. Of the capacities up to
        `resolution`, it takes the first that loses least by that.
        """
        if not self.has_budget:
            left = range(len(columns), -1, -1)
            bands = [
                range(max(0, self.most - n), min(p, self.most) + 1) for p, n in enumerate(left)
            ]
            return [1] * len(columns), bands
        shares = self._shares[columns] * (1 + 2 * BUDGET_SLACK)
        capacities = np.arange(max(1, resolution - RESOLUTION + 1), resolution + 1)
        losses = (np.outer(capacities, shares[shares <= 1]) % 1).sum(axis=1) / capacities
        capacity = int(capacities[np.argmax(losses <= losses.min() + 1e-6)])
        units = (shares * capacity).astype(int)
        return units.tolist(), [range(min(top, capacity) + 1) for top in [0, *units.cumsum()]]
