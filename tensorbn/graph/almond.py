"""The almond tree: a junction tree in which equal separators are one vertex."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..model.base import Model
from .elimination import Elimination, best_elimination, moral_graph

DISPLAYED_ROWS = 1000
"""`almond_tree` searches for an order as hard as inference on this many rows would."""


class RootedTree(NamedTuple):
    """An almond tree over node positions. Vertex 0 is the root, and parents come first."""

    vertices: list[frozenset[int]]
    parents: list[int]
    is_almond: list[bool]
    homes: dict[int, int]
    """For each node, in reverse order of elimination, the highest clique that holds it."""

    def cover(self, scope: Collection[int]) -> int:
        """A clique that holds all of `scope`, whose nodes are neighbours in the graph."""
        return max(map(self.homes.__getitem__, scope), default=0)

    def children(self) -> list[list[int]]:
        below: list[list[int]] = [[] for _ in self.vertices]
        for vertex, parent in enumerate(self.parents[1:], 1):
            below[parent].append(vertex)
        return below


def rooted_tree(elimination: Elimination) -> RootedTree:
    """Build the tree backwards from an elimination, as Almond and Kong (1991) do.

    Separate parts of the graph meet at the empty almond.
    """
    tree = RootedTree([frozenset()], [-1], [False], {})
    vertices = tree.vertices
    almonds: dict[frozenset[int], int] = {}
    almonds_of: dict[int, list[int]] = {}

    def attach(nodes: frozenset[int], parent: int, is_almond: bool) -> int:
        vertices.append(nodes)
        tree.parents.append(parent)
        tree.is_almond.append(is_almond)
        return len(vertices) - 1

    for node, around in reversed(elimination):
        clique = tree.cover(around)
        if len(around) == len(vertices[clique]):
            vertices[clique] = around | {node}
            tree.homes[node] = clique
            continue
        if around not in almonds:
            siblings = almonds_of.setdefault(clique, [])
            larger = (almond for almond in siblings if around < vertices[almond])
            parent = min(larger, key=lambda almond: len(vertices[almond]), default=clique)
            almonds[around] = attach(around, parent, True)
            siblings.append(almonds[around])
        tree.homes[node] = attach(around | {node}, almonds[around], False)
    return tree


@dataclass(frozen=True)
class AlmondTree:
    """A network's almond tree. Each edge joins two vertices, of which one contains the other."""

    cliques: tuple[frozenset[str], ...]
    almonds: tuple[frozenset[str], ...]
    edges: tuple[tuple[frozenset[str], frozenset[str]], ...]

    @property
    def width(self) -> int:
        """The nodes in the largest clique, less one."""
        return max(map(len, self.cliques)) - 1

    def __repr__(self) -> str:
        return (
            f"<AlmondTree: {len(self.cliques)} cliques, {len(self.almonds)} almonds, "
            f"width {self.width}>"
        )

    def _repr_html_(self) -> str:
        from ..plots.notebook import almond_html

        return almond_html(self)


def almond_tree(net: Model) -> AlmondTree:
    """The almond tree of a network's moral graph.

    >>> from tensorbn import examples
    >>> almond_tree(examples.asia())
    <AlmondTree: 6 cliques, 5 almonds, width 2>
    """
    if any(len(scope) == len(net) for scope in net.scopes):  # A field is one clique.
        return AlmondTree(cliques=(frozenset(net.names),), almonds=(), edges=())
    graph = moral_graph([*net.scopes, *((node,) for node in range(len(net)))])
    sizes: Sequence[int] = getattr(net, "sizes", [2] * len(net))
    tree = rooted_tree(best_elimination(graph, sizes, DISPLAYED_ROWS))
    named = [frozenset(net.names[node] for node in vertex) for vertex in tree.vertices]
    kinds = list(zip(named, tree.is_almond, strict=True))
    return AlmondTree(
        cliques=tuple(vertex for vertex, is_almond in kinds if not is_almond),
        almonds=tuple(vertex for vertex, is_almond in kinds if is_almond),
        edges=tuple((named[up], named[down]) for down, up in enumerate(tree.parents) if down),
    )
