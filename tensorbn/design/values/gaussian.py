"""The objective of a linear Gaussian network, where no value depends on what is observed.

Each node is a vector of its loadings on the independent noises. Observing some nodes projects
their span out of the others, and a variance is a squared length, so nothing is ever subtracted
from a variance.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import clock
from ...backends.arithmetic import Array
from ...backends.portable import compiled, computing
from ...backends.resources import check_result_fits
from ...errors import ArgumentError, listing
from ...inference.api import infer
from ...model.gaussian import GaussianNetwork
from ..measures import Target
from ..question import Question
from .objective import RELATIVE_EPSILON, Objective, Term
from .outcomes import members_of
from .regions import Atlas, Regions

ROUNDING = 1e-12
"""What is left of a vector below this share of its length is rounding."""
BITS_PER_NODE = math.log2(2 * math.pi * math.e) / 2
VAGUE = 1e3
CHUNK_ENTRIES = 1 << 19
DESIGN_SECONDS = 2e-5
ENTRY_SECONDS = 3e-9
CORRELATIONS = 1e-3, 0.9


class GaussianObjective(Objective):
    def __init__(self, question: Question) -> None:
        super().__init__(question)
        if question.measure not in ("variance", "entropy", "joint_entropy"):
            raise ArgumentError(
                f"{question.measure!r} needs discrete targets; a Gaussian network takes "
                "'variance', 'entropy' or 'joint_entropy'"
            )
        question.check_one_case(infer(question.model, question.given, []).log_evidence)
        self.vectors = _loadings(question)
        self._whole = View(self, question.targets, list(self.columns))
        self.prior = float(self._whole.values(np.zeros((1, len(self.columns)), bool))[0])
        if question.measure != "variance":
            self._refuse_certainty()
        self.floor = float(self._whole.values(np.ones((1, len(self.columns)), bool))[0])

    def _refuse_certainty(self) -> None:
        question = self.question
        names, rows = question.model.names, [target.node for target in question.targets]
        fixed = [
            n for n in map(question.model.position, question.target_names) if n in question.known
        ]
        if rows:
            vectors = self.vectors[rows]
            left = _projected_out(self.vectors[list(self.columns)][None], vectors)[0]
            lengths = np.linalg.norm(left, axis=1)
            if question.measure == "joint_entropy":
                lengths = np.abs(_triangular(left).diagonal())
            fixed += np.compress(
                lengths <= 100 * ROUNDING * np.linalg.norm(vectors, axis=1), rows
            ).tolist()
        if fixed:
            raise ArgumentError(
                f"observations could fix {listing(names[node] for node in fixed)} exactly, where a "
                "differential entropy is -inf. Make the candidates noisy sensors of the targets, "
                "or use measure='variance'"
            )

    @property
    def epsilon(self) -> float:
        if self.question.measure != "variance":
            # A differential entropy can be zero by chance, so it is no scale for rounding.
            return RELATIVE_EPSILON * max(abs(self.prior), self.prior - self.floor)
        # Nor is a vague prior, of which one observation removes nearly all.
        is_vague = ROUNDING**1.5 * self.prior < self.floor < self.prior / VAGUE
        return RELATIVE_EPSILON * (VAGUE * self.floor if is_vague else self.prior)

    def exact(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        return self._whole.values(masks[:, list(self.columns.values())], on_device)

    def exact_seconds(self, masks: np.ndarray) -> np.ndarray:
        return np.full(len(masks), self._whole.seconds)

    def _distance(self, first: int, second: int) -> float:
        a, b = self.vectors[first], self.vectors[second]
        return -math.log(np.clip((a @ b) ** 2 / max((a @ a) * (b @ b), 1e-300), *CORRELATIONS))

    def _terms(self) -> Iterator[Term]:
        question = self.question
        targets = {target.node: target for target in question.targets}
        observable = [*self.columns, *(targets if question.measure == "joint_entropy" else ())]
        atlas = Atlas(question.graph, question.sizes, observable, self._distance)
        groups = list(atlas.groups([node for node in self.sweep if node in targets]))
        ordered = self.vectors[[node for group, _ in groups for node in group]]
        ends = [ordered, _projected_out(self.vectors[list(self.columns)][None], ordered)[0]]
        shares = [_shares(vectors, question.measure) for vectors in ends] if groups else []
        before: list[int] = []
        for group, regions in groups:
            members = [targets[node] for node in group]
            span, weights = (
                slice(len(before), len(before) + len(group)),
                [t.weight for t in members],
            )
            ceiling, floor = (float(share[span] @ weights) for share in shares)
            context = set(before) if question.measure == "joint_entropy" else set()
            yield _RegionTerm(self, regions, members, context, (floor, ceiling))
            before += group


class View:
    """Some targets and the nodes that may be observed, in as few dimensions as they span."""

    def __init__(
        self,
        objective: GaussianObjective,
        targets: Sequence[Target],
        nodes: Sequence[int],
        known: Sequence[int] = (),
    ) -> None:
        self._question, self._weights = objective.question, np.array([t.weight for t in targets])
        vectors = _given(
            objective.vectors[[*(t.node for t in targets), *nodes]], objective.vectors[list(known)]
        )
        vectors = _triangular(vectors)
        self._targets = vectors[: len(targets)]
        self._observable = np.pad(vectors[len(targets) :], ((0, 1), (0, 0)))
        self.seconds = DESIGN_SECONDS + ENTRY_SECONDS * self._targets.size

    def values(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        question, values = self._question, np.zeros(len(masks))
        resources = question.resources if on_device else question.on_host
        members = members_of(masks)
        size = max(
            1, CHUNK_ENTRIES // max(1, self._targets.size + members.shape[1] * len(self._targets.T))
        )
        remaining = compiled(REMAINING[question.measure], resources)
        for start in range(0, len(masks) if len(self._weights) else 0, size):
            clock.check()
            observed = self._observable[members[start : start + size]]
            with computing(resources):
                values[start : start + size] = (
                    np.asarray(remaining(observed, self._targets)) @ self._weights
                )
        return values


@dataclass
class _Source:
    regions: Regions
    work: float = 0.0


class _RegionTerm(Term):
    """For the joint entropy, `context` holds the targets before, which count as observed."""

    def __init__(
        self,
        objective: GaussianObjective,
        regions: Regions,
        targets: list[Target],
        context: set[int],
        ends: tuple[float, float],
    ) -> None:
        self._source = _Source(regions)
        super().__init__(min(ends), max(ends), self._source)
        self._objective, self._targets, self._context = objective, targets, context
        self._views: dict[int, list[View]] = {}

    def _scope(self, level: int) -> list[int] | None:
        region, columns = self._source.regions.at(level), self._objective.columns
        return region and [columns[node] for node in region.distances if node in columns]

    def _bounds(self, patterns: np.ndarray, level: int) -> np.ndarray:
        if level not in self._views:
            regions = self._source.regions
            region = regions.at(level)
            assert region
            nodes = [node for node in region.distances if node in self._objective.columns]
            known = sorted(self._context & region.distances.keys())
            revealed = () if regions.atlas.is_whole(region) else region.boundary
            self._views[level] = [
                View(self._objective, self._targets, nodes, [*known, *extra])
                for extra in (revealed, ())
            ]
        self._source.work += 2 * len(patterns) * self._views[level][0].seconds
        return np.stack([view.values(patterns) for view in self._views[level]], axis=1)


def _loadings(question: Question) -> np.ndarray:
    """(nodes, noises), given what is known."""
    model = question.model
    assert isinstance(model, GaussianNetwork)
    check_result_fits(64 * len(model) ** 2, "a design on this network", "use a part of it")
    vectors = np.diag([math.sqrt(node.variance) for node in model.nodes])
    for node in model.order:
        vectors[node] += model.nodes[node].weights @ vectors[list(model.scopes[node][:-1])]
    return _given(vectors, vectors[sorted(question.known)])


def _triangular(vectors: Array) -> Array:
    """The same vectors in a basis where each has one more coordinate than the one before."""
    upper: Array = np.linalg.qr(np.pad(vectors, ((0, 0), (0, len(vectors)))).T, "r")
    return upper.T


def _given(vectors: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`vectors` without the span of `known`. One that lies in it becomes exactly zero."""
    left = _projected_out(known[None], vectors)[0]
    is_rounding = np.linalg.norm(left, axis=1) <= ROUNDING * np.linalg.norm(vectors, axis=1)
    return np.where(is_rounding[:, None], 0, left)


