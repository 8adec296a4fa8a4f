"""What every engine offers, whatever its model and method."""

from typing import Any, Protocol, Self, TypeVar

import numpy as np

from ..model.base import Model
from .posterior import Posterior, Target

P = TypeVar("P", bound=Posterior, covariant=True)


class InferenceEngine(Protocol[P]):
    """A compiled query whose answers have the type `P`. It is thread-safe and picklable."""

    @property
    def model(self) -> Model: ...

    @property
    def targets(self) -> tuple[Target, ...]: ...

    @property
    def observed(self) -> tuple[str, ...]:
        """The nodes that may carry evidence: the columns of an array of cases."""

    def prepare(self) -> Self:
        """Plan now, and refuse a query that cannot fit in memory."""

    def encode(self, cases: Any) -> np.ndarray:
        """Cases as an array (rows, observed), or one row for one case."""

    def __call__(self, cases: Any = None) -> P:
        """The posteriors given a mapping (one case), a DataFrame or an array."""
