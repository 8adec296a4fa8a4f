"""Run a plan on rows of evidence: fast on plain numbers, and again where those underflow."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..backends.arithmetic import log_sum_product, run, sum_product
from ..backends.kernels import Workspace
from ..backends.resources import Resources
from ..backends.threads import in_threads
from ..costs import COSTS
from ..program.program import Program
from .evidence import Evidence
from .plan import Plan, normalised, scaled_likelihoods

FLOAT64 = np.dtype("float64")
CACHED_BYTES = 3 << 20
"""A chunk's buffers should stay near the processor..."""
LEAST_ROWS = 32
SPILLED_BYTES = 256 << 20
"""...and it should have this many rows for long inner loops, while they fit in this much."""
KEPT_BYTES = 64 << 20
MOST_ROWS = 8192


class Answers(NamedTuple):
    probabilities: np.ndarray
    """(entries of the layout, rows)"""
    log_evidence: np.ndarray
    """In float64 whatever the precision, since rows may still be weighed by it."""

    @classmethod
    def empty(cls, entries: int, rows: int, dtype: np.dtype) -> "Answers":
        return cls(np.empty((entries, rows), dtype), np.empty(rows))

    def put(self, rows: slice | np.ndarray, answers: "Answers") -> None:
        self.probabilities[:, rows], self.log_evidence[rows] = answers


