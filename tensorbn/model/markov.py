"""Discrete Markov networks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import name_list
from ..errors import ModelError, unknown
from .base import DiscreteModel, Factor, numbers


@dataclass(frozen=True)
class MarkovNode:
    """A node of a Markov network: its tables belong to the network."""

    name: str
    states: tuple[str, ...]


class MarkovNetwork(DiscreteModel[MarkovNode]):
    """A distribution proportional to a product of non-negative factors of any scale.

    `variables` maps each name to its states. Each factor is a list of names and a table with
    one axis for each of them.

    >>> MarkovNetwork({"a": ["0", "1"], "b": ["0", "1"]}, [(["a", "b"], [[3, 1], [1, 3]])])
    <MarkovNetwork: 2 nodes, 1 factors>
    """

    _factors: tuple[Factor, ...]

    def __init__(
        self,
        variables: Mapping[str, Iterable[object]],
        factors: Iterable[tuple[Iterable[str], ArrayLike]],
    ) -> None:
        if not isinstance(variables, Mapping) or not isinstance(factors, Iterable):
            raise ModelError("a MarkovNetwork takes a mapping of names to states, and its factors")
        super().__init__(
            MarkovNode(str(name), name_list(states, f"the states of {name!r}", ModelError))
            for name, states in variables.items()
        )
        if 0 in self.sizes:
            raise ModelError(f"node {self.names[self.sizes.index(0)]!r} has no states")
        vars(self)["_factors"] = tuple(self._checked(*each) for each in enumerate(factors))

    def _checked(self, number: int, factor: Any) -> Factor:
        if not isinstance(factor, tuple | list) or len(factor) != 2:
            raise ModelError(f"factor {number} must be a pair: a list of names and a table")
        names = name_list(factor[0], f"the nodes of factor {number}", ModelError)
        what = f"the table of factor {number}, on {list(names)},"
        for name in names:
            if name not in self:
                raise ModelError(str(unknown("node", name, self.names, f"in factor {number}")))
        scope = tuple(map(self.position, names))
        table = numbers(factor[1], what)
        if table.shape != (shape := tuple(self.sizes[node] for node in scope)):
            raise ModelError(f"{what} has shape {table.shape}; their states make {shape}")
        if not (table.min() >= 0 and table.max() < np.inf):
            raise ModelError(f"{what} must hold finite numbers, none negative")
        table.flags.writeable = False
        return Factor(scope, table)

    @property
    def factors(self) -> tuple[Factor, ...]:
        return self._factors

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, MarkovNetwork)
            and (self.nodes, self.scopes) == (other.nodes, other.scopes)
            and all(
                np.array_equal(ours.table, theirs.table)
                for ours, theirs in zip(self.factors, other.factors, strict=True)
            )
        )

    __hash__ = DiscreteModel.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        factors = [([self.names[node] for node in scope], table) for scope, table in self.factors]
        return MarkovNetwork, ({node.name: node.states for node in self.nodes}, factors)

    def __repr__(self) -> str:
        return f"<MarkovNetwork: {len(self)} nodes, {len(self.factors)} factors>"
