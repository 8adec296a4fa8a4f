"""Choose by cost between one plan for all evidence, one for a batch, and one for each row."""

from collections.abc import Callable, Iterator

import numpy as np

from ..backends.resources import Resources
from ..costs import COSTS
from .conditioning import fits
from .evidence import UNOBSERVED, Evidence
from .plan import Plan

REPLANNED_GROWTH = 30
"""A batch this many times larger than a plan was made for is worth a longer search."""
SETTLED_SHARE = 0.15
"""A batch gets its own plan if this share of its columns is observed always, or never."""
GLANCED_ROWS = 256
MANY_FACTORS = 500
KEPT_PLANS = 8

EVERY_ROW = slice(None)

Pattern = tuple[tuple[int, ...], tuple[int, ...], bool]
"""The masked nodes of a plan, the sliced ones, and whether it serves batches."""


class Strategy:
    """The plans of one query. `build` takes what `Plan` takes after its columns."""

    def __init__(
        self, build: Callable[..., Plan], columns: tuple[int, ...], resources: Resources
    ) -> None:
        self._build, self._columns, self._resources = build, columns, resources
        self._general: Pattern = columns, (), True
        self._plans: dict[Pattern, Plan] = {}

    def general(self, rows: int = 1) -> Plan:
        """The plan that masks every column, and so serves every pattern of evidence."""
        return self._plan(self._general, rows)

    def fitted(self, evidence: Evidence, rows: int = 0) -> Plan:
        """A plan that leaves out the columns never observed, and slices those always observed."""
        batched = len(evidence) > 1 or self._resources.backend == "jax"
        return self._plan(self._pattern(evidence, batched), rows or len(evidence))

    def split(self, evidence: Evidence) -> Iterator[tuple[Plan, slice | np.ndarray]]:
        """The cheapest plans for the evidence, each with the rows that it takes."""
        rows = len(evidence)
        if self._resources.backend == "jax":
            # Every new plan would be compiled, so the general one serves whenever it can.
            plan = self.general(rows)
            yield plan if fits(plan, self._resources) else self.fitted(evidence), EVERY_ROW
            return
        if rows == 1 and self._general not in self._plans:
            # The general plan waits for a second case: another one, if planning takes long.
            own = self._plans.get(self._pattern(evidence, batched=False))
            if not self._plans or (own and len(own.factors) > MANY_FACTORS):
                yield self.fitted(evidence), EVERY_ROW
                return
        # One row does not repay a search for a plan that it may not use.
        plan = self.general(rows if rows > 1 else 0)
        planning = COSTS.planned_table * len(plan.factors)
        if rows > 1 and rows * plan.program.seconds > 20 * planning and self._is_settled(evidence):
            plan = min(plan, self.fitted(evidence), key=lambda plan: plan.seconds)
        if plan.seconds * (1 + COSTS.single_row_penalty / rows) < 2 * planning:
            yield plan, EVERY_ROW
            return
        left = []
        for row in range(rows):
            own = self.fitted(evidence[row : row + 1])
            if rows == 1 or own.seconds < plan.seconds:
                yield own, slice(row, row + 1)
            else:
                left.append(row)
        if left:
            yield plan, np.array(left)

    def _is_settled(self, evidence: Evidence) -> bool:
        patterns = (self._pattern(part, True) for part in (evidence[:GLANCED_ROWS], evidence))
        most = (1 - SETTLED_SHARE) * len(self._columns)
        return all(len(masked) - len(sliced) <= most for masked, sliced, _ in patterns)

    def _pattern(self, evidence: Evidence, batched: bool) -> Pattern:
        nodes = np.array(self._columns, int)
        ever = nodes[evidence.codes.max(axis=0) != UNOBSERVED].tolist()
        always = nodes[evidence.codes.min(axis=0) != UNOBSERVED].tolist()
        return tuple(dict.fromkeys([*ever, *sorted(evidence.likelihoods)])), tuple(always), batched

    def _plan(self, pattern: Pattern, rows: int) -> Plan:
        plan = self._plans.get(pattern)
        if plan is None or rows > REPLANNED_GROWTH * plan.rows:
            masked, sliced, batched = pattern
            shallow = self._resources.backend == "jax"
            plan = self._build(masked, sliced, rows=rows, batched=batched, shallow=shallow)
            # Other threads may be reading the dictionary, so it is replaced and not changed.
            kept = list(self._plans.items())
            kept = [item for item in kept if item[0] == self._general] + kept[-KEPT_PLANS:]
            self._plans = dict(kept) | {pattern: plan}
        return plan
