"""Differentiable JAX arithmetic that cannot underflow: every entry has its own exponent.

Logarithms would lose float32's digits, and the gradient at a zero. Here all scales are powers of
two that carry no gradient, so values and derivatives are exact.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from ..program.tape import Tape

NOTHING = -(2.0**22)
"""The exponent of a zero whose derivative nobody needs."""
HEADROOM = 27
"""A derivative too large for the type is capped this many doublings below the largest number."""


class Extended(NamedTuple):
    """The numbers mantissa · 2^exponent."""

    mantissa: jax.Array
    ghost: jax.Array
    """The mantissa; but at a zero, what it would be if the zero that caused it were one. Scaling
    by the ghost keeps the zero's derivative in range."""
    exponent: jax.Array

    def at(self, index: jax.Array) -> "Extended":
        return Extended(*(part.at[index].get(mode="promise_in_bounds") for part in self))

    def only(self, kept: jax.Array) -> "Extended":
        """Constant zeros wherever not `kept`."""
        mantissa, exponent = (
            jnp.where(kept, self.mantissa, 0),
            jnp.where(kept, self.exponent, NOTHING),
        )
        return Extended(mantissa, self.ghost, exponent)


def run_tape(
    tape: Tape, inputs: jax.Array, possible: jax.Array, answers: Sequence[Sequence[int]]
) -> list[tuple[jax.Array, jax.Array]]:
    """Each group of `answers` as plain numbers (slots, entries, rows), and their log scales.

    `inputs` is (entries, rows). Entries that are not `possible` are constant zeros.
    """
    steps, walks = jnp.asarray(tape.steps), jnp.asarray(tape.walks)

    def take_tile(
        carry: tuple[Extended, Extended], tile: jax.Array
    ) -> tuple[tuple[Extended, Extended], None]:
        memory, earlier = carry
        step, entry, term = tile
        entries = entry + jnp.arange(tape.width, dtype=tile.dtype)
        terms = term + jnp.arange(tape.depth, dtype=tile.dtype)
        offsets = _offsets(walks[step, 0], entries)[None] + _offsets(walks[step, 1], terms)[:, None]
        left, right = (memory.at(steps[step, side] + offsets[..., side]) for side in (0, 1))
        products = Extended(
            left.mantissa * right.mantissa, left.ghost * right.ghost, left.exponent + right.exponent
        ).only((terms < steps[step, 3])[:, None, None])
        earlier = Extended(*(part[None] for part in earlier.only(term > 0)))
        total = _sum(jax.tree.map(lambda *parts: jnp.concatenate(parts), products, earlier))
        start = steps[step, 2] + entry
        memory = jax.tree.map(
            lambda m, t: lax.dynamic_update_slice_in_dim(m, t, start, 0), memory, total
        )
        return (memory, total), None

    ghost = lax.stop_gradient(jnp.where(inputs == 0, 1, inputs))
    start = _packed(inputs, ghost, jnp.zeros_like(inputs)).only(possible)
    memory = Extended(*(jnp.pad(part, ((0, tape.length - len(part)), (0, 0))) for part in start))
    first = Extended(*(part[: tape.width] for part in memory))
    (memory, _), _ = lax.scan(take_tile, (memory, first), jnp.asarray(tape.tiles))
    results = []
    for slots in answers:
        stack = memory.at(jnp.asarray(tape.index(slots)))
        scale, top = _common_scale(stack, axis=1)
        results.append((stack.mantissa * scale, top * math.log(2)))
    return results


def _offsets(walk: jax.Array, counts: jax.Array) -> jax.Array:
    """How far into the two operands each of `counts` is, along the axes of a walk."""
    digits = counts[:, None] // walk[None, :, 0] % walk[None, :, 1]
    return (digits[:, :, None] * walk[None, :, 2:]).sum(axis=1, dtype=walk.dtype)


def _sum(terms: Extended) -> Extended:
    scale, top = _common_scale(terms, axis=0)
    total = (terms.mantissa * scale).sum(axis=0)
    ghost = jnp.where(total == 0, (terms.ghost * scale).sum(axis=0), lax.stop_gradient(total))
    return _packed(total, ghost, top[0])


def _common_scale(terms: Extended, axis: int) -> tuple[jax.Array, jax.Array]:
    """The factors that bring terms to the largest exponent; zeros count only among themselves."""
    top = jnp.where(terms.mantissa != 0, terms.exponent, -jnp.inf).max(axis=axis, keepdims=True)
    top = jnp.where(top > -jnp.inf, top, terms.exponent.max(axis=axis, keepdims=True))
    return _two_to(jnp.minimum(terms.exponent - top, jnp.finfo(top.dtype).maxexp - HEADROOM)), top


def _packed(mantissa: jax.Array, ghost: jax.Array, exponent: jax.Array) -> Extended:
    """Move the ghost's own exponent into `exponent`."""
    info = jnp.finfo(ghost.dtype)
    field = lax.bitcast_convert_type(jnp.abs(ghost), f"int{info.bits}") >> info.nmant
    shift = jnp.minimum(field - (info.maxexp - 1), info.maxexp - 2).astype(ghost.dtype)
    scale = _two_to(-shift)
    return Extended(mantissa * scale, ghost * scale, jnp.maximum(exponent + shift, NOTHING))


def _two_to(power: jax.Array) -> jax.Array:
    """Exact powers of two, built from their bits, and zero below the normal numbers."""
    info = jnp.finfo(power.dtype)
    field = jnp.maximum(power + (info.maxexp - 1), 0).astype(f"int{info.bits}")
    return lax.bitcast_convert_type(field << info.nmant, power.dtype)
