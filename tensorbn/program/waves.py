"""Group a program's small steps into waves, each of which runs as one large step.

A compiler's time grows with the number of operations, and a GPU idles on small ones. Here every
tensor is a run of entries in a *block*, an array (entries, rows). A wave picks the entries of its
operands from earlier blocks by index, and writes one new block.
"""

import heapq
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from .program import Axes, Program, Step

STACKED_STEPS = 500
"""From this many steps, stacking saves more in compiling than its indexing costs in running."""
LARGEST_STACKED = 1024
"""A step with more multiply-adds runs alone, and is rearranged by transposing, not by index."""


class Pick(NamedTuple):
    """The `entries` of some blocks, laid end to end."""

    blocks: tuple[int, ...]
    entries: np.ndarray


class Cut(NamedTuple):
    """One tensor of a block, transposed and fused to (summed, shared, own) axes."""

    block: int
    span: slice
    shape: tuple[int, ...]
    order: tuple[int, ...]
    fused: tuple[int, ...]


class Wave(NamedTuple):
    """block[shared, left, right] = Σ left[summed, shared, left] · right[summed, shared, right]"""

    left: Pick | Cut
    right: Pick | Cut
    varies: tuple[bool, bool]


class Schedule:
    """The waves that take `steps`, and the picks that read each group of `answers`.

    `sources` lists the slots in each of the first blocks.
    """

    def __init__(
        self,
        program: Program,
        steps: Sequence[Step],
        sources: Sequence[Sequence[int]],
        answers: Sequence[Sequence[int]],
    ) -> None:
        self.program = program
        self._largest = LARGEST_STACKED if len(steps) > STACKED_STEPS else 0
        self.waves: list[Wave] = []
        self._places: dict[int, tuple[int, int]] = {}
        self._lengths: list[int] = []
        for slots in sources:
            self._add_block(slots)
        for members in self._batches([self._fixed_first(step) for step in steps]):
            varies = program.varies[members[0].left], program.varies[members[0].right]
            left, right = self._operands(members)
            self.waves.append(Wave(left, right, varies))
            self._add_block([step.out for step in members])
        self.answers = [
            self._pick(slots, [(program.axes[slot], ()) for slot in slots]) for slots in answers
        ]
        """For each group, (entries, slots)."""

    def _add_block(self, slots: Sequence[int]) -> None:
        start = 0
        for slot in slots:
            self._places[slot] = len(self._lengths), start
            start += self.program.entries[slot]
        self._lengths.append(start)

    def _fixed_first(self, step: Step) -> Step:
        """Small steps are taken entry by entry, so their operands may change places."""
        if (
            self._is_small(step)
            and self.program.varies[step.left] > self.program.varies[step.right]
        ):
            return step._replace(left=step.right, right=step.left)
        return step

    def _is_small(self, step: Step) -> bool:
        return self.program.entries[step.out] * self.program.size(step.summed) <= self._largest

    def _kind(self, step: Step) -> Hashable:
        if not self._is_small(step):
            return step
        varies = self.program.varies
        return self.program.size(step.summed), varies[step.left], varies[step.right]

    def _batches(self, steps: Sequence[Step]) -> list[list[Step]]:
        """Always run the ready step with the longest way to go, and all ready ones of its kind."""
        outs = {step.out: step for step in steps}
        readers: dict[int, list[Step]] = {out: [] for out in outs}
        way, missing = dict.fromkeys(outs, 0), dict.fromkeys(outs, 0)
        for step in reversed(steps):
            for slot in (step.left, step.right):
                if slot in outs:
                    readers[slot].append(step)
                    way[slot] = max(way[slot], way[step.out] + 1)
                    missing[step.out] += 1
        ready: dict[Hashable, list[Step]] = {}
        urgent: list[tuple[int, int]] = []

        def release(step: Step) -> None:
            ready.setdefault(self._kind(step), []).append(step)
            heapq.heappush(urgent, (-way[step.out], step.out))

        for step in steps:
            if not missing[step.out]:
                release(step)
        batches = []
        while urgent:
            if (out := heapq.heappop(urgent)[1]) in outs:
                batches.append(ready.pop(self._kind(outs[out])))
                for step in batches[-1]:
                    del outs[step.out]
                    for reader in readers[step.out]:
                        missing[reader.out] -= 1
                        if not missing[reader.out]:
                            release(reader)
        return batches

    def _operands(self, members: list[Step]) -> tuple[Pick, Pick] | tuple[Cut, Cut]:
        step = members[0]
        if not self._is_small(step):
            return (
                self._cut(step.left, step.summed, step.shared, step.left_only),
                self._cut(step.right, step.summed, step.shared, step.right_only),
            )
        groups = [(step.summed, self.program.axes[step.out], ()) for step in members]
        return (
            self._pick([step.left for step in members], groups),
            self._pick([step.right for step in members], groups),
        )

    def _cut(self, slot: int, *groups: Axes) -> Cut:
        program, (block, start) = self.program, self._places[slot]
        order = tuple(program.axes[slot].index(node) for group in groups for node in group)
        span = slice(start, start + program.entries[slot])
        return Cut(block, span, program.shape(slot), order, tuple(map(program.size, groups)))

    def _pick(self, slots: Sequence[int], groups: Sequence[Sequence[Axes]]) -> Pick:
        """Each slot with one axis for each of its groups of nodes, joined along the second."""
        program = self.program
        starts: dict[int, int] = {}
        length, parts = 0, []
        for slot, own in zip(slots, groups, strict=True):
            block, start = self._places[slot]
            if block not in starts:
                starts[block] = length
                length += self._lengths[block]
            index = np.array(starts[block] + start, np.int32)
            strides = program.strides_of(program.axes[slot])
            for node in (node for group in own for node in group):
                steps = np.arange(program.sizes[node], dtype=np.int32) * strides.get(node, 0)
                index = np.add.outer(index, steps)
            parts.append(index.reshape([program.size(group) for group in own]))
        return Pick(tuple(starts), np.concatenate(parts, axis=1))
