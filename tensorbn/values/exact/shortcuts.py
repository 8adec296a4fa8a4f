"""Cut out what lies between a design's ancestors and the targets below them.

A target that is no ancestor of the design or the evidence depends on them only through its
*frontier*: the nearest of those ancestors above it. P(target | frontier) is the same for every
outcome, so one table can stand for all that lies between. Each target's posterior stays as it is,
though targets no longer depend on each other in the right way.
"""

from collections.abc import Sequence

import numpy as np

from ...graph.walks import breadth_first
from ...measures import Measure, Target
from ...model.base import Factor
from ...model.network import Network, Node
from .factors import GLANCE_SECONDS, Factors
from .joints import Joints

WIDEST_FRONTIER = 4096
LONGEST_SECONDS = 0.5
"""Targets stay as they are where their frontier has more states, or their tables take longer."""


def shortcuts(
    factors: Factors, nodes: Sequence[int], measure: Measure, memory: int
) -> dict[int, Factor]:
    """P(target | frontier) for the targets where that is cheap, with the target's axis last."""
    above = {node for scope, _ in factors.of(nodes) for node in scope} | factors.part_of.keys()

    def parents(node: int) -> Sequence[int]:
        return () if node in above else factors.barren[node].scope[:-1]

    groups: dict[tuple[int, ...], list[Target]] = {}
    for target in (target for target in measure.targets if target.node not in above):
        met = above.intersection(breadth_first([target.node], parents))
        groups.setdefault(tuple(sorted(met)), []).append(target)
    found = {}
    for frontier, targets in groups.items():
        if np.prod([factors.sizes[node] for node in frontier], dtype=float) > WIDEST_FRONTIER:
            continue
        between = breadth_first([target.node for target in targets], parents)
        tables = [factors.barren[node] for node in between if node not in above]
        joints = Joints(tables, frontier, measure.of(targets), factors.sizes, GLANCE_SECONDS)
        if joints.seconds <= LONGEST_SECONDS and joints.bytes <= memory:
            stack = joints.stack()
            for target, table in zip(
                stack.targets, measure.of(stack.targets).split(stack.marked[:, 0]), strict=True
            ):
                found[target.node] = Factor((*stack.axes, target.node), np.moveaxis(table, 0, -1))
    return found


def shortened(net: Network, wanted: Sequence[int], tables: dict[int, Factor]) -> Network:
    """The ancestors of the `wanted` nodes, once some nodes have these `tables`."""

    def node(position: int) -> Node:
        if (factor := tables.get(position)) is None:
            return net.nodes[position]
        parents = [net.names[parent] for parent in factor.scope[:-1]]
        return Node(net.names[position], net.nodes[position].states, factor.table, parents)

    scopes = dict(enumerate(net.scopes)) | {n: factor.scope for n, factor in tables.items()}
    return Network(map(node, breadth_first(wanted, scopes.__getitem__)))