def _projected_out(observed: Array, targets: Array) -> Array:
    """`targets` less their part in the span of each of `observed` (designs, nodes, noises)."""
    xp = observed.__array_namespace__()
    if not observed.shape[1]:
        return xp.broadcast_to(targets, (len(observed), *targets.shape))
    lengths = xp.linalg.norm(observed, axis=2, keepdims=True)
    _, strengths, basis = xp.linalg.svd(
        observed / xp.where(lengths > 0, lengths, 1), full_matrices=False
    )
    basis = basis * (strengths > ROUNDING)[:, :, None]
    return targets - targets @ basis.mT @ basis


def _shares(vectors: Array, measure: str) -> Array:
    """Each target's share of the measure; of the joint entropy, given the targets before it."""
    xp = vectors.__array_namespace__()
    if measure == "joint_entropy":
        variances = xp.linalg.qr(vectors.mT, mode="r").diagonal(axis1=-2, axis2=-1) ** 2
    else:
        variances = xp.einsum("...n,...n->...", vectors, vectors)
    return variances if measure == "variance" else BITS_PER_NODE + xp.log2(variances + 1e-300) / 2


def _remaining(measure: str) -> Any:
    return lambda observed, targets: _shares(_projected_out(observed, targets), measure)


REMAINING = {measure: _remaining(measure) for measure in ("variance", "entropy", "joint_entropy")}
