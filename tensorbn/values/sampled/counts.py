"""Values of designs from how often each outcome and each state of a target were drawn together.

The measure of the counts is too low, by about a constant over the number of draws. The jackknife
takes that away, but only while most draws share their outcome with several others.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from ... import clock
from ...backends.arithmetic import Array
from ...backends.portable import compiled, computing, counted, placed
from ...backends.resources import Resources
from ...costs import COSTS
from ...measures import Measure
from ...threads import in_threads
from ..guide import Guide
from .draws import compacted, outcomes_of

CROWDED = 8
"""Counts are trusted while there are at least this many draws for each outcome."""
WIDEST_BUNDLE = 256
GROUPS = 16
"""An estimate's jackknife leaves out each of this many groups of draws in turn."""
SMALLEST_PART = 10
MOST_SPLITS = 20
KEPT_SPLITS = 64
RANKING_CELLS = 1 << 17

Bundle = tuple[Array, Array]
"""Several targets as one: each draw's joint state, and the matrix (their states, joint states)."""


class CountingGuide(Guide):
    """Counts for as many of the candidates that `linear` likes best as `seconds` allow.

    `candidates` has the draws (draws,) and the number of states for each useful column, and
    `targets` the draws (targets, draws) of those of `measure`.
    """

    def __init__(
        self,
        linear: Guide,
        candidates: dict[int, tuple[np.ndarray, int]],
        targets: np.ndarray,
        measure: Measure,
        seconds: float,
        resources: Resources,
    ) -> None:
        self._linear, self._candidates, self._targets = linear, candidates, targets
        self._measure, self._seconds, self._resources = measure, seconds, resources
        self._draws, self._work = targets.shape[1], 0.0
        self.resolution = linear.resolution
        self._halves = np.arange(self._draws) & 1
        self._values: dict[frozenset[int], float] = {}
        self._bundled = lru_cache(4)(self._bundles)
        self._kernel = lru_cache(8)(lambda bins: compiled(partial(self._value, bins), resources))

    @property
    def work(self) -> float:  # type: ignore[override]
        return self._work + self._linear.work

    def gains(self, base: np.ndarray, wanted: np.ndarray, dropped: int = -1) -> np.ndarray:
        linear = self._linear.gains(base, wanted)[0]
        members = frozenset(c for c in np.flatnonzero(base).tolist() if c in self._candidates)
        chosen = [self._candidates[column] for column in sorted(members)]
        drawn = np.array([own for own, _ in chosen]).reshape(len(chosen), self._draws)
        outcomes, count = outcomes_of(drawn, [size for _, size in chosen])
        self._work += COSTS.entry * self._draws * (len(members) + 2)
        order = [c for c in np.argsort(-linear, kind="stable").tolist() if wanted[c]]
        order = [c for c in dict.fromkeys([dropped, *order]) if c in self._candidates]
        bins = count * np.array([self._candidates[column][1] for column in order], float)
        width = 4 ** int(math.log(min(max(1, self._draws / 8 / count), WIDEST_BUNDLE), 4))
        bundles = self._bundled(width)
        seconds = len(bundles) * (COSTS.entry * self._draws + COSTS.small_product) + COSTS.call
        seconds += 2 * COSTS.entry * (self._draws + self._measure.states * bins)
        shortlist = order[: np.count_nonzero(seconds.cumsum() <= self._seconds)]
        if len(shortlist) < min(3, max(1, len(order))) or count > self._draws / 4:
            return np.array([linear, linear])

        def value(column: int) -> float:
            drawn, size = self._candidates.get(column, (0, 1))
            numbers, bins = outcomes * size + drawn, count * size
            if bins * self._measure.states > self._draws:
                numbers, bins = compacted(numbers, bins)
            if self._resources.backend == "jax":
                bins = 4 ** math.ceil(math.log(max(bins, 64), 4))
            with computing(self._resources):
                return float(self._kernel(bins)(self._halves * bins + numbers, bundles))

        clock.check()
        keys = {column: members | {column} for column in shortlist} | {-1: members}
        fresh = [column for column, key in keys.items() if key not in self._values]
        threads = self._resources.threads if seconds[0] > COSTS.thread / 8 else 1
        found = in_threads(value, fresh, threads)
        self._values.update(zip(map(keys.__getitem__, fresh), found, strict=True))
        self._work += seconds[: len(shortlist)].mean() * len(fresh)
        gains = np.where(np.isin(np.arange(len(base)), list(self._candidates)), -np.inf, 0.0)
        gains[shortlist] = [self._values[members] - self._values[keys[c]] for c in shortlist]
        is_trusted = CROWDED * bins[: len(shortlist)].mean() <= self._draws
        return np.array([gains, linear] if is_trusted else [linear, gains])

    def _bundles(self, width: int) -> list[Bundle]:
        """The targets in runs of at most `width` joint states: one count serves several."""
        runs: list[list[int]] = [[]]
        for target, size in enumerate(sizes := self._measure.sizes):
            if runs[-1] and sizes[runs[-1]].prod() * size > width:
                runs.append([])
            runs[-1].append(target)
        bundles = []
        for run in runs:
            states = np.indices(sizes[run].tolist()).reshape(len(run), -1)
            matrix = np.concatenate(
                [np.eye(s)[:, own] for s, own in zip(sizes[run], states, strict=True)]
            )
            joint = np.ravel_multi_index(tuple(self._targets[run]), sizes[run])
            bundles.append((joint.astype(np.min_scalar_type(matrix.shape[1])), matrix))
        self._work += COSTS.entry * self._targets.size
        return placed(bundles, self._resources)

    def _value(self, bins: int, outcomes: Array, bundles: Sequence[Bundle]) -> Array:
        """2 · value(all draws) - the mean value of the two halves, whose outcomes are apart."""
        xp, tables, starts = outcomes.__array_namespace__(), [], {}
        for joint, matrix in bundles:
            width = matrix.shape[1]
            if width not in starts:
                starts[width] = outcomes * width
            table = counted(starts[width] + joint, 2 * bins * width).reshape(-1, width).T
            # A wide target is alone in its bundle, and its matrix is the identity.
            is_wide = len(matrix) == width > 4
            tables.append(table.copy().astype(float) if is_wide else matrix @ table.astype(float))
        halves = xp.concatenate(tables) if len(tables) > 1 else tables[0]
        whole = halves[:, :bins] + halves[:, bins:]
        return (2 * self._measure(whole).sum() - self._measure(halves).sum()) / self._draws


