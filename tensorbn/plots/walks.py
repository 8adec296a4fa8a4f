"""Walking outwards through a graph."""

from ..graph.elimination import Graph


def outwards(graph: Graph, start: int) -> list[int]:
    """The nodes that `start` is connected to, the nearest first."""
    order, seen = [start], {start}
    for node in order:
        order += (fresh := sorted(graph[node] - seen))
        seen.update(fresh)
    return order
