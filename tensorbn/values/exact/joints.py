"""The value of one design, from P(target, design) for all targets in one pass in.

The design's nodes are never summed out, so their outcomes multiply only the messages that they
lie behind. That makes this far cheaper than a row for each outcome where cliques are large.
"""

from collections.abc import Sequence

import numpy as np

from ... import clock
from ...costs import COSTS
from ...graph.almond import rooted_tree
from ...graph.elimination import best_elimination, moral_graph
from ...measures import Measure
from ...model.base import Factor
from ...program.pairing import Pairing
from .stacks import Stack, multiplied, partners

MARKS_PER_ROW = 64
"""The search for an order works as hard for this many marked states as for one row."""
CACHED_ENTRIES = 1 << 21
"""Larger arrays are fresh pages in main memory, which take several times as long."""
COPIES = 5
"""The arrays as large as its output that a product holds at once."""


class Joints:
    """A planned pass over `factors`, with an estimate of its `seconds` and its peak `bytes`.

    The searches for an order and for a pairing each take at most `effort` seconds.
    """

    def __init__(
        self,
        factors: list[Factor],
        design: Sequence[int],
        measure: Measure,
        sizes: Sequence[int],
        effort: float,
    ) -> None:
        self._measure = measure
        self._targets = {target.node: target for target in measure.targets}
        self._leaves = [Stack.table(factor) for factor in factors]
        self._leaves += partners((factor.scope for factor in factors), sizes, design)
        # One more tensor holds the design open. It is paired last, and then left out.
        scopes = [*(leaf.axes for leaf in self._leaves), tuple(design)]
        rows = 1 + measure.states // MARKS_PER_ROW
        tree = rooted_tree(best_elimination(moral_graph(scopes), sizes, rows, design, effort))
        self._pairing = pairing = Pairing(scopes, [False] * len(scopes), sizes, rows)
        self._root = pairing.factors.pop(pairing.follow(tree, [len(self._leaves)]))[0]
        if pairing.factors:
            pairing.improve(effort)
        self.seconds, self.bytes = self._survey()

    def _survey(self) -> tuple[float, float]:
        pairing = self._pairing
        marks, entries = [0] * len(pairing.nodes), [0.0] * len(pairing.nodes)
        seconds, held, peak = COSTS.contracted_table * len(self._leaves), 0.0, 0.0
        for out in pairing.products(self._root):
            first, second = pairing.factors[out]
            nodes = pairing.nodes[first] | pairing.nodes[second]
            ending = [self._targets[n] for n in nodes - pairing.nodes[out] if n in self._targets]
            carried = marks[first] + marks[second]
            marks[out] = carried + sum(target.states for target in ending)
            entries[out] = (1.0 + marks[out]) * min(pairing.size(pairing.nodes[out]), 10**100)
            multiplies = (1 + carried + len(ending)) * min(pairing.size(nodes), 10**100)
            passes = 2 if entries[out] < CACHED_ENTRIES else 6
            seconds += COSTS.multiply * multiplies + passes * COSTS.entry * entries[out]
            peak = max(peak, held + COPIES * max(entries[out], entries[first], entries[second]))
            held += entries[out] - entries[first] - entries[second]
        return seconds, 8 * peak

    def stack(self) -> Stack:
        """The product of the factors, on the design's nodes, with every target marked."""
        pairing, stacks = self._pairing, dict(enumerate(self._leaves))
        for out in pairing.products(self._root):
            clock.check()
            first, second = map(stacks.pop, pairing.factors[out])
            both = [node for node in first.axes if node in second.axes]
            axes = dict.fromkeys([*both, *first.axes, *second.axes])
            kept = tuple(node for node in axes if node in pairing.nodes[out])
            stacks[out] = multiplied(first, second, kept, self._targets)
        return stacks[self._root]

    def values(self) -> np.ndarray:
        """Each target's share of the design's value, unweighted."""
        last = self.stack()
        measure = self._measure.of(last.targets)
        joint = (last.marked if last.targets else last.plain) / last.plain.sum()
        shares = measure.each(joint.reshape(measure.states, -1)).sum(axis=1)
        place = dict(zip(measure.scopes, shares, strict=True))
        return np.array([place[scope] for scope in self._measure.scopes])
