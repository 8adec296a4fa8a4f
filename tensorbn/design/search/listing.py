"""Go through designs one by one: a stream of them by their bounds, or all by stacked messages."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..values.enumeration import Job
from ..values.objective import Objective
from ..values.outcomes import masks_of
from ..values.stacks import paired
from .race import SETTLED, Raced, race
from .standings import Standings
from .workers import Workers

BATCH = 2048
LONGEST_ENUMERATION = 1e5
LEAST_DESIGN_SECONDS = 1e-7
TASK_SECONDS = {False: 0.25, True: 1.0}
"""The estimated work in one task, here and on other machines."""


def settle(
    standings: Standings, batches: Iterable[np.ndarray], workers: Workers, by_bounds: bool
) -> None:
    """Offer every design of `batches`, which must hold all that are below the ceiling."""
    tasks = (
        (standings.unseen(masks), standings.top, standings.ceiling, by_bounds) for masks in batches
    )
    for raced in workers.map(race, tasks):
        standings.offer(raced)
        standings.report()
    standings.end_round(standings.ceiling)


def settle_all(
    standings: Standings, classes: list[list[int]], workers: Workers, by_bounds: bool
) -> None:
    """Settle every allowed design that takes each of `classes` in its order."""
    limits = standings.limits
    batches = limits.diagram(0, classes, counted=True).paths(
        lambda: math.inf, limits.costs, limits.budget, BATCH
    )
    settle(standings, batches, workers, by_bounds)


def typical_seconds(standings: Standings) -> float:
    """What one design of a large batch takes to evaluate exactly."""
    masks = standings.limits.spread().repeat(256, axis=0)
    return max(float(standings.objective.exact_seconds(masks)[0]), LEAST_DESIGN_SECONDS)


def enumeration_seconds(standings: Standings) -> float:
    """An estimate of what `enumerate_all` takes; infinite if it cannot be done."""
    limits, objective = standings.limits, standings.objective
    designs = sum(math.comb(len(limits.costs), size) for size in limits.sizes)
    if designs > LONGEST_ENUMERATION / LEAST_DESIGN_SECONDS:
        return math.inf
    plans = [objective.enumeration(size) for size in limits.sizes if size]
    seconds = sum(math.inf if plan is None else plan.seconds for plan in plans)
    return seconds if seconds < LONGEST_ENUMERATION else math.inf


def enumerate_all(standings: Standings, workers: Workers) -> None:
    limits, objective = standings.limits, standings.objective

    def tasks() -> Iterator[tuple]:
        for size in reversed([size for size in limits.sizes if size]):
            plan = objective.enumeration(size)
            count = math.ceil(TASK_SECONDS[workers.are_remote] * plan.job_count / plan.seconds)
            jobs = plan.jobs()
            while part := list(itertools.islice(jobs, count)):
                yield size, part, standings.top, standings.last, limits.costs, limits.budget

    if 0 in limits.sizes:
        standings.offer(race(objective, np.zeros((1, len(limits.costs)), bool), by_bounds=False))
    for raced in workers.map(_best_of, tasks()):
        standings.offer(raced)
        standings.report()
    standings.end_round(standings.last)


def _best_of(
    objective: Objective,
    size: int,
    jobs: Sequence[Job],
    keep: int,
    last: float,
    costs: np.ndarray,
    budget: float,
) -> Raced:
    """Each job's best `keep` designs that are no worse than `last`, and within the budget."""
    plan, grain = objective.enumeration(size), SETTLED * objective.epsilon

    def best(values: np.ndarray, heads: np.ndarray, tails: np.ndarray) -> tuple:
        paid = np.add.outer(costs[heads].sum(axis=1), costs[tails].sum(axis=1))
        allowed = paid <= budget
        rows, columns = np.nonzero(allowed & (values <= last + grain))
        found = values[rows, columns].clip(0, objective.prior)
        order = np.lexsort([paid[rows, columns], np.rint(found / (grain or 1e-300))])[:keep]
        return (
            np.hstack([heads[rows[order]], tails[columns[order]]]),
            found[order],
            int(allowed.sum()),
        )

    members, values, counts = zip(
        *plan.map(best, jobs, objective.question.resources.threads), strict=True
    )
    found = np.concatenate(values)
    masks = masks_of(np.concatenate(members), len(costs))
    return Raced(masks, found, found, np.ones(len(found), bool), sum(counts))


def all_values(objective: Objective, masks: np.ndarray) -> np.ndarray:
    """The values of designs of one size, by enumerating all of that size."""
    size, count = int(masks[0].sum()), masks.shape[1]
    plan = objective.enumeration(size)
    # The rank of a design c₁ < c₂ < … among all of its size is Σ C(cᵢ, i).
    ways = np.array([[math.comb(c, i + 1) for i in range(size)] for c in range(count)], float)
    table = np.empty(math.comb(count, size))

    def ranks(members: np.ndarray) -> np.ndarray:
        return ways[np.sort(members, axis=1), np.arange(size)].sum(axis=1).astype(int)

    def fill(values: np.ndarray, heads: np.ndarray, tails: np.ndarray) -> None:
        table[ranks(paired(heads, tails))] = values.ravel()

    plan.map(fill, plan.jobs(), objective.question.resources.threads)
    return table[ranks(np.nonzero(masks)[1].reshape(-1, size))].clip(0, objective.prior)
