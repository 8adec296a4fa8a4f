"""Whole contraction paths from opt_einsum, as rivals to the pairing along the almond tree.

Its greedy search joins the two tensors of lowest score, and knows no elimination order. Its exact
searches take exponential time, so they see only the few tensors of one clique (see `Pairing`).
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ..costs import COSTS
from .costs import USUAL_ROWS
from .pairing import Pairing
from .program import Axes

ROWS = -1
"""The label of the axis of rows. Labels are integers, whose sets have one order on every run."""

Score = Callable[[int, int, int], float]
"""Ranks a pair by the entries of its product and of its two tensors."""


def _growth(product: int, left: int, right: int) -> float:
    return product - left - right


def _ratio(product: int, left: int, right: int) -> float:
    return product / (left + right)


SEARCHES: list[tuple[Score, int]] = [(_ratio, 1), (_growth, 1), (_ratio, USUAL_ROWS)]
"""Each search's score, and the rows that it counts in a tensor that varies."""
LARGEST_PRODUCT = 10**14
"""A search that meets a product of more entries has lost its way."""


class _GiveUp(Exception):
    pass


def proposals(
    scopes: Sequence[Axes], varies: Sequence[bool], sizes: Sequence[int], rows: int, seconds: float
) -> Iterator[Pairing]:
    """The pairings that opt_einsum finds within `seconds`. The root of each is its last tensor.

    The effort is counted in pairs scored, of which a node in n tensors has n²/2.
    """
    from opt_einsum.paths import ssa_greedy_optimize

    for score, counted_rows in SEARCHES:

        def counted(product: int, left: int, right: int, *_: object, score: Score = score) -> float:
            nonlocal seconds
            seconds -= COSTS.scored_pair
            if seconds < 0 or max(left, right) > LARGEST_PRODUCT:
                raise _GiveUp
            return score(min(product, LARGEST_PRODUCT**2), left, right)

        if (seconds := seconds - COSTS.proposed_tensor * len(scopes)) < 0:
            return
        batch = (ROWS,) if counted_rows > 1 else ()
        inputs = [frozenset(s + batch * v) for s, v in zip(scopes, varies, strict=True)]
        lengths = {node: sizes[node] for scope in scopes for node in scope} | {ROWS: counted_rows}
        with suppress(_GiveUp):
            path = ssa_greedy_optimize(inputs, frozenset(batch), lengths, cost_fn=counted)
            pairing = Pairing(scopes, varies, sizes, rows)
            for left, right in path:
                pairing.multiply(left, right)
            yield pairing
