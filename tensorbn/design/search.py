"""The search for the best designs, which never lists more than a few of them.

Each round draws paths near the shortest of the diagram, computes the next level's bounds for the
patterns on them, and adds the rise as rules. Bounds thus get tight only where a design could still
win. Once few paths are shorter than the best design known, they are settled one by one.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from . import clock
from .diagram import Diagram, Rules, TooWide
from .heuristics import greedy
from .listing import enumerate_all, enumeration_seconds, settle
from .objective import Memo, Term, keys
from .race import SETTLED, race
from .standings import Standings
from .workers import Workers

FEW_DESIGNS = 200
"""So few designs are settled one by one."""
SAMPLES = 400
MOST_SAMPLES = 20_000
HEATS = 0.15, 3.0
"""The range of the paths' heats, in units of a term's mean share of the gap."""
WORTHWHILE = 0.1
"""A pattern is refined while its own gap is above this, in the same units."""
DEBUG = 0
FRUITFUL = 0.1
TRIED = 8
"""How many of a round's shortest paths are tried as designs."""
LOCAL_GAP = 0.3
LOCAL_SHARE = 0.75
"""Bounds can prune if they leave this share of a gain open, with this share of the candidates."""
QUICK_SECONDS = 2.0
"""Work that takes less is not worth a detour."""
PATTERN_SECONDS = 1e-6
MOST_LISTED = 100_000
BATCH = 2048
MOST_ENTRIES = 60_000_000
FINEST_RESOLUTION = 8192


def is_local(standings: Standings) -> bool:
    """Whether bounds get tight well before their regions hold everything, on a typical design."""
    objective, mask = standings.objective, standings.limits.spread()
    for level in itertools.takewhile(objective.has_level, itertools.count()):
        scopes = [term.scope(term.last_level(level)) for term in objective.terms]
        shares = [0 if scope is None else len(scope) for scope in scopes]
        if np.mean(shares) > LOCAL_SHARE * len(objective.columns):
            break
        lower, upper = objective.bounds(mask, level)[0]
        if upper - lower <= LOCAL_GAP * (objective.prior - upper):
            return True
    return False


def typical_seconds(standings: Standings) -> float:
    """What one design of a large batch takes to evaluate exactly."""
    return float(
        standings.objective.exact_seconds(standings.limits.spread().repeat(1000, axis=0))[0]
    )


def prove(standings: Standings, workers: Workers) -> None:
    """Search until the entries are proved best, or within the tolerance."""
    count = standings.limits.count()
    search = Search(standings, by_bounds=count > 1 and is_local(standings))
    if count <= FEW_DESIGNS:
        search.settle(workers)
        return
    if search.by_bounds:
        standings.offer(race(standings.objective, greedy(standings, True), standings.top))
        search.refine(QUICK_SECONDS)
    if search.is_done:
        return
    each = typical_seconds(standings)
    stacked = enumeration_seconds(standings)
    seconds = min(stacked, count * each)
    if search.by_bounds:
        # Should the bounds prove weak after all, they take no longer than enumerating would.
        search.refine(seconds)
    elif seconds > QUICK_SECONDS or standings.tolerance or clock.remaining() < QUICK_SECONDS:
        # A long wait starts with a good design and a bound, in case it is cut short.
        standings.offer(
            race(standings.objective, greedy(standings, False), standings.top, by_bounds=False)
        )
        search.refine(min(seconds / 20, QUICK_SECONDS), rounds=10)
    if search.is_done:
        return
    if stacked == seconds and not (
        search.rounds and search.has_at_most(int(min(stacked / each, MOST_LISTED)))
    ):
        enumerate_all(standings, workers)
    else:
        search.settle(workers)


