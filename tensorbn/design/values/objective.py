"""The value of a design as a sum of terms, each with bounds at nested levels."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ... import clock
from ...graph.almond import RootedTree, rooted_tree
from ...graph.elimination import best_elimination
from ..question import Question
from .regions import Regions, sweep_order

RELATIVE_EPSILON = 1e-9
PLANNED_ROWS = 50
REMEMBERED_PATTERNS = 1 << 20
CALL_SECONDS = 2e-4


def keys(patterns: np.ndarray) -> np.ndarray:
    """One sortable value for each row of a boolean array."""
    packed = np.packbits(patterns, axis=1)
    padded = np.zeros((len(packed), max(8, packed.shape[1])), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(np.uint64 if padded.shape[1] == 8 else f"V{padded.shape[1]}")[:, 0]


class Memo:
    """Rows of numbers by key, looked up many at a time."""

    def __init__(self) -> None:
        self._known: tuple[np.ndarray, np.ndarray] | None = None

    def get(self, wanted: np.ndarray) -> np.ndarray:
        """(keys, 2), with NaN for keys that are not there."""
        if self._known is None:
            return np.full((len(wanted), 2), np.nan)
        known, values = self._known
        places = np.minimum(known.searchsorted(wanted), len(known) - 1)
        return np.where((known[places] == wanted)[:, None], values[places], np.nan)

    def add(self, fresh: np.ndarray, values: np.ndarray) -> None:
        """`fresh` is sorted, and none of it is there yet."""
        if self._known is not None:
            places = self._known[0].searchsorted(fresh)
            fresh = np.insert(self._known[0], places, fresh)
            values = np.insert(self._known[1], places, values, axis=0)
        self._known = fresh, values

    def __len__(self) -> int:
        return 0 if self._known is None else len(self._known[0])


class Source(Protocol):
    """What computes a term's bounds."""

    regions: Regions
    work: float
    """Estimated seconds spent. Decisions rest on this and not on the clock, so they repeat."""


class Term:
    """One group's share of the value, which lies between `floor` and `ceiling`.

    Its bounds at a level depend only on the *pattern*: the design's choices within `scope`.
    """

    def __init__(self, floor: float, ceiling: float, source: Source | None = None) -> None:
        self.floor, self.ceiling, self.source = floor, ceiling, source
        self._calls = 0
        self._scopes: dict[int, np.ndarray | None] = {}
        self._memos: dict[int, Memo] = {}

    @property
    def work(self) -> float:
        return CALL_SECONDS * self._calls + (self.source.work if self.source else 0)

    def _scope(self, level: int) -> Sequence[int] | None:
        return None

    def _bounds(self, patterns: np.ndarray, level: int) -> np.ndarray:
        """(patterns, 2), with NaN where that is too costly."""
        raise NotImplementedError

    def scope(self, level: int) -> np.ndarray | None:
        """The candidates in a level's region, or None past the last level."""
        if level not in self._scopes:
            columns = self._scope(level)
            self._scopes[level] = None if columns is None else np.array(columns, int)
        return self._scopes[level]

    def last_level(self, level: int) -> int:
        """The highest level up to `level` that there is; -1 if there is none."""
        if self._scopes.get(level) is not None:
            return level
        reached = -1
        while reached < level and self.scope(reached + 1) is not None:
            reached += 1
        return reached

    def columns(self, level: int) -> np.ndarray:
        """The scope at a level, or at the last if there is no such level."""
        scope = self.scope(last) if (last := self.last_level(level)) >= 0 else None
        return np.zeros(0, int) if scope is None else scope

    def bounds(self, patterns: np.ndarray, level: int) -> np.ndarray:
        """(patterns, 2): the lower and the upper bound, at a level that exists or at -1.

        A level's scope begins with that of the level below, so the patterns may be of a higher.
        """
        clock.check()
        if level < 0:
            return np.full((len(patterns), 2), (self.floor, self.ceiling))
        patterns = patterns[:, : len(self.columns(level))]
        distinct, first, inverse = np.unique(keys(patterns), True, True)
        if level not in self._memos or len(self._memos[level]) > REMEMBERED_PATTERNS:
            self._memos[level] = Memo()
        values = self._memos[level].get(distinct)
        if len(fresh := np.flatnonzero(np.isnan(values[:, 0]))):
            found = self._bounds(patterns[first[fresh]], level).clip(self.floor, self.ceiling)
            if (costly := np.isnan(found).any(axis=1)).any():
                found[costly] = self.bounds(patterns[first[fresh[costly]]], level - 1)
            found[:, 0] = found.min(axis=1)  # Rounding can cross them.
            values[fresh] = found
            self._memos[level].add(distinct[fresh], found)
        self._calls += 1
        return values[inverse]


class Objective:
    """What the search needs to know of a model and a measure."""

    prior: float
    floor = 0.0
    """No design has a lower value."""
    offset = 0.0
    """What the terms are added to."""
    doubt = 0.0
    """How far below `offset` the truth may lie, where it is too costly to know."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.columns = {
            node: i for i, node in enumerate(question.candidates) if node in question.graph
        }
        """The column of each candidate that the graph connects to a target."""

    def _terms(self) -> Iterable[Term]:
        raise NotImplementedError

    def exact(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        """The values. Unless `on_device`, JAX is used only where it repays its compiling."""
        raise NotImplementedError

    def exact_seconds(self, masks: np.ndarray) -> np.ndarray:
        """An estimate of what `exact` takes for each design."""
        raise NotImplementedError

    def enumeration(self, size: int) -> Any:
        """A faster way to value all designs of `size`, or None."""
        return None

    def coarse(self, mask: np.ndarray) -> float:
        """One more upper bound, for a design whose outcomes are too many even within regions."""
        return self.prior

    def release(self) -> None:
        """Free what enumerations hold."""

    def true_lower(self, lower: float) -> float:
        """A lower bound that allows for `doubt`."""
        return max(lower - self.doubt, min(self.floor, lower))

    @property
    def epsilon(self) -> float:
        """Values this close together count as tied."""
        return RELATIVE_EPSILON * abs(self.prior)

    @cached_property
    def tree(self) -> RootedTree:
        return rooted_tree(best_elimination(self.question.graph, self.question.sizes, PLANNED_ROWS))

    @cached_property
    def sweep(self) -> list[int]:
        """The nodes, in an order that keeps neighbours close."""
        return sweep_order(self.tree)

    @cached_property
    def terms(self) -> list[Term]:
        terms = []
        for term in self._terms():
            clock.check()
            terms.append(term)
        return terms

    @property
    def work(self) -> float:
        return sum(term.work for term in self.terms)

    def bounds(self, masks: np.ndarray, level: int) -> np.ndarray:
        """(designs, 2). Terms that have no such level stay at their last."""
        total = np.full((len(masks), 2), self.offset)
        for term in self.terms:
            total += term.bounds(masks[:, term.columns(level)], term.last_level(level))
        return total

    def has_level(self, level: int) -> bool:
        return any(term.last_level(level) == level for term in self.terms)
