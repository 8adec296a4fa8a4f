"""What `solve` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

METHODS = ("optimal", "exhaustive", "greedy", "exchange")


class Round(NamedTuple):
    """Where a search stood: the optimum lies between `lower_bound` and `value`."""

    seconds: float
    lower_bound: float
    value: float
    evaluated: int


@dataclass(frozen=True)
class DesignResult:
    """A design, and what is proved about it."""

    design: tuple[str, ...]
    value: float
    """The uncertainty expected to remain; a proved upper bound on it unless `exact`."""
    lower_bound: float
    """No allowed design has a lower value."""
    optimal: bool
    exact: bool
    prior: float
    gain: float
    guarantee: float
    """The design's gain is proved to be at least this share of the best possible gain."""
    cost: float | None
    evaluated: int
    runners_up: tuple[tuple[tuple[str, ...], float], ...] = field(repr=False)
    history: tuple[Round, ...] = field(repr=False)
    method: str
    problem: Any = field(default=None, repr=False, compare=False)
    """The problem that was solved, for pictures."""

    def _repr_html_(self) -> str:
        from ..plots.notebook import result_html

        return result_html(self)
