"""Sub-tree bounds for one group of a discrete model, as a product of small matrices.

Nested boundaries s₀, s₁, … form a Markov chain that leads away from the group. So with xₖ the
outcome of what is observed between two of them,

    P(target, x₀, …, xₖ, sₖ) = P(target, x₀, s₀) · P(x₁, s₁ | s₀) ⋯ P(xₖ, sₖ | sₖ₋₁).

Taking sₖ as one more outcome reveals the boundary, and gives the lower bound. Summing it out
ignores all beyond, and gives the upper bound.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import clock
from .calibration import Calibrated, ratio, spread
from .measures import Loss
from .regions import Atlas, Move, Region

LINK_ENTRIES = 1 << 14
LINK_GROWTH = 50
"""A link takes in more nodes up to this size, or this many times the least that it could be."""
LARGEST_LINK = 1 << 22
WIDEST = 1024
"""The most states of a boundary."""
MOST_ENTRIES = 1 << 25
"""A pattern whose outcomes, targets and boundary make more entries is too costly to bound."""
CHUNK_ENTRIES = 1 << 17
ROW_SECONDS = 2.5e-7
ENTRY_SECONDS = 2e-9


class Link(NamedTuple):
    """A matrix for each possible outcome of each choice among `nodes`, grouped by choice."""

    nodes: tuple[int, ...]
    matrices: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    boundary: tuple[int, ...]

    @classmethod
    def of(
        cls,
        nodes: tuple[int, ...],
        table: np.ndarray,
        sizes: Sequence[int],
        boundary: tuple[int, ...],
    ) -> "Link":
        """From a table (states of all `nodes`, rows, columns). Bit i of a choice is node i."""
        choices = np.zeros(1, int)
        stack = table[None]
        for bit, node in enumerate(nodes):
            observed = stack.reshape(len(stack), sizes[node], -1, *table.shape[1:])
            stack = np.concatenate(
                [observed.sum(axis=1), observed.reshape(-1, *observed.shape[2:])]
            )
            choices = np.concatenate([choices, choices.repeat(sizes[node]) | 1 << bit])
        possible = np.flatnonzero(stack.any(axis=(1, 2, 3)))
        order = possible[np.argsort(choices[possible], kind="stable")]
        counts = np.bincount(choices[order], minlength=1 << len(nodes))
        return cls(nodes, stack[order, 0], counts.cumsum() - counts, counts, boundary)


class Chain:
    """The links around one group, built as far as they are asked for."""

    def __init__(self, calibrated: Calibrated, atlas: Atlas, core: Region, loss: Loss) -> None:
        self.calibrated, self.atlas, self.loss = calibrated, atlas, loss
        self._core = core
        self._levels: list[tuple[Region, list[Link]]] = []
        self._ended = False

    def nodes(self, level: int) -> list[int] | None:
        """The observable nodes of a level's region, or None if there is no such level."""
        while len(self._levels) <= level and not self._ended:
            clock.check()
            self._grow()
        if level >= len(self._levels):
            return None
        return [node for link in self._levels[level][1] for node in link.nodes]

    def _grow(self) -> None:
        if not self._levels:
            region, links = self.atlas.shelled(self._core), [self._core_link()]
        else:
            region, links = self._levels[-1]
            if self.atlas.is_whole(region):
                self._ended = True
                return
            region = self.atlas.widened(region)
        moves = list(region.moves)
        if moves and self.atlas.is_whole(region):
            moves[-1] = Move(moves[-1].node, ())
        if links[-1]:
            links = [*links, *self._links(links[-1].boundary, moves)]
        if None in links:
            self._ended = True
        else:
            self._levels.append((region, links))

    def _core_link(self) -> Link | None:
        calibrated, core = self.calibrated, self._core
        nodes = tuple(node for node in core.distances if node in self.atlas.observable)
        boundary = () if self.atlas.is_whole(core) else core.boundary
        rows = [(target.node,) for target in self.loss.targets] or [()]
        scopes = [frozenset(nodes + row + boundary) for row in rows]
        if not self._fits(nodes, self.loss.rows, boundary, scopes):
            return None
        joints = {scope: calibrated.joint(scope) for scope in set(scopes)}
        parts = [
            spread(joints[s], nodes, row, boundary) for s, row in zip(scopes, rows, strict=True)
        ]
        return Link.of(nodes, np.concatenate(parts, axis=1), calibrated.sizes, boundary)

    def _links(self, inner: tuple[int, ...], moves: list[Move]) -> Iterator[Link | None]:
        calibrated = self.calibrated
        while moves:
            options, nodes, rows = [], (), calibrated.size(inner)
            for taken, (node, outer) in enumerate(moves, 1):
                nodes += (node,) * (node in self.atlas.observable)
                options.append((self._entries(nodes, rows, outer), taken, nodes, outer))
            room = max(
                LINK_ENTRIES, min(LINK_GROWTH * min(options)[0], LARGEST_LINK), min(options)[0]
            )
            options = [option for option in options if option[0] <= room]
            _, taken, nodes, outer = max(options, key=lambda o: o[1] - 2 * len(o[3]))
            if not self._fits(nodes, rows, outer, [scope := frozenset(nodes + inner + outer)]):
                yield None
                return
            joint = spread(calibrated.joint(scope), nodes, inner, outer)
            table = ratio(joint, joint.sum(axis=(0, 2), keepdims=True))
            yield Link.of(nodes, table, calibrated.sizes, outer)
            inner, moves = outer, moves[taken:]

    def _entries(self, nodes: Sequence[int], rows: int, boundary: Sequence[int]) -> int:
        stack = math.prod(self.calibrated.sizes[node] + 1 for node in nodes)
        return stack * rows * self.calibrated.size(boundary)

    def _fits(
        self, nodes: Sequence[int], rows: int, boundary: Sequence[int], scopes: list[frozenset[int]]
    ) -> bool:
        return (
            self.calibrated.size(boundary) <= WIDEST
            and self._entries(nodes, rows, boundary) <= LARGEST_LINK
            and all(self.calibrated.seconds(scope) < math.inf for scope in set(scopes))
        )

    def bounds(self, patterns: np.ndarray, level: int) -> tuple[np.ndarray, float]:
        """(revealed, ignored) for each pattern over `nodes(level)`, and the work that it took.

        A pattern that is too costly gets NaN.
        """
        links = self._levels[level][1]
        choices, start = [], 0
        for link in links:
            columns = patterns[:, start : (start := start + len(link.nodes))]
            choices.append(columns @ (1 << np.arange(len(link.nodes))))
        width = max(math.prod(link.matrices.shape[1:]) for link in links)
        width = max(width, self.loss.rows * links[-1].matrices.shape[2])
        counts = [link.counts[choice] for link, choice in zip(links, choices, strict=True)]
        entries = np.prod(counts, axis=0, dtype=float) * width
        values = np.full((len(patterns), 2), np.nan)
        affordable = np.flatnonzero(entries <= MOST_ENTRIES)
        chunks = entries[affordable].cumsum() // CHUNK_ENTRIES
        for rows in np.split(affordable, np.flatnonzero(np.diff(chunks)) + 1):
            clock.check()
            if len(rows):
                values[rows] = self._walk_in(links, [choice[rows] for choice in choices])
        return values, entries[affordable].sum() * (ENTRY_SECONDS + ROW_SECONDS / width)

    def _walk_in(self, links: list[Link], choices: list[np.ndarray]) -> np.ndarray:
        """Multiply from the boundary inwards, with a row for each outcome of each pattern."""
        patterns = len(choices[0])
        owners, product = np.arange(patterns), None
        for link, choice in zip(reversed(links), reversed(choices), strict=True):
            counts = link.counts[chosen := choice[owners]]
            ends = counts.cumsum()
            outcomes = np.arange(ends[-1]) + (link.starts[chosen] + counts - ends).repeat(counts)
            matrices = link.matrices.take(outcomes, axis=0)
            product = matrices if product is None else matrices @ product.repeat(counts, axis=0)
            owners = owners.repeat(counts)
        assert product is not None
        joint = np.ascontiguousarray(product.transpose(1, 2, 0))
        ignored = revealed = self.loss(joint.sum(axis=1))
        if joint.shape[1] > 1:
            revealed = self.loss(joint.reshape(len(joint), -1)).reshape(joint.shape[1:]).sum(axis=0)
        return np.stack([np.bincount(owners, each, patterns) for each in (revealed, ignored)], 1)
