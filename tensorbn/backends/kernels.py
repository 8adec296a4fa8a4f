"""Turn a program into a flat list of NumPy calls on preallocated buffers.

Every decision is taken here, once per chunk size: the kernel of each step, the order of each
tensor's axes in memory, and the views that feed the kernel. Running a chunk is then one loop.
"""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from ..program.costs import einsum_seconds, matmul_seconds
from ..program.program import Axes, Program, Step

ROWS = (-1,)
"""The axis of the rows, as a group of axes."""

LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
LOOPED_MATMUL = 1024
"""Multiply-adds from which a call per matrix is cheaper than a copy into one large matrix."""


class Kernel(Enum):
    PRODUCT = auto()
    """A broadcast product: nothing is summed."""
    TABLE = auto()
    """A fixed matrix times a matrix with the rows as its columns."""
    EINSUM = auto()
    """Both operands vary; the rows are the inner loop."""
    MATMUL = auto()
    """Both operands vary and are large; each row has its own matrix products."""


class Workspace:
    """Buffers for `rows` rows, and the calls that fill them. One thread uses it at a time.

    `feeds` and `answers` have one array (slots, *shape, rows) for each group of slots.
    """

    def __init__(
        self,
        program: Program,
        fixed: Sequence[np.ndarray],
        fed: Sequence[Sequence[int]],
        answered: Sequence[Sequence[int]],
        rows: int,
        dtype: np.dtype,
    ) -> None:
        self.program, self.fixed, self.rows, self.dtype = program, fixed, rows, dtype
        self.calls: list[Callable[[], Any]] = []
        self._tensors: dict[int, tuple[np.ndarray, Axes]] = {}
        self._memory: dict[int | str, np.ndarray] = {}
        self.feeds = [self._stack(slots) for slots in fed]
        self.answers = [self._stack(slots) for slots in answered]
        steps = [self._fixed_first(step) for step in program.row_steps]
        kernels = [self._kernel(step) for step in steps]
        self._scratch = max(program.entries[slot] for step in steps for slot in step[:3]) * rows
        # A tensor is laid out as its first reader likes it.
        layouts: dict[int, Axes] = {}
        for step, kernel in zip(reversed(steps), reversed(kernels), strict=True):
            layouts[step.left], layouts[step.right] = self._layouts(step, kernel)
        for step, kernel in zip(steps, kernels, strict=True):
            if step.out not in self._tensors:
                self._allocate(step.out, layouts[step.out])
            self._bind(step, kernel)

    def run(self) -> None:
        for call in self.calls:
            call()

    def _size(self, axes: Axes) -> int:
        return math.prod(self._shape(axes))

    def _shape(self, axes: Axes) -> list[int]:
        return [self.program.sizes[node] if node >= 0 else self.rows for node in axes]

    def _stack(self, slots: Sequence[int]) -> np.ndarray:
        stack = np.zeros((len(slots), *self.program.shape(slots[0]), self.rows), self.dtype)
        for slot, tensor in zip(slots, stack, strict=True):
            self._tensors[slot] = tensor, self.program.axes[slot] + ROWS
        return stack

    def _allocate(self, slot: int, layout: Axes) -> None:
        buffer = self.program.buffers[slot]
        if buffer not in self._memory:
            self._memory[buffer] = np.empty(self._size(layout), self.dtype)
        self._tensors[slot] = self._memory[buffer].reshape(self._shape(layout)), layout

    def _fixed_first(self, step: Step) -> Step:
        """The step with its fixed operand on the left, and each group of nodes sorted."""
        left, right, out, *groups = step
        shared, left_only, right_only, summed = (tuple(sorted(group)) for group in groups)
        if self.program.varies[right]:
            return Step(left, right, out, shared, left_only, right_only, summed)
        return Step(right, left, out, shared, right_only, left_only, summed)

    def _kernel(self, step: Step) -> Kernel:
        if not step.summed:
            return Kernel.PRODUCT
        if not self.program.varies[step.left]:
            return Kernel.TABLE
        left, right, out = (self.program.entries[slot] for slot in step[:3])
        multiplies = out * self._size(step.summed)
        by_matmul = matmul_seconds(left, right, out, multiplies)
        return Kernel.MATMUL if by_matmul < einsum_seconds(multiplies, self.rows) else Kernel.EINSUM

    def _layouts(self, step: Step, kernel: Kernel) -> tuple[Axes, Axes]:
        left = step.shared + step.left_only + step.summed
        right = step.shared + step.summed + step.right_only
        return (
            (ROWS + left, ROWS + right) if kernel is Kernel.MATMUL else (left + ROWS, right + ROWS)
        )

    def _bind(self, step: Step, kernel: Kernel) -> None:
        left, right, out, shared, left_only, right_only, summed = step
        each_shared = [(node,) for node in shared]
        if kernel is Kernel.MATMUL:
            loops = [ROWS, *each_shared]
            first = self._read(left, [*loops, left_only, summed], "left")
            second = self._read(right, [*loops, summed, right_only], "right")
            self._matmul(first, second, out, [*loops, left_only, right_only])
        elif kernel is Kernel.TABLE:
            loops, columns = each_shared, right_only + ROWS
            if self._size(left_only + summed + ROWS) >= LOOPED_MATMUL and (
                self._matrices(right, [*loops, summed, columns]) is None
                or self._matrices(out, [*loops, left_only, columns]) is None
            ):
                loops, columns = loops + [(node,) for node in right_only], ROWS
            table = self._table(left, [*loops, left_only, summed])
            operand = self._read(right, [*loops, summed, columns], "right")
            self._matmul(table, operand, out, [*loops, left_only, columns])
        elif kernel is Kernel.PRODUCT:
            target, layout = self._tensors[out]
            groups = [(node,) for node in layout]
            operands = [
                self._view(slot, groups) if self.program.varies[slot] else self._table(slot, groups)
                for slot in (left, right)
            ]
            self.calls.append(partial(np.multiply, *operands, target))
        else:
            nodes = shared + left_only + right_only + summed + ROWS
            letters = dict(zip(nodes, LETTERS, strict=False))
            tensors, layouts = zip(*(self._tensors[slot] for slot in step[:3]), strict=True)
            spec = "{},{}->{}".format(*("".join(map(letters.__getitem__, x)) for x in layouts))
            self.calls.append(partial(np.einsum, spec, *tensors[:2], out=tensors[2]))

    def _matmul(self, left: np.ndarray, right: np.ndarray, out: int, groups: list[Axes]) -> None:
        direct = self._matrices(out, groups)
        target = self._temporary("out", groups) if direct is None else direct
        is_plain = target.ndim == 2 and target.flags.c_contiguous
        self.calls.append(
            partial(left.dot, right, target)
            if is_plain
            else partial(np.matmul, left, right, target)
        )
        if direct is None:
            spread = self._spread(out, groups)
            self.calls.append(partial(np.copyto, spread, target.reshape(spread.shape)))

    def _spread(self, slot: int, groups: Sequence[Axes]) -> np.ndarray:
        """The slot's tensor with its axes in the order of `groups`."""
        tensor, layout = self._tensors.get(slot) or (self.fixed[slot], self.program.axes[slot])
        return tensor.transpose([layout.index(n) for group in groups for n in group if n in layout])

    def _fused_shape(self, slot: int, groups: Sequence[Axes]) -> list[int]:
        """One length for each group; 1 where the slot lacks its nodes."""
        held = self.program.axes[slot] + ROWS * self.program.varies[slot]
        return [self._size(group) if group and group[0] in held else 1 for group in groups]

    def _table(self, slot: int, groups: Sequence[Axes]) -> np.ndarray:
        spread = np.asarray(self._spread(slot, groups), self.dtype, order="C")
        return spread.reshape(self._fused_shape(slot, groups))

    def _view(self, slot: int, groups: Sequence[Axes]) -> np.ndarray:
        return self._spread(slot, groups).reshape(self._fused_shape(slot, groups), copy=False)

    def _matrices(self, slot: int, groups: Sequence[Axes]) -> np.ndarray | None:
        """The slot as matrices that BLAS can use where they lie, if its layout allows."""
        try:
            view = self._view(slot, groups)
        except ValueError:
            return None
        strides = [s for s, n in zip(view.strides[-2:], view.shape[-2:], strict=True) if n > 1]
        return view if not strides or view.itemsize in strides else None

    def _read(self, slot: int, groups: Sequence[Axes], scratch: str) -> np.ndarray:
        """The slot as matrices, copied first if need be."""
        if (view := self._matrices(slot, groups)) is not None:
            return view
        spread, copy = self._spread(slot, groups), self._temporary(scratch, groups)
        self.calls.append(partial(np.copyto, copy.reshape(spread.shape), spread))
        return copy

    def _temporary(self, scratch: str, groups: Sequence[Axes]) -> np.ndarray:
        if scratch not in self._memory:
            self._memory[scratch] = np.empty(self._scratch, self.dtype)
        shape = [self._size(group) for group in groups]
        return self._memory[scratch][: math.prod(shape)].reshape(shape)
