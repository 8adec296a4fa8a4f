"""What a program is, and what it costs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..costs import COSTS
from .costs import USUAL_ROWS, step_seconds

Axes = tuple[int, ...]
"""The node that each axis of a tensor stands for."""


def strides(shape: Sequence[int]) -> list[int]:
    """How far one step along each axis moves in a flat tensor, the last axis fastest."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


class Step(NamedTuple):
    """out[shared, left_only, right_only] = Σ over `summed` of left · right.

    `left`, `right` and `out` are slots. Each slot is written once.
    """

    left: int
    right: int
    out: int
    shared: Axes
    left_only: Axes
    right_only: Axes
    summed: Axes


@dataclass(frozen=True, eq=False)
class Program:
    """The steps that multiply some tensors and sum the product down.

    Slots hold the caller's inputs, then tensors of ones, then the outputs of the steps. A slot
    that `varies` has one more axis, the last, for the rows of a batch.
    """

    sizes: Sequence[int]
    axes: tuple[Axes, ...]
    varies: tuple[bool, ...]
    ones: range
    steps: tuple[Step, ...]
    total: int
    """The slot of the sum over all nodes."""
    results: tuple[int, ...]
    """For each query, the slot of the sum over all other nodes, up to a constant factor."""
    width: int

    def shape(self, slot: int) -> tuple[int, ...]:
        return tuple(map(self.sizes.__getitem__, self.axes[slot]))

    def size(self, axes: Iterable[int]) -> int:
        return math.prod(map(self.sizes.__getitem__, axes))

    def strides_of(self, axes: Axes) -> dict[int, int]:
        """Each node's stride in a tensor on `axes`."""
        return dict(zip(axes, strides([self.sizes[node] for node in axes]), strict=True))

    def grouping(self, slot: int, groups: tuple[Axes, ...]) -> tuple[list[int], list[int]]:
        """How to transpose and reshape a slot to an axis for each group, and one for rows."""
        if (found := self._groupings.get((slot, groups))) is None:
            axes = self.axes[slot]
            order = [axes.index(node) for group in groups for node in group]
            found = order + [len(axes)] * self.varies[slot], [*map(self.size, groups), -1]
            self._groupings[slot, groups] = found
        return found

    @cached_property
    def _groupings(self) -> dict[tuple[int, tuple[Axes, ...]], tuple[list[int], list[int]]]:
        return {}

    @cached_property
    def entries(self) -> list[int]:
        """The numbers in each slot, for one row."""
        return list(map(self.size, self.axes))

    @cached_property
    def row_steps(self) -> tuple[Step, ...]:
        """The steps to take for every row; the others are taken once."""
        batched = self.varies[self.total]
        return tuple(step for step in self.steps if self.varies[step.out] == batched)

    @cached_property
    def last_reads(self) -> dict[int, Step]:
        """For each slot that is not an answer, the step after which it is dead."""
        last = {slot: step for step in self.steps for slot in (step.left, step.right)}
        for slot in (self.total, *self.results):
            last.pop(slot, None)
        return last

    @cached_property
    def multiplies(self) -> int:
        """Multiply-adds for one row."""
        return sum(self.entries[step.out] * self.size(step.summed) for step in self.row_steps)

    @cached_property
    def seconds(self) -> float:
        """An estimate of one core's time for one row of a large batch."""
        entries, varies = self.entries, self.varies
        if max(entries) > 10**100:
            return math.inf
        if not varies[self.total]:
            return 3 * COSTS.transposed_entry * sum(entries) + COSTS.multiply * self.multiplies
        return sum(
            step_seconds(
                entries[left],
                entries[right],
                entries[out],
                entries[out] * self.size(summed),
                (varies[left], varies[right]),
                USUAL_ROWS,
            )
            for left, right, out, _, _, _, summed in self.row_steps
        )

    @cached_property
    def buffers(self) -> dict[int, int]:
        """For each output of a row step, the first slot that lived in the same memory."""
        free: dict[int, list[int]] = {}
        buffers: dict[int, int] = {}
        for step in self.row_steps:
            spare = free.get(self.entries[step.out])
            buffers[step.out] = spare.pop() if spare else step.out
            for slot in (step.left, step.right):
                if slot in buffers and self.last_reads.get(slot) is step:
                    free.setdefault(self.entries[slot], []).append(buffers[slot])
        return buffers

    @cached_property
    def row_memory(self) -> int:
        """The numbers held at once for each row, with room to rearrange a step's tensors."""
        entries = self.entries
        fed = sum(entries[slot] for slot in range(self.ones.start) if self.varies[slot])
        held = sum(entries[slot] for slot in set(self.buffers.values()))
        scratch = 3 * max(entries[slot] for step in self.row_steps for slot in step[:3])
        return fed + held + scratch + 2 * sum(entries[slot] for slot in self.results)

    @cached_property
    def fixed_memory(self) -> int:
        """The numbers that the steps taken once write, and a rearranged copy of each."""
        once = (step.out for step in self.steps if step.out not in self.buffers)
        return 2 * sum(self.entries[slot] for slot in once)
