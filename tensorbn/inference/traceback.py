"""Walk a program backwards, and choose the states of the nodes that each step eliminated.

When the walk reaches a step, the nodes of its output already have states. Choosing the largest
term then gives the most probable states, and choosing a term at random gives an exact draw.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

from ..backends.arithmetic import Array, grouped, log_sum_product, run
from ..backends.portable import compiled, placed
from ..backends.resources import Resources
from ..program.program import Axes, Program, Step
from .conditioning import too_large
from .plan import Plan

States = dict[int, Array]
"""For some nodes, a state index in each of several draws."""

COMPILED_STEPS = 500
"""JAX takes a longer program one operation at a time, as compiling it would take minutes."""


def pass_in(
    program: Program, inputs: Sequence[Array], maximised: Collection[int], xp: Any
) -> list[Array]:
    """Every slot, from and as logarithms."""
    contract = partial(log_sum_product, maximised=maximised)
    return run(program, inputs, contract, xp.zeros, keep=True)


def steps_back(program: Program, nodes: Collection[int]) -> Iterator[Step]:
    """The steps that eliminate any of `nodes`, the last first."""
    return (step for step in reversed(program.steps) if step.summed and step.summed[0] in nodes)


def terms(
    program: Program, slots: Sequence[Array], step: Step, states: States, rows: Array
) -> Array:
    """The logarithms of a step's terms, (terms, draws), given the row of each draw."""
    zeros = rows * 0

    def side(slot: int, own: Axes) -> Array:
        tensor = grouped(program, slot, slots[slot], step.summed, step.shared + own)
        index = flat_index(program.sizes, step.shared + own, states, zeros)
        if program.varies[slot]:
            index = index * tensor.shape[-1] + rows
        return tensor.reshape(len(tensor), -1).take(index, axis=1)

    return side(step.left, step.left_only) + side(step.right, step.right_only)


def flat_index(sizes: Sequence[int], nodes: Axes, states: States, zeros: Array) -> Array:
    """Where the states of `nodes` lie in a table over them."""
    index = states[nodes[0]] if nodes else zeros
    for node in nodes[1:]:
        index = index * sizes[node] + states[node]
    return index


def assign(sizes: Sequence[int], nodes: Axes, index: Array, states: States) -> None:
    """The reverse of `flat_index`."""
    for node in nodes[:0:-1]:
        index, states[node] = divmod(index, sizes[node])
    states[nodes[0]] = index


def kept_bytes(plan: Plan, resources: Resources) -> int:
    """The memory for one row, since the walk back needs every slot. Refuses too much."""
    size = 16 * sum(plan.program.entries)
    if size > resources.memory:
        raise too_large(plan, resources, size)
    return size


def prepared(plan: Plan, walk: Callable[..., Any], resources: Resources) -> Callable[..., Any]:
    """`walk` with the plan as its first argument, taking NumPy arrays on either back end."""
    if plan.runner is None:
        bound = partial(walk, plan)
        is_short = len(plan.program.steps) <= COMPILED_STEPS
        plan.runner = compiled(bound, resources) if is_short else bound
    return lambda *arrays: plan.runner(*placed(arrays, resources))
