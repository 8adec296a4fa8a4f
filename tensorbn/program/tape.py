"""A program as data for one loop: every step cut into tiles of the same size.

A compiler then sees a single small step, however long the program is. All slots lie end to end
in one array of entries, and each tile works out from its step's strides which of them it reads.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from .program import Axes, Program, Step

TILE_OVERHEAD = 16
"""What starting a tile costs, in multiply-adds."""


class Tape:
    """`sources` lists the input slots in the order in which their entries are laid out.

    A tile adds `depth` terms to each of `width` entries of a step's output. It may write past
    the output's end, into slots that come later and are not yet computed.
    """

    def __init__(self, program: Program, sources: Sequence[int]) -> None:
        self.program = program
        slots = [*sources, *(step.out for step in program.steps)]
        ends = itertools.accumulate((program.entries[slot] for slot in slots), initial=0)
        self.starts = dict(zip([*slots, -1], ends, strict=True))
        counts = np.array([(program.entries[s.out], program.size(s.summed)) for s in program.steps])

        def tiles(shape: tuple[int, int]) -> np.ndarray:
            return -(-counts // shape)

        shapes = itertools.product((2, 8, 32, 256, 2048), (1, 2, 4, 16))
        self.width, self.depth = min(
            shapes, key=lambda s: tiles(s).prod(axis=1).sum() * (s[0] * (s[1] + 1) + TILE_OVERHEAD)
        )
        self.length = self.starts[-1] + self.width
        shape = self.width, self.depth
        self.tiles = np.concatenate(
            [
                np.indices((1, *grid), np.int32).reshape(3, -1).T * (0, *shape) + (step, 0, 0)
                for step, grid in enumerate(tiles(shape))
            ]
        ).astype(np.int32)
        """For each tile: its step, its first entry, and its first term."""
        starts = [[self.starts[slot] for slot in step[:3]] for step in program.steps]
        self.steps = np.column_stack([starts, counts[:, 1]]).astype(np.int32)
        """For each step: where its left, right and output start, and its number of terms."""
        rank = max(1, *map(len, program.axes))
        self.walks = np.array(
            [
                [self._walk(step, axes, rank) for axes in (program.axes[step.out], step.summed)]
                for step in program.steps
            ],
            np.int32,
        )
        """For each step, for its entries and for its terms, see `_walk`."""

    def _walk(self, step: Step, axes: Axes, rank: int) -> list[tuple[int, int, int, int]]:
        """For each axis: its stride among `axes`, its length, and its strides in the operands."""
        program = self.program
        own, left, right = map(
            program.strides_of, (axes, program.axes[step.left], program.axes[step.right])
        )
        walk = [(own[n], program.sizes[n], left.get(n, 0), right.get(n, 0)) for n in axes]
        return walk + [(1, 1, 0, 0)] * (rank - len(axes))

    def index(self, slots: Sequence[int]) -> np.ndarray:
        """Where the entries of equally large slots lie: (slots, entries)."""
        starts = np.array([self.starts[slot] for slot in slots], np.int32)
        return starts[:, None] + np.arange(self.program.entries[slots[0]], dtype=np.int32)
