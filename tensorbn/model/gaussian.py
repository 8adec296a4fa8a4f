"""Linear Gaussian networks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import name_list
from ..errors import ModelError
from .base import DirectedModel, numbers


@dataclass(frozen=True, init=False)
class GaussianNode:
    """A real variable: node = mean + Σ weights · parents + noise of the given variance.

    A variance of 0 makes the node a function of its parents. `parents` is a list of names, with
    one of `weights` for each, or a mapping from names to weights.

    >>> GaussianNode("reading", variance=0.1, parents={"level": 2.0}).weights
    (2.0,)
    """

    name: str
    mean: float
    variance: float
    parents: tuple[str, ...]
    weights: tuple[float, ...]

    def __init__(
        self,
        name: str,
        mean: float = 0.0,
        variance: float = 1.0,
        parents: Iterable[str] | Mapping[str, float] = (),
        weights: ArrayLike = (),
    ) -> None:
        name = str(name)
        slopes = _finite(weights, f"the weights of {name!r}", "a list of finite numbers", 1)
        if isinstance(parents, Mapping):
            if slopes:
                raise ModelError(f"node {name!r} has weights in both `parents` and `weights`")
            slopes = _finite([*parents.values()], f"the weights of {name!r}", "finite numbers", 1)
        parents = name_list(parents, f"the parents of {name!r}", ModelError)
        if len(slopes) != len(parents):
            raise ModelError(
                f"node {name!r} has {len(parents)} parents and {len(slopes)} weights; "
                "it needs one weight for each parent"
            )
        mean = _finite(mean, f"the mean of {name!r}", "a finite number", 0)
        variance = _finite(variance, f"the variance of {name!r}", "a finite number", 0)
        if variance < 0:
            raise ModelError(f"the variance of {name!r} must not be negative: {variance}")
        vars(self).update(
            name=name, mean=mean, variance=variance, parents=parents, weights=tuple(slopes)
        )


def _finite(values: Any, what: str, expected: str, axes: int) -> Any:
    """`values` as Python floats, if they are finite and have this many axes."""
    try:
        array = numbers(values, what)
    except ModelError:
        array = np.array(np.nan)
    if array.ndim != axes or not np.isfinite(array).all():
        raise ModelError(f"{what} must be {expected}, not {values!r}")
    return array.tolist()


class GaussianNetwork(DirectedModel[GaussianNode]):
    """A Bayesian network of linear Gaussian nodes, declared in any order.

    >>> GaussianNetwork([
    ...     GaussianNode("level", mean=10.0, variance=4.0),
    ...     GaussianNode("reading", variance=0.1, parents={"level": 1.0}),
    ... ])
    <GaussianNetwork: 2 nodes, 1 arcs>
    """

    def __init__(self, nodes: Iterable[GaussianNode]) -> None:
        listed: tuple[Any, ...] = tuple(nodes) if isinstance(nodes, Iterable) else (None,)
        if not all(isinstance(node, GaussianNode) for node in listed):
            raise ModelError("a GaussianNetwork is built from a list of GaussianNode objects")
        super().__init__(listed)
