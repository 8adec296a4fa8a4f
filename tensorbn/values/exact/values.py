"""Exact values of a list of designs, each by the cheapest way.

Designs split into sub-designs. Many light ones share engines, with a row for each outcome. A dear
one is valued alone, on just the part of the network that it and its targets depend on.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ... import clock
from ...backends.resources import Resources
from ...costs import COSTS
from ...measures import Measure
from ...model.base import Factor
from ..question import Question
from .factors import Factors, row_seconds
from .joints import Joints
from .rows import BRANCHES, Given, Rows
from .splitting import Split, Splitter

LEAST_TABLES = 12
"""Valuing a sub-design alone takes at least as long as planning this many tables."""
SAMPLED = 3
"""The sub-designs of a batch that are planned alone, to estimate what the others would take."""
REUSES = 6
"""A shared engine is expected to serve this many calls, which share its planning."""
HOPELESS_OUTCOMES = 1e11
WINDOW_GROWTH = 1.5
"""Windows are this factor apart in width, and overlap by two thirds."""
KEPT_PLANS = 64
CHUNK_SHARES = 1 << 22


class Alone:
    """One sub-design and its targets, on the tables that they depend on."""

    def __init__(self, values: "ExactValues", nodes: tuple[int, ...], targets: tuple[int, ...]):
        question, measure = values.question, values.measure
        self._values, self.nodes = values, nodes
        self._places = [t for t in targets if set(nodes).isdisjoint(measure.scopes[t])]
        """The targets that are not observed themselves: those keep nothing."""
        self.measure = measure.of([measure.targets[t] for t in self._places if measure.targets])
        self._outcomes = float(min(question.size(nodes), 10**200))
        self._wanted = [*nodes, *(target.node for target in self.measure.targets)]
        self._tables = len(values.factors.of(self._wanted))
        self.setup_seconds = 2 * COSTS.contracted_table * self._tables
        """What it takes to plan an engine and its buffers."""

    @cached_property
    def row_seconds(self) -> float:
        """An estimate of one row of its own engine."""
        factors = self._values.factors
        tables = factors.of(self._wanted)
        return row_seconds(len(tables) + self.measure.states, factors.entries(tables, self.nodes))

    @cached_property
    def _joints(self) -> Joints | None:
        question = self._values.question
        memory = question.resources.memory
        if 8 * self._outcomes * self.measure.states > memory:
            return None
        if (tables := self._values.tables(self._wanted)) is None:
            return None
        joints = Joints(tables, self.nodes, self.measure, question.sizes)
        return joints if joints.bytes <= memory else None

    @cached_property
    def _way(self) -> tuple[float, bool]:
        """The seconds of the cheaper way, and whether that is the joints."""
        if not self._places:
            return 0.0, False
        by_joints = self._joints.seconds if self._joints else math.inf
        if by_joints <= 2 * self.setup_seconds:
            return by_joints, True
        by_rows = self.setup_seconds + self._outcomes * self.row_seconds
        return min(by_joints, by_rows), by_joints < by_rows

    @property
    def seconds(self) -> float:
        return self._way[0]

    def rows(self, resources: Resources, is_drawn: bool = False) -> Rows:
        """Its own engine. Outcomes that were drawn count however rare each one is."""
        question, given = self._values.question, self._values.given
        given = given._replace(is_common=False) if is_drawn else given
        return Rows(question, given, self.nodes, self.measure, self.row_seconds, resources)

    def spread(self, shares: np.ndarray | float) -> np.ndarray:
        """Its own targets' shares among those of all targets."""
        everything = np.zeros(len(self._values.measure.weights))
        everything[self._places] = shares
        return everything

    def shares(self, resources: Resources) -> np.ndarray:
        if not self._places:
            return self.spread(0)
        if self._way[1] and self._joints:
            return self.spread(self._joints.values())
        return self.spread(self.rows(resources).values(np.arange(len(self.nodes))[None])[0])

    def by_weight(
        self, seconds: float, resources: Resources
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """Bounds on the shares from the heaviest outcomes, and whether those are all there are."""
        if not self._places:
            return self.spread(0), self.spread(0), True
        calls = len(self.nodes) * COSTS.engine_table * self._tables
        if (
            seconds < self.setup_seconds + calls
            or seconds < BRANCHES * len(self.nodes) * self.row_seconds
        ):
            return self.spread(0), self.spread(math.inf), False
        lower, upper, is_whole = self.rows(resources).by_weight(int(seconds / self.row_seconds))
        return self.spread(lower), self.spread(upper), is_whole


class Priced(NamedTuple):
    """A batch of designs as sub-designs, with the way and the seconds for each of those."""

    split: Split
    needed: np.ndarray
    """(sub-designs, kinds of target)"""
    is_alone: np.ndarray
    seconds: np.ndarray


class ExactValues:
    """Sums `measure` over the outcomes of designs, which are masks over `nodes`.

    `priors` is each target's share when nothing is observed. `tables` gives factors of the
    posterior of some nodes that are safe in plain numbers, or None; `sweep` an order of all nodes
    that keeps neighbours close.
    """

    def __init__(
        self,
        question: Question,
        factors: Factors,
        given: Given,
        nodes: Sequence[int],
        measure: Measure,
        priors: np.ndarray,
        tables: Callable[[Sequence[int]], list[Factor] | None],
        sweep: Callable[[], list[int]],
    ) -> None:
        self.question, self.factors, self.given = question, factors, given
        self.nodes, self.measure, self.tables = np.array(nodes, int), measure, tables
        self.priors, self._sweep = priors, sweep
        self._targets = np.array([target.node for target in measure.targets], int)
        self._splitter = Splitter(factors, nodes, self._targets.tolist())
        self._kinds = self._splitter.kinds if measure.targets else np.zeros(1, int)
        self._everything = factors.of([*nodes, *self._targets.tolist()])
        self._alone = lru_cache(KEPT_PLANS)(lambda *key: Alone(self, *key))
        self._window = lru_cache(KEPT_PLANS)(self._rows_of)
        self._last: tuple[np.ndarray, Priced] | None = None

    def alone(self, members: np.ndarray, targets: np.ndarray | None = None) -> Alone:
        """A list of members, padded or not, with some targets (as flags) or all."""
        places = range(len(self._kinds)) if targets is None else np.flatnonzero(targets).tolist()
        return self._alone(tuple(self.nodes[members[members >= 0]].tolist()), tuple(places))

    @cached_property
    def row_seconds(self) -> float:
        """An estimate of one row of an engine for all nodes and targets."""
        return row_seconds(self._table_count, self.factors.entries(self._everything))

    @property
    def _table_count(self) -> int:
        return len(self._everything) + self.measure.states

    def seconds(self, masks: np.ndarray) -> np.ndarray:
        """An estimate for each design. Those that have a sub-design in common share its cost."""
        priced = self._priced(masks)
        places = np.sort(priced.split.places, axis=1)
        is_first = np.diff(places, axis=1, prepend=-1) > 0
        users = np.bincount(places[is_first], minlength=len(priced.seconds))
        return ((priced.seconds / np.maximum(users, 1))[places] * is_first).sum(axis=1)

    def _priced(self, masks: np.ndarray) -> Priced:
        if self._last is not None and np.array_equal(self._last[0], masks):
            return self._last[1]
        members, places = split = self._splitter(masks)
        needed = np.zeros((len(members), places.shape[1]), bool)
        needed[places, np.arange(places.shape[1])] = True
        is_some = (members >= 0).any(axis=1)
        outcomes = self._splitter.outcomes(members)
        call = len(self._everything) * (COSTS.engine_table + 2 * COSTS.planned_table / REUSES)
        call /= max(1, is_some.sum())

        def compared(row: float) -> tuple[np.ndarray, np.ndarray]:
            by_rows, alone = (outcomes * row + call) * is_some, np.full(len(members), np.inf)
            is_dear = by_rows > LEAST_TABLES * COSTS.contracted_table
            if len(dear := np.flatnonzero(is_dear & (outcomes < HOPELESS_OUTCOMES))):
                dear = dear[np.argsort(outcomes[dear], kind="stable")]
                sampled = dear[np.unique(np.linspace(0, len(dear) - 1, SAMPLED).astype(int))]
                own = [self.alone(members[i], needed[i, self._kinds]).seconds for i in sampled]
                alone[dear] = np.interp(outcomes[dear], outcomes[sampled], own)
                alone[sampled] = own
            return alone < by_rows, np.minimum(alone, by_rows)

        # The true cost of a row needs an elimination order, so first see if it could matter.
        is_alone, seconds = compared(row_seconds(self._table_count, 0))
        if (is_some & ~is_alone).any():
            is_alone, seconds = compared(self.row_seconds)
        self._last = masks.copy(), Priced(split, needed, is_alone, seconds)
        return self._last[1]

    def values(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        size = max(1, CHUNK_SHARES // len(self._kinds))
        chunks = (masks[start : start + size] for start in range(0, len(masks), size))
        values = [self.shares(chunk, on_device) @ self.measure.weights for chunk in chunks]
        return np.concatenate([np.zeros(0), *values])

    def shares(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        """(designs, targets): each target's unweighted share of each value.

        Unless `on_device`, JAX is used only for work that repays its compiling.
        """
        priced = self._priced(masks)
        shares = self._shares(priced, priced.seconds > 0, on_device)
        return shares[priced.split.places[:, self._kinds], np.arange(len(self._kinds))]

    def _shares(self, priced: Priced, wanted: np.ndarray, on_device: bool = False) -> np.ndarray:
        """(sub-designs, targets): right for the `wanted` sub-designs and the targets of each."""
        (members, _), needed, is_alone, seconds = priced
        shares = np.tile(self.priors, (len(members), 1))
        for index in np.flatnonzero(wanted & is_alone):
            clock.check()
            alone = self.alone(members[index], needed[index, self._kinds])
            shares[index] = alone.shares(self.resources(alone.seconds))
        shared = np.flatnonzero(wanted & ~is_alone)
        resources = self.resources(math.inf if on_device else seconds[shared].sum())
        for taken, span in self._windows(members, needed, shared, resources):
            rows, columns, targets = self._window(span, resources)
            shares[taken[:, None], targets] = rows.values(columns[members[taken]])
        return shares

    def resources(self, seconds: float) -> Resources:
        """Where to do that much work."""
        return self.question.resources if seconds > COSTS.compiling else self.question.on_host

    @cached_property
    def _positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each node and each target lies along the sweep, from 0 to below 1."""
        sweep = self._sweep()
        positions = np.zeros(len(self.question.sizes))
        positions[sweep] = np.arange(len(sweep)) / len(sweep)
        return positions[self.nodes], positions[self._targets]

    def _windows(
        self, members: np.ndarray, needed: np.ndarray, left: np.ndarray, resources: Resources
    ) -> Iterator[tuple[np.ndarray, tuple[float, float] | None]]:
        """Give the sub-designs `left` to stretches of the sweep, the narrower the cheaper.

        A stretch gets an engine if what it saves repays the planning. None is the whole network.
        """
        work = self._splitter.outcomes(members) * (self.row_seconds if len(left) else 0)
        planning = 2 * COSTS.planned_table * len(self._everything) / REUSES
        if resources.backend == "numpy" and needed.shape[1] > 1 and work[left].sum() > 4 * planning:
            nodes, targets = self._positions
            ends = []
            for extreme, neutral in ((np.minimum, 1.0), (np.maximum, 0.0)):
                kinds = np.full(needed.shape[1], neutral)
                extreme.at(kinds, self._kinds, targets)
                held = np.hstack(
                    [np.append(nodes, neutral)[members], np.where(needed, kinds, neutral)]
                )
                ends.append(extreme.reduce(held, axis=1))
            levels = int(math.log(len(self._everything) / LEAST_TABLES, WINDOW_GROWTH))
            for width in WINDOW_GROWTH ** np.arange(-levels, 0.0):
                slots = (ends[0][left] / (width / 3)).astype(int).clip(0, math.ceil(3 / width) - 3)
                fits = ends[1][left] < (slots + 3) * (width / 3)
                saved = np.bincount(
                    slots[fits], work[left[fits]] * (1 - width), 3 * int(1 / width + 1)
                )
                for slot in np.flatnonzero(saved > planning).tolist():
                    yield left[fits & (slots == slot)], (slot * width / 3, (slot + 3) * width / 3)
                left = left[~fits | (saved[slots] <= planning)]
        if len(left):
            yield left, None

    def _rows_of(
        self, span: tuple[float, float] | None, resources: Resources, is_drawn: bool = False
    ) -> tuple[Rows, np.ndarray, np.ndarray]:
        """The engine of a stretch, each column's place in it, and the targets that it holds."""
        start, stop = span or (0, 1)
        positions = self._positions if span else (np.zeros(len(self.nodes)), 0 * self._kinds)
        columns, targets = (
            np.flatnonzero((start - 1e-9 <= each) & (each < stop + 1e-9)) for each in positions
        )
        measure = self.measure.of([self.measure.targets[t] for t in targets if len(self._targets)])
        nodes, seconds = self.nodes[columns].tolist(), self.row_seconds * (stop - start)
        places = np.full(len(self.nodes) + 1, -1)
        places[columns] = np.arange(len(columns))
        given = self.given._replace(is_common=False) if is_drawn else self.given
        return Rows(self.question, given, nodes, measure, seconds, resources), places, targets

    def rows(self, resources: Resources) -> Rows:
        """The engine for drawn outcomes of all nodes, which count however rare each one is."""
        return self._window(None, resources, True)[0]

    def by_weight(self, mask: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray, bool]:
        """Bounds on each target's share within about `seconds`, and whether they are exact.

        The cheapest sub-designs are valued exactly, and the others by their heaviest outcomes.
        """
        (members, places), needed, _, costs = priced = self._priced(mask[None])
        order = np.argsort(costs, kind="stable")
        dear = order[costs[order].cumsum() > seconds / 2]
        is_cheap = (costs > 0) & ~np.isin(np.arange(len(costs)), dear)
        bounds, is_exact = np.tile(self._shares(priced, is_cheap), (2, 1, 1)), True
        each = (seconds - costs[is_cheap].sum()) / max(1, len(dear))
        for index in dear:
            alone = self.alone(members[index], needed[index, self._kinds])
            lower, upper, is_whole = alone.by_weight(each, self.resources(each))
            bounds[:, index], is_exact = (
                (lower, np.minimum(upper, self.priors)),
                is_exact and is_whole,
            )
        lower, upper = bounds[:, places[0, self._kinds], np.arange(len(self._kinds))]
        return lower, upper, is_exact
