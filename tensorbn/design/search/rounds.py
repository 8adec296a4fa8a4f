"""The search for the best designs, which never lists more than a few of them.

Each round draws paths near the shortest of the diagram, computes the next level's bounds for the
patterns on them, and adds the rise as rules. Bounds thus get tight only where a design could still
win. Once few paths are shorter than the best design known, they are settled one by one.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..values.objective import Memo, Term, keys
from .diagram import ENTRY_SECONDS, Rules, TooWide
from .listing import BATCH, settle, typical_seconds
from .ordering import narrowest
from .pricing import FINE_ENTRIES, Pricing
from .race import SETTLED, race
from .standings import Standings
from .workers import Workers

FEW_DESIGNS = 200
MOST_LISTED = 100_000
SETTLING_ROUNDS = 2
"""The paths left are settled when they are few, or cost no more than this many more rounds."""
SAMPLES = 400
MOST_SAMPLES = 20_000
FRUITFUL = 0.1
"""A round draws twice the paths once this share of their patterns is new..."""
SAMPLE_SECONDS = 2e-6
"""...and at least so many that, at this much for each term, they cost what its sweep does."""
HEATS = 0.15, 3.0
"""The range of the paths' heats, in units of a term's mean share of the gap."""
WORTHWHILE = 0.1
"""A pattern is refined while its own gap is above this, in the same units."""
RISE = 0.2
"""A level opens when those below cannot lift the shortest path by this share of the gap."""
TRIED = 8
"""How many of a round's shortest paths are tried as designs."""
MOST_ENTRIES = 120_000_000
ENTRY_BYTES = 32
MOST_FAILURES = 2
"""The diagram's largest size, and how many rules of a round may not fit before it is given up."""


