"""A design problem's arguments, checked and turned into positions."""

import math
from collections.abc import Container, Hashable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import amount, name_list, one_of
from ..backends.resources import Resources
from ..errors import ArgumentError, unknown
from ..graph.elimination import Graph, moral_graph, parts
from ..inference.evidence import Likelihood, is_frame, is_missing
from ..model.base import DiscreteModel, Model
from .measures import MEASURES, Payoffs, Target


class Question:
    """What to choose from, what to learn about, and what is known already."""

    def __init__(
        self,
        model: Model,
        candidates: Any,
        targets: Any,
        measure: str | Payoffs,
        given: Any,
        weights: Any,
        costs: Any,
        resources: Resources,
    ) -> None:
        self.model, self.resources = model, resources
        self.on_host = replace(resources, backend="numpy", device=None)
        """For work that runs once, and so would not repay compiling."""
        self.is_discrete = isinstance(model, DiscreteModel)
        self.sizes = getattr(model, "sizes", (2,) * len(model))
        """Each node's states. A real node counts as two, where only the graph matters."""
        self.candidates = model.positions(candidates, "candidates")
        self.names = tuple(model.names[node] for node in self.candidates)
        self.payoffs = measure if isinstance(measure, Payoffs) else None
        payoffs = self.payoffs.tables if self.payoffs else {}
        self.measure = "payoffs" if payoffs else one_of(measure, "measure", MEASURES)
        wanted = model.positions((payoffs or self.names) if targets is None else targets, "targets")
        if not wanted:
            raise ArgumentError("a design problem needs at least one target")
        self.target_names = tuple(model.names[node] for node in wanted)
        if given is not None and not isinstance(given, Mapping):
            raise ArgumentError(f"given must map names to states, not {given!r}")
        self.given = {model.names[model.position(n)]: v for n, v in (given or {}).items()}
        self.known = {
            model.position(name)
            for name, value in self.given.items()
            if not is_missing(value) and not isinstance(value, Likelihood)
        } | {node for node, size in enumerate(self.sizes) if size == 1}
        weighed = self._amounts(weights, "weight", "target", self.target_names)
        if weighed and self.measure == "joint_entropy":
            raise ArgumentError("joint_entropy measures all targets together and takes no weights")
        self.costs = None if costs is None else self._amounts(costs, "cost", "node", model.names)
        for name in payoffs.keys() - set(self.target_names):
            raise unknown("target", name, self.target_names, "in the payoffs")
        self.targets = [
            Target(node, self.sizes[node], weighed.get(name, 1.0), regrets)
            for node, name in zip(wanted, self.target_names, strict=True)
            for regrets in [self._regrets(payoffs, node) if payoffs else None]
            if node not in self.known and weighed.get(name, 1.0) > 0
        ]
        """The targets about which something that counts is left to learn."""
        self.targets.sort(key=lambda target: target.states)

    @staticmethod
    def _amounts(values: Any, what: str, owner: str, names: tuple[str, ...]) -> dict[str, float]:
        if values is not None and not hasattr(values, "items"):
            raise ArgumentError(f"{what}s must map names to numbers, not {values!r}")
        pairs = [] if values is None else list(values.items())
        keys = name_list([name for name, _ in pairs], f"the {what}s")
        for name in sorted(set(keys) - set(names)):
            raise unknown(owner, name, names, f"in the {what}s")
        return {str(name): amount(value, f"the {what} of {name!r}") for name, value in pairs}

    def _regrets(self, payoffs: dict[str, np.ndarray], node: int) -> np.ndarray:
        name = self.model.names[node]
        if name not in payoffs:
            raise ArgumentError(f"the target {name!r} has no payoffs")
        if self.is_discrete and payoffs[name].shape[1] != self.sizes[node]:
            raise ArgumentError(
                f"the payoffs of {name!r} have {payoffs[name].shape[1]} columns; they need a row "
                f"for each action and a column for each of its {self.sizes[node]} states"
            )
        return payoffs[name].max(axis=0) - payoffs[name]

    def size(self, nodes: Iterable[int]) -> int:
        return math.prod(map(self.sizes.__getitem__, nodes))

    @property
    def is_soft(self) -> bool:
        return any(isinstance(value, Likelihood) for value in self.given.values())

    @staticmethod
    def check_one_case(log_evidence: Any) -> None:
        if np.ndim(log_evidence):
            raise ArgumentError("given must be one case, and not a batch")

    def on_one_thread(self) -> "Question":
        """The same question for a worker, which is given one core."""
        question = copy(self)
        question.resources = replace(self.resources, threads=1)
        question.on_host = replace(self.on_host, threads=1)
        return question

    @cached_property
    def _factors_of(self) -> dict[int, list[int]]:
        """For each unknown node, the factors that hold it and that matter."""
        model, targets = self.model, [target.node for target in self.targets]
        factors_of: dict[int, list[int]] = {node: [] for node in targets}
        for factor in model.relevant(
            [*targets, *self.candidates, *map(model.position, self.given)]
        ):
            for node in model.scopes[factor]:
                if node not in self.known:
                    factors_of.setdefault(node, []).append(factor)
        return factors_of

    @cached_property
    def graph(self) -> Graph:
        """The moral graph given what is known, where it is connected to any target."""
        factors = sorted({factor for each in self._factors_of.values() for factor in each})
        scopes = [[n for n in self.model.scopes[f] if n not in self.known] for f in factors]
        graph = moral_graph([*scopes, *([target.node] for target in self.targets)])
        reached = parts(graph, starts=[target.node for target in self.targets])
        return {node: graph[node] for node in sorted(n for part, _ in reached for n in part)}

    def role(self, node: int) -> Hashable:
        """Equal for two nodes only if exchanging them changes no design's value."""
        model, factors = self.model, self._factors_of[node]
        if not is_missing(self.given.get(model.names[node])):
            return node
        target = self._target_of.get(node)
        stake = target and (target.weight, target.regrets is not None and target.regrets.tobytes())
        scopes = tuple(tuple(-1 if n == node else n for n in model.scopes[f]) for f in factors)
        if isinstance(model, DiscreteModel):
            return (
                stake,
                scopes,
                self.sizes[node],
                *(model.factors[f].table.tobytes() for f in factors),
            )
        return stake, scopes, *((model.nodes[f].variance, model.nodes[f].weights) for f in factors)

    @cached_property
    def _target_of(self) -> dict[int, Target]:
        return {target.node: target for target in self.targets}

    def masks(self, designs: Any) -> np.ndarray:
        """Lists of names, or a boolean array, as a boolean array (designs, candidates)."""
        count = len(self.names)
        if isinstance(designs, str) or not hasattr(designs, "__iter__"):
            raise ArgumentError(f"designs must be a list of lists of names, not {designs!r}")
        if is_frame(designs):
            if sorted(map(str, designs.columns)) != sorted(self.names):
                raise ArgumentError("a frame of designs needs one column for each candidate")
            designs = designs.to_numpy()[
                :, [[*map(str, designs.columns)].index(n) for n in self.names]
            ]
        if not hasattr(designs, "dtype"):
            designs = list(designs)
            first = (
                designs[0] if designs and isinstance(designs[0], list | tuple | np.ndarray) else ()
            )
            if not any(isinstance(flag, bool | np.bool_) for flag in first[:1]):
                return self._named_masks(designs)
        try:
            masks = np.asarray(designs)
        except ValueError:
            raise ArgumentError("the rows of the designs differ in length") from None
        if masks.dtype.kind in "UO":
            return self._named_masks(masks.tolist())
        self.check_masks(masks, count, (2,))
        return masks

    @staticmethod
    def check_masks(masks: Any, count: int, ranks: Container[int]) -> None:
        if masks.dtype != bool or masks.ndim not in ranks or masks.shape[-1] != count:
            raise ArgumentError(
                f"an array of designs must be boolean, with shape (designs, {count}); this one "
                f"is {masks.dtype}, with shape {masks.shape}"
            )

    def _named_masks(self, designs: list[Any]) -> np.ndarray:
        columns = {name: column for column, name in enumerate(self.names)}
        designs = [d if isinstance(d, list | tuple) else name_list(d, "a design") for d in designs]
        try:
            chosen = [columns[str(name)] for design in designs for name in design]
        except KeyError as error:
            raise unknown("candidate", error.args[0], self.names) from None
        lengths = list(map(len, designs))
        masks = np.zeros((len(designs), len(columns)), bool)
        masks[np.arange(len(designs)).repeat(lengths), chosen] = True
        for row in np.flatnonzero(masks.sum(axis=1) != lengths):
            name_list(designs[row], f"design {row}")
        return masks
