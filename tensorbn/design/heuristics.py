"""Greedy and exchange: the designs that their plain forms give, without valuing every option."""

import numpy as np

from .race import Ranking, race
from .standings import Standings


def greedy(standings: Standings, by_bounds: bool) -> np.ndarray:
    """Add the candidate that gains most, for its cost under a budget, while any is allowed.

    Returns the design, followed by the last step's close rivals.
    """
    objective, limits = standings.objective, standings.limits
    single = np.eye(len(limits.costs), dtype=bool)
    designs, value = np.zeros((1, len(single)), bool), objective.prior
    for step in range(1, limits.most + 1):
        masks = designs[0] | single
        (columns,) = np.nonzero(~designs[0] & limits.allows(masks) & limits.is_worth_buying)
        if not len(columns):
            break
        ranking, keep = Ranking(), standings.top if step == limits.most else 1
        if limits.has_budget:
            # What is free comes first.
            shares = limits.costs[columns] / max(limits.budget, 1e-300)
            ranking, keep = Ranking(value, np.maximum(shares, 1e-100)), 1
        raced = race(
            objective,
            masks[columns],
            keep,
            by_bounds=by_bounds,
            ranking=ranking,
            resolve=limits.has_budget,
        )
        standings.evaluated += raced.valued
        designs, value = raced.masks[: 1 if limits.has_budget else None], raced.upper[0]
        standings.fall_back_on(designs[0], value)
        standings.report()
    return designs[: standings.top]


def sketch(standings: Standings) -> np.ndarray:
    """A good design in a moment: greedy on the upper bounds of level 1.

    Those are local, so a choice changes only the few terms whose regions hold it.
    """
    objective, limits = standings.objective, standings.limits
    terms, count = objective.terms, len(limits.costs)
    design, stale = np.zeros(count, bool), list(range(len(terms)))
    gains, values = np.zeros((len(terms), count)), np.zeros(len(terms))
    prices = np.maximum(limits.costs / max(limits.budget, 1e-300), 1e-100)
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
        standings.offer(race(objective, masks[limits.allows(masks)], 1, ceiling, by_bounds))
        if standings.entries[0].upper >= ceiling:
            return
        standings.end_round()