class Search:
    """Without `workers`, it only raises the lower bound, and leaves the entries as they are."""

    def __init__(self, standings: Standings, by_bounds: bool, workers: Workers | None) -> None:
        self.standings, self.objective = standings, standings.objective
        self._by_bounds, self._workers = by_bounds, workers
        self.is_done = self._is_stuck = False
        self._rounds, self._level, self._samples, self._few = 0, 1, SAMPLES, 0
        self._pricing = Pricing(standings.limits)
        self._sweeps = -self.objective.work
        self._design_seconds = typical_seconds(standings)
        self._ruled: dict[tuple[Term, int], Memo] = {}
        self._rng = np.random.default_rng(0)
        classes, terms = standings.limits.classes, self.objective.terms

        def scopes(level: int) -> list[frozenset[int]]:
            return [frozenset(term.columns(level).tolist()) for term in terms]

        if by_bounds:
            place = np.argsort(narrowest([c for members in classes for c in members], scopes))
            classes = sorted(classes, key=lambda members: place[members].min())
        floors = sum(term.floor for term in terms)
        self.diagram = standings.limits.diagram(self.objective.offset + floors, classes)

    @property
    def work(self) -> float:
        """Estimated seconds spent."""
        return self._sweeps + self.objective.work

    def refine(self, seconds: float, rounds: float = math.inf) -> None:
        """Take rounds until they have cost `seconds` in all, or can do no more."""
        while (
            not (self.is_done or self._is_stuck) and self._rounds < rounds and self.work <= seconds
        ):
            if self._workers and self._rounds > 1 and self.has_at_most(self._few):
                self.settle()
                return
            before = self.work
            rules = self._next_rules() if self._rounds else self._first_rules()
            self._is_stuck = not (rules or not self._rounds or self._try_harder())
            if not self._is_stuck:
                self._add(rules)
            affordable = SETTLING_ROUNDS * (self.work - before) / self._design_seconds
            self._few = int(min(max(FEW_DESIGNS, affordable), MOST_LISTED)) + 2 * self.standings.top

    def _add(self, rules: list[Rules]) -> None:
        """Refine the diagram. Rules that make it too wide go in by halves, or else not at all.

        The half that ends later goes first, since what it adds then prunes the other's paths.
        """
        standings, layer_of = self.standings, np.argsort(self.diagram.columns)
        batches = [sorted(rules, key=lambda each: layer_of[each.columns].max(initial=0))]
        failures = 0
        while batches and not (self.is_done or self._is_stuck):
            batch = batches.pop()
            room = (
                MOST_ENTRIES if len(batch) < 4 else max(MOST_ENTRIES // 8, 2 * self.diagram.entries)
            )
            try:
                diagram = self.diagram.refined(
                    batch,
                    standings.ceiling,
                    min(
                        room, MOST_ENTRIES, self.objective.question.resources.memory // ENTRY_BYTES
                    ),
                )
            except TooWide:
                self._sweeps += room * ENTRY_SECONDS
                if len(batch) > 1:
                    batches += batch[: len(batch) // 2], batch[len(batch) // 2 :]
                else:
                    self._is_stuck = (failures := failures + 1) > MOST_FAILURES
                continue
            self.is_done = diagram is None or diagram.least >= standings.ceiling
            self.diagram = diagram or self.diagram
            self._sweeps += self.diagram.seconds
            standings.end_round(standings.ceiling if self.is_done else self.diagram.least)
        self._rounds += 1

    def _first_rules(self) -> list[Rules]:
        """Level 0 in full: cores are small."""
        rules = []
        for term in self.objective.terms:
            if (scope := term.scope(0)) is not None:
                patterns = np.arange(1 << len(scope))[:, None] >> np.arange(len(scope)) & 1 > 0
                patterns = patterns[patterns.sum(axis=1) <= self.standings.limits.most]
                rules += self._rule(term, 0, patterns, np.full(len(patterns), term.floor))[2]
        return rules

    def _next_rules(self) -> list[Rules]:
        standings, objective = self.standings, self.objective
        if standings.limits.has_budget and standings.limits.budget:
            self.diagram = self._pricing.repriced(
                self.diagram, objective.prior - standings.best.upper
            )
        terms, least = objective.terms, self.diagram.least
        # Until there are `top` entries, a guess stands in for the ceiling.
        guess = standings.best.upper + (objective.prior - least) / 10
        gap = max(min(standings.ceiling, guess) - least, objective.epsilon)
        balanced = int(self.diagram.seconds / (SAMPLE_SECONDS * len(terms)))
        self._samples = min(max(self._samples, balanced), MOST_SAMPLES)
        heats = np.append(0, np.geomspace(*HEATS, self._samples) * gap / len(terms))
        masks, lengths = self.diagram.sample(heats, gap, self._rng)
        if self._workers:
            self._try(masks[np.argsort(self._pricing.unpriced(masks, lengths), kind="stable")])
        self._look_at(masks[0], least + RISE * gap)
        loose = max(WORTHWHILE * gap, SETTLED * objective.epsilon) / len(terms)
        rules = [rules for term in terms for rules in self._rules_along(term, masks, loose)]
        if sum(len(each.amounts) for each in rules) > FRUITFUL * len(masks) * len(terms):
            self._samples = min(2 * self._samples, MOST_SAMPLES)
        return rules

    def _try(self, masks: np.ndarray) -> None:
        """Offer the first few distinct designs that are allowed."""
        standings, top = self.standings, self.standings.top
        masks = masks[standings.limits.allows(masks)]
        masks = standings.unseen(masks[np.sort(np.unique(keys(masks), return_index=True)[1])])
        if len(masks := masks[: TRIED + top]):
            standings.offer(race(self.objective, masks, top, standings.ceiling, self._by_bounds))

    def _look_at(self, shortest: np.ndarray, goal: float) -> None:
        """Find what lifts the shortest path and the best design to `goal`.

        That is a higher level, or the path's true cost. Wider regions make the diagram wider, so
        each level waits until it is needed.
        """
        masks = np.array([shortest, self.standings.best.mask])
        while True:
            lower, upper = self.objective.bounds(masks, self._level).T
            if not ((lower < goal) & (goal <= upper)).any() or not self.objective.has_level(
                self._level + 1
            ):
                break
            self._level += 1
        if self._pricing.unpriced(masks[:1], np.array([goal]))[0] > lower[0]:
            self._round_costs_less(FINE_ENTRIES)

    def _round_costs_less(self, most_entries: int) -> bool:
        finer = self.standings.limits.has_budget and self._pricing.finer(self.diagram, most_entries)
        self.diagram = finer or self.diagram
        return bool(finer)

    def _rules_along(self, term: Term, masks: np.ndarray, loose: float) -> Iterator[Rules]:
        """For each path, a rule at the first level that has none for its pattern."""
        rows, lower = np.arange(len(masks)), np.full(len(masks), term.floor)
        for level in range(self._level + 1):
            if not len(rows) or (scope := term.scope(level)) is None:
                return
            bounds, is_new, rules = self._rule(term, level, masks[:, scope][rows], lower)
            yield from rules
            onward = ~is_new & (bounds[:, 1] - bounds[:, 0] > loose)
            rows, lower = rows[onward], bounds[onward, 0]

    def _rule(
        self, term: Term, level: int, patterns: np.ndarray, before: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[Rules]]:
        """Each pattern's bounds and whether it is new, and rules that lift those from `before`."""
        distinct, first, inverse = np.unique(keys(patterns), True, True)
        ruled = self._ruled.setdefault((term, level), Memo())
        bounds = ruled.get(distinct)
        is_new, rules = np.isnan(bounds[:, 0]), []
        if len(rows := first[is_new]):
            bounds[is_new] = term.bounds(patterns[rows], level)
            bounds[is_new, 0] = np.maximum(bounds[is_new, 0], before[rows])
            ruled.add(distinct[is_new], bounds[is_new])
            rises = bounds[is_new, 0] - before[rows]
            rules.append(Rules(term.columns(level), patterns[rows[rises > 0]], rises[rises > 0]))
        return bounds[inverse], is_new[inverse], rules

    def _try_harder(self) -> bool:
        """What is left to do when a round finds nothing to refine."""
        if self._round_costs_less(MOST_ENTRIES):
            return True
        has_level = self.objective.has_level(self._level + 1)
        self._level += has_level
        self._samples *= 2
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

    def settle(self) -> None:
        assert self._workers
        settle(self.standings, self._paths(BATCH), self._workers, self._by_bounds)
        self.is_done = True
