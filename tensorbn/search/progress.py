"""What a caller names and hears of a search. The command loads this without the search itself."""

from typing import NamedTuple

METHODS = ("optimal", "exhaustive", "greedy", "exchange")


class Round(NamedTuple):
    """Where a search stood: the optimum lies between `lower_bound` and `value`."""

    seconds: float
    lower_bound: float
    value: float
    evaluated: int
