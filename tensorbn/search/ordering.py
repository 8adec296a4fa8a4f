"""The order in which the diagram decides the candidates.

A choice must be remembered until every region that holds it is decided, and each remembered choice
can double the diagram's width. Along a strip the almond tree's sweep is as good as any order. With
long loops it is far better to finish one region after another.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

from .. import clock

NARROW = 22
"""An order that never has to remember more choices than this is left as it is."""
GROWTH = 1.5
"""What one more remembered choice multiplies the width by, since most designs are sparse."""
WEIGHED_REGIONS = 400_000
"""The search compares this many regions in all."""


def memory(order: Sequence[int], scopes: Sequence[frozenset[int]]) -> list[int]:
    """How many earlier choices must be remembered after each decision."""
    place = {column: p for p, column in enumerate(order)}
    until = dict(place)
    for scope in scopes:
        last = max(map(place.__getitem__, scope), default=0)
        until |= {column: max(until[column], last) for column in scope}
    changes = [1] * len(order)
    for last in until.values():
        changes[last] -= 1
    return list(accumulate(changes))


def narrowest(sweep: list[int], scopes_at: Callable[[int], list[frozenset[int]]]) -> list[int]:
    """The sweep, or a narrower order. `scopes_at` gives the regions' candidates at a level."""
    scopes = sorted(set(scopes_at(1)), key=sorted)
    if max(memory(sweep, scopes), default=0) <= NARROW:
        return sweep
    levels = scopes, scopes_at(2)
    starts = scopes[:: max(1, len(scopes) ** 3 // WEIGHED_REGIONS)]
    orders = [sweep, *(_region_by_region(start, scopes, sweep) for start in starts)]

    def width(order: list[int]) -> float:
        return sum(
            math.log(sum(GROWTH ** min(m, 999) for m in memory(order, each))) for each in levels
        )

    return min(orders, key=width)


def _region_by_region(
    start: frozenset[int], scopes: list[frozenset[int]], sweep: list[int]
) -> list[int]:
    """Always finish the region that leaves the fewest choices to remember."""
    place = {column: p for p, column in enumerate(sweep)}
    order: list[int] = []
    decided, left = set[int](), list(scopes)

    def remembered(scope: frozenset[int]) -> tuple[int, int]:
        after = decided | scope
        kept = set[int]().union(*(other for other in touched if not other <= after)) & after
        fresh = scope - decided
        return len(kept | (fresh & elsewhere)) + len(fresh) // 2, len(fresh)

    while left:
        clock.check()
        order += sorted(start - decided, key=place.__getitem__)
        decided |= start
        left = [scope for scope in left if not scope <= decided]
        touched = [scope for scope in left if not decided.isdisjoint(scope)]
        elsewhere = set[int]().union(*(scope for scope in left if decided.isdisjoint(scope)))
        start = min(touched or left[:1], key=remembered, default=start)
    return order + [column for column in sweep if column not in decided]
