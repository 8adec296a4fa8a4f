"""The almond tree of any kind of model."""

from ..model.base import Model
from . import almond
from .almond import AlmondTree


def almond_tree(net: Model) -> AlmondTree:
    """The almond tree of a model's moral graph.

    Where one factor holds all nodes, as in a field, it is one clique, and no order is searched for.

    >>> from tensorbn import GaussianField
    >>> almond_tree(GaussianField(["a", "b"], [[2, 1], [1, 2]]))
    <AlmondTree: 1 cliques, 0 almonds, width 1>
    """
    if any(len(scope) == len(net) for scope in net.scopes):
        return AlmondTree(cliques=(frozenset(net.names),), almonds=(), edges=())
    return almond.almond_tree(net)
