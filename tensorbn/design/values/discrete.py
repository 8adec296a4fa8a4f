"""The objective of a discrete model, for measures that sum over targets."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...inference.engine import Engine
from ...model.base import DiscreteModel
from ..measures import Loss
from ..question import Question
from .calibration import Calibrated
from .chain import Chain
from .enumeration import Enumeration
from .objective import Objective, Term
from .outcomes import Outcomes
from .regions import Atlas

RARE = 1e-3
"""Below this many bits for each unit of weight, the usual formula for entropy is too rough."""
LARGEST_TREE = 1 << 24
"""An almond tree with more entries is not calibrated, and gives only the trivial bounds."""


class TreeObjective(Objective):
    """What objectives on discrete models share: the calibrated tree and the given evidence."""

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        model = question.model
        assert isinstance(model, DiscreteModel)
        names = [model.names[target.node] for target in question.targets]
        self.posterior = Engine(model, names, list(question.given), question.on_host)(
            question.given
        )
        question.check_one_case(self.posterior.log_evidence)

    @cached_property
    def entries(self) -> int:
        size = self.question.size
        return sum(map(size, self.tree.vertices))

    @cached_property
    def calibrated(self) -> Calibrated | None:
        return Calibrated(self.question, self.tree) if self.entries <= LARGEST_TREE else None

    def outcomes_of(self, nodes: Sequence[int], loss: Loss) -> Outcomes:
        log_given = float(self.posterior.log_evidence)
        return Outcomes(self.question, nodes, loss, log_given, self.entries, self.calibrated)


class DiscreteObjective(TreeObjective):
    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.loss = Loss(question.measure, question.targets)
        if question.measure == "entropy" and self._prior(self.loss) < RARE * sum(
            t.weight for t in question.targets
        ):
            self.loss = Loss("rare_entropy", question.targets)
        self.prior = self._prior(self.loss)
        self._enumerations: dict[int, Enumeration] = {}

    def _prior(self, loss: Loss) -> float:
        marginals = [self.posterior[self.question.model.names[t.node]] for t in loss.targets]
        return max(0.0, float(loss(np.concatenate(marginals)[:, None])[0])) if marginals else 0.0

    @cached_property
    def _outcomes(self) -> Outcomes:
        return self.outcomes_of(list(self.columns), self.loss)

    def exact(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        relevant = masks[:, list(self.columns.values())]
        values, some = np.full(len(masks), self.prior), relevant.any(axis=1)
        if some.any():
            values[some] = self._outcomes.values(relevant[some], on_device)
        return values.clip(0, self.prior)

    def exact_seconds(self, masks: np.ndarray) -> np.ndarray:
        return self._outcomes.seconds(masks[:, list(self.columns.values())])

    def enumeration(self, size: int) -> Any:
        question = self.question
        if self.calibrated is None or not self.loss.targets or not size:
            return None
        if size not in self._enumerations:
            arguments = question.candidates, self.loss, size, question.resources
            self._enumerations[size] = Enumeration(self.calibrated, *arguments)
        return self._enumerations[size]

    def coarse(self, mask: np.ndarray) -> float:
        return sum(
            term.coarse(mask) if isinstance(term, _ChainTerm) else term.ceiling
            for term in self.terms
        )

    def release(self) -> None:
        self._enumerations = {}

    def _terms(self) -> Iterator[Term]:
        question, calibrated = self.question, self.calibrated
        if calibrated is None:
            yield Term(0.0, self.prior)
            return
        atlas = Atlas(question.graph, question.sizes, self.columns, calibrated.distance)
        targets = {target.node: target for target in question.targets}
        for group, regions in atlas.groups([node for node in self.sweep if node in targets]):
            members = sorted(map(targets.__getitem__, group), key=lambda target: target.states)
            loss = Loss(self.loss.measure, members)
            yield _ChainTerm(Chain(calibrated, regions, loss), self.columns, self._prior(loss))


class _ChainTerm(Term):
    def __init__(self, chain: Chain, columns: dict[int, int], prior: float) -> None:
        super().__init__(0.0, prior, chain)
        self._chain, self._columns = chain, columns

    def _scope(self, level: int) -> list[int] | None:
        nodes = self._chain.nodes(level)
        return None if nodes is None else [self._columns[node] for node in nodes]

    def coarse(self, mask: np.ndarray) -> float:
        if (level := self._chain.built - 1) < 0:
            return self.ceiling
        return min(self._chain.merged(mask[self.columns(level)], level), self.ceiling)

    def _bounds(self, patterns: np.ndarray, level: int) -> np.ndarray:
        return self._chain.bounds(patterns, level)
