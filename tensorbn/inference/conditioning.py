"""Keep a query within its memory limit, by answering once for each state of a few nodes."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from ..backends.resources import Resources
from ..errors import TooLargeError, byte_size
from ..model.base import DirectedModel
from .evidence import UNOBSERVED, Evidence
from .plan import Plan
from .runners import FLOAT64, Answers, Runner

MOST_MULTIPLIES = 2e12
MOST_ASSIGNMENTS = 1 << 16
"""Past this work for one row, or this many passes, a query is refused and not sliced."""
ASSIGNMENTS_AT_ONCE = 64


def needed_memory(plan: Plan) -> int:
    """The bytes that one row needs. Any row may have to be redone in float64."""
    return FLOAT64.itemsize * (plan.program.row_memory + plan.program.fixed_memory)


def fits(plan: Plan, resources: Resources) -> bool:
    # Most plans are so far below the limit that a rough count settles it.
    return (
        64 * sum(plan.program.entries) <= resources.memory
        or needed_memory(plan) <= resources.memory
    )


def too_large(plan: Plan, resources: Resources, needed: int = 0) -> TooLargeError:
    size = byte_size(min(needed or needed_memory(plan), 1e300))
    sampling = " or method='sampling'" if isinstance(plan.model, DirectedModel) else ""
    return TooLargeError(
        f"exact inference has width {plan.program.width} here and would need {size} for one "
        f"case, against a memory_limit of {byte_size(resources.memory)}. Ask for fewer targets or "
        f"observed nodes, raise the limit, or have infer approximate with method='loopy'{sampling}"
    )


class Conditioned:
    """P(target, e) = Σ P(target, e, c) over the assignments c of a cut, which are sliced away."""

    def __init__(
        self, plan: Plan, resources: Resources, runner: Callable[[Plan, Resources], Runner]
    ) -> None:
        self.plan, self.resources = plan, resources
        self.cut: list[int] = []
        self._assignments = 1
        sliced = plan
        while not fits(sliced, resources):
            if (node := _heaviest_node(sliced)) is None:
                raise too_large(plan, resources)
            self._assignments *= plan.model.sizes[node]
            multiplies = self._assignments * sliced.program.multiplies
            if self._assignments > MOST_ASSIGNMENTS or multiplies > MOST_MULTIPLIES:
                raise too_large(plan, resources)
            self.cut.append(node)
            sliced = self._sliced()
        self._runner = runner(sliced, resources)

    def release(self) -> None:
        self._runner.release()

    def _sliced(self) -> Plan:
        plan = self.plan
        columns = list(dict.fromkeys([*plan.columns, *self.cut]))
        masked = dict.fromkeys([*(node for nodes in plan.masked for node in nodes), *self.cut])
        rows = plan.rows * self._assignments // 16 + 1
        return Plan(plan.model, plan.layout, columns, masked, {*plan.sliced, *self.cut}, rows=rows)

    def __call__(self, evidence: Evidence) -> Answers:
        answers = Answers.empty(self.plan.layout.entries, len(evidence), self.resources.dtype)
        for row in range(len(evidence)):
            answers.put(slice(row, row + 1), self._one_row(evidence, row))
        return answers

    def _one_row(self, evidence: Evidence, row: int) -> Answers:
        columns, sizes = self._runner.plan.columns, self.plan.model.sizes
        codes = np.full(len(columns), UNOBSERVED)
        codes[: len(self.plan.columns)] = evidence.codes[row]
        free = [at for at in map(columns.index, self.cut) if codes[at] == UNOBSERVED]
        shape = [sizes[columns[column]] for column in free]
        mixed, log_total = np.zeros(self.plan.layout.entries), -np.inf
        for start in range(0, math.prod(shape), ASSIGNMENTS_AT_ONCE):
            assignments = np.arange(start, min(start + ASSIGNMENTS_AT_ONCE, math.prod(shape)))
            block = np.tile(codes, (len(assignments), 1))
            if free:
                block[:, free] = np.transpose(np.unravel_index(assignments, shape))
            soft = evidence[np.full(len(block), row)].likelihoods
            probabilities, logs = self._runner(Evidence(block, soft))
            if (possible := logs > -np.inf).any():
                before = log_total
                log_total = float(np.logaddexp(before, np.logaddexp.reduce(logs)))
                mixed *= np.exp(before - log_total)
                mixed += probabilities[:, possible] @ np.exp(logs[possible] - log_total)
        return Answers(np.where(log_total > -np.inf, mixed, np.nan)[:, None], np.array([log_total]))


def _heaviest_node(plan: Plan) -> int | None:
    """The node whose slicing would free the most memory."""
    program, freed = plan.program, Counter[int]()
    for axes, entries in zip(program.axes, program.entries, strict=True):
        for node in axes:
            if len(axes) > 1 and node not in plan.sliced:
                freed[node] += entries - entries // program.sizes[node]
    return max(freed, key=freed.__getitem__, default=None)
