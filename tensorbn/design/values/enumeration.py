"""The values of all designs of one size, sharing nearly all work between them.

The calibrated tree is paired into a binary tree with the candidates among its leaves. Each design
has one *centre*: the lowest product that holds more than half of it. There it falls into three
parts, from the two factors and from outside, none more than half. So messages need only stack
sub-designs of half the size, and one matrix product finishes all designs that have the same centre
and the same shares.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ... import clock
from ...backends.resources import Resources
from ...backends.threads import in_threads
from ...program.pairing import Pairing
from ..measures import Loss
from .calibration import Calibrated
from .stacks import Stack, finished, joined, multiplied, paired

T = TypeVar("T")

JOB_ENTRIES = 1 << 22
"""A job finishes about this many numbers."""
KEPT_OUTWARD = 6
KEPT_ENTRIES = 1 << 23
"""Jobs walk down the tree, so only the latest outward messages are kept: this many of the
largest, or this many entries."""
MULTIPLY_SECONDS = 0.05e-9
ENTRY_SECONDS = 1.5e-9
CALL_SECONDS = 1e-4


class Edge(NamedTuple):
    """A message, by the tensor that it comes from, or goes to if it is `outward`."""

    tensor: int
    outward: bool


Part = tuple[Edge, int]
"""The stack of an edge's sub-designs of one size."""


class Job(NamedTuple):
    """One share of the designs that join three stacks. The first two are multiplied first."""

    first: Part
    second: Part
    last: Part
    shares: int
    share: int = 0


