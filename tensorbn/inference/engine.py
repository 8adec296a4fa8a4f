"""Exact inference on discrete models: plan once, call often."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..backends.arithmetic import Array
from ..errors import ArgumentError, ImpossibleEvidenceError, byte_size, listing
from ..model.base import DirectedModel, DiscreteModel
from .conditioning import Conditioned, needed_memory
from .evidence import UNOBSERVED, Encoder, Evidence
from .plan import Plan
from .posterior import Layout, Posterior, Target
from .resources import Resources, check_result_fits
from .runners import Answers, BatchRunner, Runner

COMPILED_ROWS = 4096
"""`compile` searches for a plan as hard as this many rows would repay."""
REPLANNED_GROWTH = 30
"""A batch this many times larger than a plan was made for is worth a longer search."""
PLANNING_SECONDS = 1.2e-4
"""What planning and binding cost for each table."""
SINGLE_ROW_PENALTY = 2.0
"""How much longer a step takes without a long axis of rows."""
SETTLED_SHARE = 0.15
"""A batch gets its own plan if this share of its columns is observed always, or never."""
KEPT_PLANS = 8

Pattern = tuple[tuple[int, ...], tuple[int, ...], bool]
"""The masked nodes of a plan, the sliced ones, and whether it serves batches."""


class Engine:
    """A compiled query. Call it with evidence; it is thread-safe and picklable.

    It holds a general plan that serves every pattern of evidence. Where the costs show that a
    batch, or even each row, is better served by a plan of its own, it makes that too.
    """

    def __init__(
        self, model: DiscreteModel, targets: Any, observed: Any, resources: Resources
    ) -> None:
        self.model, self._resources = model, resources
        self._layout = Layout.of(model, targets)
        nodes = range(len(model)) if observed is None else model.positions(observed, "observed")
        self._encoder = Encoder(model, nodes)
        self._general: Pattern = self._encoder.observed, (), True
        self._plans: dict[Pattern, Plan] = {}
        self._runners: dict[Plan, Callable[[Evidence], Answers]] = {}
        self._used = False

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(self._layout.places)

    @property
    def observed(self) -> tuple[str, ...]:
        """The nodes that may carry evidence: the columns of an integer array."""
        return tuple(self.model.names[node] for node in self._encoder.observed)

    def prepare(self) -> "Engine":
        """Make the general plan now, and refuse it if it cannot fit in memory."""
        self._runner(self._plan(self._general, COMPILED_ROWS))
        self._used = True
        return self

    def encode(self, cases: Any) -> np.ndarray:
        """Cases as an integer array (rows, observed), or one row for one case."""
        evidence = self._encoder(cases)
        if evidence.likelihoods:
            raise ArgumentError(
                "an integer array cannot hold a Likelihood: pass the mapping itself"
            )
        codes = evidence.codes.astype(np.result_type(evidence.codes.dtype, np.int32), copy=False)
        return codes[0] if evidence.single else codes

    def __call__(self, cases: Any = None) -> Posterior:
        """The posteriors given a mapping (one case), a DataFrame or an integer array."""
        evidence = self._encoder(cases)
        probabilities, log_evidence = self.answer(evidence)
        if not evidence.single:
            return Posterior(self._layout, probabilities.T, log_evidence, evidence.index)
        if log_evidence[0] == -math.inf:
            raise impossible(self.model, self._encoder.observed, evidence)
        return Posterior(self._layout, probabilities[:, 0], log_evidence[0])

    def answer(self, evidence: Evidence) -> Answers:
        """Run checked evidence by the cheapest plan."""
        rows, dtype = len(evidence), self._resources.dtype
        size = rows * self._layout.entries * dtype.itemsize
        check_result_fits(size, "the posteriors", "ask for fewer targets, or send fewer rows")
        if not rows:
            return Answers.empty(self._layout.entries, 0, dtype)
        used, self._used = self._used, True
        if self._resources.backend == "jax":
            plan = self._plan(self._general, rows)
            if needed_memory(plan) > self._resources.memory:
                plan = self._batch_plan(evidence)
            return self._runner(plan)(evidence)
        if rows == 1 and not used:
            return self._runner(self._case_plan(evidence))(evidence)
        plan = self._plan(self._general, rows)
        planning = PLANNING_SECONDS * len(plan.factors)
        if rows > 1 and rows * plan.program.seconds > 4 * planning:
            plan = min(plan, self._batch_plan(evidence), key=lambda plan: plan.program.seconds)
        if plan.program.seconds * (1 + SINGLE_ROW_PENALTY / rows) < planning:
            return self._runner(plan)(evidence)
        return self._case_by_case(evidence, plan)

    def _case_by_case(self, evidence: Evidence, shared: Plan) -> Answers:
        """Give each row a plan without its observed nodes, where that beats the shared plan."""
        answers = Answers.empty(self._layout.entries, len(evidence), self._resources.dtype)
        left = []
        for row in range(len(evidence)):
            case = evidence[row : row + 1]
            plan = self._case_plan(case)
            if len(evidence) == 1 or plan.program.seconds < shared.program.seconds:
                answers.put(slice(row, row + 1), self._runner(plan)(case))
            else:
                left.append(row)
        if left:
            answers.put(np.array(left), self._runner(shared)(evidence[np.array(left)]))
        return answers

    def _pattern(self, evidence: Evidence, batched: bool) -> Pattern:
        nodes = np.array(self._encoder.observed, int)
        ever = nodes[evidence.codes.max(axis=0) != UNOBSERVED].tolist()
        always = nodes[evidence.codes.min(axis=0) != UNOBSERVED].tolist()
        return tuple(dict.fromkeys([*ever, *sorted(evidence.likelihoods)])), tuple(always), batched

    def _case_plan(self, case: Evidence) -> Plan:
        return self._plan(self._pattern(case, batched=False), 1)

    def _batch_plan(self, evidence: Evidence) -> Plan:
        """A plan that leaves out the columns never observed, and slices those always observed."""
        pattern = self._general
        # A glance at the first rows rules most batches out.
        for rows in (evidence[:256], evidence):
            masked, sliced, _ = pattern = self._pattern(rows, batched=True)
            if len(masked) - len(sliced) > (1 - SETTLED_SHARE) * len(self._general[0]):
                return self._plan(self._general, len(evidence))
        return self._plan(pattern, len(evidence))

    def _plan(self, pattern: Pattern, rows: int) -> Plan:
        plan = self._plans.get(pattern)
        if plan is None or rows > REPLANNED_GROWTH * plan.rows:
            masked, sliced, batched = pattern
            plan = Plan(
                self.model,
                self._layout,
                self._encoder.observed,
                masked,
                sliced,
                rows=rows,
                batched=batched,
                shallow=self._resources.backend == "jax",
            )
            # Other threads may be reading the dictionaries, so they are replaced, not changed.
            recent = dict(list(self._plans.items())[-KEPT_PLANS:])
            general = {key: kept for key, kept in self._plans.items() if key == self._general}
            self._plans = general | recent | {pattern: plan}
            alive = set(self._plans.values())
            self._runners = {kept: run for kept, run in self._runners.items() if kept in alive}
        return plan

    def _runner(self, plan: Plan) -> Callable[[Evidence], Answers]:
        runner = self._runners.get(plan)
        if runner is None:
            if needed_memory(plan) > self._resources.memory:
                runner = Conditioned(plan, self._resources, _runner_for)
            else:
                runner = _runner_for(plan, self._resources)
            self._runners = self._runners | {plan: runner}
        return runner

    @property
    def params(self) -> dict[str, np.ndarray]:
        """Each node's table by its name; for a Markov network, each factor's as "factor 0"..."""
        factors = self.model.factors
        directed = isinstance(self.model, DirectedModel)
        names = self.model.names if directed else [f"factor {i}" for i in range(len(factors))]
        tables = (factor.table.astype(self._resources.dtype, copy=False) for factor in factors)
        return dict(zip(names, tables, strict=True))

    def apply(
        self,
        params: Mapping[str, Array],
        codes: Array | None = None,
        likelihoods: Mapping[str, Array] | None = None,
    ) -> Posterior:
        """Inference as a pure JAX function, for `jit`, `vmap`, `grad`, `scan` and sharding.

        It computes in the precision of its arguments. A row that is impossible, or has a state
        index out of range, is flagged.
        """
        return self._pure(params, codes, likelihoods or {})

    @cached_property
    def _pure(self) -> Callable[..., Posterior]:
        from .pure import Pure

        plan = self._plan(self._general, COMPILED_ROWS)
        return Pure(plan, self._encoder, list(self.params), self._resources)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_pure"}
        return state | {"_runners": {}}

    @property
    def cost(self) -> dict[str, int]:
        """The general plan's width and steps, and its multiply-adds and bytes for each row."""
        program = self._plan(self._general, 1).program
        return {
            "width": program.width,
            "steps": len(program.row_steps),
            "multiply_adds": program.multiplies,
            "bytes": program.row_memory * self._resources.dtype.itemsize,
        }

    def __repr__(self) -> str:
        cost, resources = self.cost, self._resources
        return (
            f"<Engine on {resources.backend} in {resources.dtype}: {len(self.targets)} targets, "
            f"{len(self.observed)} observed; width {cost['width']}, {cost['steps']:,} steps, "
            f"{cost['multiply_adds']:,} multiply-adds and {byte_size(cost['bytes'])} per row>"
        )


def _runner_for(plan: Plan, resources: Resources) -> Runner:
    if not plan.batched:
        return Runner(plan, resources)
    if resources.backend == "numpy":
        return BatchRunner(plan, resources)
    from .device import DeviceRunner

    return DeviceRunner(plan, resources)


def impossible(
    model: DiscreteModel, observed: tuple[int, ...], case: Evidence
) -> ImpossibleEvidenceError:
    """The error for one case of probability zero."""
    findings = [
        f"{model.names[node]}={model.nodes[node].states[code]}"
        for node, code in zip(observed, case.codes[0].tolist(), strict=True)
        if code != UNOBSERVED
    ] + [f"a likelihood on {model.names[node]}" for node in case.likelihoods]
    if not findings:
        return ImpossibleEvidenceError("the factors multiply to zero for every assignment")
    return ImpossibleEvidenceError(f"the evidence is impossible in this model: {listing(findings)}")
