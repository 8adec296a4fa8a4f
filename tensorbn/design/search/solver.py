"""Run one method until it ends or is stopped, and say what it has shown."""

import itertools
import math
from contextlib import suppress
from typing import Any

import numpy as np

from ... import clock
from ..result import DesignResult
from .heuristics import exchange
from .listing import enumerate_all, enumeration_seconds, settle_all, typical_seconds
from .proof import is_local, prove, start_greedily
from .rounds import Search
from .standings import Entry, Standings
from .workers import Workers

BOUNDING_ROUNDS = 4
BOUNDING_SECONDS = 0.3
"""What a heuristic spends on its lower bound, at most."""
FINAL_SECONDS = 0.5
"""The winners are evaluated exactly if it takes no longer."""
OVERTIME_SECONDS = 0.3


def solve(standings: Standings, method: str, seconds: float, executor: Any) -> DesignResult:
    workers, overtime = Workers(standings.objective, executor), math.inf
    try:
        with clock.limited(seconds):
            standings.report()
            if method == "optimal":
                prove(standings, workers)
            elif method == "exhaustive":
                _exhaust(standings, workers)
            else:
                _improve(standings, method)
            overtime = max(OVERTIME_SECONDS, clock.remaining())
    except (clock.OutOfTime, KeyboardInterrupt):
        overtime = OVERTIME_SECONDS
    finally:
        standings.objective.release()
    return _result(standings, method, overtime)


def _exhaust(standings: Standings, workers: Workers) -> None:
    limits = standings.limits
    every = [[column] for column in range(len(limits.costs))]
    if enumeration_seconds(standings) < limits.count(every) * typical_seconds(standings):
        enumerate_all(standings, workers)
    else:
        settle_all(standings, every, workers, by_bounds=False)


def _improve(standings: Standings, method: str) -> None:
    by_bounds = is_local(standings)
    start_greedily(standings, by_bounds)
    if method == "exchange":
        exchange(standings, by_bounds)
    Search(standings, by_bounds, None).refine(BOUNDING_SECONDS, BOUNDING_ROUNDS if by_bounds else 1)


def _result(standings: Standings, method: str, overtime: float) -> DesignResult:
    objective, limits = standings.objective, standings.limits
    question, optimal, lower = objective.question, standings.is_proved, standings.lower_bound
    entries = [standings.best, *(e for e in standings.entries if e is not standings.best)]
    with suppress(clock.OutOfTime, KeyboardInterrupt), clock.limited(overtime):
        entries = _valued(standings, entries)
    best = entries[0]
    ranked = ((mask, entry.upper) for entry in entries for mask in limits.variants(entry.mask))
    designs: dict[tuple[str, ...], float] = {}
    for mask, value in ranked:
        designs.setdefault(tuple(itertools.compress(question.names, mask)), value)
        if len(designs) == standings.top:
            break
    lower, gain = min(lower, best.upper), max(0.0, objective.prior - best.upper)
    last = standings.report()._replace(value=best.upper, lower_bound=objective.true_lower(lower))
    design = next(iter(designs))
    is_priced = question.costs is not None and question.costs.keys() >= set(design)
    return DesignResult(
        design=design,
        value=best.upper,
        lower_bound=last.lower_bound,
        optimal=optimal,
        exact=best.exact and not objective.doubt,
        prior=objective.prior,
        gain=gain,
        guarantee=1.0 if optimal or lower >= objective.prior else gain / (objective.prior - lower),
        cost=math.fsum((question.costs or {})[name] for name in design) if is_priced else None,
        evaluated=standings.evaluated,
        runners_up=tuple(designs.items())[1:],
        history=(*standings.history, last),
        method=method,
    )


def _valued(standings: Standings, entries: list[Entry]) -> list[Entry]:
    """The entries with exact values where that is quick, and else with the tightest bounds."""
    objective = standings.objective
    if all(entry.exact for entry in entries):
        return (
            [
                entry._replace(upper=min(entry.upper, objective.coarse(entry.mask)))
                for entry in entries
            ]
            if entries[0].upper - entries[0].lower > objective.epsilon
            else entries
        )
    masks = np.array([entry.mask for entry in entries])
    if objective.exact_seconds(masks).max() <= min(FINAL_SECONDS, clock.remaining()):
        values = objective.exact(masks)
        standings.evaluated += entries[0] is standings.fallback
        return [standings.entry(m, v, v, True) for m, v in zip(masks, values, strict=True)]
    if entries[0] is standings.fallback:
        with suppress(clock.OutOfTime):
            for level in itertools.takewhile(objective.has_level, itertools.count()):
                upper = min(objective.bounds(masks[:1], level)[0, 1], entries[0].upper)
                entries[0] = entries[0]._replace(upper=float(upper))
    return (
        [entry._replace(upper=min(entry.upper, objective.coarse(entry.mask))) for entry in entries]
        if entries[0].upper - entries[0].lower > objective.epsilon
        else entries
    )