def counted_gain(
    members: np.ndarray,
    sizes: Sequence[int],
    targets: np.ndarray,
    measure: Measure,
) -> tuple[float, float]:
    """A design's gain and its standard error, from the draws of its members and of the targets.

    For each target the draws are split by one member after another, the most telling first, but
    never into a part of fewer than SMALLEST_PART. Those that stay together tell less than they
    could, so twice what the last few splits added counts as error too.
    """

    @lru_cache(KEPT_SPLITS)
    def parts(order: tuple[int, ...], least: int) -> tuple[np.ndarray, int]:
        if not order:
            return np.zeros(targets.shape[1], np.intp), 1
        (numbers, count), size = parts(order[:-1], least), sizes[order[-1]] + 1
        finer = numbers * size + members[order[-1]]
        is_large = counted(finer, count * size) >= least
        # The states too rare for a part of their own share the last.
        own = np.arange(count * size)
        return compacted(np.where(is_large, own, own - own % size + size - 1).take(finer), len(own))

    everything = outcomes_of(members, sizes)
    is_crowded = np.bincount(everything[0]).min() >= SMALLEST_PART
    gains, added = np.zeros((2, GROUPS + 1))
    for drawn, target in zip(targets, measure.targets, strict=True):
        clock.check()
        own = measure.of([target])
        if is_crowded:
            gains += _jackknifed(drawn, own, *everything)
            continue
        order = tuple(_telling(drawn, own, members, max(sizes))[:MOST_SPLITS].tolist())
        gains += (found := _jackknifed(drawn, own, *parts(order, SMALLEST_PART)))
        added += found - _jackknifed(drawn, own, *parts(order, 4 * SMALLEST_PART))
    gain, error = _corrected(gains)
    # One more draw could have shown a state too rare for any so far.
    error = math.hypot(error, *measure.weights * measure.largest / targets.shape[1])
    return gain, math.hypot(error, 2 * _corrected(added)[0])


def _telling(target: np.ndarray, measure: Measure, members: np.ndarray, states: int) -> np.ndarray:
    """The members, by how little each alone leaves of one target in the first draws."""
    first = slice(max(RANKING_CELLS // len(members), 1024))
    cells = members[:, first] + states * np.arange(len(members))[:, None]
    cells += target[first].astype(int) * (width := states * len(members))
    counts = counted(cells.ravel(), measure.states * width).reshape(-1, width).astype(float)
    return measure(counts).reshape(-1, states).sum(axis=1).argsort(kind="stable")


def counted_prior(targets: np.ndarray, measure: Measure) -> tuple[float, float]:
    """The value of observing nothing, and its standard error."""
    nothing = np.zeros(targets.shape[1], int)
    each = (
        _values(_counts(drawn, target.states, nothing, 1), measure.of([target]))
        for drawn, target in zip(targets, measure.targets, strict=True)
    )
    return _corrected(sum(each, np.zeros(GROUPS + 1)))


def _counts(target: np.ndarray, states: int, outcomes: np.ndarray, count: int) -> np.ndarray:
    """(states, 1 + GROUPS, outcomes): of all draws, and of all but each group."""
    cells = np.multiply(target, GROUPS, dtype=np.intp)
    cells += np.arange(len(target)) & GROUPS - 1
    cells *= count
    cells += outcomes
    table = counted(cells, states * GROUPS * count)
    table = table.reshape(states, GROUPS, count).astype(float)
    return np.hstack([whole := table.sum(axis=1, keepdims=True), whole - table])


def _values(counts: np.ndarray, measure: Measure) -> np.ndarray:
    totals = measure(counts.reshape(len(counts), -1)).reshape(counts.shape[1:]).sum(axis=1)
    return totals / np.maximum(counts.sum(axis=(0, 2)), 1)


def _jackknifed(
    target: np.ndarray, measure: Measure, outcomes: np.ndarray, count: int
) -> np.ndarray:
    """One target's gain in all draws, and in all but each group."""
    counts = _counts(target, measure.states, outcomes, count)
    return _values(counts.sum(axis=2, keepdims=True), measure) - _values(counts, measure)


def _corrected(found: np.ndarray) -> tuple[float, float]:
    """The jackknife's estimate and standard error."""
    whole, others = found[0], found[1:]
    return GROUPS * whole - (GROUPS - 1) * others.mean(), math.sqrt(GROUPS - 1) * others.std()
