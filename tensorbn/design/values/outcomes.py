"""Exact values of a list of designs on a discrete model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ... import clock
from ...backends.resources import Resources
from ...inference.engine import Engine
from ...inference.evidence import UNOBSERVED, Evidence
from ...model.base import DirectedModel, DiscreteModel
from ..measures import Loss
from ..question import Question
from .calibration import Calibrated, spread

CHUNK_SECONDS = 0.05
CHUNK_BYTES = 32 << 20
ROW_SECONDS_PER_NODE = 1.5e-8
ROW_SECONDS_PER_ENTRY = 0.8e-9
CALL_SECONDS_PER_NODE = 6e-6
COMPILING_SECONDS = 2.0
SAMPLED_DESIGNS = 4
COMMON = -400.0
"""Given evidence at least this likely (as a logarithm), outcomes that underflow weigh nothing."""


class Outcomes:
    """Sums a loss over the outcomes of designs, which are masks over `nodes`.

    A batch goes through the inference engine with one row for each outcome. Where cliques are
    large and designs small, it is cheaper to read each design's joint from the calibrated tree.
    """

    def __init__(
        self,
        question: Question,
        nodes: Sequence[int],
        loss: Loss,
        log_given: float,
        entries: int,
        calibrated: Calibrated | None,
    ) -> None:
        self.question, self.nodes, self.loss = question, np.array(nodes, int), loss
        self._log_given, self._calibrated = log_given, calibrated
        self._engines: dict[Resources, tuple[Engine, Evidence]] = {}
        self._sizes = np.array([question.sizes[node] for node in nodes], int)
        self._row_seconds = ROW_SECONDS_PER_NODE * (len(question.graph) + loss.rows)
        self._row_seconds += ROW_SECONDS_PER_ENTRY * min(entries, 10**100)

    def seconds(self, masks: np.ndarray) -> np.ndarray:
        return self._choose(masks)[0]

    def values(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        seconds, by_joints = self._choose(masks)
        question = self.question
        on_device = question.resources.backend == "jax" and (
            on_device or seconds.sum() > COMPILING_SECONDS
        )
        if by_joints and not on_device:
            return self._by_joints(masks)
        return self._by_rows(masks, question.resources if on_device else question.on_host)

    def _choose(self, masks: np.ndarray) -> tuple[np.ndarray, bool]:
        """Each design's seconds, and whether they are those of reading joints."""
        overhead = CALL_SECONDS_PER_NODE * len(self.question.graph) / max(1, len(masks))
        by_rows = np.exp2(np.minimum(masks @ np.log2(self._sizes), 900)) * self._row_seconds
        by_rows += overhead
        if self._calibrated is None or not len(masks):
            return by_rows, False
        sampled = np.argsort(by_rows)[np.linspace(-1, -len(masks), SAMPLED_DESIGNS).astype(int)]
        budget, spent = by_rows[sampled].sum(), 0.0
        for scope in (scope for mask in masks[sampled] for scope in self._scopes(mask)):
            if (spent := spent + 2 * self._calibrated.seconds(scope)) >= budget:
                return by_rows, False
        return by_rows * (spent / budget), True

    def _scopes(self, mask: np.ndarray) -> list[frozenset[int]]:
        design = frozenset(self.nodes[mask].tolist())
        return [design.union(nodes) for nodes in self.loss.scopes]

    def _by_joints(self, masks: np.ndarray) -> np.ndarray:
        calibrated, values = self._calibrated, np.empty(len(masks))
        assert calibrated is not None
        rows = self.loss.scopes
        for index, mask in enumerate(masks):
            clock.check()
            design, scopes = self.nodes[mask].tolist(), self._scopes(mask)
            if any(calibrated.seconds(scope) == math.inf for scope in scopes):
                values[index] = self._by_rows(mask[None], self.question.on_host)[0]
                continue
            parts = map(spread, map(calibrated.joint, scopes), rows, [design] * len(rows))
            values[index] = self.loss(np.concatenate(list(parts))).sum()
        return values

    def _engine(self, resources: Resources) -> tuple[Engine, Evidence]:
        """An engine that observes `nodes` first, and the given evidence as one row for it."""
        question, model = self.question, self.question.model
        assert isinstance(model, DiscreteModel)
        if resources not in self._engines:
            observed = dict.fromkeys([*(model.names[node] for node in self.nodes), *question.given])
            targets = [model.names[target.node] for target in self.loss.targets]
            is_common = isinstance(model, DirectedModel) and self._log_given > COMMON
            redo = question.is_soft or not is_common
            engine = Engine(model, targets, list(observed), replace(resources, redo=redo))
            self._engines[resources] = engine, engine.encoder(question.given)
        return self._engines[resources]

    def _by_rows(self, masks: np.ndarray, resources: Resources) -> np.ndarray:
        if not len(masks):
            return np.empty(0)
        engine, given = self._engine(resources)
        members = members_of(masks)
        sizes = np.append(self._sizes, 1)[members]
        ends = (counts := sizes.prod(axis=1)).cumsum()
        row_bytes = 24 * self.loss.rows + given.codes.nbytes + 64
        chunk = max(16, int(min(CHUNK_SECONDS / self._row_seconds, CHUNK_BYTES / row_bytes)))
        values = np.zeros(len(masks))
        for start in range(0, ends[-1], chunk):
            clock.check()
            rows = np.arange(start, min(start + chunk, ends[-1]))
            owners = ends.searchsorted(rows, side="right")
            rest, rows = rows - (ends - counts)[owners], rows - start
            # Padding in `members` writes to one spare column at the end.
            codes = np.tile(
                np.append(given.codes[0], given.codes.dtype.type(UNOBSERVED)), (len(rows), 1)
            )
            for column, size in zip(members[owners].T, sizes[owners].T, strict=True):
                rest, codes[rows, column] = np.divmod(rest, size)
            evidence = Evidence(codes[:, :-1], given[np.zeros_like(rows)].likelihoods)
            posteriors, log_evidence = engine.answer(evidence)
            chances = np.exp(log_evidence - self._log_given)
            posteriors[:, log_evidence == -np.inf] = 0
            if self.loss.targets:
                losses = np.nan_to_num(self.loss(posteriors)) * chances
            else:
                losses = self.loss(chances[None])
            values[owners[0] : owners[-1] + 1] += np.bincount(owners - owners[0], losses)
        return values


def members_of(masks: np.ndarray) -> np.ndarray:
    """The columns chosen in each row, padded with -1."""
    rows, columns = np.nonzero(masks)
    counts = np.bincount(rows, minlength=len(masks))
    members = np.full((len(masks), counts.max(initial=0)), -1)
    members[rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]] = columns
    return members


def masks_of(members: np.ndarray, count: int) -> np.ndarray:
    """The reverse of `members_of`."""
    masks = np.zeros((len(members), count + 1), bool)
    masks[np.arange(len(members))[:, None], members] = True
    return masks[:, :-1]
