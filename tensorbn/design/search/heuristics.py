"""Greedy and exchange: the designs that their plain forms give, without valuing every option."""

import numpy as np

from .race import Ranking, race
from .standings import Standings

PATIENCE = 5.0
MANY_OUTCOMES = 4096
"""Where bounds do not help, options with this many outcomes get this many seconds a step."""
LEAST_SHARE = 1e-100
"""What a free candidate is taken to cost, so that it comes first."""
NEIGHBOURS = 4096


def greedy(standings: Standings, by_bounds: bool) -> np.ndarray:
    """Add the candidate that gains most, for its cost under a budget, while any is allowed.

    Once the options are too costly to value, it goes on in the order in which it last saw them.
    Returns the design, followed by the last step's close rivals.
    """
    objective, limits = standings.objective, standings.limits
    single = np.eye(len(limits.costs), dtype=bool)
    designs, value = np.zeros((1, len(single)), bool), objective.prior
    seen = np.arange(len(single))
    for step in range(1, limits.most + 1):
        masks = designs[0] | single
        is_open = ~designs[0] & limits.allows(masks) & limits.is_worth_buying
        if not len(columns := np.flatnonzero(is_open)):
            break
        if not by_bounds and _is_too_costly(standings, masks[columns]):
            designs = masks[seen[is_open[seen]][:1]]
        else:
            ranking, has_budget = Ranking(), limits.has_budget
            if has_budget:
                ranking = Ranking(value, np.maximum(limits.shares[columns], LEAST_SHARE))
            keep = standings.top if step == limits.most and not has_budget else 1
            keep, resolve = (keep, has_budget) if by_bounds else (len(columns), True)
            raced = race(objective, masks[columns], keep, np.inf, by_bounds, ranking, resolve)
            standings.evaluated += raced.valued
            seen = (raced.masks & ~designs[0]).argmax(axis=1)
            designs, value = raced.masks[: 1 if has_budget else None], raced.upper[0]
        standings.fall_back_on(designs[0], value)
        standings.report()
    return designs[: standings.top]


def _is_too_costly(standings: Standings, masks: np.ndarray) -> bool:
    question = standings.objective.question
    return (
        question.size(np.compress(masks[0], question.candidates).tolist()) >= MANY_OUTCOMES
        and standings.objective.exact_seconds(masks).sum() > PATIENCE
    )


def sketch(standings: Standings) -> np.ndarray:
    """A good design in a moment: greedy on the upper bounds of level 1.

    Those are local, so a choice changes only the few terms whose regions hold it.
    """
    objective, limits = standings.objective, standings.limits
    terms, count = objective.terms, len(limits.costs)
    design, stale = np.zeros(count, bool), list(range(len(terms)))
    gains, values = np.zeros((len(terms), count)), np.zeros(len(terms))
    prices = np.maximum(limits.shares, LEAST_SHARE)
    while True:
        for index in stale:
            columns = terms[index].columns(1)
            patterns = design[columns] | np.eye(len(columns) + 1, len(columns), -1, bool)
            upper = terms[index].bounds(patterns, terms[index].last_level(1))[:, 1]
            values[index], gains[index, columns] = upper[0], upper[0] - upper[1:]
        standings.fall_back_on(design, objective.offset + values.sum())
        is_open = (
            ~design
            & limits.is_worth_buying
            & (limits.costs + limits.costs @ design <= limits.budget)
        )
        if design.sum() == limits.most or not is_open.any():
            return design[None]
        chosen = np.where(is_open, gains.sum(axis=0) / prices, -np.inf).argmax()
        design[chosen] = True
        stale = [index for index, term in enumerate(terms) if chosen in term.columns(1)]


def exchange(standings: Standings, by_bounds: bool) -> None:
    """From the best entry, make the best swap, or addition if one is allowed, while any gains."""
    objective, limits = standings.objective, standings.limits
    single = np.eye(len(limits.costs), dtype=bool)
    while True:
        best = standings.entries[0]
        mask, ceiling = best.mask, best.upper - objective.epsilon
        kept = np.vstack([mask & ~single[mask], mask])
        masks = (kept[:, None] | single[~mask]).reshape(len(kept) * (~mask).sum(), len(mask))
        masks = masks[limits.allows(masks)]
        if not len(masks) or (not by_bounds and _is_too_costly(standings, masks)):
            return
        for start in range(0, len(masks), NEIGHBOURS):
            to_beat = standings.entries[0].upper - objective.epsilon
            standings.offer(
                race(objective, masks[start : start + NEIGHBOURS], 1, to_beat, by_bounds)
            )
        if standings.entries[0].upper >= ceiling:
            return
        standings.end_round()
