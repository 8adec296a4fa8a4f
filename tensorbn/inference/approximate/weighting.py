"""Likelihood weighting: draw the nodes parents first, and weigh each sample by the evidence.

With λ the likelihood of a node's finding (0 or 1 for a hard one), the node is drawn in proportion
to P(state | parents) · λ(state), and the sample's weight is multiplied by the sum of those.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...backends.arithmetic import Array
from ...backends.chunks import in_chunks
from ...backends.portable import collected, compiled, fold, placed, put, sequence
from ...backends.resources import Resources
from ...errors import ArgumentError
from ...model.base import DiscreteModel
from ...model.network import Network
from ...program.program import strides
from ..evidence import Evidence
from ..posterior import Posterior
from .engine import Approximation

BLOCK_SAMPLES = 4096
"""The samples drawn at once for each row, if memory allows."""


@dataclass(frozen=True, eq=False, repr=False)
class SampledPosterior(Posterior):
    """Weighted frequencies, with the logarithm of the mean weight as `log_evidence`."""

    effective_samples: Any = math.nan
    """For each row, (Σw)² / Σw². It is 0, and the answers NaN, where no sample had weight."""


class Sampler(NamedTuple):
    """A network and its targets, as arrays."""

    tables: Array
    """All tables, flat and end to end."""
    families: Any
    """For each node in turn: its turn, its parents' turns and their strides in `tables`, where
    the first row of its table lies, and the numbers of its states."""
    members: Array
    """The turns of the nodes of each target, (targets, nodes)."""
    strides: Array
    """How far a state of each of those moves a sample along the layout."""
    offsets: Array
    """Where each target starts in the layout."""


class Tally(NamedTuple):
    """Sums over the samples so far, of their weights w divided by exp(`peak`)."""

    peak: Array
    counts: Array
    """Σw for each probability of the layout, (entries, rows)."""
    total: Array
    squares: Array


class WeightingEngine(Approximation[SampledPosterior]):
    """Likelihood weighting. All rows use the same random numbers, so a batch does not matter."""

    result, diagnostic = SampledPosterior, np.dtype(float)

    def __init__(
        self,
        model: DiscreteModel,
        targets: Any,
        observed: Any,
        resources: Resources,
        samples: int,
        seed: int,
    ) -> None:
        if not isinstance(model, Network):
            raise ArgumentError(
                "method='sampling' draws each node given its parents, and a Markov network has "
                "none; use method='loopy'"
            )
        super().__init__(model, targets, observed, resources)
        self.samples, self.seed = samples, seed
        relevant = set(self._relevant)
        order = [node for node in model.order if node in relevant]
        turns = {node: turn for turn, node in enumerate(order)}
        families, start = [], 0
        for node in order:
            scope, table = model.factors[node]
            parents, cells = [turns[p] for p in scope[:-1]], start + np.arange(table.shape[-1])
            family = [turns[node]], parents, strides(table.shape)[:-1], cells, self._states(node)
            families.append([np.array(field, int) for field in family])
            start += table.size
        layout = self._layout
        members, member_strides = np.zeros(
            (2, len(self.targets), max(map(len, layout.nodes), default=0)), int
        )
        for target, (nodes, shape) in enumerate(zip(layout.nodes, layout.shapes, strict=True)):
            members[target, : len(nodes)] = [turns[node] for node in nodes]
            member_strides[target, : len(nodes)] = strides(shape)
        self._sampler = Sampler(
            np.concatenate([[], *(model.nodes[node].table.ravel() for node in order)]),
            sequence(families, resources),
            members,
            member_strides,
            np.array([span.start for span, _ in layout.places.values()], int),
        )

    def _fill(self, evidence: Evidence, outputs: list[np.ndarray]) -> None:
        sampler, nodes = placed(self._sampler, self._resources), len(self._relevant)
        widest = max(self.model.sizes) + max(map(len, self.model.scopes))
        sample_bytes = 8 * (3 * nodes + 5 * sampler.members.size + 4 * widest)
        fixed_bytes = 8 * 4 * (int(self._starts[-1]) + self._layout.entries)
        fitting = (self._resources.memory - fixed_bytes) // sample_bytes
        blocks = math.ceil(self.samples / max(1, min(BLOCK_SAMPLES, fitting)))
        block = math.ceil(self.samples / blocks)

        def answer(rows: np.ndarray) -> tuple[np.ndarray, ...]:
            logs = self._log_likelihoods(evidence[rows])
            # Each likelihood gets a peak of 1, so that its product with a table stays in range.
            peaks = np.maximum(np.maximum.reduceat(logs, self._starts[:-1]), -1e300)
            logs[self._starts[0] :] -= peaks.repeat(self.model.sizes, axis=0)
            likelihoods, zeros = np.exp(logs), np.zeros(len(rows))
            tally = Tally(zeros - 1e300, np.zeros((self._layout.entries, len(rows))), zeros, zeros)
            generator = np.random.default_rng(self.seed)
            for start in range(0, self.samples, block):
                # Sample by sample, so that the size of a block does not change the draws.
                uniforms = np.subtract(1, generator.random((block, nodes)).T, order="C")
                wanted = np.arange(start, start + block) < self.samples
                tally = compiled(_tally, self._resources)(
                    sampler, likelihoods, uniforms, wanted, tally
                )
            peak, counts, total, squares = map(np.asarray, tally)
            log_mean = peak + np.log(total / self.samples) + peaks.sum(axis=0)
            effective = np.where(total > 0, total**2 / squares, 0)
            return counts / total, np.where(total > 0, log_mean, np.nan), effective

        in_chunks(answer, outputs, fixed_bytes + block * sample_bytes, self._resources)
        if evidence.single and not outputs[2][0]:
            raise ArgumentError(
                f"none of the {self.samples:,} samples agreed with the evidence, which is either "
                "rare or impossible. Raise samples=, or use method='exact' or method='loopy'"
            )

    def __repr__(self) -> str:
        return self._description(
            f"likelihood weighting, {self.samples:,} samples, seed {self.seed}"
        )


def _tally(
    sampler: Sampler, likelihoods: Array, uniforms: Array, wanted: Array, tally: Tally
) -> Tally:
    """Draw a block of samples, and add those that are `wanted` to the tally."""
    xp = uniforms.__array_namespace__()
    states, log_weights = _draw(sampler, likelihoods, uniforms)
    log_weights = xp.where(wanted, log_weights, -np.inf)
    peak = xp.maximum(tally.peak, log_weights.max(axis=1))
    weights, shrink = xp.exp(log_weights - peak[:, None]), xp.exp(tally.peak - peak)
    entries = xp.einsum("tn,tnrs->trs", sampler.strides, states[sampler.members])
    cells = (entries + sampler.offsets[:, None, None]) * len(peak) + xp.arange(len(peak))[:, None]
    counts = collected(
        "add",
        (tally.counts * shrink).reshape(-1, 1),
        cells.ravel(),
        xp.broadcast_to(weights, cells.shape).reshape(-1, 1),
    )
    return Tally(
        peak,
        counts.reshape(tally.counts.shape),
        tally.total * shrink + weights.sum(axis=1),
        tally.squares * shrink**2 + (weights**2).sum(axis=1),
    )


def _draw(sampler: Sampler, likelihoods: Array, uniforms: Array) -> tuple[Array, Array]:
    """States (nodes, rows, samples) and log weights (rows, samples).

    `likelihoods` is (states of all nodes, rows), and `uniforms` (nodes, samples) lie in (0, 1].
    """
    xp = uniforms.__array_namespace__()

    def draw_node(
        drawn: tuple[Array, Array],
        turn: Array,
        parents: Array,
        strides: Array,
        cells: Array,
        numbers: Array,
    ) -> tuple[Array, Array]:
        states, log_weights = drawn
        row = (strides[:, None, None] * states[parents]).sum(axis=0)
        masses = sampler.tables.take(cells[:, None, None] + row) * likelihoods[numbers, :, None]
        running = _running_sums(masses)
        state = (running < uniforms[turn] * running[-1]).sum(axis=0)
        return put(states, turn[0], state), log_weights + xp.log(running[-1])

    shape = likelihoods.shape[1], uniforms.shape[1]
    start = xp.zeros((len(uniforms), *shape), int), xp.zeros(shape)
    return fold(draw_node, start, sampler.families)


def _running_sums(masses: Array) -> Array:
    """`cumsum` over a short first axis, at which NumPy's own is several times slower."""
    if not isinstance(masses, np.ndarray):
        return masses.cumsum(axis=0)
    for state in range(1, len(masses)):
        masses[state] += masses[state - 1]
    return masses
