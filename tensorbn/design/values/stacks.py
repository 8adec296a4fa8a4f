"""Messages that stack many sub-designs, and the values of the designs that two of them make."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..measures import Loss, Target

Axes = tuple[int, ...]

TILE_ENTRIES = 1 << 16
MOST_OUTCOMES = 1 << 12
"""Designs are finished in tiles that stay in the cache: this many numbers, and outcomes."""


class Stack(NamedTuple):
    """A message on `axes` for each outcome of each sub-design of one size."""

    axes: Axes
    plain: np.ndarray
    """(outcomes, *axes)"""
    marked: np.ndarray
    """The same, jointly with each state of `targets`: (states, outcomes, *axes)."""
    targets: tuple[Target, ...]
    """The targets that were summed out on the way."""
    members: np.ndarray
    """Each sub-design's candidates."""
    counts: np.ndarray
    """Each sub-design's number of outcomes."""

    @classmethod
    def leaf(cls, axes: Axes, plain: np.ndarray, *members: int) -> "Stack":
        marked = np.empty((0, *plain.shape))
        return cls(axes, plain, marked, (), np.array([members], int), np.array([len(plain)]))

    def share(self, share: int, shares: int) -> "Stack":
        """One of several nearly equal runs of its sub-designs."""
        start, stop = (len(self.counts) * part // shares for part in (share, share + 1))
        rows = slice(self.counts[:start].sum(), self.counts[:stop].sum())
        return self._replace(
            plain=self.plain[rows],
            marked=self.marked[:, rows],
            members=self.members[start:stop],
            counts=self.counts[start:stop],
        )


def joined(stacks: Sequence[Stack]) -> Stack:
    if len(stacks) == 1:
        return stacks[0]
    return stacks[0]._replace(
        plain=np.concatenate([stack.plain for stack in stacks]),
        marked=np.concatenate([stack.marked for stack in stacks], axis=1),
        members=np.concatenate([stack.members for stack in stacks]),
        counts=np.concatenate([stack.counts for stack in stacks]),
    )


def multiplied(first: Stack, second: Stack, axes: Axes, targets: Mapping[int, Target]) -> Stack:
    """Every sub-design of one stack with every one of the other, summed down to `axes`."""
    lengths = first.plain.shape[1:] + second.plain.shape[1:]
    sizes = dict(zip(first.axes + second.axes, lengths, strict=True))
    ours = [node for node in first.axes if node not in second.axes]
    theirs = [node for node in second.axes if node not in first.axes]
    both = [node for node in first.axes if node in second.axes]
    owners = [np.arange(len(stack.counts)).repeat(stack.counts) for stack in (first, second)]
    pairs = np.add.outer(owners[0] * len(second.counts), owners[1])
    order = np.argsort(pairs, axis=None, kind="stable")

    def product(left: np.ndarray, right: np.ndarray, *mark: int) -> np.ndarray:
        """From two of (states, outcomes, *axes). A node in `mark` joins the states unsummed."""
        shared = [node for node in both if node in axes or node in mark]
        summed = [node for node in both if node not in shared]
        a = _matrices(left, first.axes, shared, ours, summed)
        b = _matrices(right, second.axes, shared, theirs, summed).transpose(0, 2, 1)
        labels = [*shared, -1, -2, *ours, -3, -4, *theirs]
        shape = sizes | dict(zip((-1, -2, -3, -4), left.shape[:2] + right.shape[:2], strict=True))
        tensor = (a @ b if summed else a * b).reshape([shape[label] for label in labels])
        tensor = tensor.transpose([labels.index(x) for x in (*mark, -1, -3, -2, -4, *axes)])
        return tensor.reshape(-1, len(order), *map(sizes.__getitem__, axes)).take(order, axis=1)

    left, right = first.plain[None], second.plain[None]
    marks = [node for node in both if node in targets and node not in axes]
    marked = [product(first.marked, right)] if first.targets else []
    marked += [product(left, second.marked)] if second.targets else []
    marked += [product(left, right, node) for node in marks]
    plain = product(left, right)
    return Stack(
        axes,
        plain[0],
        np.concatenate([plain[:0], *marked]),
        (*first.targets, *second.targets, *map(targets.__getitem__, marks)),
        paired(first.members, second.members),
        np.outer(first.counts, second.counts).ravel(),
    )


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each row of `first` followed by each row of `second`."""
    return np.hstack([first.repeat(len(second), axis=0), np.tile(second, (len(first), 1))])


def _matrices(tensor: np.ndarray, axes: Axes, *groups: Sequence[int]) -> np.ndarray:
    """(states, outcomes, *axes) as (first group, states · outcomes · second group, third group)."""
    shared, own, summed = ([2 + axes.index(node) for node in group] for group in groups)
    ends = [math.prod(tensor.shape[axis] for axis in group) for group in (shared, summed)]
    return tensor.transpose(*shared, 0, 1, *own, *summed).reshape(ends[0], -1, ends[1])


def finished(head: Stack, tail: Stack, measure: str, targets: Mapping[int, Target]) -> np.ndarray:
    """The value of each design (head's, tail's), from two stacks that meet on the same axes."""
    rows, columns, width = len(head.plain), len(tail.plain), head.plain[0].size
    marks = [node for node in head.axes if node in targets]
    factors = [
        (head.marked.reshape(-1, rows, width), tail.plain.reshape(1, columns, width)),
        (head.plain.reshape(1, rows, width), tail.marked.reshape(-1, columns, width)),
    ]
    factors = [(left, right) for left, right in factors if len(left) and len(right)]
    for node in marks:
        others = [other for other in head.axes if other != node]
        left, right = (_matrices(x.plain[None], x.axes, [node], [], others) for x in (head, tail))
        factors.append((left, right))
    loss = Loss(measure, (*head.targets, *tail.targets, *map(targets.__getitem__, marks)))
    tile = max(1, min(TILE_ENTRIES // loss.rows, MOST_OUTCOMES))
    across = min(columns, max(math.isqrt(tile), tile // rows))
    down = max(1, tile // across)
    values, buffers = np.empty((rows, columns)), np.empty((2, loss.rows * down * across))
    for row, column in itertools.product(range(0, rows, down), range(0, columns, across)):
        part = values[row : row + down, column : column + across]
        flat, scratch = buffers[:, : loss.rows * part.size].reshape(2, loss.rows, -1)
        joint, start = flat.reshape(loss.rows, *part.shape), 0
        for left, right in factors:
            states = slice(start, start := start + max(len(left), len(right)))
            np.matmul(
                left[:, row : row + down], right[:, column : column + across].mT, joint[states]
            )
        part[...] = loss(flat, scratch).reshape(part.shape)
    for axis, stack in ((1, tail), (0, head)):
        values = np.add.reduceat(values, stack.counts.cumsum() - stack.counts, axis)
    return values
