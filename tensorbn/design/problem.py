"""`DesignProblem`: the way in."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import amount, one_of, whole_number
from ..backends.portable import compiled, computing
from ..backends.resources import Resources
from ..backends.threads import serial_blas
from ..errors import ArgumentError, TooLargeError
from ..inference.api import check_model
from ..model.base import Model
from .measures import Payoffs
from .question import Question
from .result import METHODS, DesignResult, Round
from .search.limits import Limits
from .search.listing import all_values
from .search.solver import solve
from .search.standings import Standings
from .values.discrete import DiscreteObjective
from .values.entropy import EntropyObjective
from .values.gaussian import GaussianObjective
from .values.objective import Objective
from .values.tables import BATCH, MOST_PATTERNS, BoundTables, bounds_of, parts, pattern_count

LONGEST_EVALUATION = 1800.0
"""A design whose outcomes would take more seconds to list is refused."""
ENUMERATED_SECONDS = 0.02
LARGEST_ENUMERATION = 1 << 27
"""From this work on one size of design, listing all of that size is considered, up to this many."""
PATTERNS_PER_DESIGN = 4
"""JAX looks bounds up in tables when these have at most this many patterns for each design."""


class DesignProblem:
    """Which of the `candidates` to observe, so as to leave the least uncertainty about `targets`.

    >>> from tensorbn import examples
    >>> problem = DesignProblem(examples.asia(), ["xray", "dysp", "smoke"], ["lung", "bronc"])
    >>> result = problem.solve(size=2)
    >>> result.design, round(result.gain, 3), result.optimal
    (('xray', 'dysp'), 0.143, True)
    """

    def __init__(
        self,
        net: Model,
        candidates: Any,
        targets: Any = None,
        measure: str | Payoffs = "variance",
        given: Mapping[str, Any] | None = None,
        weights: Mapping[str, float] | None = None,
        costs: Mapping[str, float] | None = None,
        backend: str = "numpy",
        *,
        device: Any = None,
        memory_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        resources = Resources.of(backend, "float64", device, memory_limit, threads)
        arguments = candidates, targets, measure, given, weights, costs
        self.__setstate__(Question(check_model(net), *arguments, resources))

    def __getstate__(self) -> Question:
        return self._question

    def __setstate__(self, question: Question) -> None:
        kind = EntropyObjective if question.measure == "joint_entropy" else DiscreteObjective
        self._question, self._lock = question, threading.RLock()
        self._objective: Objective = (kind if question.is_discrete else GaussianObjective)(question)
        self._tables: dict[tuple[int, int], BoundTables] = {}

    @property
    def net(self) -> Model:
        return self._question.model

    @property
    def candidates(self) -> tuple[str, ...]:
        return self._question.names

    @property
    def targets(self) -> tuple[str, ...]:
        return self._question.target_names

    @property
    def given(self) -> dict[str, Any]:
        return dict(self._question.given)

    @property
    def measure(self) -> str | Payoffs:
        return self._question.payoffs or self._question.measure

    @property
    def prior(self) -> float:
        """The value of observing nothing."""
        return self._objective.prior

    @contextmanager
    def _working(self) -> Iterator[Objective]:
        """Regions and their bounds are built as needed and kept, so calls take turns."""
        with self._lock, serial_blas():
            yield self._objective

    def evaluate(self, designs: Any) -> np.ndarray:
        """The exact value of each design: a list of names, or a row of a boolean array."""
        masks = self._question.masks(designs)
        values, sizes = np.empty(len(masks)), masks.sum(axis=1)
        with self._working() as objective:
            seconds = objective.exact_seconds(masks)
            if seconds.max(initial=0) > LONGEST_EVALUATION:
                raise TooLargeError(
                    f"design {seconds.argmax()}, of {sizes[seconds.argmax()]} nodes, has too many "
                    "outcomes to list; bounds() with a high level brackets its value closely"
                )
            listed = np.ones(len(masks), bool)
            for size in (
                np.unique(sizes).tolist() if self._question.resources.backend == "numpy" else ()
            ):
                work = seconds[rows := sizes == size].sum()
                is_worth_a_look = (
                    work > ENUMERATED_SECONDS
                    and math.comb(masks.shape[1], size) <= LARGEST_ENUMERATION
                )
                if (
                    is_worth_a_look
                    and (plan := objective.enumeration(size))
                    and plan.seconds < work
                ):
                    values[rows], listed[rows] = all_values(objective, masks[rows]), False
                objective.release()
            values[listed] = objective.exact(masks[listed], on_device=True)
        return values

    def bounds(self, designs: Any, level: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper bounds on each design's value. They tighten as `level` grows."""
        masks, resources = self._question.masks(designs), self._question.resources
        with self._working() as objective:
            shares = parts(objective, whole_number(level, "level"))
            size = int(masks.sum(axis=1).max(initial=0)) if resources.backend == "jax" else -1
            if (
                0
                < pattern_count(shares, size)
                <= min(PATTERNS_PER_DESIGN * len(masks), MOST_PATTERNS)
            ):
                look_up = compiled(self.compile_bounds(size, level), resources)
                with computing(resources):
                    batches = [look_up(masks[i : i + BATCH]) for i in range(0, len(masks), BATCH)]
                lower, upper = np.concatenate([np.array(batch) for batch in batches], axis=1)
            else:
                lower, upper = bounds_of(shares, masks)
        return lower, upper

    def compile_bounds(self, size: int, level: int = 1) -> BoundTables:
        """A pure function from boolean masks to (lower, upper), for `jit` and `vmap`.

        Designs with more than `size` candidates get NaN.
        """
        key = min(whole_number(size, "size"), len(self.candidates)), whole_number(level, "level")
        with self._working() as objective:
            if key not in self._tables:
                self._tables = {
                    key: BoundTables(parts(objective, level), len(self.candidates), key[0])
                }
            return self._tables[key]

    def solve(
        self,
        size: int | None = None,
        budget: float | None = None,
        method: str = "optimal",
        *,
        tolerance: float = 0.0,
        time_limit: float | None = None,
        top: int = 1,
        executor: Any = None,
        progress: Callable[[Round], object] | None = None,
    ) -> DesignResult:
        """The best design of exactly `size` candidates, or within `budget` and at most `size`.

        The search stops once `gain` is proved to be within `tolerance` (a share) of the best
        possible, after `time_limit` seconds, or at Ctrl-C. `top` proves that many best designs.
        `executor` takes the long parts of a search, and `progress` is called as the gap closes.
        """
        one_of(method, "method", METHODS)
        tolerance = amount(0.0 if tolerance is None else tolerance, "tolerance")
        if tolerance >= 1:
            raise ArgumentError(f"tolerance is a share of the gain, below 1, not {tolerance!r}")
        unlimited = time_limit is None or time_limit == math.inf
        deadline = time.monotonic() + (math.inf if unlimited else amount(time_limit, "time_limit"))
        top = whole_number(top, "top", least=1)
        if progress is not None and not callable(progress):
            raise ArgumentError(f"progress must be a function of one round, not {progress!r}")
        if executor is not None and not hasattr(executor, "submit"):
            raise ArgumentError(f"executor must be a concurrent.futures executor, not {executor!r}")
        executor = executor.get_executor() if hasattr(executor, "get_executor") else executor
        with self._working() as objective:
            limits = Limits(objective, size, budget, only_full=method == "optimal" and top == 1)
            tolerance *= method == "optimal"
            standings = Standings(objective, limits, top, tolerance, progress)
            result = solve(standings, method, deadline - time.monotonic(), executor)
        return replace(result, problem=self)

    def __repr__(self) -> str:
        return (
            f"<DesignProblem: {len(self.candidates)} candidates, {len(self.targets)} targets, "
            f"{self._question.measure}, prior {self.prior:.6g}>"
        )
