"""Loopy belief propagation: pass Pearl's messages until they settle, loops or not."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...backends.arithmetic import Array, logarithm
from ...backends.chunks import in_chunks
from ...backends.portable import compiled, placed
from ...backends.resources import Resources
from ...model.base import DirectedModel, DiscreteModel, Factor
from ..evidence import Evidence
from ..plan import rescaled
from ..posterior import Posterior
from .engine import Approximation
from .messages import FactorGraph, conclude, factor_graph, sweep

UNDAMPED_SWEEPS = 10
"""Damping only slows the first sweeps, which spread the evidence; it is there for oscillations."""
LEAST_ROWS = 16
"""Fewer rows than this make inner loops too short."""
PORT_COPIES = 10
TABLE_COPIES = 4
"""The arrays that a sweep holds at once for each row, in the size of the ports and of a stack."""


@dataclass(frozen=True, eq=False, repr=False)
class LoopyPosterior(Posterior):
    """Approximate posteriors, with Bethe's estimate as `log_evidence`."""

    converged: Any = True
    """For each row, whether its messages settled within the iterations allowed."""


class LoopyEngine(Approximation[LoopyPosterior]):
    """Loopy belief propagation. Each row stops by itself, so its batch does not matter."""

    result, diagnostic = LoopyPosterior, np.dtype(bool)

    def __init__(
        self,
        model: DiscreteModel,
        targets: Any,
        observed: Any,
        resources: Resources,
        iterations: int,
        damping: float,
    ) -> None:
        super().__init__(model, targets, observed, resources)
        self.iterations, self.damping = iterations, damping
        self._graph: FactorGraph | None = None
        if has_loop(model.scopes[index] for index in self._relevant):
            self._graph = factor_graph(self._split_factors(), self._starts)
            self._place_targets()

    def _split_factors(self) -> list[Factor]:
        """The factors that send messages. The others, and all scales, go into constants."""
        self._log_priors, self._log_scale = np.zeros((self._starts[-1], 1)), 0.0
        if isinstance(self.model, DirectedModel):
            for barren in set(range(len(self.model))).difference(self._relevant):
                self._log_scale -= math.log(self.model.sizes[barren])
        senders = []
        for scope, table in map(self.model.factors.__getitem__, self._relevant):
            if len(scope) > 1:
                table, log_peak = rescaled(table)
                senders.append(Factor(scope, table))
                self._log_scale += log_peak
            elif scope:
                self._log_priors[self._states(scope[0]), 0] += logarithm(table)
            else:
                self._log_scale += logarithm(table)
        return senders

    def _place_targets(self) -> None:
        """Find the state behind each probability of the layout. Joints are filled in later."""
        self._shown = np.zeros(self._layout.entries, int)
        self._joints = []
        for nodes, (span, _) in zip(self._layout.nodes, self._layout.places.values(), strict=True):
            if len(nodes) > 1:
                self._joints.append((nodes, span))
            else:
                self._shown[span] = self._states(nodes[0])

    def _fill(self, evidence: Evidence, outputs: list[np.ndarray]) -> None:
        if self._graph is None:
            # Without loops the messages are final after one pass in and one pass out, which is
            # the exact engine's program. Sweeps would take as many passes as the longest path.
            outputs[0][:], outputs[1][:] = self._exact.answer(evidence)
            outputs[2][:] = True
            return
        graph = placed(self._graph, self._resources)

        def answer(rows: np.ndarray) -> tuple[np.ndarray, ...]:
            local = self._log_likelihoods(evidence[rows]) + self._log_priors
            beliefs, log_total, converged = self._propagate(graph, local)
            probabilities = beliefs[self._shown]
            for nodes, span in self._joints:
                probabilities[span], all_converged = self._joint(graph, local, nodes)
                converged &= all_converged
            log_total = log_total + self._log_scale
            return np.where(log_total > -np.inf, probabilities, np.nan), log_total, converged

        largest = max(stack.size for stack in graph.plain + graph.logged)
        ports = len(graph.states) + len(graph.owners)
        numbers = PORT_COPIES * ports + TABLE_COPIES * largest + 3 * self._layout.entries
        in_chunks(answer, outputs, 8 * numbers, self._resources, LEAST_ROWS)

    def _propagate(self, graph: FactorGraph, local: np.ndarray) -> tuple[np.ndarray, ...]:
        """The beliefs (states, rows), the logarithm of each total, and which rows converged."""
        rows = local.shape[1]
        start = local, np.zeros((len(graph.states), rows)), np.ones(rows, bool)
        local, messages, moving = placed(start, self._resources)
        messages, moving = self._settle(graph, 0, local, messages, moving)
        beliefs, log_total = compiled(conclude, self._resources)(graph, local, messages)
        return np.asarray(beliefs), np.asarray(log_total), ~np.asarray(moving)

    def _settle(
        self, graph: FactorGraph, done: int, local: Array, messages: Array, moving: Array
    ) -> tuple[Array, Array]:
        """Go on from `done` sweeps. Returns the last messages, and the rows in which they move."""
        step = compiled(sweep, self._resources)
        for number in range(done, self.iterations):
            damping = 0.0 if number < UNDAMPED_SWEEPS else self.damping
            messages, moving = step(graph, local, messages, moving, damping)
            (rows,) = np.asarray(moving).nonzero()
            if not len(rows):
                break
            # NumPy goes on with the slow rows alone. JAX would have to compile again.
            if isinstance(messages, np.ndarray) and 2 * len(rows) <= len(moving):
                slow = (array.take(rows, axis=-1) for array in (local, messages, moving))
                messages[:, rows], moving[rows] = self._settle(graph, number + 1, *slow)
                break
        return messages, moving

    def _joint(
        self, graph: FactorGraph, local: np.ndarray, nodes: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """P(a, b | e) ∝ P(a, e) · P(b | a, e), with a run for each assignment a of all but one."""
        *others, last = nodes
        logs, converged = [], np.ones(local.shape[1], bool)
        for assignment in np.ndindex(*(self.model.sizes[node] for node in others)):
            clamped = local.copy()
            for node, state in zip(others, assignment, strict=True):
                clamped[np.delete(self._states(node), state)] = -np.inf
            beliefs, log_total, settled = self._propagate(graph, clamped)
            logs.append(np.log(np.nan_to_num(beliefs[self._states(last)])) + log_total)
            converged &= settled
        joint = np.concatenate(logs)
        joint = np.exp(joint - joint.max(axis=0))
        return joint / joint.sum(axis=0), converged

    def __repr__(self) -> str:
        return self._description(
            f"loopy propagation, at most {self.iterations} iterations, damping {self.damping:g}"
        )


def has_loop(scopes: Iterable[Sequence[int]]) -> bool:
    """Whether some factor joins two nodes that other factors already connect."""
    above: dict[int, int] = {}

    def root(node: int) -> int:
        while (parent := above.setdefault(node, node)) != node:
            above[node] = node = above[parent]
        return node

    for scope in scopes:
        roots = set(map(root, scope))
        if len(roots) < len(scope):
            return True
        above.update(dict.fromkeys(roots, min(roots, default=0)))
    return False
