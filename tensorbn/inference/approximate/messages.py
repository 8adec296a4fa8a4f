"""Pearl's messages on a factor graph, all updated at once, on either back end.

A node's belief is its evidence times the messages from its factors. It tells each factor its
*cavity*, the belief without that factor's message, and the factor answers every node j with

    message(xⱼ) = Σ table(x) · Π cavityᵢ(xᵢ), over the states of its other nodes i.

For a node's own table these are Pearl's π, and for its children's tables his λ. Messages are kept
as logarithms in one array (ports, rows), where a *port* is one state of one node of one factor.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...backends.arithmetic import Array, logarithm
from ...backends.portable import collected
from ...model.base import Factor
from .engine import PADDING

TOLERANCE = 1e-5
"""A row has converged when no message would change by more than this ratio..."""
NEGLIGIBLE = -40.0
"""...other than among logarithms below this one."""
LEAST_LOG = -1e6
"""Loops can square a message again and again. It stops here, and never becomes a false zero."""
PLAIN_RANGE = 230.0
"""A table is safe in plain numbers if ln(largest / smallest entry) × its axes is below this."""
FREE_PADDING = 300
"""Entries of padding that cost less than the calls for one more stack."""
FEW_TERMS = 128
"""Up to this many terms, NumPy's one slow call to sum logarithms beats several fast ones."""


class FactorGraph(NamedTuple):
    """Factors on two nodes or more, in stacks (*shape, factors). States are numbered in one run."""

    plain: tuple[Array, ...]
    """The stacks of tables that cannot underflow."""
    logged: tuple[Array, ...]
    """The stacks of the logarithms of the others."""
    states: Array
    """The state of each port. Ports run by stack, then axis, then state, then factor."""
    leads: Array
    """For each port of a plain stack, the first port of the same message."""
    owners: Array
    """The node of each state."""
    empty: Array
    """A column of -inf, one for each node, from which to look for its peak."""


def factor_graph(factors: Sequence[Factor], starts: np.ndarray) -> FactorGraph:
    """Stack factors whose largest entry is 1. Node `i` has the states from `starts[i]` on."""
    plain: list[Factor] = []
    logged: list[Factor] = []
    for scope, table in factors:
        order = np.argsort(table.shape, kind="stable").tolist()
        factor = Factor(tuple(scope[axis] for axis in order), table.transpose(order))
        is_safe = table.min() > math.exp(-PLAIN_RANGE / table.ndim)
        (plain if is_safe else logged).append(factor)
    plain_stacks, logged_stacks = list(_stacks(plain)), list(_stacks(logged))
    states, leads, port = [], [np.zeros(0, int)], 0
    for number, (scopes, tables) in enumerate(plain_stacks + logged_stacks):
        for nodes, size in zip(scopes.T, tables.shape, strict=False):
            block = starts[nodes] + np.arange(size)[:, None]
            states.append(np.where(block < starts[nodes + 1], block, PADDING).ravel())
            if number < len(plain_stacks):
                leads.append(port + np.tile(np.arange(len(nodes)), size))
            port += block.size
    return FactorGraph(
        plain=tuple(tables for _, tables in plain_stacks),
        logged=tuple(logarithm(tables) for _, tables in logged_stacks),
        states=np.concatenate(states),
        leads=np.concatenate(leads),
        # The padding, which has no weight, passes for a state of the first node.
        owners=np.repeat([0, *range(len(starts) - 1)], np.diff(starts, prepend=0)),
        empty=np.full((len(starts) - 1, 1), -np.inf),
    )


