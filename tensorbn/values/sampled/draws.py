"""Cases drawn given the evidence in hand, kept so that all rivals are judged on the same ones."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ... import clock
from ...costs import COSTS
from ...inference.sampling import Sampler
from ...model.network import Network
from ..exact.factors import Factors
from ..question import Question
from .gibbs import CHAINS, Gibbs

LEAST_DRAWS = 2 * CHAINS
BLOCK_CELLS = 1 << 23
"""Draws come in blocks that double from LEAST_DRAWS, up to about this many states."""
MOST_DRAWS = 1 << 20
WIDEST_CORE = 2e7
"""Exact draws walk back through every table that eliminating the core forms: at most so many."""
KEPT_SEEDS = 2


class Draws:
    """The states of `nodes`: exact and independent, unless the core is too wide for that."""

    def __init__(self, question: Question, factors: Factors, nodes: Sequence[int]) -> None:
        self._question, self._factors = question, factors
        self._nodes = list(dict.fromkeys(nodes))
        self.rows = {node: row for row, node in enumerate(self._nodes)}
        """Where each node stands in an array of draws."""
        self._dtype = np.min_scalar_type(max(question.sizes) - 1)
        self._streams: dict[int, tuple[Callable[[int, int], np.ndarray], list[np.ndarray]]] = {}
        tables, entries = len(factors.of(self._nodes)), factors.entries(factors.core)
        self._block = max(
            LEAST_DRAWS, min(1 << 16, 1 << (BLOCK_CELLS // max(1, tables)).bit_length() - 1)
        )
        self.are_exact = entries <= min(WIDEST_CORE, question.resources.memory / 200)
        passing = 3 * COSTS.log_multiply * entries
        exactly = COSTS.planned_table * len(factors.core) + passing, COSTS.draw * tables
        self._setup, self._each = exactly if self.are_exact else Gibbs.seconds(tables)
        self._each += passing / self._block if self.are_exact else 0
        self.are_mixed = True
        """False once Gibbs chains were still drifting when their draws began to count."""
        self.work = 0.0
        """Estimated seconds spent."""

    def affordable(self, seconds: float, seed: int) -> int:
        """How many draws there would be after `seconds` more: a power of two."""
        drawn = sum(block.shape[1] for block in self._streams.get(seed, (None, []))[1])
        count = drawn + (seconds - (0 if drawn else self._setup)) / self._each
        fitting = self._question.resources.memory / 16 / (len(self._nodes) + 16)
        return 1 << int(max(LEAST_DRAWS, min(count, MOST_DRAWS, fitting))).bit_length() - 1

    def __call__(self, count: int, seed: int) -> np.ndarray:
        """The first `count` draws from a seed: (nodes, draws)."""
        if seed not in self._streams:
            self._streams = dict(list(self._streams.items())[1 - KEPT_SEEDS :])
            self._streams[seed] = self._stream(seed), []
            self.work += self._setup
        more, blocks = self._streams[seed]
        while (drawn := sum(block.shape[1] for block in blocks)) < count:
            clock.check()
            size = min(max(drawn, LEAST_DRAWS), self._block)
            blocks.append(more(drawn, size).astype(self._dtype))
            self.work += self._each * size
        blocks[:] = [np.concatenate(blocks, axis=1)] if len(blocks) > 1 else blocks
        return blocks[0][:, :count]

    def _stream(self, seed: int) -> Callable[[int, int], np.ndarray]:
        """A function from the draws so far and a count to that many more."""
        if not self.are_exact:
            gibbs = Gibbs(self._factors, self._nodes, seed)

            def more(_: int, count: int) -> np.ndarray:
                drawn = gibbs(count)
                self.are_mixed &= gibbs.is_mixed
                return drawn

            return more
        question, sampler = self._question, self._sampler
        given = {question.model.names[node]: found for node, found in question.findings.items()}
        rows = [sampler.model.position(question.model.names[node]) for node in self._nodes]
        return lambda drawn, count: sampler(given, count, (seed << 40) + drawn).T[rows]

    @cached_property
    def _sampler(self) -> Sampler:
        model = self._factors.model
        if isinstance(model, Network):
            relevant = model.relevant([*self._nodes, *self._question.findings])
            if len(relevant) < len(model):
                model = Network(model.nodes[node] for node in relevant)
        return Sampler(model, self._question.on_host)


def outcomes_of(drawn: np.ndarray, sizes: Sequence[int]) -> tuple[np.ndarray, int]:
    """A number for each draw's outcome, from the states (nodes, draws), and how many there are."""
    numbers, count = np.zeros(drawn.shape[1], np.intp), 1
    for states, size in zip(drawn, sizes, strict=True):
        if count * size > len(numbers):
            numbers, count = compacted(numbers, count)
        numbers *= size
        numbers += states
        count *= size
    return compacted(numbers, count)


def compacted(numbers: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Numbers below `count`, renumbered without those that do not occur."""
    occurs = np.zeros(count, bool)
    occurs[numbers] = True
    return (occurs.cumsum() - 1).take(numbers), int(occurs.sum())
