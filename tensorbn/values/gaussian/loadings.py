"""Gaussian nodes as vectors of their loadings on independent noises.

Observing some nodes projects their span out of the others, and a variance is a squared length. So
nothing is ever subtracted from a variance, and tiny, zero and huge ones can be mixed.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from ... import clock
from ...backends.arithmetic import Array
from ...backends.portable import compiled, computing
from ...backends.resources import check_result_fits
from ...costs import COSTS
from ...measures import Target
from ...model.field import GaussianField
from ...model.gaussian import GaussianNetwork
from ..masks import members_of
from ..question import Question

ROUNDING = 1e-12
"""What is left of a vector below this share of its length is rounding."""
INDEPENDENT = 1e-6
"""Vectors that each keep this share of their length beside those before need no SVD."""
BITS_PER_NODE = math.log2(2 * math.pi * math.e) / 2
CHUNK_ENTRIES = 1 << 19


def loadings(question: Question) -> np.ndarray:
    """(nodes and readings, noises), given what is known."""
    model, readings = question.model, question.readings
    count = len(model) + len(readings)
    check_result_fits(64 * count**2, "a design on this model", "use a part of it")
    if isinstance(model, GaussianField):
        own = model.loadings
        if own.shape[1] < len(own) and question.measure == "variance":
            # What a field counts as rounding can be all that is left beside a vague constant.
            with suppress(np.linalg.LinAlgError):
                own = np.linalg.cholesky(model.covariance)
    else:
        assert isinstance(model, GaussianNetwork)
        own = np.diag([math.sqrt(node.variance) for node in model.nodes])
        for node in model.order:
            own[node] += model.nodes[node].weights @ own[list(model.scopes[node][:-1])]
    vectors = np.pad(own, ((0, len(readings)), (0, len(readings) + 1)))
    for noise, (node, reading) in enumerate(readings.items(), own.shape[1]):
        vectors[node], vectors[node, noise] = vectors[reading.node], math.sqrt(reading.variance)
    return given(vectors, vectors[sorted(question.known)])


def given(vectors: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`vectors` without the span of `known`. One that lies in it becomes exactly zero."""
    if not len(known):
        return vectors
    basis, upper = np.linalg.qr(known.T)
    lengths = np.linalg.norm(known, axis=1)
    if len(upper) == len(known) and (np.abs(upper.diagonal()) > INDEPENDENT * lengths).all():
        left = vectors - vectors @ basis @ basis.T
    else:
        left = _projected_out(known[None], vectors)[0]
    is_rounding = np.linalg.norm(left, axis=1) <= ROUNDING * np.linalg.norm(vectors, axis=1)
    return np.where(is_rounding[:, None], 0, left)


def triangular(vectors: np.ndarray) -> np.ndarray:
    """The same vectors in a basis where each has one more coordinate than the one before."""
    padding = (0, 0), (0, max(0, len(vectors) - vectors.shape[1]))
    upper: Array = np.linalg.qr(np.pad(vectors, padding).T, "r")
    return upper.T


def shares(vectors: Array, measure: str) -> Array:
    """Each target's share of the measure; of the joint entropy, given the targets before it."""
    xp = vectors.__array_namespace__()
    if measure == "joint_entropy":
        variances = xp.linalg.qr(vectors.mT, mode="r").diagonal(axis1=-2, axis2=-1) ** 2
    else:
        variances = xp.einsum("...n,...n->...", vectors, vectors)
    return variances if measure == "variance" else BITS_PER_NODE + xp.log2(variances + 1e-300) / 2


class View:
    """Some targets and the nodes that may be observed, in as few dimensions as they span."""

    def __init__(
        self,
        question: Question,
        vectors: np.ndarray,
        targets: Sequence[Target],
        nodes: Sequence[int],
        known: Sequence[int] = (),
    ) -> None:
        self._question, self._weights = question, np.array([t.weight for t in targets])
        own = triangular(given(vectors[[*(t.node for t in targets), *nodes]], vectors[list(known)]))
        self._targets = own[: len(targets)]
        self._observable = np.pad(own[len(targets) :], ((0, 1), (0, 0)))
        self.seconds = 10 * COSTS.design + 2 * COSTS.entry * self._targets.size
        """An estimate for one design."""
        if question.measure == "joint_entropy":
            self.seconds += 2 * COSTS.multiply * self._targets.size * len(targets)

    def values(self, masks: np.ndarray, on_device: bool = False) -> np.ndarray:
        question, values = self._question, np.zeros(len(masks))
        resources = question.resources if on_device else question.on_host
        members = members_of(masks)
        entries = self._targets.size + members.shape[1] * len(self._targets.T)
        size = max(1, CHUNK_ENTRIES // max(1, entries))
        remaining = compiled(_REMAINING[question.measure], resources)
        for start in range(0, len(masks) if len(self._weights) else 0, size):
            clock.check()
            observed = self._observable[members[start : start + size]]
            with computing(resources):
                left = np.asarray(remaining(observed, self._targets))
            values[start : start + size] = left @ self._weights
        return values


def _projected_out(observed: Array, targets: Array) -> Array:
    """`targets` less their part in the span of each of `observed` (designs, nodes, noises)."""
    xp = observed.__array_namespace__()
    if not observed.shape[1]:
        return xp.broadcast_to(targets, (len(observed), *targets.shape))
    lengths = xp.linalg.norm(observed, axis=2, keepdims=True)
    directions = observed / xp.where(lengths > 0, lengths, 1)
    _, strengths, basis = xp.linalg.svd(directions, full_matrices=False)
    basis = basis * (strengths > ROUNDING)[:, :, None]
    return targets - targets @ basis.mT @ basis


def _remaining(measure: str, observed: Array, targets: Array) -> Array:
    return shares(_projected_out(observed, targets), measure)


_REMAINING = {m: partial(_remaining, m) for m in ("variance", "entropy", "joint_entropy")}
