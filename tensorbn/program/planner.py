"""Plan one pass in and one pass out along the almond tree.

The pass in multiplies the tensors two at a time, and sums each node out as soon as a single
tensor holds it. The pass out reverses it: from c = a·b it gets ā = c̄·b and b̄ = c̄·a, where t̄ is
the product of everything but t. Then t·t̄ is a marginal. Nothing is divided, so zeros are safe,
and an almond with many neighbours costs linear work.
"""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence

from .. import clock
from ..costs import COSTS
from ..graph.almond import rooted_tree
from ..graph.elimination import (
    Elimination,
    Graph,
    best_elimination,
    depth,
    entries,
    moral_graph,
    shallow_elimination,
)
from .pairing import Pairing
from .program import Axes, Program, Step

DEEP = 64
SHALLOW_PRICE = 16
"""An order deeper than DEEP gives way to a shallow one with up to this many times the entries."""
PROPOSAL_SHARE = 0.05
LONGEST_PROPOSAL = 0.2
"""opt_einsum's paths may take this share of the work that they plan, up to this many seconds."""
PROMISING = 2.0
"""A proposed path is annealed if it costs at most this many times ours."""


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
    ones, late = _ones(scopes, queries, nodes, last)
    inputs, varying = [*scopes, *ones], [*varies, *[False] * len(ones)]
    graph = moral_graph(inputs)
    elimination = best_elimination(graph, sizes, rows, last)
    flattened = _shallower(graph, sizes, elimination) if shallow and not last else None
    tree = rooted_tree(flattened or elimination)
    pairing = Pairing(inputs, varying, sizes, rows)
    root = pairing.follow(tree, late)

    def written(pairing: Pairing, root: int, width: int) -> Program:
        writer = _Writer(inputs, varying)
        total = writer.pass_in(pairing, root)
        results = writer.pass_out(queries, _sources(writer.axes, queries, len(scopes), pairing))
        return Program(
            sizes=sizes,
            axes=tuple(writer.axes),
            varies=tuple(writer.varies),
            ones=range(len(scopes), len(inputs)),
            steps=tuple(writer.steps),
            total=total,
            results=results,
            width=max(0, width),
        )

    width = max(map(len, tree.vertices)) - 1
    if last or flattened:
        return written(pairing, root, width)
    pairing.improve()
    ours = written(pairing, root, width)
    if rival := _rival(ours, pairing, rows):
        theirs = written(rival, len(rival.nodes) - 1, rival.width)
        return min(ours, theirs, key=lambda program: program.seconds)
    return ours


def _rival(program: Program, ours: Pairing, rows: int) -> Pairing | None:
    """opt_einsum's best pairing, annealed, if the work repays a search and it beats `ours`."""
    budget = min(PROPOSAL_SHARE * rows * program.seconds, clock.affordable(LONGEST_PROPOSAL))
    if budget < 2 * COSTS.proposal or (seconds := ours.seconds()) == math.inf:
        return None
    from .proposals import proposals

    inputs = program.axes[: program.ones.stop], program.varies[: program.ones.stop]
    found = proposals(*inputs, program.sizes, rows, budget / 2)
    best = min(found, key=Pairing.seconds, default=None)
    if best is None or best.seconds() > PROMISING * seconds:
        return None
    best.improve(budget / 2)
    return best if best.seconds() < seconds else None


def _ones(
    scopes: Sequence[Axes], queries: Sequence[Axes], nodes: Collection[int], last: Collection[int]
) -> tuple[list[Axes], range]:
    """The tensors of ones that join the inputs, and the slots of those that keep `last` open.

    Ones bring the nodes of a joint query into one clique. They also give every node a second
    tensor, so that each sum is part of a product and can be reversed as one.
    """
    ones = [query for query in queries if len(query) > 1]
    late = range(len(scopes) + len(ones), len(scopes) + len(ones) + len(last))
    ones += [(node,) for node in sorted(last)]
    holders = Counter(node for scope in (*scopes, *ones) for node in scope)
    for node in {*holders, *nodes, *(node for query in queries for node in query)}:
        ones += [(node,)] * (2 - holders[node])
    return ones + [()] * (2 - len(scopes) - len(ones)), late


def _shallower(graph: Graph, sizes: Sequence[int], best: Elimination) -> Elimination | None:
    """An order with far fewer sequential steps, if `best` is deep and that one affordable."""
    if depth(best) <= DEEP:
        return None
    other = shallow_elimination(graph, sizes)
    affordable = entries(other, sizes) <= SHALLOW_PRICE * entries(best, sizes)
    return other if affordable and 2 * depth(other) < depth(best) else None


def _sources(
    axes: Sequence[Axes], queries: Sequence[Axes], first_one: int, pairing: Pairing
) -> dict[int, list[int]]:
    """The queries to read from each slot: each takes the smallest tensor that holds it."""
    smallest: dict[int, tuple[int, int]] = {}
    for slot, nodes in enumerate(axes if queries else ()):
        # Among equals the later slot wins, since the pass out reaches it sooner.
        rank = pairing.size(nodes), -slot
        for node in nodes:
            if node not in smallest or rank < smallest[node]:
                smallest[node] = rank
    joint_ones = itertools.count(first_one)
    sources: dict[int, list[int]] = {}
    for index, query in enumerate(queries):
        slot = next(joint_ones) if len(query) > 1 else -smallest[query[0]][1]
        sources.setdefault(slot, []).append(index)
    return sources


class _Writer:
    """Writes steps, and gives each output the next slot."""

    def __init__(self, axes: Sequence[Axes], varies: Sequence[bool]) -> None:
        self.axes, self.varies = list(axes), list(varies)
        self.steps: list[Step] = []

    def emit(
        self, left: int, right: int, shared: Axes, left_only: Axes, right_only: Axes, summed: Axes
    ) -> int:
        out = len(self.axes)
        self.axes.append(shared + left_only + right_only)
        self.varies.append(self.varies[left] or self.varies[right])
        self.steps.append(Step(left, right, out, shared, left_only, right_only, summed))
        return out

    def pass_in(self, pairing: Pairing, root: int) -> int:
        """Returns the slot of the total."""
        slots = list(range(len(pairing.nodes)))
        for product in pairing.products(root):
            first, second = pairing.factors[product]
            ours, theirs, kept = (pairing.nodes[tensor] for tensor in (first, second, product))
            shared, left_only, summed = list[int](), list[int](), list[int]()
            for node in self.axes[slots[first]]:
                (left_only if node not in theirs else shared if node in kept else summed).append(
                    node
                )
            right_only = [node for node in self.axes[slots[second]] if node not in ours]
            groups = map(tuple, (shared, left_only, right_only, summed))
            slots[product] = self.emit(slots[first], slots[second], *groups)
        return slots[root]

    def pass_out(self, queries: Sequence[Axes], sources: dict[int, list[int]]) -> tuple[int, ...]:
        """Goes only as far as the queries need. Returns the slots of their answers."""
        inward = list(self.steps)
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
