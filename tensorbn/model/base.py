"""What all models share: named nodes, and for discrete ones a product of factors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from ..arguments import name_list
from ..errors import ModelError, unknown


class Factor(NamedTuple):
    """A table with one axis for each node of `scope`, which holds positions in `names`."""

    scope: tuple[int, ...]
    table: np.ndarray


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Stated(Named, Protocol):
    @property
    def states(self) -> tuple[str, ...]: ...


N = TypeVar("N", bound=Named, covariant=True)
S = TypeVar("S", bound=Stated, covariant=True)


class Model(Generic[N]):
    """Nodes in the order declared. It is indexed by name, and iterates over the names."""

    nodes: tuple[N, ...]
    names: tuple[str, ...]
    _positions: dict[str, int]

    def __init__(self, nodes: Iterable[N]) -> None:
        nodes = tuple(nodes)
        if not nodes:
            raise ModelError("a network needs at least one node")
        names = name_list((node.name for node in nodes), "the names of the nodes", ModelError)
        vars(self).update(nodes=nodes, names=names, _positions={n: i for i, n in enumerate(names)})

    def position(self, name: object) -> int:
        """Where the node stands in `names`."""
        try:
            return self._positions[str(name)]
        except KeyError:
            raise unknown("node", name, self.names) from None

    def positions(self, names: Any, what: str) -> tuple[int, ...]:
        """Where each of a list of distinct names stands; `what` names the list in errors."""
        return tuple(map(self.position, name_list(names, what)))

    @property
    def scopes(self) -> tuple[tuple[int, ...], ...]:
        """The nodes of each factor of the joint distribution."""
        raise NotImplementedError

    def relevant(self, nodes: Iterable[int]) -> Sequence[int]:
        """The factors that the joint distribution of `nodes` depends on."""
        return range(len(self.scopes))

    def __getitem__(self, name: str) -> N:
        return self.nodes[self.position(name)]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.nodes)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable: build a new one")

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self.nodes == other.nodes)

    def __hash__(self) -> int:
        return hash((len(self.names), self.names[0], self.names[-1]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.nodes,)

    def _repr_html_(self) -> str:
        from ..plots.notebook import network_html

        return network_html(self)


class DiscreteModel(Model[S]):
    """A model whose distribution is proportional to a product of tables."""

    @property
    def factors(self) -> tuple[Factor, ...]:
        raise NotImplementedError

    @cached_property
    def scopes(self) -> tuple[tuple[int, ...], ...]:
        return tuple(factor.scope for factor in self.factors)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of states of each node."""
        return tuple(len(node.states) for node in self.nodes)


class Child(Named, Protocol):
    @property
    def parents(self) -> tuple[str, ...]: ...


C = TypeVar("C", bound=Child, covariant=True)


class DirectedModel(Model[C]):
    """A model with one factor for each node given its parents, and no cycle."""

    order: tuple[int, ...]
    """The nodes' positions, parents before children."""

    def __init__(self, nodes: Iterable[C]) -> None:
        super().__init__(nodes)
        for node in self.nodes:
            for parent in node.parents:
                if parent not in self:
                    where = f"among the parents of {node.name!r}"
                    raise ModelError(str(unknown("node", parent, self.names, where)))
        vars(self)["order"] = _parents_first(dict(enumerate(self.scopes)), self.names)

    @cached_property
    def scopes(self) -> tuple[tuple[int, ...], ...]:
        """Each node's parents, then the node."""
        at = self._positions
        return tuple((*map(at.__getitem__, n.parents), i) for i, n in enumerate(self.nodes))

    def relevant(self, nodes: Iterable[int]) -> Sequence[int]:
        """`nodes` and their ancestors: the tables of all others sum to one."""
        found = set(nodes)
        queue = list(found)
        for node in queue:
            fresh = [parent for parent in self.scopes[node] if parent not in found]
            found.update(fresh)
            queue += fresh
        return sorted(found)

    def __repr__(self) -> str:
        arcs = sum(len(node.parents) for node in self.nodes)
        return f"<{type(self).__name__}: {len(self)} nodes, {arcs} arcs>"


def _parents_first(families: Mapping[int, Sequence[int]], names: Sequence[str]) -> tuple[int, ...]:
    from graphlib import CycleError, TopologicalSorter

    try:
        sorter = TopologicalSorter({node: family[:-1] for node, family in families.items()})
        return tuple(sorter.static_order())
    except CycleError as error:
        cycle = " -> ".join(repr(names[node]) for node in error.args[1])
        raise ModelError(f"the arcs form a cycle: {cycle}") from None


def numbers(values: Any, what: str) -> np.ndarray:
    """A float64 copy of `values`; `what` names them in errors."""
    try:
        if np.iscomplexobj(values):
            raise TypeError
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{what} is not a rectangular array of real numbers") from None