class Enumeration:
    """All designs of `size` among `candidates`.

    `seconds` estimates the whole work, and is infinite if the stacks would not fit in memory.
    """

    def __init__(
        self,
        calibrated: Calibrated,
        candidates: Sequence[int],
        loss: Loss,
        size: int,
        resources: Resources,
    ) -> None:
        self._loss, self._size = loss, size
        self._targets = {target.node: target for target in loss.targets}
        leaves = _leaves(calibrated, candidates)
        scopes = [leaf[0].axes for leaf in leaves]
        self._pairing = Pairing(scopes, [len(leaf) > 1 for leaf in leaves], calibrated.sizes, 1)
        self._beyond = Edge(self._pairing.follow(calibrated.tree, ()), outward=True)
        known = {Edge(tensor, False): leaf for tensor, leaf in enumerate(leaves)}
        known[self._beyond] = [Stack.leaf((), np.ones(1))]
        self._stacks = {(e, n): s for e, stacks in known.items() for n, s in enumerate(stacks)}
        self._rows = {e: np.array([len(s.plain) for s in ss], float) for e, ss in known.items()}
        """The outcomes in an edge's stack of each size."""
        self._marks = dict.fromkeys(known, 0)
        self._sources = self._messages()
        self.seconds = self._inward = self._outward = 0.0
        """The entries of all inward messages, and of the largest outward one."""
        self._recent: dict[Part, int] = {}
        for edge in self._sources:
            self._survey(edge)
        self._jobs = list(self._centres())
        if 8 * (self._inward + 2 * KEPT_OUTWARD * self._outward) > resources.memory / 2:
            self.seconds = math.inf

    def _messages(self) -> dict[Edge, tuple[Edge, Edge]]:
        """Each message that is needed, after the two that it is the product of."""
        factors = self._pairing.factors
        products = self._pairing.products(self._beyond.tensor)
        sources = {
            Edge(t, False): (Edge(factors[t][0], False), Edge(factors[t][1], False))
            for t in products
        }
        for tensor in reversed(products):
            for one, other in itertools.permutations(factors[tensor]):
                if self._pairing.varies[one] and (one in factors or self._size == 1):
                    sources[Edge(one, True)] = Edge(tensor, True), Edge(other, False)
        return sources

    def _nodes(self, *edges: Edge) -> frozenset[int]:
        return frozenset().union(*(self._pairing.nodes[edge.tensor] for edge in edges))

    def _survey(self, edge: Edge) -> None:
        first, second = self._sources[edge]
        largest = (self._size - edge.outward) // 2
        self._rows[edge] = np.convolve(self._rows[first], self._rows[second])[: largest + 1]
        rows = self._rows[edge].sum()
        self._marks[edge], seconds, entries = self._product(first, second, edge, rows)
        self.seconds += seconds + CALL_SECONDS * len(self._rows[edge])
        self._inward += 0 if edge.outward else entries
        self._outward = max(self._outward, entries * edge.outward)

    def _product(
        self, first: Edge, second: Edge, out: Edge, rows: float
    ) -> tuple[int, float, float]:
        """The marked states of a product, its seconds and its entries."""
        held, kept, size = self._nodes(first, second), self._nodes(out), self._pairing.size
        carried, fresh = (
            self._marks[first] + self._marks[second],
            (held - kept) & self._targets.keys(),
        )
        marks = carried + sum(self._targets[node].states for node in fresh)
        entries = rows * (1 + marks) * size(kept)
        multiplies = rows * (1 + carried + len(fresh)) * size(held)
        return marks, MULTIPLY_SECONDS * multiplies + 3 * ENTRY_SECONDS * entries, entries

    def _centres(self) -> Iterator[Job]:
        pairing, size = self._pairing, self._size
        downwards = (
            t
            for p in reversed(pairing.products(self._beyond.tensor))
            for t in (p, *pairing.factors[p])
        )
        for tensor in (tensor for tensor in dict.fromkeys(downwards) if pairing.varies[tensor]):
            if size == 1 and tensor not in pairing.factors:
                yield Job((Edge(tensor, False), 1), (self._beyond, 0), (Edge(tensor, True), 0), 1)
            if size == 1 or tensor not in pairing.factors:
                continue
            edges = [*self._sources[Edge(tensor, False)], Edge(tensor, True)]
            for shares in itertools.product(*(range(len(self._rows[edge])) for edge in edges[:2])):
                if 0 <= size - sum(shares) < len(self._rows[edges[2]]):
                    yield self._job(list(zip(edges, (*shares, size - sum(shares)), strict=True)))

    def _job(self, parts: list[Part]) -> Job:
        """Choose which stack to bring in last."""
        rows = {(edge, size): self._rows[edge][size] for edge, size in parts}
        outcomes, options = math.prod(rows.values()), []
        for last in parts:
            second, first = sorted((part for part in parts if part != last), key=rows.__getitem__)
            marks, seconds, entries = self._product(
                first[0], second[0], last[0], outcomes / rows[last]
            )
            met = self._nodes(last[0])
            products = marks + self._marks[last[0]] + len(met & self._targets.keys())
            seconds += outcomes * MULTIPLY_SECONDS * products * self._pairing.size(met)
            options.append((seconds, entries, first, second, last))
        seconds, entries, first, second, last = min(options)
        finishing = outcomes * self._loss.rows
        self.seconds += seconds + ENTRY_SECONDS * finishing + 3 * CALL_SECONDS
        return Job(first, second, last, math.ceil(min(max(entries, finishing) / JOB_ENTRIES, 1e18)))

    def jobs(self) -> Iterator[Job]:
        return (job._replace(share=share) for job in self._jobs for share in range(job.shares))

    @property
    def job_count(self) -> int:
        return sum(job.shares for job in self._jobs)

    def _prepared(self, job: Job) -> list[Stack]:
        """The job's stacks, and first those that they come from."""
        wanted, found = list(job[:3]), {}
        while wanted:
            if wanted[-1] in self._stacks:
                part = wanted.pop()
                if part in job[:3]:
                    found[part] = self._stacks[part]
                continue
            clock.check()
            edge, size = wanted[-1]
            first, second = self._sources[edge]
            pairs = [
                ((first, share), (second, size - share))
                for share in range(min(size + 1, len(self._rows[first])))
                if size - share < len(self._rows[second])
            ]
            if missing := [part for pair in pairs for part in pair if part not in self._stacks]:
                wanted += missing
                continue
            axes, stacks = tuple(sorted(self._nodes(edge))), self._stacks
            parts = [multiplied(stacks[a], stacks[b], axes, self._targets) for a, b in pairs]
            stacks[edge, size] = joined(parts)
            if edge.outward:
                self._remember((edge, size))
        return [found[part] for part in job[:3]]

    def _remember(self, part: Part) -> None:
        recent, stack = self._recent, self._stacks[part]
        recent[part] = stack.plain.size + stack.marked.size
        while sum(recent.values()) > max(KEPT_OUTWARD * self._outward, KEPT_ENTRIES):
            del self._stacks[oldest := next(iter(recent))], recent[oldest]

    def map(self, use: Callable[..., T], jobs: Iterable[Job], threads: int) -> list[T]:
        """`use(values, heads, tails)` for each job: a design joins a head to a tail."""
        results: list[T] = []
        jobs = iter(jobs)
        while batch := [(job, self._prepared(job)) for job in itertools.islice(jobs, 8 * threads)]:
            clock.check()
            results += in_threads(lambda each: use(*self._finished(*each)), batch, threads)
        return results

    def _finished(self, job: Job, stacks: list[Stack]) -> tuple[np.ndarray, ...]:
        first, second, last = stacks
        across = min(job.shares, len(first.counts))
        down = len(range(job.share % across, job.shares, across))
        first = first.share(job.share % across, across)
        second = second.share(job.share // across, down)
        if not len(second.counts):
            heads = paired(first.members, second.members)
            return np.empty((0, len(last.counts))), heads, last.members
        head = multiplied(first, second, last.axes, self._targets)
        return finished(head, last, self._loss.measure, self._targets), head.members, last.members


def _leaves(calibrated: Calibrated, candidates: Sequence[int]) -> list[list[Stack]]:
    """For each leaf, its stack with nothing observed and, for a candidate, with it observed."""
    leaves = [[Stack.leaf(axes, table[None])] for axes, table in calibrated.conditionals.values()]
    for column, node in enumerate(candidates):
        axes = (node,) if node in calibrated.tree.homes else ()
        outcomes = np.eye(calibrated.sizes[node]) if axes else np.ones(1)
        nothing = outcomes.sum(axis=0, keepdims=True)
        leaves.append([Stack.leaf(axes, nothing), Stack.leaf(axes, outcomes, column)])
    # A node is summed out where its last two tensors meet, so each needs two.
    held = Counter(node for leaf in leaves for node in leaf[0].axes)
    lone = [node for node, count in held.items() if count == 1]
    return leaves + [[Stack.leaf((node,), np.ones((1, calibrated.sizes[node])))] for node in lone]
