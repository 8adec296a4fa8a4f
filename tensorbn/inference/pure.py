"""Inference as a pure JAX function of the tables and the evidence."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec

from ..backends.extended import run_tape
from ..backends.resources import Resources
from ..backends.xla import find_device, run_waves
from ..errors import ArgumentError, unknown
from ..model.base import DirectedModel
from ..program.tape import Tape
from ..program.waves import Schedule
from .conditioning import fits, needed_memory, too_large
from .device import device_rows
from .evidence import UNOBSERVED, Encoder, Evidence, Likelihood, as_codes, is_frame, not_observed
from .plan import Plan, normalised, rescaled, scaled_likelihoods
from .posterior import Posterior

jax.tree_util.register_dataclass(
    Posterior, data_fields=["probabilities", "log_evidence"], meta_fields=["layout", "index"]
)

UNCHUNKED = 4
"""A batch of up to this many chunks runs whole."""
EXTENDED_BYTES = 1 << 30
"""The memory for the rows that run in extended range at once, with their gradient."""
EXTENDED_ROWS = 1 << 12

Pair = tuple[jax.Array, jax.Array]
"""Probabilities (entries, rows) and log evidence (rows,)."""


class Pure:
    """What `Engine.apply` calls. Rows run on plain numbers, and again in extended range if any
    of a chunk came too close to underflow."""

    def __init__(
        self, plan: Plan, encoder: Encoder, keys: Sequence[str], resources: Resources
    ) -> None:
        if not fits(plan, resources):
            raise too_large(plan, resources)
        self.plan, self.encoder, self.keys, self.resources = plan, encoder, keys, resources
        alike: dict[tuple[int, ...], list[int]] = {}
        for slot, factor in enumerate(plan.factors):
            alike.setdefault(plan.model.factors[factor].table.shape, []).append(slot)
        self._alike = list(alike.values())
        program, sources = plan.program, [*self._alike, plan.program.ones, *plan.fed]
        self._schedule = Schedule(program, program.steps, sources, plan.answered)
        self._tape = Tape(program, [slot for slots in sources for slot in slots])
        self._jitted = jax.jit(self._traced)

    def __call__(
        self, params: Mapping[str, Any], codes: Any, likelihoods: Mapping[str, Any]
    ) -> Posterior:
        tables = self._tables(params)
        if isinstance(codes, Mapping) or is_frame(codes):
            raise ArgumentError("apply takes an integer array: make one with engine.encode(cases)")
        if codes is None:
            codes = np.full(len(self.plan.columns), UNOBSERVED)
        self.encoder.check_form(codes := codes if isinstance(codes, jax.Array) else as_codes(codes))
        if isinstance(codes, np.ndarray) and codes.itemsize > 4:
            # JAX would wrap a 64-bit index round to 32 bits, and so into range.
            codes = np.clip(codes, -2, 2**31 - 1).astype(np.int32)
        likelihoods = {name: values for name, values in likelihoods.items() if values is not None}
        soft = dict(self._likelihood(name, values) for name, values in likelihoods.items())
        if len(counts := {len(each) for each in (codes, *soft.values()) if each.ndim == 2}) > 1:
            raise ArgumentError(f"the codes and likelihoods differ in their rows: {sorted(counts)}")
        sharding = jax.typeof(codes).sharding
        if not sharding.mesh.explicit_axes:
            return self._jitted(tables, codes, soft)
        # On a mesh with explicit axes, the compiler is left to place all but the rows.
        rows = sharding.update(spec=PartitionSpec(*sharding.spec[: codes.ndim - 1]))
        with jax.sharding.use_abstract_mesh(sharding.mesh):
            return jax.sharding.auto_axes(self._jitted, out_sharding=rows)(tables, codes, soft)

    def _tables(self, params: Mapping[str, Any]) -> list[jax.Array]:
        if not isinstance(params, Mapping):
            raise ArgumentError("params must map names to tables, as engine.params does")
        for key in params.keys() - set(self.keys):
            raise unknown("table", key, self.keys, "in params")
        tables: list[Any] = []
        for factor in self.plan.factors:
            key, shape = self.keys[factor], self.plan.model.factors[factor].table.shape
            table = params.get(key)
            tables.append(table if hasattr(table, "shape") else np.asarray(table))
            if key not in params or tables[-1].shape != shape:
                raise ArgumentError(f"params[{key!r}] must be a table of shape {shape}")
        return tables

    def _likelihood(self, name: str, values: Any) -> tuple[int, jax.Array]:
        model = self.plan.model
        if (node := model.position(name)) not in self.plan.columns:
            raise not_observed(model, name, self.plan.columns)
        if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(values)):
            values = (values if isinstance(values, Likelihood) else Likelihood(values)).of(
                model.nodes[node]
            )
        values = jnp.asarray(values)
        if values.ndim not in (1, 2) or values.shape[-1] != model.sizes[node]:
            raise ArgumentError(
                f"the likelihood of {name!r} has shape {values.shape}; "
                f"it needs ({model.sizes[node]},) or (rows, {model.sizes[node]})"
            )
        return node, jnp.where((values < 0).any(axis=-1, keepdims=True), 0, values)

    def _traced(self, tables: list[jax.Array], codes: jax.Array, soft: dict) -> Posterior:
        counts = [len(each) for each in (codes, *soft.values()) if each.ndim == 2]
        rows, layout = max(counts, default=1), self.plan.layout
        given = [*tables, *soft.values()]
        dtype = np.dtype("float64" if any(x.dtype == np.float64 for x in given) else "float32")
        self._check_range(dtype)
        if not rows:
            return Posterior(layout, jnp.zeros((0, layout.entries), dtype), jnp.zeros(0, dtype))
        stacks = [jnp.stack([tables[s].astype(dtype) for s in slots]) for slots in self._alike]
        if isinstance(self.plan.model, DirectedModel):
            stacks = [stack / stack.sum(axis=-1, keepdims=True) for stack in stacks]
        stacks = [stack.reshape(len(stack), -1).T for stack in stacks]
        if codes.dtype.kind == "u":
            codes = jnp.minimum(codes.astype("uint32"), 2**31 - 1).astype("int32")
        cases = jax.tree.map(
            lambda x: jnp.broadcast_to(x, (rows, x.shape[-1])),
            (codes, {node: values.astype(dtype) for node, values in soft.items()}),
        )
        size = device_rows(self.plan.program, dtype, find_device(self.resources.device))
        fitting = max(1, self.resources.memory // needed_memory(self.plan) // 2)
        size, whole = min(size, fitting), min(UNCHUNKED * size, fitting)
        probabilities, log_evidence = _in_chunks(
            partial(self._chunk, stacks, dtype), Evidence(*cases), size, whole
        )
        if counts:
            return Posterior(layout, probabilities.T, log_evidence)
        return Posterior(layout, probabilities[:, 0], log_evidence[0])

    def _check_range(self, dtype: np.dtype) -> None:
        """A Markov network's factors have any scale, which the cast to `dtype` may not keep."""
        limits = np.finfo(dtype)
        for factor, table in zip(self.plan.factors, self.plan.tables, strict=True):
            is_lost = (table > float(limits.max)) | ((table > 0) & (table < float(limits.tiny)))
            if not isinstance(self.plan.model, DirectedModel) and is_lost.any():
                raise ArgumentError(
                    f"{self.keys[factor]} has entries that {dtype} cannot hold: rescale it, or "
                    "turn on JAX's 64-bit mode"
                )

    def _chunk(self, tables: list[jax.Array], dtype: np.dtype, evidence: Evidence) -> Pair:
        """`tables` has an array (entries, tables) for each shape."""
        tape = self._tape
        held = 3 * tape.length + 4 * len(tape.tiles) * tape.width * (tape.depth + 1)
        size = max(1, min(EXTENDED_BYTES, self.resources.memory) // (held * dtype.itemsize))

        def careful() -> Pair:
            extended_range = partial(self._in_extended_range, tables, dtype)
            return _in_chunks(extended_range, evidence, min(size, len(evidence), EXTENDED_ROWS), 0)

        if self.plan.floor(dtype) == math.inf:
            return careful()
        trusted, plain = self._in_plain_numbers(tables, dtype, evidence)

        def mended() -> Pair:
            probabilities, log_evidence = careful()
            return (
                jnp.where(trusted[None], plain[0], probabilities),
                jnp.where(trusted, plain[1], log_evidence),
            )

        # A row with an index out of range is impossible in any arithmetic.
        sizes = np.array([[self.plan.model.sizes[node] for node in self.plan.columns]], np.int32)
        is_invalid = ((evidence.codes < UNOBSERVED) | (evidence.codes >= sizes)).any(axis=1)
        return lax.cond(_all(trusted | is_invalid), lambda: plain, mended)

    def _in_plain_numbers(
        self, tables: list[jax.Array], dtype: np.dtype, evidence: Evidence
    ) -> tuple[jax.Array, Pair]:
        soft, log_scale = scaled_likelihoods(evidence, lax.stop_gradient)
        if not isinstance(self.plan.model, DirectedModel):
            scaled = [rescaled(stack, 0, lax.stop_gradient) for stack in tables]
            tables = [stack for stack, _ in scaled]
            log_scale += sum(logs.sum() for _, logs in scaled)
        blocks = self._blocks(tables, evidence.codes, soft, dtype)
        totals, *stacks = run_waves(self._schedule, blocks)
        totals = jnp.broadcast_to(totals[0, 0], (len(evidence),))
        trusted = self.plan.trusts(totals, dtype)
        # Dividing by a tiny sum overflows its gradient, so the answers are first brought near 1.
        scale = lax.stop_gradient(jnp.where(trusted, totals, 1))
        stacks = [stack / scale[None, None] for stack in stacks]
        return trusted, _finished(trusted, totals, stacks, log_scale)

    def _in_extended_range(
        self, tables: list[jax.Array], dtype: np.dtype, evidence: Evidence
    ) -> Pair:
        soft = {node: values.T for node, values in evidence.likelihoods.items()}
        blocks = self._blocks(tables, evidence.codes, soft, dtype)
        inputs = jnp.concatenate([jnp.broadcast_to(x, (len(x), len(evidence))) for x in blocks])
        masks = [x.reshape(-1, len(evidence)) for x in self.plan.feed([], evidence.codes.T, {})]
        fixed = jnp.ones((len(inputs) - sum(map(len, masks)), len(evidence)), bool)
        possible = jnp.concatenate([fixed, *masks])
        (totals, log_scale), *stacks = run_tape(self._tape, inputs, possible, self.plan.answered)
        totals = totals[0, 0]
        return _finished(totals > 0, totals, [stack for stack, _ in stacks], log_scale[0, 0])

    def _blocks(
        self, tables: list[jax.Array], codes: jax.Array, soft: dict, dtype: np.dtype
    ) -> list[jax.Array]:
        program = self.plan.program
        ones = jnp.ones((sum(program.entries[slot] for slot in program.ones), 1), dtype)
        fed = [stack.reshape(-1, len(codes)) for stack in self.plan.feed([], codes.T, soft)]
        return [
            *(stack.T.reshape(-1, 1) for stack in tables),
            ones,
            *(x.astype(dtype) for x in fed),
        ]


def _in_chunks(
    answer: Callable[[Evidence], Pair], evidence: Evidence, size: int, whole: int
) -> Pair:
    """Answer `size` rows at a time, unless there are at most `whole`.

    A gradient recomputes each chunk, so that it needs no more memory than one.
    """
    rows = len(evidence)
    if rows <= whole:
        return answer(evidence)
    chunks = -(-rows // size)

    def split(values: jax.Array) -> jax.Array:
        # Each chunk takes every so-manyth row, so that a sharded batch stays sharded.
        padded = jnp.pad(values, ((0, chunks * size - rows), (0, 0)), mode="edge")
        return padded.reshape(size, chunks, values.shape[1]).swapaxes(0, 1)

    probabilities, log_evidence = lax.map(
        jax.checkpoint(lambda part: answer(Evidence(*part))),
        jax.tree.map(split, (evidence.codes, evidence.likelihoods)),
    )
    probabilities = probabilities.transpose(1, 2, 0).reshape(-1, chunks * size)
    return probabilities[:, :rows], log_evidence.T.reshape(-1)[:rows]


def _finished(valid: jax.Array, totals: jax.Array, stacks: list[jax.Array], log_scale: Any) -> Pair:
    """Normalise the valid rows and flag the others. Those get ones, so no gradient is NaN."""
    parts = [normalised(jnp.where(valid[None, None], stack, 1)) for stack in stacks]
    probabilities = jnp.concatenate([totals[None][:0], *parts])
    log_evidence = jnp.log(jnp.where(valid, totals, 1)) + log_scale
    return jnp.where(valid[None], probabilities, jnp.nan), jnp.where(valid, log_evidence, -jnp.inf)


@jax.custom_batching.custom_vmap
def _all(flags: jax.Array) -> jax.Array:
    """Whether all are true, across `vmap` too: a mapped condition would run both branches."""
    return flags.all()


@_all.def_vmap
def _all_mapped(size: int, mapped: list[bool], flags: jax.Array) -> tuple[jax.Array, bool]:
    return _all(flags), False
