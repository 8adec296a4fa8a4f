"""Dynamic networks: a first slice and a transition, unrolled into an ordinary network."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, overload

from ..arguments import name_list, whole_number
from ..errors import ModelError, unknown
from .gaussian import GaussianNetwork, GaussianNode
from .network import Network, Node

PREVIOUS = "[t-1]"
"""The ending of a parent's name that places it in the previous slice."""


@overload
def unroll(first: Network | Iterable[Node], transition: Iterable[Node], slices: int) -> Network: ...
@overload
def unroll(
    first: GaussianNetwork | Iterable[GaussianNode], transition: Iterable[GaussianNode], slices: int
) -> GaussianNetwork: ...
def unroll(first: Any, transition: Any, slices: int) -> Any:
    """The network of `slices` time slices, in which the node `x` becomes `x_0`, `x_1`...

    `first` is slice 0: a network, or its nodes. Each later slice repeats it, with the nodes of
    `transition` in place of those of the same name. Their parents are `"x"` in the same slice,
    or `"x[t-1]"` in the one before.

    >>> first = [GaussianNode("level"), GaussianNode("reading", parents={"level": 1})]
    >>> net = unroll(first, [GaussianNode("level", parents={"level[t-1]": 0.9})], slices=2)
    >>> net.names, net["level_1"].parents
    (('level_0', 'reading_0', 'level_1', 'reading_1'), ('level_0',))
    """
    slices = whole_number(slices, "slices", least=1)
    first = _first_slice(first)
    later = _later_slice(first, transition)
    nodes = [_in_slice(node, 0, first) for node in first.nodes]
    # The second slice is always built, so that a faulty transition never goes unnoticed.
    nodes += [_in_slice(node, time, first) for time in range(1, max(slices, 2)) for node in later]
    net = type(first)(nodes)
    return net if slices > 1 else type(first)(nodes[: len(first)])


def _first_slice(first: Any) -> Network | GaussianNetwork:
    if isinstance(first, Network | GaussianNetwork):
        return first
    nodes = list(first) if isinstance(first, Iterable) else [first]
    return (
        GaussianNetwork(nodes) if nodes and isinstance(nodes[0], GaussianNode) else Network(nodes)
    )


def _later_slice(first: Network | GaussianNetwork, transition: Any) -> list[Any]:
    """The nodes of every slice but the first, in its order."""
    kind = type(first.nodes[0])
    nodes: list[Any] = list(transition) if isinstance(transition, Iterable) else [None]
    if not all(isinstance(node, kind) for node in nodes):
        raise ModelError(f"the transition must be a list of {kind.__name__} objects, as in `first`")
    name_list((node.name for node in nodes), "the transition", ModelError)
    parents = {*first.names, *(name + PREVIOUS for name in first.names)}
    later: dict[str, Any] = dict(zip(first.names, first.nodes, strict=True))
    for node in nodes:
        if node.name not in first:
            raise ModelError(str(unknown("node", node.name, first.names, "in the transition")))
        for parent in node.parents:
            if parent not in parents:
                where = f"of {node.name!r} in the transition"
                raise ModelError(str(unknown("parent", parent, sorted(parents), where)))
        if isinstance(node, Node) and node.states != later[node.name].states:
            raise ModelError(
                f"node {node.name!r} has the states {list(later[node.name].states)} in the first "
                f"slice and {list(node.states)} in the transition; they must be the same"
            )
        later[node.name] = node
    return list(later.values())


def _in_slice(node: Any, time: int, first: Network | GaussianNetwork) -> Any:
    parents = [
        f"{parent}_{time}" if parent in first else f"{parent.removesuffix(PREVIOUS)}_{time - 1}"
        for parent in node.parents
    ]
    return replace(node, name=f"{node.name}_{time}", parents=parents)