class Search:
    """Unless `offering`, it only raises the lower bound, and leaves the entries as they are."""

    def __init__(self, standings: Standings, by_bounds: bool, offering: bool = True) -> None:
        self.standings, self.objective = standings, standings.objective
        self.by_bounds, self._offering = by_bounds, offering
        floors = sum(term.floor for term in self.objective.terms)
        self.diagram: Diagram = standings.limits.diagram(self.objective.offset + floors)
        self.is_done = self._is_stuck = False
        self.rounds = 0
        self._work = 0.0
        self._ruled: dict[tuple[Term, int], Memo] = {}
        self._rng = np.random.default_rng(0)
        self._samples = SAMPLES

    def refine(self, seconds: float, rounds: float = math.inf) -> None:
        """Take rounds until they have cost `seconds` in all, or can do no more."""
        standings, few = self.standings, FEW_DESIGNS + 2 * self.standings.top
        while (
            not (self.is_done or self._is_stuck) and self.rounds < rounds and self._work <= seconds
        ):
            if self._offering and self.rounds > 1 and self.has_at_most(few):
                self.settle(Workers(self.objective))
                return
            rules = self._next_rules() if self.rounds else self._first_rules()
            if self.rounds and not rules and not self._try_harder():
                self._is_stuck = True
                return
            try:
                diagram = self.diagram.refined(rules, standings.ceiling, MOST_ENTRIES)
            except TooWide:
                self._is_stuck = True
                return
            self.rounds += 1
            self.is_done = diagram is None or diagram.least >= standings.ceiling
            self.diagram = diagram or self.diagram
            self._work += self.diagram.seconds
            standings.end_round(standings.ceiling if self.is_done else self.diagram.least)

    def _first_rules(self) -> list[Rules]:
        """Level 0 in full: cores are small."""
        rules = []
        for term in self.objective.terms:
            if (scope := term.scope(0)) is not None:
                patterns = np.arange(1 << len(scope))[:, None] >> np.arange(len(scope)) & 1
                masks = np.zeros((len(patterns), len(self.diagram.columns)), bool)
                masks[:, scope] = patterns
                rules += self._rules(
                    term, masks[masks.sum(axis=1) <= self.standings.limits.most], math.inf
                )
        return rules

    def _next_rules(self) -> list[Rules]:
        standings, objective, least = self.standings, self.objective, self.diagram.least
        terms = objective.terms
        if self._offering and not standings.entries:
            self._try(self.diagram.sample(np.zeros(1), 0, self._rng))
        gap = (
            min(
                standings.ceiling,
                standings.best.upper + (objective.prior - least) * (standings.top > 1) / 10,
            )
            - least
        )
        gap = max(gap, objective.epsilon)
        heats = np.append(0, np.geomspace(*HEATS, self._samples) * gap / len(terms))
        masks = self.diagram.sample(heats, gap, self._rng)
        if self._offering:
            self._try(masks)
        loose = max(WORTHWHILE * gap, SETTLED * objective.epsilon) / len(terms)
        rules = [rules for term in terms for rules in self._rules(term, masks, loose)]
        found = sum(len(each.amounts) for each in rules)
        if found > FRUITFUL * len(masks) * len(terms):
            self._samples = min(2 * self._samples, MOST_SAMPLES)
        if DEBUG:
            print(
                self.rounds,
                "gap %.4f" % gap,
                "samples",
                len(masks),
                "new",
                found,
                "entries",
                self.diagram.entries,
                "work %.2f" % self._work,
                "t %.2f" % standings.report().seconds,
            )
        return rules

    def _try(self, masks: np.ndarray) -> None:
        """Offer the first few distinct designs that are allowed."""
        standings = self.standings
        masks = masks[standings.limits.allows(masks)]
        masks = standings.unseen(masks[np.sort(np.unique(keys(masks), return_index=True)[1])])
        if len(masks := masks[: TRIED + standings.top]):
            standings.offer(
                race(self.objective, masks, standings.top, standings.ceiling, self.by_bounds)
            )

    def _rules(self, term: Term, masks: np.ndarray, loose: float) -> list[Rules]:
        """For each design, the first level of the term that has no rule for it yet."""
        rules, before = [], np.full(len(masks), term.floor)
        for level in itertools.count():
            if not len(masks) or (scope := term.scope(level)) is None:
                return rules
            distinct, first, inverse = np.unique(keys(masks[:, scope]), True, True)
            ruled = self._ruled.setdefault((term, level), Memo())
            bounds = ruled.get(distinct)
            is_new = np.isnan(bounds[:, 0])
            if len(rows := first[is_new]):
                found = term.bounds(masks[rows], level)
                self._work += PATTERN_SECONDS * (
                    100 + np.exp2(masks[rows][:, scope].sum(axis=1)).sum()
                )
                found[:, 0] = np.maximum(found[:, 0], before[rows])
                ruled.add(distinct[is_new], found)
                bounds[is_new], rises = found, found[:, 0] - before[rows]
                rules.append(Rules(scope, masks[rows[rises > 0]][:, scope], rises[rises > 0]))
            onward = (np.diff(bounds)[:, 0] > loose) & (
                ~is_new | JUMP(bounds, before[first], loose)
            )
            masks, before = masks[onward[inverse]], bounds[inverse[onward[inverse]], 0]
        raise AssertionError

    def _try_harder(self) -> bool:
        """When a round finds nothing to refine: round the costs less, or draw more paths."""
        limits, diagram = self.standings.limits, self.diagram
        finer = 8 * len(diagram.bands[-1])
        if limits.has_budget and finer <= FINEST_RESOLUTION and 8 * diagram.entries < MOST_ENTRIES:
            units, bands = limits.spending(diagram.columns, max(finer, 256))
            self.diagram = replace(diagram, units=units, bands=bands)
            return True
        self._samples *= 4
        return self._samples <= MOST_SAMPLES

    def _paths(self, batch: int, most: float = math.inf) -> Iterator[np.ndarray]:
        standings, limits = self.standings, self.standings.limits
        return self.diagram.paths(
            lambda: standings.ceiling, limits.costs, limits.budget, batch, most
        )

    def has_at_most(self, designs: int) -> bool:
        """Whether so few designs could still win."""
        try:
            list(self._paths(max(1, designs), designs))
        except TooWide:
            return False
        return True

    def settle(self, workers: Workers) -> None:
        settle(self.standings, self._paths(BATCH), workers, self.by_bounds)
        self.is_done = True


def JUMP(bounds, before, loose):
    return False
