"""The answer to a query, and where each target lies in it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..arguments import name_list
from ..backends.arithmetic import Array
from ..errors import ArgumentError, MissingExtraError, UnknownNameError, unknown
from ..model.base import DiscreteModel

Target = str | tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """The targets of a query, whose probabilities share one array.

    Targets of equal shape lie side by side, so that one operation normalises them all.
    """

    names: tuple[tuple[str, ...], ...]
    nodes: tuple[tuple[int, ...], ...]
    states: tuple[tuple[tuple[str, ...], ...], ...]

    @classmethod
    def of(cls, model: DiscreteModel, targets: Any = None) -> "Layout":
        """Check `targets`: names, or tuples of names for joint posteriors."""
        nodes: list[tuple[int, ...]]
        if targets is None:
            nodes = [(node,) for node in range(len(model))]
        else:
            if isinstance(targets, str | set | frozenset) or not hasattr(targets, "__iter__"):
                targets = name_list(targets, "targets")
            nodes = [
                model.positions(target, "a joint target")
                if isinstance(target, tuple | list)
                else (model.position(target),)
                for target in targets
            ]
            if not all(nodes):
                raise ArgumentError("a joint target needs at least one node")
            name_list((", ".join(model.names[n] for n in target) for target in nodes), "targets")
        return cls(
            tuple(tuple(model.names[node] for node in target) for target in nodes),
            tuple(nodes),
            tuple(tuple(model.nodes[node].states for node in target) for target in nodes),
        )

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(map(len, states)) for states in self.states]

    @cached_property
    def groups(self) -> list[list[int]]:
        """The indices of the targets of each shape, in the order that they lie."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for index, shape in enumerate(self.shapes):
            groups.setdefault(shape, []).append(index)
        return list(groups.values())

    @cached_property
    def entries(self) -> int:
        return sum(map(math.prod, self.shapes))

    @cached_property
    def places(self) -> dict[Target, tuple[slice, tuple[int, ...]]]:
        """Each target's span of the array and its shape, in the order asked for."""
        spans, start = {}, 0
        for index in itertools.chain.from_iterable(self.groups):
            spans[index] = slice(start, start := start + math.prod(self.shapes[index]))
        return {
            names if len(names) > 1 else names[0]: (spans[index], self.shapes[index])
            for index, names in enumerate(self.names)
        }

    @cached_property
    def columns(self) -> dict[str, int]:
        """The heading `NODE=STATE` and the position of every probability, in the order asked."""
        columns: dict[str, int] = {}
        for names, states, (span, _) in zip(
            self.names, self.states, self.places.values(), strict=True
        ):
            for position, labels in enumerate(itertools.product(*states), span.start):
                heading = ",".join(map("{}={}".format, names, labels))
                if columns.setdefault(heading, position) != position:
                    raise ArgumentError(f"two probabilities would share the heading {heading!r}")
        return columns


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Mapping[Target, Array]):
    """A mapping from each target to its probabilities: (states,), or (rows, states) in a batch.

    A joint target is a tuple of names, and has an axis for each.
    """

    layout: Layout
    probabilities: Array
    log_evidence: Array
    """The natural logarithm of P(evidence); -inf in an impossible row."""
    index: Any = None

    @property
    def impossible(self) -> Array:
        """Which rows have probability zero. Their posteriors are NaN."""
        return self.log_evidence == -math.inf

    def __getitem__(self, target: Target) -> Array:
        target = tuple(target) if isinstance(target, list) else target
        place = self.layout.places.get(target)
        if place is None:
            return self._respelt(target)
        span, shape = place
        values = self.probabilities[..., span]
        return values if len(shape) == 1 else values.reshape(values.shape[:-1] + shape)

    def _respelt(self, target: Any) -> Array:
        """A target that was asked for with its nodes in another order, or as a number."""
        wanted = tuple(map(str, target if isinstance(target, tuple) else (target,)))
        for key, names in zip(self.layout.places, self.layout.names, strict=True):
            if sorted(names) == sorted(wanted):
                rows = range(self.probabilities.ndim - 1)
                return self[key].transpose(*rows, *(len(rows) + names.index(n) for n in wanted))
        if len(wanted) > 1:
            raise UnknownNameError(f"no joint posterior of {wanted}: ask with targets=[{wanted}]")
        raise unknown("target", target, [", ".join(names) for names in self.layout.names])

    def __iter__(self) -> Iterator[Target]:
        return iter(self.layout.places)

    def __len__(self) -> int:
        return len(self.layout.names)

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def states(self, target: Target) -> Sequence[str]:
        """The labels of a target's probabilities; those of a joint are flattened, last fastest."""
        self[target]  # An unknown target is refused here.
        layout = self.layout
        of = {
            n: s
            for each in zip(layout.names, layout.states, strict=True)
            for n, s in zip(*each, strict=True)
        }
        states = [of[str(name)] for name in (target if isinstance(target, tuple) else [target])]
        return [", ".join(labels) for labels in itertools.product(*states)]

    def to_frame(self) -> Any:
        """A pandas frame with a row for each case: `NODE=STATE` columns, then `log_evidence`."""
        import numpy as np

        try:
            import pandas
        except ImportError:
            raise MissingExtraError.of("frames", "to_frame()") from None
        log_evidence = np.asarray(self.log_evidence).reshape(-1)
        rows = np.asarray(self.probabilities).reshape(len(log_evidence), self.layout.entries)
        columns = self.layout.columns
        values = np.empty((len(columns) + 1, len(rows)), rows.dtype)
        np.take(rows.T, np.fromiter(columns.values(), int), axis=0, out=values[:-1], mode="clip")
        values[-1] = log_evidence
        return pandas.DataFrame(values.T, self.index, [*columns, "log_evidence"], copy=False)

    def __repr__(self) -> str:
        shape = self.probabilities.shape[:-1]
        cases = f"{math.prod(shape)} rows" if shape else f"log evidence {self.log_evidence}"
        return f"<{type(self).__name__}: {len(self)} targets, {cases}>"

    def _repr_html_(self) -> str:
        from ..plots.notebook import posterior_html

        return posterior_html(self)
