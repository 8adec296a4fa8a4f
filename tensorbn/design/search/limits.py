"""Which designs are allowed: a size, a budget, and one order among interchangeable candidates."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ...arguments import amount, whole_number
from ...errors import ArgumentError, listing
from ..values.objective import Objective
from .diagram import NONE, Diagram, Layer

BUDGET_SLACK = 1e-9
"""A design may cost this share more than the budget, so that 0.1 + 0.2 fits 0.3."""
RESOLUTION = 128
COARSE_RESOLUTION = 8


class Limits:
    def __init__(
        self, objective: Objective, size: Any, budget: Any, only_full: bool = False
    ) -> None:
        """With `only_full`, designs so small that more must fit beside them need no look."""
        self.objective, question = objective, objective.question
        count = len(question.names)
        if size is None and budget is None:
            raise ArgumentError("say how much to observe: give size=, budget= or both")
        if size is not None and whole_number(size, "size") > count and budget is None:
            raise ArgumentError(f"size is {size}, but there are only {count} candidates")
        self.has_budget = budget is not None
        self.costs, self.budget = np.zeros(count), math.inf
        if self.has_budget:
            self.budget = amount(budget, "budget") * (1 + BUDGET_SLACK)
            if unpriced := [name for name in question.names if name not in (question.costs or ())]:
                raise ArgumentError(
                    f"a budget needs every candidate's cost; missing: {listing(unpriced)}"
                )
            self.costs = np.array([(question.costs or {})[name] for name in question.names], float)
        affordable = int((np.sort(self.costs).cumsum() <= self.budget).sum())
        self.most = affordable if size is None else min(int(size), affordable)
        self._is_counted = self.has_budget and self.most < affordable
        dearest = np.sort(self.costs[self.is_worth_buying])[::-1]
        fewest = min(int((dearest.cumsum() <= self.budget).sum()), self.most)
        self.sizes = range(fewest if only_full or not self.has_budget else 0, self.most + 1)
        self.shares = np.minimum(self.costs, 2 * self.budget + 1e-300) / max(self.budget, 5e-301)
        """Each cost as a share of the budget, capped where it is unaffordable."""

    @cached_property
    def resolution(self) -> int:
        """The units that the diagram first divides a budget into: few, unless more are exact."""
        units, bands = self.spending(np.arange(len(self.costs)), RESOLUTION)
        rounded = np.multiply(units, self.budget / max(1, len(bands[-1]) - 1))
        is_exact = np.allclose(rounded, self.costs, rtol=1e-6)
        return RESOLUTION if is_exact or not self.has_budget else COARSE_RESOLUTION

    @cached_property
    def is_worth_buying(self) -> np.ndarray:
        """Under a budget, the candidates that can tell anything about a target; otherwise all."""
        useful = np.isin(np.arange(len(self.costs)), list(self.objective.columns.values()))
        return useful | (not self.has_budget)

    def spread(self) -> np.ndarray:
        """A typical design: the largest size, evenly spaced along the sweep."""
        columns = [column for members in self.classes for column in members]
        mask = np.zeros((1, len(columns)), bool)
        mask[
            0, [columns[(2 * i + 1) * len(columns) // (2 * self.most)] for i in range(self.most)]
        ] = True
        return mask

    def allows(self, masks: np.ndarray) -> np.ndarray:
        """Which designs are neither too large nor too dear."""
        return (masks.sum(axis=1) <= self.most) & (masks @ self.costs <= self.budget)

    def padded(self, mask: np.ndarray) -> np.ndarray:
        """The design, filled up with the first candidates if it must be larger."""
        return mask | ((~mask).cumsum() <= (0 if self.has_budget else self.most) - mask.sum())

    @cached_property
    def classes(self) -> list[list[int]]:
        """The candidates in the order of the sweep, interchangeable ones together, cheapest first.

        Those that tell nothing about any target are interchangeable too.
        """
        objective = self.objective
        classes: dict[Any, list[int]] = {}
        for node in objective.sweep:
            if node in objective.columns:
                classes.setdefault(objective.question.role(node), []).append(
                    objective.columns[node]
                )
        useless = sorted(set(range(len(self.costs))) - set(objective.columns.values()))
        return [
            sorted(each, key=lambda c: (self.costs[c], c))
            for each in [*classes.values(), useless]
            if each
        ]

    def canonical(self, masks: np.ndarray) -> np.ndarray:
        """Each design with the first members of every class in place of its own."""
        masks = masks.copy()
        for members in (members for members in self.classes if len(members) > 1):
            masks[:, members] = np.arange(len(members)) < masks[:, members].sum(
                axis=1, keepdims=True
            )
        return masks

    def variants(self, mask: np.ndarray) -> Iterator[np.ndarray]:
        """A canonical design, then those that exchange interchangeable candidates in it.

        Each step moves one choice to the next member of its class, which never lowers the cost.
        """
        following = {a: b for members in self.classes for a, b in itertools.pairwise(members)}
        seen = {mask.tobytes()}
        for design in (queue := [mask]):
            yield design
            for column in np.flatnonzero(design).tolist():
                if not design[following.get(column, column)]:
                    moved = design.copy()
                    moved[[column, following[column]]] = False, True
                    if moved.tobytes() not in seen and self.allows(moved[None])[0]:
                        seen.add(moved.tobytes())
                        queue.append(moved)

    def count(self, classes: list[list[int]] | None = None) -> float:
        """No fewer than the allowed canonical designs, and seldom many more."""
        classes = self.classes if classes is None else classes
        ways = np.ones(1)
        for members in classes:
            ways = np.minimum(np.convolve(ways, np.ones(len(members) + 1))[: self.most + 1], 1e290)
        if not self.has_budget:
            return float(ways[self.most])
        units, bands = self.spending(np.arange(len(self.costs)), RESOLUTION)
        affordable = np.eye(1, len(bands[-1]))[0]
        for unit in units:
            affordable[unit:] += np.minimum(affordable[: max(0, len(affordable) - unit)], 1e290)
        return float(min(ways[self.sizes.start :].sum(), affordable.sum()))

    def diagram(self, base: float, classes: list[list[int]], counted: bool = False) -> Diagram:
        """Every canonical design, as a path of length `base`.

        Beside a budget, the nodes keep the size if it is limited, or if `counted`. They also know
        whether a class is closed.
        """
        counted = self._is_counted or (counted and self.has_budget)
        columns = np.array([column for members in classes for column in members], int)
        counts = np.arange(self.most + 1 if counted else 1)
        taken = counts + 1 if counted else counts
        layers = []
        for members in classes:
            for place in range(len(members)):
                # Nodes are (closed, count); only the open ones stand between two classes.
                closed = 0 if place == len(members) - 1 else len(counts)
                children = np.stack(
                    [counts + closed, np.where(taken < len(counts), taken, NONE)], 1
                )
                if place:
                    children = np.vstack([children, np.where([True, False], children, NONE)])
                layers.append(Layer(children.astype(np.int32), np.zeros(children.shape)))
        if layers:
            ends = layers[-1].children
            ends[...] = np.where(ends >= self.sizes.start * counted, 0, NONE)
        return Diagram(columns, layers, *self.spending(columns, self.resolution), base)

    def spending(self, columns: np.ndarray, resolution: int) -> tuple[list[int], list[range]]:
        """Whole units for each layer, and what may be spent before each.

        Costs are rounded down, so no design within the budget is lost.
        """
        if not self.has_budget:
            left = range(len(columns), -1, -1)
            bands = [
                range(max(0, self.most - n), min(p, self.most) + 1) for p, n in enumerate(left)
            ]
            return [1] * len(columns), bands
        shares = self.shares[columns] * (1 + 2 * BUDGET_SLACK)
        capacities = np.arange(max(1, resolution - RESOLUTION + 1), resolution + 1)
        losses = (np.outer(capacities, shares[shares <= 1]) % 1).sum(axis=1) / capacities
        capacity = int(capacities[np.argmax(losses <= losses.min() + 1e-6)])
        units = (shares * capacity).astype(int)
        return units.tolist(), [range(min(top, capacity) + 1) for top in [0, *units.cumsum()]]
