"""Pictures of a network and of its almond tree."""

import math
import textwrap

from ..graph.almond import AlmondTree
from ..graph.elimination import moral_graph
from ..model.base import DirectedModel, Model
from . import words
from .canvas import BLUE, CREAM, ORANGE, SHADES, Sheet
from .graphs import Box, Diagram
from .layout import Link
from .walks import outwards

LISTED_MEMBERS = 12
"""A larger clique only counts its other nodes."""


def network_figure(net: Model) -> Sheet:
    boxes = [Box(words.label(name), SHADES(0.0), BLUE) for name in net.names]
    diagram = Diagram(boxes, links_of(net), arrows=isinstance(net, DirectedModel))
    return _alone(diagram, words.network_title(net))


def links_of(net: Model) -> list[Link]:
    """The arcs; or, between nodes that share a factor, links that lead away from the first."""
    if isinstance(net, DirectedModel):
        return [(parent, scope[-1]) for scope in net.scopes for parent in scope[:-1]]
    graph = moral_graph(net.scopes)
    ranks: dict[int, int] = {}
    for start in sorted(graph):
        if start not in ranks:
            ranks |= {node: rank for rank, node in enumerate(outwards(graph, start))}
    return [(a, b) for a in ranks for b in sorted(graph[a]) if ranks[a] < ranks[b]]


def almond_figure(tree: AlmondTree) -> Sheet:
    boxes = [Box(_members(clique), SHADES(0.0), BLUE) for clique in tree.cliques]
    boxes += [Box(_members(almond), CREAM, ORANGE, is_round=True) for almond in tree.almonds]
    number = {vertex: index for index, vertex in enumerate(tree.cliques + tree.almonds)}
    diagram = Diagram(boxes, [(number[a], number[b]) for a, b in tree.edges], arrows=False)
    return _alone(diagram, words.almond_title(tree), "Cliques are blue, and almonds orange.")


def _members(vertex: frozenset[str]) -> str:
    """The names in a block of text about three times as wide as it is tall."""
    text = words.labels(words.in_order(vertex), LISTED_MEMBERS) or "∅"
    width = max(12, round(math.sqrt(6 * len(text))))
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def _alone(diagram: Diagram, title: str, remark: str = "") -> Sheet:
    sheet = Sheet(diagram.width, diagram.height, title, f"{remark} {diagram.remark}".strip())
    diagram.draw(sheet)
    return sheet
