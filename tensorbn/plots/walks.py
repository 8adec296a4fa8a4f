"""Walking outwards through a graph."""

from ..graph.walks import Graph, breadth_first


def outwards(graph: Graph, start: int) -> list[int]:
    """The nodes that `start` is connected to, the nearest first."""
    return list(breadth_first([start], lambda node: sorted(graph[node])))
