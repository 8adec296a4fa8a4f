"""The answer to a query on a Gaussian network."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...errors import ArgumentError
from ..posterior import Layout, Posterior, Target


class Normal(NamedTuple):
    """The posterior of one node: two numbers, or in a batch two arrays (rows,)."""

    mean: Any
    variance: Any


class JointNormal(NamedTuple):
    """The posterior of several nodes: (nodes,) and (nodes, nodes), after the rows of a batch."""

    mean: np.ndarray
    covariance: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        return self.covariance.diagonal(axis1=-2, axis2=-1)


class MomentLayout(Layout):
    """Each target is a matrix with a row for each node: its mean, and then its covariances."""

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(len(names), 1 + len(names)) for names in self.names]

    @cached_property
    def columns(self) -> dict[str, int]:
        """The headings `x.mean`, `x.variance` and `x,y.covariance`, with their positions."""
        columns: dict[str, int] = {}
        for names, (span, shape) in zip(self.names, self.places.values(), strict=True):
            cells = np.arange(span.start, span.stop).reshape(shape).tolist()
            for i, name in enumerate(names):
                columns.setdefault(f"{name}.mean", cells[i][0])
                columns.setdefault(f"{name}.variance", cells[i][1 + i])
            for i, j in itertools.combinations(range(len(names)), 2):
                columns.setdefault(f"{names[i]},{names[j]}.covariance", cells[i][1 + j])
        return columns


@dataclass(frozen=True, eq=False, repr=False)
class GaussianPosterior(Posterior):
    """A mapping from each target to its `Normal` or `JointNormal`.

    `log_evidence` is a log density.
    """

    def __getitem__(self, target: Target) -> Any:
        if target not in self.layout.places:
            return self._respelt(target)
        moments = super().__getitem__(target)
        if isinstance(target, tuple):
            return JointNormal(moments[..., 0], moments[..., 1:])
        return Normal(*moments[..., 0, :].T)

    def _respelt(self, target: Any) -> Any:
        wanted = tuple(map(str, target if isinstance(target, tuple) else (target,)))
        for names in self.layout.names:
            if sorted(names) == sorted(wanted):
                if len(names) == 1:
                    return self[names[0]]
                order, (mean, covariance) = list(map(names.index, wanted)), self[names]
                return JointNormal(mean[..., order], covariance[..., order, :][..., order])
        return super()._respelt(target)

    def states(self, target: Target) -> Sequence[str]:
        raise ArgumentError(f"the Gaussian target {target!r} has a mean and a variance, not states")
