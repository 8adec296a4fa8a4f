"""Conditional independence, read from the graph."""

from collections.abc import Iterable

from ..errors import ArgumentError, listing
from ..model.base import Model
from .walks import breadth_first


def d_separated(
    net: Model, first: Iterable[str], second: Iterable[str], given: Iterable[str] = ()
) -> bool:
    """Whether the graph makes two sets of nodes independent, once `given` is observed.

    They are when `given` separates them in the moral graph of their ancestors. The walk goes
    from node to factor to node, so it takes linear time however large the families are.

    >>> from tensorbn import examples
    >>> d_separated(examples.asia(), ["tub"], ["smoke"])
    True
    >>> d_separated(examples.asia(), ["tub"], ["smoke"], given=["dysp"])
    False
    """
    starts = set(net.positions(first, "the first set"))
    ends = set(net.positions(second, "the second set"))
    blocked = set(net.positions(() if given is None else given, "given"))
    if shared := (starts & ends) | (blocked & (starts | ends)):
        names = listing(net.names[node] for node in sorted(shared))
        raise ArgumentError(f"the three sets must not overlap, but two of them hold {names}")
    unvisited = {factor: net.scopes[factor] for factor in net.relevant(starts | ends | blocked)}
    factors_of: dict[int, list[int]] = {}
    for factor, scope in unvisited.items():
        for node in scope:
            factors_of.setdefault(node, []).append(factor)

    def onward(node: int) -> list[int]:
        factors = () if node in blocked else factors_of.get(node, ())
        return [other for factor in factors for other in unvisited.pop(factor, ())]

    return ends.isdisjoint(breadth_first(starts, onward))
