"""The covariance of drawn nodes' indicators, as a guide by linear prediction."""

from collections.abc import Sequence

import numpy as np

from ... import clock
from ...costs import COSTS
from ...measures import Measure, Target
from ..regression import InformationRegression, Regression, VarianceRegression

RAREST = 4
"""A state drawn fewer times gets no feature of its own."""
CHUNK_ENTRIES = 1 << 21
RIDGE = 1e-2

Features = list[tuple[int, np.ndarray]]
"""For some rows of the draws, a table (features, states) of each feature's value in each state."""


def draw_seconds(candidate_states: int, target_states: int) -> float:
    """An estimate of what each draw adds to a guide, from the states beyond each node's first."""
    products = candidate_states * (candidate_states / 2 + target_states)
    return COSTS.multiply / 2 * products + COSTS.entry * (candidate_states + target_states)


def linear_guide(
    drawn: np.ndarray,
    candidates: dict[int, int],
    count: int,
    targets: Sequence[int],
    measure: Measure,
    is_joint: bool,
    memory: int,
) -> Regression:
    """`candidates` maps some of `count` columns to rows of `drawn`, and `targets` are rows too.

    Each target counts as much as its measure does now, and loses the share that is predicted.
    """
    draws, most = drawn.shape[1], int((memory / 40) ** 0.5)
    rows = {*candidates.values(), *targets}
    counts = {row: np.bincount(drawn[row]) for row in rows}
    chances = {row: found / draws for row, found in counts.items()}
    entropies = {row: float(-p @ np.log2(p + 1e-300)) for row, p in chances.items()}
    ours = _fitting(
        [(row, _contrasts(counts[row])) for row in candidates.values()], entropies, most
    )
    tables = [
        _contrasts(counts[row]) if is_joint else _scaled(chances[row], target, measure)
        for row, target in zip(targets, measure.targets, strict=True)
    ]
    theirs = _fitting(list(zip(targets, tables, strict=True)), entropies, most)
    # Weights and payoffs can have any scale, which float32 cannot.
    scale = max([1e-300, *(np.abs(table).max() for _, table in theirs)]) if not is_joint else 1
    column_of = {row: column for column, row in candidates.items()}
    owners = np.array([column_of[row] for row, table in ours for _ in table], int)
    covariance, cross, own = _covariances(
        drawn, ours, [(row, table / scale) for row, table in theirs], is_joint
    )
    if not is_joint:
        total = sum(
            float((table[:, : len(p := chances[row])] ** 2 @ p).sum()) for row, table in theirs
        )
        return VarianceRegression(covariance, cross, owners, count, False, scale**2, total / draws)
    # A nugget keeps a candidate from telling more than its own entropy.
    bits = np.array([entropies[row] / len(table) for row, table in ours for _ in table])
    nuggets = np.diag(4.0**-bits).astype(np.float32)
    explained = cross @ np.linalg.solve(own + RIDGE * np.eye(len(own), dtype=own.dtype), cross.T)
    kept = np.sqrt(1 - nuggets.diagonal())
    informed = (covariance - explained) * np.outer(kept, kept) + nuggets
    return InformationRegression(
        covariance * np.outer(kept, kept) + nuggets, informed, owners, count
    )


def _contrasts(counts: np.ndarray) -> np.ndarray:
    """Uncorrelated features of mean 0 and variance 1: each state against all that are commoner."""
    order = np.argsort(counts, kind="stable")
    p = counts[order] / counts.sum()
    tails = p[::-1].cumsum()[::-1]
    kept = np.flatnonzero(counts[order][:-1] >= RAREST)
    shares = (p / tails)[kept, None]
    table = np.eye(len(p))[kept] - shares * (np.arange(len(p)) >= kept[:, None])
    return (table / np.sqrt(p[kept, None] * (1 - shares)))[:, np.argsort(order)]


def _scaled(chances: np.ndarray, target: Target, measure: Measure) -> np.ndarray:
    """A target's features, whose variances add up to its weighted measure.

    They are the indicators of its states, or under payoffs the regrets of its actions.
    """
    p = np.pad(chances, (0, target.states - len(chances)))
    if target.regrets is not None:
        table = target.regrets - target.regrets.mean(axis=0)
        table /= max(np.abs(table).max(), 1e-300)
    else:
        table = (np.eye(len(p)) - p)[(p > 0) & (p < 1)][: 1 if len(p) == 2 else None]
    table = table - (table @ p)[:, None]
    if "entropy" in measure.kind and len(p) > 2:
        likely = p[(p > 0) & (p < 1)]
        table *= np.sqrt(-np.log(likely) / (1 - likely))[:, None]
    value, spread = measure.of([target])(p[:, None])[0], (table**2 @ p).sum()
    return table * np.sqrt(max(value, 0) / spread) if spread > 0 else table[:0]


def _fitting(features: Features, entropies: dict[int, float], most: int) -> Features:
    """At most `most` features: those of the least certain nodes, if all do not fit in memory."""
    order = np.argsort([-entropies[row] for row, _ in features], kind="stable")
    fits = np.cumsum([len(features[index][1]) for index in order]) <= most
    return [features[index] for index in np.sort(order[fits]) if len(features[index][1])]


def _covariances(
    drawn: np.ndarray, ours: Features, theirs: Features, with_own: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of our features, of ours with theirs, and `with_own` of theirs."""
    tables = [(row, table.astype(np.float32)) for row, table in (*ours, *theirs)]
    split, total = (sum(len(table) for _, table in each) for each in (ours, tables))
    covariance, cross, own = (
        np.zeros(shape, np.float32)
        for shape in ((split, split), (split, total - split), [(total - split) * with_own] * 2)
    )
    size = max(2048, CHUNK_ENTRIES // max(1, total))
    for start in range(0, drawn.shape[1], size):
        clock.check()
        part, filled = drawn[:, start : start + size], 0
        values = np.empty((total, part.shape[1]), np.float32)
        for row, table in tables:
            table.take(part[row], 1, values[filled : (filled := filled + len(table))], "clip")
        left, right = values[:split], values[split:]
        covariance += left @ left.T
        cross += left @ right.T
        own += right @ right.T if with_own else 0
    for matrix in (covariance, cross, own):
        matrix /= drawn.shape[1]
    return covariance, cross, own
