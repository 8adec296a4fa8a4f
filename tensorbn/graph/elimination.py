"""Moral graphs and elimination orders."""

import heapq
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from .. import clock
from ..costs import COSTS
from .walks import Graph, cuthill_mckee, parts

Elimination = list[tuple[int, frozenset[int]]]
"""Each node in the order eliminated, with the neighbours that it had then."""
Score = Callable[[Graph, int, Sequence[int]], float]

CROWD = 40
"""A node with more neighbours is ranked by their number alone, so hubs cost linear time."""
SEARCH_SHARE = 0.2
LONGEST_SEARCH = 2.0
"""The search may take this share of the work that it plans, up to this many seconds."""
DEPTH_PENALTY = 0.1
"""Doublings of a clique that a shallow order accepts to save one sequential step."""


def moral_graph(scopes: Iterable[Collection[int]]) -> Graph:
    """The graph that joins every two nodes of a scope."""
    graph: Graph = {}
    for scope in scopes:
        for node in scope:
            graph.setdefault(node, set()).update(scope)
    for node, neighbours in graph.items():
        neighbours.discard(node)
    return graph


def best_elimination(
    graph: Graph,
    sizes: Sequence[int],
    rows: int = 1,
    last: Collection[int] = (),
    longest: float = LONGEST_SEARCH,
) -> Elimination:
    """The order with the smallest cliques that is worth finding for `rows` rows of inference.

    The candidates are weighted min-fill, a breadth-first sweep, and then min-fill, min-weight
    and randomised forms. The effort is counted, not timed, so the result is the same on every
    run. It is at most `longest` seconds. Nodes in `last` come after all others.
    """
    best = _greedy(graph, sizes, _weighted_fill, last)
    least = entries(best, sizes)
    trial_seconds = COSTS.neighbour_pair * sum(4 + len(around) ** 2 / 2 for _, around in best)

    def repaid() -> float:
        return SEARCH_SHARE * rows * COSTS.entry * min(least, 10**30)

    if trial_seconds < repaid() and (swept := _swept(graph, sizes, last, best)):
        best, least = swept, entries(swept, sizes)
    trial, longest = 1, clock.affordable(longest)
    while trial * trial_seconds < min(repaid(), longest):
        score = (_weighted_fill, _fill, _weight)[trial % 3]
        jitter = _jitter(graph, trial) if trial > 2 else None
        found = _greedy(graph, sizes, score, last, jitter)
        if (count := entries(found, sizes)) < least:
            best, least = found, count
        trial += 1
    return best


def shallow_elimination(graph: Graph, sizes: Sequence[int]) -> Elimination:
    """An order that halves long chains, so that most of its steps can run side by side."""
    return _greedy(graph, sizes, _weight, (), depth_penalty=DEPTH_PENALTY)


def entries(elimination: Elimination, sizes: Sequence[int]) -> int:
    """The entries of all tables that the elimination forms."""
    size = sizes.__getitem__
    return sum(size(node) * math.prod(map(size, around)) for node, around in elimination)


def depth(elimination: Elimination) -> int:
    """The longest chain of eliminations of which each needs the one before."""
    depths: dict[int, int] = {}
    for node, around in elimination:
        for other in around:
            depths[other] = max(depths.get(other, 0), depths.get(node, 0) + 1)
    return max(depths.values(), default=0)


def _swept(
    graph: Graph, sizes: Sequence[int], last: Collection[int], rival: Elimination
) -> Elimination | None:
    """The Cuthill-McKee order, if it forms fewer entries than `rival`.

    Greedy orders open many holes in a lattice, whose rims then meet in one large clique. A sweep
    has a single front. The nodes that `rival` first removes without fill go first here too, since
    leaves would only widen that front.
    """
    graph = {node: set(around) for node, around in graph.items()}
    elimination: Elimination = []
    for node, around in rival:
        if any(len(around - graph[other]) > 1 for other in around):
            break
        elimination.append((node, around))
        for other in graph.pop(node):
            graph[other].discard(node)
    order = [node for part, _ in parts(graph) for node in cuthill_mckee(graph, min(part))]
    spare = entries(rival[len(elimination) :], sizes)
    for node in sorted(order, key=last.__contains__):
        elimination.append((node, around := frozenset(graph.pop(node))))
        if (spare := spare - entries(elimination[-1:], sizes)) <= 0:
            return None
        for other in around:
            graph[other] |= around
            graph[other] -= {node, other}
    return elimination if order else None


def _greedy(
    graph: Graph,
    sizes: Sequence[int],
    score: Score,
    last: Collection[int],
    jitter: Mapping[int, float] | None = None,
    depth_penalty: float = 0.0,
) -> Elimination:
    """Always eliminate the node of lowest score."""
    graph = {node: set(around) for node, around in graph.items()}
    delay = dict.fromkeys(graph, 0.0)

    def rank(node: int) -> tuple[bool, float, int]:
        crowd = len(graph[node])
        value = 1e12 * crowd if crowd > CROWD else score(graph, node, sizes)
        return node in last, (value * jitter[node] if jitter else value) + delay[node], node

    ranks = {node: rank(node) for node in graph}
    heap = sorted(ranks.values())
    elimination: Elimination = []
    while graph:
        node = (top := heapq.heappop(heap))[2]
        if ranks.get(node) is not top:
            continue
        del ranks[node]
        around = graph.pop(node)
        elimination.append((node, frozenset(around)))
        filled = []
        for other in around:
            theirs = graph[other]
            before = len(theirs)
            theirs |= around
            theirs.discard(other)
            theirs.discard(node)
            if len(theirs) >= before:
                filled.append(theirs)
            if depth_penalty:
                delay[other] = max(delay[other], delay[node] + depth_penalty)
        for other in around | _beside_two(filled) if filled else around:
            ranks[other] = rank(other)
            heapq.heappush(heap, ranks[other])
    return elimination


def _beside_two(neighbourhoods: Iterable[set[int]]) -> set[int]:
    """The nodes in two of the sets: a new edge may have lowered their fill."""
    once: set[int] = set()
    twice: set[int] = set()
    for around in neighbourhoods:
        if len(around) <= CROWD:
            twice |= once & around
            once |= around
    return twice


def _weight(graph: Graph, node: int, sizes: Sequence[int]) -> float:
    return math.log2(sizes[node] * math.prod(map(sizes.__getitem__, graph[node])))


def _fill(graph: Graph, node: int, sizes: Sequence[int]) -> float:
    around = graph[node]
    missing = sum(len(around - graph[other]) - 1 for other in around)
    return missing + _weight(graph, node, sizes) / 64


def _weighted_fill(graph: Graph, node: int, sizes: Sequence[int]) -> float:
    around, size = graph[node], sizes.__getitem__
    missing = len(around) / 64
    if len(around) > 1:
        for other in around:
            missing += size(other) * (sum(map(size, around - graph[other])) - size(other))
    return missing


def _jitter(graph: Graph, seed: int) -> dict[int, float]:
    from random import Random

    random = Random(seed)
    spread = random.choice((0.05, 0.3, 0.6))
    return {node: math.exp(random.uniform(-spread, spread)) for node in graph}
