"""Plan one pass in and one pass out along the almond tree.

The pass in multiplies the tensors two at a time, and sums each node out as soon as a single
tensor holds it. The pass out reverses it: from c = a·b it gets ā = c̄·b and b̄ = c̄·a, where t̄ is
the product of everything but t. Then t·t̄ is a marginal. Nothing is divided, so zeros are safe,
and an almond with many neighbours costs linear work.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ..graph.almond import RootedTree, rooted_tree
from ..graph.elimination import (
    Elimination,
    best_elimination,
    depth,
    entries,
    moral_graph,
    shallow_elimination,
)
from .program import Axes, Program, Step

SEARCHED_WORK = 2_000_000
"""Entries × rows of a clique from which a search for its best pairing repays itself."""
SEARCHED_OPERANDS = 8
"""The most tensors of one clique whose pairings are searched."""
DEEP = 64
SHALLOW_PRICE = 16
"""An order deeper than DEEP gives way to a shallow one with up to this many times the entries."""


def plan(
    scopes: Sequence[Axes],
    varies: Sequence[bool],
    sizes: Sequence[int],
    queries: Sequence[Axes] = (),
    *,
    nodes: Collection[int] = (),
    rows: int = 1,
    last: Collection[int] = frozenset(),
    shallow: bool = False,
) -> Program:
    """Plan the product of tensors on `scopes`, summed down to nothing and to each query.

    `nodes` are summed over even if no scope holds them. `rows` is the number of rows expected,
    and sets how hard to search. The nodes of `last` are eliminated after all others, so they can
    be maximised while those are summed. `shallow` trades work for fewer sequential steps.
    """
    planner = _Planner(scopes, varies, sizes, queries, nodes, rows, last)
    tree = rooted_tree(_elimination(planner.axes, sizes, rows, last, shallow))
    total = planner.collect(tree)
    results = planner.distribute(queries)
    return Program(
        sizes=sizes,
        axes=tuple(planner.axes),
        varies=tuple(planner.varies),
        ones=planner.ones,
        steps=tuple(planner.steps),
        total=total,
        results=results,
        width=max(0, max(map(len, tree.vertices)) - 1),
    )


def _elimination(
    scopes: Iterable[Axes], sizes: Sequence[int], rows: int, last: Collection[int], shallow: bool
) -> Elimination:
    graph = moral_graph(scopes)
    best = best_elimination(graph, sizes, rows, last)
    if shallow and not last and depth(best) > DEEP:
        other = shallow_elimination(graph, sizes)
        affordable = entries(other, sizes) <= SHALLOW_PRICE * entries(best, sizes)
        if affordable and 2 * depth(other) < depth(best):
            return other
    return best


class _Planner:
    def __init__(
        self,
        scopes: Sequence[Axes],
        varies: Sequence[bool],
        sizes: Sequence[int],
        queries: Sequence[Axes],
        nodes: Collection[int],
        rows: int,
        last: Collection[int],
    ) -> None:
        self.sizes, self.rows, self.last = sizes, rows, frozenset(last)
        # Ones bring the nodes of a joint query into one clique. They also give every node a
        # second tensor, so that each sum is part of a product and can be reversed as one.
        # Those on `last` are multiplied in late, and keep these nodes until then.
        ones = [query for query in queries if len(query) > 1] + [(node,) for node in sorted(last)]
        self.holders = Counter(node for scope in (*scopes, *ones) for node in scope)
        """How many of the tensors not yet multiplied hold each node."""
        for node in {*self.holders, *nodes, *(node for query in queries for node in query)}:
            if self.holders[node] < 2:
                ones += [(node,)] * (2 - self.holders[node])
                self.holders[node] = 2
        ones += [()] * (2 - len(scopes) - len(ones))
        self.ones = range(len(scopes), len(scopes) + len(ones))
        self.axes = [*scopes, *ones]
        self.varies = [*varies, *[False] * len(ones)]
        self.steps: list[Step] = []

    def size(self, axes: Iterable[int]) -> int:
        return math.prod(map(self.sizes.__getitem__, axes))

    def emit(
        self, left: int, right: int, shared: Axes, left_only: Axes, right_only: Axes, summed: Axes
    ) -> int:
        out = len(self.axes)
        self.axes.append(shared + left_only + right_only)
        self.varies.append(self.varies[left] or self.varies[right])
        self.steps.append(Step(left, right, out, shared, left_only, right_only, summed))
        return out

    def multiply(self, left: int, right: int) -> int:
        ours, theirs, holders = self.axes[left], self.axes[right], self.holders
        shared, left_only, summed = [], [], []
        for node in ours:
            if node in theirs:
                holders[node] -= 1
                (shared if holders[node] > 1 else summed).append(node)
            else:
                left_only.append(node)
        right_only = [node for node in theirs if node not in ours]
        return self.emit(
            left, right, tuple(shared), tuple(left_only), tuple(right_only), tuple(summed)
        )

    def collect(self, tree: RootedTree) -> int:
        """The pass in. Returns the slot of the total."""
        smallest: dict[int, tuple[int, int]] = {}
        for vertex, nodes in enumerate(tree.vertices):
            rank = self.size(nodes), vertex
            for node in nodes:
                smallest[node] = min(smallest.get(node, rank), rank)
        waiting: list[list[int]] = [[] for _ in tree.vertices]
        held_back: list[list[int]] = [[] for _ in tree.vertices]
        for slot, axes in enumerate(self.axes):
            if slot in self.ones and len(axes) == 1 and axes[0] in self.last:
                held_back[tree.cover(axes)].append(slot)
            else:
                waiting[smallest[axes[0]][1] if len(axes) == 1 else tree.cover(axes)].append(slot)
        for vertex in reversed(range(len(waiting))):
            if waiting[vertex]:
                held_back[vertex].insert(0, self.product(waiting[vertex], tree.vertices[vertex]))
            if held_back[vertex]:
                message = held_back[vertex][0]
                for slot in held_back[vertex][1:]:
                    message = self.multiply(message, slot)
                waiting[tree.parents[vertex]].append(message)
        return message

    def product(self, slots: list[int], clique: Collection[int]) -> int:
        """Multiply the tensors that meet at one vertex, in a cheap order."""
        if len(slots) > 2:
            slots = self._merge_alike(slots)
        if 2 < len(slots) <= SEARCHED_OPERANDS and self.size(clique) * self.rows > SEARCHED_WORK:
            for pair in self._searched_path(slots):
                right, left = (slots.pop(index) for index in sorted(pair, reverse=True))
                slots.append(self.multiply(left, right))
        while len(slots) > 2:
            slots.sort(key=lambda slot: -self.size(self.axes[slot]))
            small = slots.pop()
            nodes = set(self.axes[small])
            partner = min(reversed(slots), key=lambda slot: self.size(nodes.union(self.axes[slot])))
            slots[slots.index(partner)] = self.multiply(partner, small)
        return self.multiply(*slots) if len(slots) == 2 else slots[0]

    def _merge_alike(self, slots: list[int]) -> list[int]:
        """Multiply tensors on the same nodes, in balanced pairs, the fixed ones apart."""
        alike: dict[tuple[frozenset[int], bool], list[int]] = {}
        for slot in slots:
            alike.setdefault((frozenset(self.axes[slot]), self.varies[slot]), []).append(slot)
        for queue in alike.values():
            for first in range(0, 2 * len(queue) - 2, 2):
                queue.append(self.multiply(queue[first], queue[first + 1]))
        return [queue[-1] for queue in alike.values()]

    def _searched_path(self, slots: list[int]) -> Iterable[tuple[int, ...]]:
        from opt_einsum.paths import branch_2, optimal

        inside = Counter(node for slot in slots for node in self.axes[slot])
        sizes = {str(node): self.sizes[node] for node in inside} | {"rows": min(self.rows, 64)}
        output = {str(node) for node, count in inside.items() if self.holders[node] > count}
        inputs = [
            frozenset([*map(str, self.axes[slot]), *["rows"] * self.varies[slot]]) for slot in slots
        ]
        search = optimal if len(slots) < 6 else branch_2
        return search(inputs, frozenset(output | {"rows"}), sizes)

    def distribute(self, queries: Sequence[Axes]) -> tuple[int, ...]:
        """The pass out, as far as the queries need it. Returns the slots of their answers."""
        inward = list(self.steps)
        sources = self._sources(queries)
        needed = set(sources)
        for step in inward:
            if step.left in needed or step.right in needed:
                needed.add(step.out)
        batched = any(self.varies)
        outside: dict[int, int] = {}
        results = [0] * len(queries)
        for left, right, out, shared, left_only, right_only, summed in reversed(inward):
            # The factor outside a scalar only scales the answers. A batch keeps it all the same,
            # so that every answer has a row axis.
            beyond = outside.get(out) if batched or self.axes[out] else None
            for slot, other, own, others in (
                (left, right, left_only, right_only),
                (right, left, right_only, left_only),
            ):
                if slot not in needed:
                    continue
                outside[slot] = (
                    other
                    if beyond is None
                    else self.emit(beyond, other, shared, own, summed, others)
                )
                for index in sources.get(slot, ()):
                    rest = tuple(node for node in self.axes[slot] if node not in queries[index])
                    results[index] = self.emit(slot, outside[slot], queries[index], (), (), rest)
        return tuple(results)

    def _sources(self, queries: Sequence[Axes]) -> dict[int, list[int]]:
        """The queries to read from each slot: each takes the smallest tensor that holds it."""
        smallest: dict[int, tuple[int, int]] = {}
        for slot, axes in enumerate(self.axes):
            # Among equals the later slot wins, since the pass out reaches it sooner.
            rank = self.size(axes), -slot
            for node in axes:
                if node not in smallest or rank < smallest[node]:
                    smallest[node] = rank
        joint_ones = iter(self.ones)
        sources: dict[int, list[int]] = {}
        for index, query in enumerate(queries):
            slot = next(joint_ones) if len(query) > 1 else -smallest[query[0]][1]
            sources.setdefault(slot, []).append(index)
        return sources