def _stacks(factors: Sequence[Factor]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The scopes (factors, axes) and tables (*shape, factors) of factors of nearly equal shape."""
    alike: dict[tuple[int, ...], list[Factor]] = {}
    for factor in factors:
        alike.setdefault(factor.table.shape, []).append(factor)
    merged: list[tuple[tuple[int, ...], list[Factor]]] = []
    for shape in sorted(alike, key=lambda shape: (len(shape), math.prod(shape))):
        members = alike[shape]
        if merged and len(merged[-1][0]) == len(shape):
            smaller, others = merged[-1]
            both = tuple(map(max, shape, smaller))
            held = sum(factor.table.size for factor in members + others)
            if math.prod(both) * len(members + others) - held <= FREE_PADDING:
                shape, members = both, merged.pop()[1] + members
        merged.append((shape, members))
    for shape, members in merged:
        tables = np.empty((*shape, len(members)))
        for index, (_, table) in enumerate(members):
            # Padding repeats entries, so that it leaves the range of a table as it is.
            gaps = [(0, gap) for gap in np.subtract(shape, table.shape)]
            tables[..., index] = table if table.shape == shape else np.pad(table, gaps, "edge")
        yield np.array([scope for scope, _ in members]), tables


def sweep(
    graph: FactorGraph, local: Array, messages: Array, moving: Array, damping: float
) -> tuple[Array, Array]:
    """Update the messages of the rows that are `moving`, and tell which rows still are.

    `local` (states, rows) holds the logarithms of the evidence and of the one-node factors.
    """
    xp = messages.__array_namespace__()
    log_beliefs, _ = _log_beliefs(graph, local, messages)
    finite = xp.maximum(messages, LEAST_LOG)
    plain, logged = _answers(graph, log_beliefs.take(graph.states, axis=0) - finite)
    parts = []
    if plain:
        logs = xp.log(_as_ports([block for stack in plain for block in stack]))
        parts.append(logs - logs.take(graph.leads, axis=0))
    if logged:
        logs = _as_ports([block - block.max(axis=0) for stack in logged for block in stack])
        parts.append(xp.where(logs > -np.inf, xp.maximum(logs, LEAST_LOG), logs))
    fresh = xp.concatenate(parts)
    change = xp.abs(xp.maximum(fresh, NEGLIGIBLE) - xp.maximum(messages, NEGLIGIBLE)).max(axis=0)
    # Mixing logarithms, unlike mixing probabilities, lets a zero through at once.
    damped = damping * finite + (1 - damping) * fresh
    return xp.where(moving, damped, messages), moving & (change > TOLERANCE)


def conclude(graph: FactorGraph, local: Array, messages: Array) -> tuple[Array, Array]:
    """The beliefs (states, rows), and Bethe's estimate of the logarithm of the total.

    With beliefs that sum to 1, that is Σ ln Z over nodes and factors: a node's Z is the sum of its
    evidence times its messages, and a factor's the sum of its table times its cavities.
    """
    xp = messages.__array_namespace__()
    log_beliefs, peaks = _log_beliefs(graph, local, messages)
    log_sums = xp.log(collected("add", xp.zeros_like(peaks), graph.owners, xp.exp(log_beliefs)))
    log_beliefs = log_beliefs - log_sums.take(graph.owners, axis=0)
    cavities = log_beliefs.take(graph.states, axis=0) - xp.maximum(messages, LEAST_LOG)
    plain, logged = _answers(graph, cavities)
    firsts = [xp.log(stack[0]) for stack in plain] + [stack[0] for stack in logged]
    log_total = (peaks + log_sums).sum(axis=0)
    for first, blocks in zip(firsts, _blocks(graph.plain + graph.logged, cavities), strict=True):
        log_total += _log_dot(first, blocks[0]).sum(axis=0)
    # A node with no state left, which only impossible evidence brings about, spreads NaN.
    possible = log_total > -np.inf
    return xp.where(possible, xp.exp(log_beliefs), np.nan), xp.where(possible, log_total, -np.inf)


def _log_beliefs(graph: FactorGraph, local: Array, messages: Array) -> tuple[Array, Array]:
    """Each node's log belief with a peak of 0, and the peaks (nodes, rows) that were taken off."""
    logs = collected("add", local, graph.states, messages)
    peaks = collected("max", graph.empty.repeat(logs.shape[1], axis=1), graph.owners, logs)
    return logs - peaks.take(graph.owners, axis=0), peaks


def _answers(graph: FactorGraph, cavities: Array) -> tuple[list[list[Array]], list[list[Array]]]:
    """For each plain and each logged stack, the messages (states, factors, rows) on each axis."""
    xp = cavities.__array_namespace__()
    ports, dot = len(graph.leads), _NUMPY_DOT if xp is np else _fused_dot
    plain = zip(graph.plain, _blocks(graph.plain, xp.exp(cavities[:ports])), strict=True)
    logged = zip(graph.logged, _blocks(graph.logged, cavities[ports:]), strict=True)
    return (
        [_all_but_one(tables, blocks, xp.multiply, dot) for tables, blocks in plain],
        [_all_but_one(tables, blocks, xp.add, _log_dot) for tables, blocks in logged],
    )


def _blocks(stacks: Sequence[Array], ports: Array) -> Iterator[list[Array]]:
    """For each stack, its part of `ports` as one block (states, factors, rows) for each axis."""
    start = 0
    for tables in stacks:
        *shape, count = tables.shape
        yield [
            ports[start : (start := start + size * count)].reshape(size, count, -1)
            for size in shape
        ]


def _all_but_one(
    tables: Array,
    cavities: Sequence[Array],
    times: Callable[[Array, Array], Array],
    dot: Callable[[Array, Array], Array],
) -> list[Array]:
    """For each axis, the tables summed against the cavities of all the other axes.

    The later axes are summed away one by one and the earlier ones multiplied up, so all messages
    together cost about three passes over the tables.
    """
    _, count, rows = cavities[0].shape
    earlier = [cavities[0][:, None]]
    for cavity in cavities[1:-1]:
        earlier.append(times(earlier[-1], cavity).reshape(-1, 1, count, rows))
    rest, messages = tables[..., None], []
    for cavity, product in zip(cavities[:0:-1], earlier[::-1], strict=True):
        rest = rest.reshape(len(product), len(cavity), count, -1)
        messages.append(dot(rest, product))
        rest = dot(rest.swapaxes(0, 1), cavity[:, None])
    return [rest, *messages[::-1]]


_NUMPY_DOT = partial(np.einsum, "k...,k...->...")


def _fused_dot(left: Array, right: Array) -> Array:
    """Σ left · right over the first axis. JAX fuses the product with the sum by itself."""
    return (left * right).sum(axis=0)


def _log_dot(left: Array, right: Array) -> Array:
    """The same sum on logarithms."""
    xp = right.__array_namespace__()
    terms = left + right
    if xp is np and terms.size <= FEW_TERMS:
        return np.logaddexp.reduce(terms)
    peak = xp.maximum(terms.max(axis=0), -1e300)
    return peak + xp.log(xp.exp(terms - peak).sum(axis=0))


def _as_ports(blocks: Sequence[Array]) -> Array:
    """Blocks (states, factors, rows) as one array (ports, rows)."""
    xp = blocks[0].__array_namespace__()
    return xp.concatenate(blocks, axis=None).reshape(-1, blocks[0].shape[-1])
