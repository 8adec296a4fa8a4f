"""Run a schedule of waves in JAX."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from ..program.waves import Cut, Pick, Schedule

SMALLEST_MATRIX = 4
"""Rows get matrix products of their own when no side of them is shorter than this."""


def run_waves(schedule: Schedule, sources: Sequence[jax.Array]) -> list[jax.Array]:
    """The answers as stacks (slots, entries, rows), from blocks (entries, rows)."""
    blocks = list(sources)
    for left, right, varies in schedule.waves:
        out = _sum_product(_operand(blocks, left), _operand(blocks, right), varies)
        blocks.append(out.reshape(-1, out.shape[-1]))
    return [_operand(blocks, pick).swapaxes(0, 1) for pick in schedule.answers]


def _operand(blocks: Sequence[jax.Array], place: Pick | Cut) -> jax.Array:
    if isinstance(place, Pick):
        joined = jnp.concatenate([blocks[block] for block in place.blocks])
        return joined.at[place.entries].get(mode="promise_in_bounds")
    tensor = blocks[place.block][place.span]
    spread = tensor.reshape(*place.shape, -1).transpose(*place.order, len(place.order))
    return spread.reshape(*place.fused, -1)


def _sum_product(left: jax.Array, right: jax.Array, varies: tuple[bool, bool]) -> jax.Array:
    """One wave. "highest" keeps a GPU from rounding float32 to TF32."""
    summed, own = len(left), (left.shape[2], right.shape[2])
    if summed > 1 and max(own) > 1:
        if not varies[0]:
            return jnp.einsum("kbm,kbnr->bmnr", left[..., 0], right, precision="highest")
        if not varies[1]:
            return jnp.einsum("kbmr,kbn->bmnr", left, right[..., 0], precision="highest")
        if min(summed, *own) >= SMALLEST_MATRIX:
            return jnp.einsum("kbmr,kbnr->bmnr", left, right, precision="highest")
    return (left[:, :, :, None] * right[:, :, None]).sum(axis=0)


def find_device(named: tuple[str, int] | None) -> jax.Device:
    """The device with a platform and id, or JAX's default one."""
    if named is None:
        with jax.ensure_compile_time_eval():
            (device,) = jax.device_put(0).devices()
        return device
    return next(device for device in jax.devices(named[0]) if device.id == named[1])
