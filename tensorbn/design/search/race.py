"""Tighten the bounds of some designs, level by level, until only the best are left."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..values.objective import CALL_SECONDS, Objective

SETTLED = 0.125
"""Bounds within this share of ε of each other are as good as the value."""
LONGEST_EXACT = 20.0
"""A design that would take more seconds to evaluate exactly is left with its bounds."""
LEVEL_CALLS = 4
SETTLING_CALLS = 20
"""What a term spends, in calls, on one more level, and on all levels that settle a design."""


class Raced(NamedTuple):
    """Designs, the best first, with what is known of their values."""

    masks: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    exact: np.ndarray
    valued: int
    """How many values were found on the way, those of losers included."""


class Ranking(NamedTuple):
    """Designs rank by (value - origin) / cost."""

    origin: float = 0.0
    costs: np.ndarray | float = 1.0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.origin) / self.costs


BY_VALUE = Ranking()


def race(
    objective: Objective,
    masks: np.ndarray,
    keep: int = 1,
    ceiling: float = math.inf,
    by_bounds: bool = True,
    ranking: Ranking = BY_VALUE,
    resolve: bool = True,
) -> Raced:
    """The designs that may be among the `keep` best and below `ceiling`.

    Without `by_bounds`, bounds are used only if exact values are too costly. Unless `resolve`,
    the race ends as soon as its winners are known. Among ties, the earliest design comes first.
    """
    terms, epsilon = objective.terms, objective.epsilon
    masks = np.asfortranarray(masks)  # Each term picks a few columns.
    bounds = np.empty((len(terms), len(masks), 2))
    bounds[:] = np.reshape([(term.floor, term.ceiling) for term in terms], (-1, 1, 2))
    lower, upper = objective.offset + bounds.sum(axis=0).T
    alive, exact = np.ones(len(masks), bool), np.zeros(len(masks), bool)
    work = objective.work
    for level in itertools.count():
        rows = np.flatnonzero(alive & (upper - lower > SETTLED * epsilon))
        if not len(rows) or (not resolve and alive.sum() <= keep):
            break
        spent, work = objective.work - work, objective.work
        listed = _to_list(objective, masks[rows], level, len(rows) <= keep, by_bounds, spent)
        if listed is not None:
            lower[rows[listed]] = upper[rows[listed]] = objective.exact(masks[rows[listed]])
            exact[rows[listed]] = True
        else:
            for term, own in zip(terms, bounds, strict=True):
                loose = rows[own[rows, 1] - own[rows, 0] > SETTLED * epsilon / len(terms)]
                if len(loose) and (scope := term.scope(level)) is not None:
                    own[loose] = term.bounds(masks[:, scope][loose], level)
            lower[rows], upper[rows] = objective.offset + bounds[:, rows].sum(axis=0).T
        last = np.partition(ranking(upper), keep - 1)[keep - 1] if keep <= len(masks) else math.inf
        alive &= (lower < ceiling) & (ranking(lower - epsilon) <= last)
        if listed is not None:
            break
    is_tied = ranking(upper - epsilon) <= ranking(upper).min(initial=math.inf)
    order = np.argsort(np.where(is_tied, -math.inf, ranking(upper)), kind="stable")
    order = order[(alive & (lower < ceiling))[order]]
    valued = int((upper - lower <= SETTLED * epsilon).sum())
    return Raced(masks[order], lower[order], upper[order], exact[order], valued)


def _to_list(
    objective: Objective,
    masks: np.ndarray,
    level: int,
    are_winners: bool,
    by_bounds: bool,
    spent: float,
) -> np.ndarray | None:
    """Which designs to evaluate exactly to end the race; None to try the level's bounds first.

    The level before took `spent` seconds, and this one will hardly take less.
    """
    if by_bounds and level < 2 and not are_winners and objective.has_level(level):
        return None
    seconds = objective.exact_seconds(masks)
    feasible = seconds <= LONGEST_EXACT
    calls = (SETTLING_CALLS if are_winners else LEVEL_CALLS) * len(objective.terms)
    is_cheaper = seconds.sum() < calls * CALL_SECONDS + spent
    if is_cheaper or (not by_bounds and feasible.all()) or not objective.has_level(level):
        return feasible
    return None
