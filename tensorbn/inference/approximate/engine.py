"""What the approximate methods share: the query, and evidence as a weight on every state."""

import math
from collections.abc import Callable
from typing import Generic, Self

import numpy as np

from ...backends.arithmetic import logarithm
from ...backends.resources import Resources, check_result_fits
from ...model.base import DiscreteModel
from ..engine import Engine, impossible
from ..evidence import UNOBSERVED, Encoder, Evidence
from ..posterior import Layout
from ..protocol import P

PADDING = 0
"""The number of a state that belongs to no node and never has weight."""


class Approximation(Generic[P]):
    """A compiled approximate query. Call it with evidence; it is thread-safe and picklable.

    The states of all nodes are numbered in one run: node `i` has those from `starts[i]` on.
    """

    result: Callable[..., P]
    """The kind of posterior. Its last field takes one diagnostic value for each row."""
    diagnostic: np.dtype
    """The type of that value."""

    def __init__(
        self, model: DiscreteModel, targets: object, observed: object, resources: Resources
    ) -> None:
        self.model, self._resources = model, resources
        self._exact = exact = Engine(model, targets, observed, resources)
        self.targets, self.observed, self.encode = exact.targets, exact.observed, exact.encode
        self._layout = Layout.of(model, self.targets)
        self.encoder = Encoder(model, model.positions(self.observed, "observed"))
        wanted = [node for target in self._layout.nodes for node in target]
        self._relevant = model.relevant([*wanted, *self.encoder.observed])
        self._starts = np.cumsum([PADDING + 1, *model.sizes])
        sizes = np.array(model.sizes)[list(self.encoder.observed)]
        self._columns = np.repeat(np.arange(len(sizes)), sizes)
        self._codes = np.arange(sizes.sum()) - (sizes.cumsum() - sizes)[self._columns]
        self._observable = self._starts[list(self.encoder.observed)][self._columns] + self._codes

    def prepare(self) -> Self:
        """Nothing is left to plan."""
        return self

    def __call__(self, cases: object = None) -> P:
        """The posteriors given a mapping (one case), a DataFrame or an integer array."""
        evidence = self.encoder(cases)
        rows, dtype = len(evidence), self._resources.dtype
        size = rows * self._layout.entries * dtype.itemsize
        check_result_fits(size, "the approximate posteriors", "send fewer rows at a time")
        probabilities = np.empty((self._layout.entries, rows), dtype)
        log_evidence, diagnostic = np.empty(rows, dtype), np.empty(rows, self.diagnostic)
        self._fill(evidence, [probabilities, log_evidence, diagnostic])
        if not evidence.single:
            fields = probabilities.T, log_evidence, evidence.index, diagnostic
        elif log_evidence[0] == -math.inf:
            raise impossible(self.model, self.encoder.observed, evidence)
        else:
            fields = probabilities[:, 0], log_evidence[0], None, diagnostic[0].item()
        return self.result(self._layout, *fields)

    def _fill(self, evidence: Evidence, outputs: list[np.ndarray]) -> None:
        """Write the probabilities (entries, rows), the log evidence and the diagnostic."""
        raise NotImplementedError

    def _states(self, node: int) -> np.ndarray:
        return np.arange(self._starts[node], self._starts[node + 1])

    def _log_likelihoods(self, evidence: Evidence) -> np.ndarray:
        """ln P(finding | state), as (states of all nodes, rows)."""
        logs = np.zeros((self._starts[-1], len(evidence)))
        logs[PADDING] = -np.inf
        found = evidence.codes.T[self._columns]
        allowed = (found == self._codes[:, None]) | (found == UNOBSERVED)
        logs[self._observable] = np.where(allowed, 0.0, -np.inf)
        for node, values in evidence.likelihoods.items():
            logs[self._states(node)] += logarithm(values.T)
        return logs

    def _description(self, method: str) -> str:
        return (
            f"<Engine on {self._resources.backend}: {len(self.targets)} targets, "
            f"{len(self.observed)} observed; {method}>"
        )