class Runner:
    """Takes a plan's steps one by one, with no preparation: right for a plan that runs once."""

    def __init__(self, plan: Plan, resources: Resources) -> None:
        self.plan, self.resources = plan, resources
        self.dtype = FLOAT64

    @cached_property
    def fitting_rows(self) -> int:
        """The rows that the memory limit allows at once."""
        program = self.plan.program
        free = self.resources.memory - 8 * program.fixed_memory
        return max(1, free // (self.dtype.itemsize * program.row_memory))

    def release(self) -> None:
        """Free what is held between calls."""

    def chunk_rows(self, rows: int) -> int:
        return 1

    def threads(self, rows: int) -> int:
        return 1

    def __call__(self, evidence: Evidence) -> Answers:
        rows = len(evidence)
        answers = Answers.empty(self.plan.layout.entries, rows, self.resources.dtype)
        size = self.chunk_rows(rows) if self.plan.batched else max(1, rows)
        doubtful: list[np.ndarray] = []

        def answer(start: int) -> None:
            chunk = slice(start, start + size)
            part = evidence[chunk] if size < rows else evidence
            soft, log_scale = scaled_likelihoods(part)
            with np.errstate(all="ignore"):
                totals = self.fill(part, soft, size, answers.probabilities[:, chunk])
                answers.log_evidence[chunk] = np.log(totals) + (log_scale + self._log_scale)
            if not totals.min() > self._floor and (soft or self.plan.least_total < self._floor):
                doubtful.append(
                    start + np.flatnonzero(~(np.resize(totals, len(part)) > self._floor))
                )

        if rows * self.plan.program.seconds < COSTS.thread:
            for start in range(0, rows, size):
                answer(start)
        else:
            in_threads(answer, range(0, rows, size), self.threads(rows))
        if doubtful:
            self._redo(evidence, np.sort(np.concatenate(doubtful)), answers)
        return answers

    @cached_property
    def _floor(self) -> float:
        return self.plan.floor(self.dtype) if self.resources.redo else -1.0

    @cached_property
    def _log_scale(self) -> float:
        return self.plan.scaled_tables[1]

    def fill(
        self, evidence: Evidence, soft: dict[int, np.ndarray], size: int, out: np.ndarray
    ) -> np.ndarray:
        """Write the probabilities of at most `size` rows into `out`, and return their totals."""
        inputs = self.plan.inputs(evidence, soft)
        totals, *stacks = self._stacks(run(self.plan.program, inputs, sum_product))
        _write(stacks, out)
        if not totals.any():  # Separate parts are answered apart, and only one may be impossible.
            out[...] = np.nan
        return totals[0]

    def _stacks(self, slots: Sequence[np.ndarray]) -> list[np.ndarray]:
        stacks = [np.array([slots[slot] for slot in group]) for group in self.plan.answered]
        return stacks if self.plan.batched else [stack[..., None] for stack in stacks]

    def _redo(self, evidence: Evidence, rows: np.ndarray, answers: Answers) -> None:
        """Answer rows whose totals were too small to trust: in float64, or else in logarithms."""
        redo = self._in_logarithms if self.dtype == FLOAT64 else self._in_float64
        most = max(LEAST_ROWS, SPILLED_BYTES // 8 // self.plan.program.row_memory)
        size = max(1, min(self.fitting_rows // 4, most, MOST_ROWS))
        for start in range(0, len(rows), size):
            chunk = rows[start : start + size]
            answers.put(chunk, redo(evidence[chunk]))

    @cached_property
    def _in_float64(self) -> "Runner":
        memory = self.resources.memory // 2
        return BatchRunner(self.plan, replace(self.resources, dtype=FLOAT64, memory=memory))

    def _in_logarithms(self, evidence: Evidence) -> Answers:
        plan = self.plan
        logs = run(plan.program, plan.log_inputs(evidence), log_sum_product, np.zeros)
        totals, *stacks = self._stacks(logs)
        answers = Answers.empty(plan.layout.entries, len(evidence), FLOAT64)
        flat = (stack.reshape(len(stack), -1, stack.shape[-1]) for stack in stacks)
        with np.errstate(invalid="ignore"):
            _write([np.exp(x - x.max(axis=1, keepdims=True)) for x in flat], answers.probabilities)
        answers.log_evidence[:] = totals[0]
        answers.probabilities[:, answers.log_evidence == -np.inf] = np.nan
        return answers


class BatchRunner(Runner):
    """Runs chunks of rows through NumPy calls that are bound once to reused buffers."""

    def __init__(self, plan: Plan, resources: Resources) -> None:
        super().__init__(plan, resources)
        self.dtype = resources.dtype
        self._idle: dict[int, list[Workspace]] = {}

    @cached_property
    def fixed(self) -> list[np.ndarray]:
        """The slots that no evidence touches, computed once."""
        program = self.plan.program
        inputs = self.plan.scaled_tables[0] + [None] * (program.ones.start - len(self.plan.factors))
        steps = [step for step in program.steps if not program.varies[step.out]]
        with np.errstate(all="ignore"):
            return run(program, inputs, sum_product, steps=steps, keep=True)

    def preferred_rows(self, threaded: bool) -> int:
        return cached_rows(
            self.plan.program, self.dtype, COSTS.threaded_step if threaded else COSTS.step
        )

    def largest_chunk(self, threads: int) -> int:
        return min(
            self.preferred_rows(threads > 1),
            1 << int(math.log2(max(1, self.fitting_rows // threads))),
        )

    def chunk_rows(self, rows: int) -> int:
        """One of few sizes, since each has its own workspace.

        A small batch is padded to where the work first outweighs the calls.
        """
        if rows == 1:
            return 1
        program, threads = self.plan.program, self.threads(rows)
        shares = max(
            -(-rows // threads), int(COSTS.bound_call * len(program.row_steps) / program.seconds)
        )
        return min(self.largest_chunk(threads), 1 << (shares - 1).bit_length())

    def threads(self, rows: int) -> int:
        program = self.plan.program
        seconds = max(COSTS.thread, COSTS.threaded_step * len(program.row_steps) / 2)
        worthwhile = int(rows * program.seconds / seconds)
        return max(1, min(self.resources.threads, self.fitting_rows, worthwhile))

    def fill(
        self, evidence: Evidence, soft: dict[int, np.ndarray], size: int, out: np.ndarray
    ) -> np.ndarray:
        plan, rows = self.plan, len(evidence)
        workspace = self._workspace(size)
        codes = np.asarray(evidence.codes.T, plan.code_dtype, order="C")
        for feed, stack in zip(
            workspace.feeds, plan.feed(plan.scaled_tables[0], codes, soft), strict=True
        ):
            feed[..., :rows] = stack
        workspace.run()
        totals, *stacks = workspace.answers
        _write(stacks if rows == size else [stack[..., :rows] for stack in stacks], out)
        totals = totals[0, :rows].astype(FLOAT64)
        self._idle.setdefault(size, []).append(workspace)
        return totals

    def release(self) -> None:
        """Free the buffers between calls, unless they are small."""
        program = self.plan.program
        rows = sum(size * len(idle) for size, idle in list(self._idle.items()))
        if 8 * (rows * program.row_memory + program.fixed_memory) > min(
            KEPT_BYTES, self.resources.memory / 16
        ):
            self._idle = {}
            vars(self).pop("fixed", None)

    def _workspace(self, size: int) -> Workspace:
        try:
            return self._idle[size].pop()
        except (KeyError, IndexError):
            # Idle workspaces of other sizes are kept only while all are small.
            held = sum(rows * len(idle) for rows, idle in list(self._idle.items()))
            threads = self.resources.threads
            if held + size * threads > min(
                self.fitting_rows, 2 * threads * self.largest_chunk(threads) + 4
            ):
                self._idle = {}
            plan = self.plan
            return Workspace(plan.program, self.fixed, plan.fed, plan.answered, size, self.dtype)


def cached_rows(program: Program, dtype: np.dtype, step_seconds: float) -> int:
    """The rows in a chunk that suits a processor's caches: a power of two."""
    row_bytes = dtype.itemsize * program.row_memory
    wanted = max(
        CACHED_BYTES / row_bytes,
        min(
            max(LEAST_ROWS, step_seconds * len(program.row_steps) / program.seconds),
            SPILLED_BYTES / row_bytes,
        ),
    )
    return 1 << int(math.log2(max(1, min(wanted, MOST_ROWS))))


def _write(stacks: Sequence[np.ndarray], out: np.ndarray) -> None:
    start = 0
    for stack in stacks:
        probabilities = normalised(stack)
        out[start : (start := start + len(probabilities))] = probabilities
