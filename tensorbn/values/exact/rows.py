"""Outcomes as rows of evidence for the inference engine, on top of the evidence in hand."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import clock
from ...backends.resources import Resources
from ...costs import COSTS
from ...inference.engine import Engine
from ...inference.evidence import UNOBSERVED, Evidence
from ...measures import Measure
from ...model.base import DiscreteModel
from ...threads import in_threads
from ..question import Question

CHUNK_SECONDS = 0.05
CHUNK_BYTES = 16 << 20
"""A chunk of rows takes no longer, so that a time limit is kept, and its answers no more room."""
STEPS_PER_NODE = 6
"""About so many steps of an engine go with each of its observed nodes and targets."""
BRANCHES = 8
"""Outcomes grow by several nodes at a time, while those have no more states between them."""


class Given(NamedTuple):
    """What is known of the evidence in hand."""

    log_evidence: float
    is_common: bool
    """Whether it is so likely that an outcome whose row underflows weighs nothing."""


class Rows:
    """An engine for the outcomes of `nodes` and the targets of `measure`, and for nothing else.

    `model` is the question's, or one with the same names that gives the same answers.
    `seconds` is an estimate for one row. *Codes* are state indices (rows, nodes), -1 where a row
    leaves a node unobserved. If `fitted`, the observed nodes are always cut out of the tables.
    """

    def __init__(
        self,
        question: Question,
        model: DiscreteModel,
        given: Given,
        nodes: Sequence[int],
        measure: Measure,
        seconds: float,
        resources: Resources,
        fitted: bool = False,
    ) -> None:
        names = question.model.names
        self.measure, self.seconds, self._log_given = measure, seconds, given.log_evidence
        self._sizes = np.array([*(question.sizes[node] for node in nodes), 1])
        observed = dict.fromkeys([*(names[node] for node in nodes), *question.given])
        targets = [names[target.node] for target in measure.targets]
        # Light rows are shared out here, so that the threads also share what follows the engine.
        is_light = resources.backend == "numpy" and seconds * 256 < CHUNK_SECONDS
        self._fitted = fitted
        self._threads = resources.threads if is_light else 1
        threads = resources.threads // self._threads
        memory = resources.memory // (2 * self._threads)
        resources = replace(resources, redo=not given.is_common, threads=threads, memory=memory)
        self._engine = Engine(model, targets, list(observed), resources)
        self._given = self._engine.encoder(question.given)
        room = min(CHUNK_BYTES, memory // 2)
        fitting = room // (24 * measure.states + self._given.codes.nbytes + 64)
        self._chunk = max(4, int(min(CHUNK_SECONDS / seconds, fitting)))

    def answer(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posteriors (states, rows), and ln P(outcome | given). Impossible rows are zero."""
        rows = np.tile(self._given.codes, (len(codes), 1))
        rows[:, : codes.shape[1]] = codes
        soft = self._given[np.zeros(len(codes), int)].likelihoods if self._given.likelihoods else {}
        posteriors, logs = self._engine.answer(Evidence(rows, soft), self._fitted)
        if (ruled_out := ~(logs > -1e300) | np.isnan(posteriors[:1]).any(axis=0)).any():
            posteriors[:, ruled_out], logs[ruled_out] = 0, -np.inf
        return posteriors, logs - self._log_given

    def answers(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`answer`, a chunk at a time."""
        found = []
        for start in range(0, len(codes), self._chunk * self._threads):
            clock.check()
            chunks = np.array_split(
                codes[start : start + self._chunk * self._threads], self._threads
            )
            found += in_threads(self.answer, [each for each in chunks if len(each)], self._threads)
        self._engine.release()
        posteriors, logs = zip(*found, strict=True)
        return np.concatenate(posteriors, axis=1), np.concatenate(logs)

    def _shares(self, posteriors: np.ndarray, logs: np.ndarray) -> np.ndarray:
        """(targets, rows): what each outcome adds to each target's share of the value."""
        if not self.measure.targets:
            return self.measure.each(np.exp(logs)[None])
        shares = self.measure.each(posteriors)
        shares *= np.exp(logs)
        return shares

    def values(self, members: np.ndarray) -> np.ndarray:
        """Each target's share (designs, targets), from every outcome of each design.

        `members` holds places in `nodes`, padded with -1.
        """
        sizes = self._sizes[members]
        ends = (counts := sizes.prod(axis=1)).cumsum()
        starts, total = ends - counts, int(ends[-1])
        strides = (counts[:, None] // sizes.cumprod(axis=1)).T
        values = np.zeros((len(members), len(self.measure.weights)))
        steps = STEPS_PER_NODE * (len(self._sizes) + len(self.measure.weights))
        threads = self._threads if total * self.seconds > 2 * COSTS.threaded_step * steps else 1
        size = math.ceil(total / threads / math.ceil(total / threads / self._chunk))

        def chunk(start: int) -> tuple[slice, np.ndarray]:
            rows = np.arange(start, min(start + size, total))
            designs = slice(*ends.searchsorted(rows[[0, -1]], "right") + np.array([0, 1]))
            firsts = np.maximum(starts[designs] - start, 0)
            lengths = np.diff(firsts, append=len(rows))
            rest, rows = rows - starts[designs].repeat(lengths), rows - start
            # The padding of `members` writes to one spare row at the end.
            codes = np.full((len(self._sizes), len(rows)), UNOBSERVED, self._given.codes.dtype)
            for column, stride in zip(members[designs].T, strides[:, designs], strict=True):
                codes[column.repeat(lengths), rows], rest = np.divmod(rest, stride.repeat(lengths))
            return designs, np.add.reduceat(self._shares(*self.answer(codes[:-1].T)), firsts, 1)

        for first in range(0, total, step := size * threads):
            clock.check()
            chunks = range(first, min(first + step, total), size)
            for designs, shares in in_threads(chunk, chunks, threads):
                values[designs] += shares.T
        self._engine.release()
        return values

    def by_weight(self, most_rows: int) -> tuple[np.ndarray, np.ndarray, bool]:
        """Bounds on each target's share when all `nodes` are observed, and whether they meet.

        Outcomes grow as a tree, a few nodes at a time. The impossible are dropped, and only the
        heaviest grow on, to about `most_rows` in all. By concavity, an outcome that is left
        behind keeps at most its own measure; it keeps at least 0.
        """
        levels: list[list[int]] = [[]]
        for column, size in enumerate(self._sizes[:-1]):
            if levels[-1] and self._sizes[levels[-1]].prod() * size > BRANCHES:
                levels.append([])
            levels[-1].append(column)
        codes = np.full((1, len(self._sizes) - 1), UNOBSERVED, self._given.codes.dtype)
        left_behind, is_whole = np.zeros(len(self.measure.weights)), True
        for depth, columns in enumerate(levels, 1):
            branches = np.indices(self._sizes[columns].tolist()).reshape(len(columns), -1).T
            codes = codes.repeat(len(branches), axis=0)
            codes[:, columns] = np.tile(branches, (len(codes) // len(branches), 1))
            posteriors, logs = self.answers(codes)
            shares, most_rows = self._shares(posteriors, logs), most_rows - len(codes)
            if depth == len(levels):
                break
            room = max(1, most_rows // (len(levels) - depth) // self._sizes[levels[depth]].prod())
            order = np.argsort(-logs, kind="stable")[: np.isfinite(logs).sum()]
            codes, is_whole = codes[order[:room]], is_whole and len(order) <= room
            left_behind += shares[:, order[room:]].sum(axis=1)
        return shares.sum(axis=1), shares.sum(axis=1) + left_behind, is_whole
