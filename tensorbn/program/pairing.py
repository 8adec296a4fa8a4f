"""The order in which tensors are multiplied: a binary tree, read off the almond tree."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from .. import clock
from ..costs import COSTS
from ..graph.almond import RootedTree
from .costs import USUAL_ROWS, step_seconds

SEARCHED_WORK = 20_000_000
"""Entries × rows of a clique from which a search for its best pairing repays itself."""
SEARCHED_OPERANDS = 8
"""The most tensors of one clique whose pairings are searched."""
SWEEP_SHARE = 0.2
"""Annealing starts if one rotation for each tensor takes at most this share of the work."""
ROTATION_SHARE = 0.3
LONGEST_ROTATION = 1.0
"""Rotations may take this share of the work that they plan, up to this many seconds."""
LARGEST_TENSOR = 1e14
"""A pairing with more entries in one tensor can never run, and is not worth pricing."""
MOST_SWEEPS = 300
HOTTEST = 0.25
"""The relative rise in a rotation's cost that annealing accepts at first, on average."""


class Pairing:
    """Tensors, each an input or the product of two others, summed over what no other holds."""

    def __init__(
        self,
        scopes: Iterable[Iterable[int]],
        varies: Iterable[bool],
        sizes: Sequence[int],
        rows: int,
    ) -> None:
        self.nodes = list(map(frozenset, scopes))
        self.varies = list(varies)
        self.factors: dict[int, tuple[int, int]] = {}
        """The two tensors that each product comes from."""
        self._size_of, self._rows = sizes.__getitem__, rows
        self._holders = Counter(node for nodes in self.nodes for node in nodes)

    def size(self, nodes: Iterable[int]) -> int:
        return math.prod(map(self._size_of, nodes))

    def follow(self, tree: RootedTree, late: Collection[int]) -> int:
        """Pair the inputs from the leaves of `tree` to its root, and return the last product.

        The inputs in `late` wait until all else at their clique is multiplied.
        """
        smallest: dict[int, tuple[int, int]] = {}
        for vertex, nodes in enumerate(tree.vertices):
            rank = self.size(nodes), vertex
            for node in nodes:
                if node not in smallest or rank < smallest[node]:
                    smallest[node] = rank
        waiting: list[list[int]] = [[] for _ in tree.vertices]
        held_back: dict[int, list[int]] = {}
        for tensor, nodes in enumerate(self.nodes):
            if tensor in late:
                held_back.setdefault(tree.cover(nodes), []).append(tensor)
            else:
                vertex = smallest[min(nodes)][1] if len(nodes) == 1 else tree.cover(nodes)
                waiting[vertex].append(tensor)
        for vertex in reversed(range(len(waiting))):
            parts = held_back.get(vertex, [])
            if waiting[vertex]:
                parts.append(self._product(waiting[vertex], tree.vertices[vertex]))
            if parts:
                message = parts.pop()
                for tensor in parts:
                    message = self.multiply(message, tensor)
                waiting[tree.parents[vertex]].append(message)
        return message

    def multiply(self, left: int, right: int) -> int:
        """Add the product of two tensors that are in no product yet, and return its number."""
        ours, theirs, holders = self.nodes[left], self.nodes[right], self._holders
        summed = []
        for node in ours & theirs:
            holders[node] -= 1
            if holders[node] == 1:
                summed.append(node)
        self.factors[len(self.nodes)] = left, right
        self.nodes.append((ours | theirs).difference(summed))
        self.varies.append(self.varies[left] or self.varies[right])
        return len(self.nodes) - 1

    def _product(self, tensors: list[int], vertex: Collection[int]) -> int:
        """Multiply the tensors that meet at one vertex, in a cheap order."""
        if len(tensors) > 3:
            tensors = self._merge_alike(tensors)
        if 2 < len(tensors) <= SEARCHED_OPERANDS and self.size(vertex) * self._rows > SEARCHED_WORK:
            for pair in self._searched_path(tensors):
                right, left = (tensors.pop(index) for index in sorted(pair, reverse=True))
                tensors.append(self.multiply(left, right))
        while len(tensors) > 2:
            tensors.sort(key=lambda tensor: -self.size(self.nodes[tensor]))
            small = self.nodes[smallest := tensors.pop()]
            partner = min(reversed(tensors), key=lambda t: self.size(small | self.nodes[t]))
            tensors[tensors.index(partner)] = self.multiply(partner, smallest)
        return self.multiply(*tensors) if len(tensors) == 2 else tensors[0]

    def _merge_alike(self, tensors: list[int]) -> list[int]:
        """Multiply tensors on the same nodes, in balanced pairs, the fixed ones apart."""
        alike: dict[tuple[frozenset[int], bool], list[int]] = {}
        for tensor in tensors:
            alike.setdefault((self.nodes[tensor], self.varies[tensor]), []).append(tensor)
        for queue in alike.values():
            for first in range(0, 2 * len(queue) - 2, 2):
                queue.append(self.multiply(queue[first], queue[first + 1]))
        return [queue[-1] for queue in alike.values()]

    def _searched_path(self, tensors: list[int]) -> Iterable[tuple[int, ...]]:
        from opt_einsum.paths import branch_2, optimal

        inside = Counter(node for tensor in tensors for node in self.nodes[tensor])
        sizes = {str(node): self._size_of(node) for node in inside} | {"rows": USUAL_ROWS}
        output = {str(node) for node, count in inside.items() if self._holders[node] > count}
        inputs = [
            frozenset([*map(str, self.nodes[tensor]), *["rows"] * self.varies[tensor]])
            for tensor in tensors
        ]
        search = optimal if len(tensors) < 6 else branch_2
        return search(inputs, frozenset(output | {"rows"}), sizes)

    @property
    def width(self) -> int:
        """The most nodes in one step, less one."""
        return max(len(self.nodes[a] | self.nodes[b]) for a, b in self.factors.values()) - 1

    def seconds(self) -> float:
        """An estimate of one core's time for the products of one row."""
        entries = self._entries()
        if max(entries) > LARGEST_TENSOR:
            return math.inf
        price = self._price(entries)
        return sum(price(*pair, entries[product]) for product, pair in self.factors.items())

    def _entries(self) -> list[float]:
        return [float(min(self.size(nodes), 10**100)) for nodes in self.nodes]

    def _price(self, entries: list[float]) -> Callable[[int, int, float], float]:
        """The seconds for a row of a product, from its two tensors and its own entries."""
        nodes, varies, size = self.nodes, self.varies, self.size
        batched = any(varies)
        chunk = min(self._rows, USUAL_ROWS) if batched else 1

        def seconds(left: int, right: int, out: float) -> float:
            multiplies = size(nodes[left] | nodes[right])
            varying = (varies[left], varies[right]) if batched else (True, True)
            return step_seconds(entries[left], entries[right], out, multiplies, varying, chunk)

        return seconds

    def improve(self, longest: float = LONGEST_ROTATION) -> None:
        """Anneal the tree by rotations, (a·b)·c → (a·c)·b, as long as the work at stake repays.

        An elimination order minimises cliques. This minimises time, in which memory traffic
        counts for more than arithmetic, and tables that no evidence touches are nearly free.
        """
        entries = self._entries()
        at_stake = self._rows * COSTS.entry * sum(entries)
        if SWEEP_SHARE * at_stake < COSTS.rotation * len(entries) or max(entries) > LARGEST_TENSOR:
            return
        from random import Random

        nodes, varies, factors, size = self.nodes, self.varies, self.factors, self.size
        random, seconds = Random(0), self._price(entries)
        costs = {product: seconds(*pair, entries[product]) for product, pair in factors.items()}
        start, saved = sum(costs.values()), (nodes[:], varies[:], dict(factors))
        budget = (
            min(ROTATION_SHARE * 3 * start * self._rows, clock.affordable(longest)) / COSTS.rotation
        )
        budget, tried = min(budget, MOST_SWEEPS * len(factors)), 0
        while tried < budget:
            heat = HOTTEST * max(0.0, 1 - 1.25 * tried / budget) ** 2
            negligible = sum(costs.values()) / len(costs) / 20
            tried += len(costs) // 50 + 1
            for top in [product for product, cost in costs.items() if cost > negligible]:
                choice = random.getrandbits(2)
                inner, c = factors[top][:: 1 if choice & 1 else -1]
                if inner not in factors:
                    inner, c = c, inner
                    if inner not in factors:
                        continue
                tried += 1
                a, b = factors[inner][:: 1 if choice & 2 else -1]
                before = nodes[inner], varies[inner], entries[inner]
                nodes[inner] = (nodes[a] | nodes[c]) & (nodes[b] | nodes[top])
                varies[inner], entries[inner] = varies[a] or varies[c], size(nodes[inner])
                lower, upper = seconds(a, c, entries[inner]), seconds(inner, b, entries[top])
                allowed = (costs[inner] + costs[top]) * (1 + heat * random.expovariate(1))
                if lower + upper <= allowed:
                    factors[inner], factors[top] = (a, c), (inner, b)
                    costs[inner], costs[top] = lower, upper
                else:
                    nodes[inner], varies[inner], entries[inner] = before
        if sum(costs.values()) > start:
            self.nodes, self.varies, self.factors = saved

    def products(self, root: int) -> list[int]:
        """Every product, after the two tensors that it comes from."""
        order, stack = [], [root]
        while stack:
            if (tensor := stack.pop()) in self.factors:
                order.append(tensor)
                stack += self.factors[tensor]
        return order[::-1]
