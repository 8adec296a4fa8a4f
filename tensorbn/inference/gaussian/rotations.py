"""A program for a Gaussian network, spelt out as rotations of pairs of equations.

A Gaussian tensor is a list of noisy linear equations. To multiply two tensors is to pool their
equations. To integrate a node out is to rotate the equations that hold it, two at a time, until
one is left, and to set that one aside. Which pairs meet does not depend on any number, so the
program is run once, here, on the equations' nodes alone; `equations.py` does the arithmetic.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...backends.arithmetic import run
from ...errors import TooLargeError
from ...program.program import Program, Step

SCRATCH = 0
"""The equation that padding rotates. The program's inputs are the equations from 1 on."""
MOST_ROTATIONS = 10_000_000
"""Past this many for one row, a query is refused."""


class Equation(NamedTuple):
    number: int
    columns: int
    """A bit for each column in which its coefficient may be other than zero."""


class Schedule(NamedTuple):
    """Rotations, and the places in a store of equations that they read and write."""

    columns: dict[int, int]
    """The column of each node's coefficients. Nodes that never meet share one."""
    places: int
    rotations: np.ndarray
    """(5, rotations): the two places read, the column, and the places of pivot and residual."""
    levels: np.ndarray
    """For each rotation, ascending; those of one level are independent."""
    integrated: np.ndarray
    """(2, nodes): the place of the equation set aside for each node, and the node's column."""
    constants: np.ndarray
    """The places of the equations that the pass in leaves with no node."""
    results: list[tuple[list[int], list[int]]]
    """For each query, its nodes, and the places of their equations, which form a triangle."""

    def waves(self, widest: int) -> list[np.ndarray]:
        """The rotations in groups of at most `widest`, each of which can be done at once."""
        turns = np.arange(len(self.levels)) - np.searchsorted(self.levels, self.levels)
        starts = np.flatnonzero(turns % widest == 0).tolist()
        return [self.rotations[:, a:b] for a, b in itertools.pairwise([*starts, len(turns)])]


def schedule(program: Program) -> Schedule:
    """The rotations of a program whose every input is one equation."""
    tracer = _Tracer(program)
    inputs = [
        [Equation(1 + slot, sum(1 << tracer.columns[node] for node in program.axes[slot]))]
        for slot in range(program.ones.start)
    ]
    slots = run(program, inputs, tracer.contract, one=lambda _: [])
    results = [[equation.number for equation in slots[slot]] for slot in program.results]
    integrated = np.array(tracer.integrated, int).reshape(-1, 2).T
    rotations = np.array(tracer.rotations, int).reshape(-1, 3).T
    kept = [*integrated[0], *tracer.constants, *itertools.chain.from_iterable(results)]
    places = _places(1 + len(inputs), rotations[:2].T.ravel(), kept)
    written = places[1 + len(inputs) :].reshape(-1, 2).T
    levels = np.array(tracer.levels[1 + len(inputs) :: 2], int)
    order = np.argsort(levels, kind="stable")
    return Schedule(
        columns=tracer.columns,
        places=int(places.max()) + 1,
        rotations=np.vstack([places[rotations[:2]], rotations[2], written])[:, order],
        levels=levels[order],
        integrated=np.array([places[integrated[0]], integrated[1]]),
        constants=places[tracer.constants],
        results=[
            (tracer.ordered(program.axes[slot]), places[numbers].tolist())
            for slot, numbers in zip(program.results, results, strict=True)
        ],
    )


def _places(inputs: int, sources: np.ndarray, kept: Sequence[int]) -> np.ndarray:
    """A place for each equation: that of its source, if nothing else reads it, or a new one."""
    readers = np.bincount(np.concatenate([sources, np.array(kept, int)]))
    places, fresh = list(range(inputs)), itertools.count(inputs)
    for source, is_spent in zip(sources.tolist(), (readers[sources] == 1).tolist(), strict=True):
        places.append(places[source] if is_spent else next(fresh))
    return np.array(places)


class _Tracer:
    """Takes a program's steps on equations without numbers, and records the rotations."""

    def __init__(self, program: Program) -> None:
        self.columns: dict[int, int] = {}
        self._lateness: dict[int, int] = {}
        self.levels = [0] * (1 + program.ones.start)
        """For each equation, the longest chain of rotations that leads to it."""
        self.rotations: list[int] = []
        self.integrated: list[tuple[int, int]] = []
        self.constants: list[int] = []
        # Backwards through the pass in, a node first appears in the step that integrates it out,
        # and there it meets every node that it shares a step with and that outlives it.
        for step in reversed([step for step in program.steps if step.out <= program.total]):
            taken = {self.columns[node] for node in program.axes[step.out]}
            free = (column for column in itertools.count() if column not in taken)
            for node, column in zip(step.summed, free, strict=False):
                self.columns[node], self._lateness[node] = column, -len(self.columns)

    def ordered(self, nodes: Sequence[int]) -> list[int]:
        """Nodes in the order of their elimination. Triangles in one order are cheap to merge."""
        return sorted(nodes, key=self._lateness.__getitem__)

    def contract(
        self, program: Program, step: Step, left: list[Equation], right: list[Equation]
    ) -> list[Equation]:
        """The pooled equations as a triangle, less the row of each node that is integrated out."""
        pool, triangle, is_inward = left + right, [], step.out <= program.total
        for node in self.ordered(step.summed):
            pivot, pool = self._eliminate(pool, self.columns[node])
            if is_inward:
                self.integrated.append((pivot[0].number, self.columns[node]))
        for node in self.ordered(program.axes[step.out]):
            pivot, pool = self._eliminate(pool, self.columns[node])
            triangle += pivot
        if is_inward:
            self.constants += [equation.number for equation in pool]
        if len(self.rotations) > 3 * MOST_ROTATIONS:
            raise TooLargeError(
                f"exact inference has width {program.width} here and would need more than "
                f"{MOST_ROTATIONS:,} rotations for one case. Ask for fewer targets"
            )
        return triangle

    def _eliminate(
        self, pool: list[Equation], column: int
    ) -> tuple[list[Equation], list[Equation]]:
        """The one equation that is left to hold `column`, if any does, and all the others."""
        bit, levels = 1 << column, self.levels
        holders = [equation for equation in pool if equation.columns & bit]
        others = [equation for equation in pool if not equation.columns & bit]
        if len(holders) < 2:
            return holders, others
        # Short equations go first, so that residuals gain as few nodes as they can.
        holders.sort(key=lambda equation: equation.columns.bit_count())
        pivot, columns = holders[0]
        for number, theirs in holders[1:]:
            self.rotations += pivot, number, column
            levels += [max(levels[pivot], levels[number]) + 1] * 2
            pivot, columns = len(levels) - 2, columns | theirs
            others.append(Equation(pivot + 1, columns & ~bit))
        return [Equation(pivot, columns)], others
