"""Breadth-first search, and what it finds: connected parts and far ends."""

from collections.abc import Callable, Collection, Iterable, Iterator

Graph = dict[int, set[int]]


def breadth_first(starts: Iterable[int], onward: Callable[[int], Iterable[int]]) -> dict[int, int]:
    """Every node that can be reached, the nearest first, with the node that it was reached from.

    `onward` gives a node's successors in the order to visit them. A start is reached from itself.
    """
    came_from = {start: start for start in starts}
    for node in (queue := list(came_from)):
        for other in onward(node):
            if other not in came_from:
                came_from[other] = node
                queue.append(other)
    return came_from


def parts(
    graph: Graph, walls: Collection[int] = (), starts: Iterable[int] | None = None
) -> Iterator[tuple[set[int], set[int]]]:
    """The connected parts between `walls` that hold any of `starts`, and the walls around each."""
    seen: set[int] = set()
    for start in graph if starts is None else starts:
        if start in seen or start in walls:
            continue
        reached = breadth_first([start], lambda node: () if node in walls else graph[node])
        inside = {node for node in reached if node not in walls}
        seen |= inside
        yield inside, reached.keys() - inside


def cuthill_mckee(graph: Graph, start: int) -> list[int]:
    """The part that holds `start`, swept breadth first from a far end, low degrees first.

    The far end is where two sweeps lead, each from the last node of the one before.
    """

    def onward(node: int) -> list[int]:
        return sorted(graph[node], key=lambda other: (len(graph[other]), other))

    order = [start]
    for _ in range(3):
        order = list(breadth_first(order[-1:], onward))
    return order
