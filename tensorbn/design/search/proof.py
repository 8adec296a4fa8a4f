"""Choose, from the costs, how to prove the best design: by bounds, or by enumerating."""

import itertools

import numpy as np

from ... import clock
from .heuristics import greedy, sketch
from .listing import enumerate_all, enumeration_seconds, settle_all, typical_seconds
from .race import race
from .rounds import FEW_DESIGNS, MOST_LISTED, Search
from .standings import Standings
from .workers import Workers

LOCAL_GAP = 0.5
LOCAL_SHARE = 0.75
LOCAL_BITS = 7.0
"""Bounds can prune if they leave this share of a gain open, with regions that on average hold
this share of the candidates and have this many bits on their boundary."""
QUICK_SECONDS = 2.0
"""Work that takes less is not worth a detour."""
DETOUR_SHARE = 0.03
"""What weak bounds may take of a long enumeration's time, in case it is cut short."""


def is_local(standings: Standings) -> bool:
    """Whether bounds get tight well before their regions hold everything, on a typical design."""
    objective, mask = standings.objective, standings.limits.spread()
    nests = [term.source.regions for term in objective.terms if term.source]
    for level in itertools.count():
        clock.check()
        shapes = [
            (nest.atlas.count(region) / max(1, len(nest.atlas.observable)), nest.atlas.bits(region))
            for nest in nests
            if (region := nest.at(level))
        ]
        if not shapes or (np.mean(shapes, axis=0) > (LOCAL_SHARE, LOCAL_BITS)).any():
            break
        lower, upper = objective.bounds(mask, level)[0]
        if upper - lower <= LOCAL_GAP * min(objective.prior - upper, upper - objective.floor):
            return True
    return False


def start_greedily(standings: Standings, by_bounds: bool) -> None:
    designs = greedy(standings, by_bounds)
    standings.offer(race(standings.objective, designs, standings.top, by_bounds=by_bounds))
    standings.end_round()


def prove(standings: Standings, workers: Workers) -> None:
    """Search until the entries are proved best, or within the tolerance."""
    limits = standings.limits
    count = limits.count()
    by_bounds = count > 1 and is_local(standings)
    if count <= FEW_DESIGNS:
        settle_all(standings, limits.classes, workers, by_bounds)
        return
    search = None
    if by_bounds:
        standings.offer(race(standings.objective, sketch(standings)))
        (search := Search(standings, by_bounds, workers)).refine(QUICK_SECONDS)
        if search.is_done:
            return
    each, stacked = typical_seconds(standings), enumeration_seconds(standings)
    seconds, is_stacked = min(stacked, count * each), stacked < count * each
    if search:
        # Should the bounds prove weak after all, they take no longer than enumerating would.
        search.refine(seconds)
    elif seconds > min(QUICK_SECONDS, clock.remaining() / 4) or standings.tolerance:
        start_greedily(standings, by_bounds)
        (search := Search(standings, by_bounds, workers)).refine(DETOUR_SHARE * seconds)
    if search and search.is_done:
        return
    if search and (
        (by_bounds and not is_stacked)
        or search.has_at_most(int(min(seconds / each / 2, MOST_LISTED)))
    ):
        search.settle()
    elif is_stacked:
        enumerate_all(standings, workers)
    else:
        settle_all(standings, limits.classes, workers, by_bounds)
