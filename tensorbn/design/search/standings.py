"""What a search knows so far. It is true at every moment, so the search can stop at any."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..result import Round
from ..values.objective import Objective, keys
from .limits import Limits
from .race import SETTLED, Raced

REPORT_SECONDS = 0.2


class Entry(NamedTuple):
    rank: tuple[float, float, int, tuple[int, ...]]
    """Ties go to the cheaper design, then the smaller, then the one with earlier candidates."""
    mask: np.ndarray
    lower: float
    upper: float
    exact: bool


class Standings:
    def __init__(
        self,
        objective: Objective,
        limits: Limits,
        top: int,
        tolerance: float,
        progress: Callable[[Round], object] | None,
    ) -> None:
        self.objective, self.limits, self.top, self.tolerance = objective, limits, top, tolerance
        self.entries: list[Entry] = []
        """The best designs whose values have been sought, the best first."""
        self.floor = objective.floor
        """No design that has not been offered lies below this."""
        self.doubt = math.inf
        """No design that was offered, and is not among the entries, lies below this."""
        self.evaluated = 0
        self.history: list[Round] = []
        self._progress, self._start, self._reported = progress, time.monotonic(), -math.inf
        self.fall_back_on(np.zeros(len(limits.costs), bool), objective.prior)

    def fall_back_on(self, mask: np.ndarray, upper: float) -> None:
        """Remember part of a design, with a bound on its value, in case nothing better comes."""
        self.fallback = self.entry(self.limits.padded(mask), self.objective.floor, upper, False)

    def entry(self, mask: np.ndarray, lower: float, upper: float, exact: bool) -> Entry:
        members = tuple(np.flatnonzero(mask).tolist())
        grain = SETTLED * self.objective.epsilon or 1e-300
        rank = np.rint(upper / grain), self.limits.costs @ mask, len(members), members
        return Entry(rank, mask, float(lower), float(upper), bool(exact))

    def offer(self, raced: Raced) -> None:
        """Interchangeable designs count as one."""
        designs = zip(self.limits.canonical(raced.masks), *raced[1:4], strict=True)
        entries = {mask.tobytes(): self.entry(mask, *known) for mask, *known in designs}
        for entry in self.entries:
            if entry.exact or entry.mask.tobytes() not in entries:
                entries[entry.mask.tobytes()] = entry
        ranked = sorted(entries.values(), key=lambda entry: entry.rank)
        self.doubt = min([self.doubt, *(entry.lower for entry in ranked[self.top :])])
        self.entries = ranked[: self.top]
        self.evaluated += raced.valued

    def unseen(self, masks: np.ndarray) -> np.ndarray:
        """The designs that are not among the entries."""
        if not self.entries:
            return masks
        return masks[~np.isin(keys(masks), keys(np.array([entry.mask for entry in self.entries])))]

    @property
    def best(self) -> Entry:
        beaten = (
            not self.entries or self.fallback.upper < self.entries[0].lower - self.objective.epsilon
        )
        return self.fallback if beaten else self.entries[0]

    @property
    def last(self) -> float:
        """The value that a design must beat to enter."""
        return self.entries[-1].upper if len(self.entries) == self.top else math.inf

    @property
    def ceiling(self) -> float:
        """A design with no smaller lower bound need not be looked at. This only ever falls."""
        if self.last == math.inf:
            return math.inf
        slack = (self.objective.prior - self.last) * self.tolerance / (1 - self.tolerance)
        return self.last - max(self.objective.epsilon / 2, slack * (1 - 1e-9))

    @property
    def lower_bound(self) -> float:
        return min(self.floor, self.doubt, self.best.upper, *(e.lower for e in self.entries))

    @property
    def is_proved(self) -> bool:
        """Whether the entries are the best designs, in their order."""
        if not self.entries or self.best is self.fallback:
            return False
        lowest = min(self.floor, self.doubt)
        if len(self.entries) < self.top and lowest < math.inf:
            return False
        for entry in reversed(self.entries):
            if lowest < entry.upper - self.objective.epsilon:
                return False
            lowest = min(lowest, entry.lower)
        return True

    def end_round(self, floor: float = -math.inf) -> None:
        self.floor = max(self.floor, floor)
        self.history.append(self.report(always=True))

    def report(self, always: bool = False) -> Round:
        now = time.monotonic()
        lower = self.objective.true_lower(self.lower_bound)
        state = Round(now - self._start, lower, self.best.upper, self.evaluated)
        if self._progress and (always or now - self._reported > REPORT_SECONDS):
            self._reported = now
            self._progress(state)
        return state
