"""The product of two tensors with labelled axes, summed over some of the labels.

Every exact pass on plain numbers that runs once comes down to this: a step of a program, a joint
distribution on the calibrated tree, and a message that stacks many designs.
"""

import math
from collections.abc import Container, Sequence
from typing import Any

from ..model.base import Factor

Labels = tuple[int, ...]

FEW_MATRICES = 64
SMALLEST_MATMUL = 32
"""A contraction is matrix products if they are this few, or each has this many multiply-adds."""


def contract(
    left: Any,
    ours: Labels,
    right: Any,
    theirs: Labels,
    shared: Labels,
    left_only: Labels,
    right_only: Labels,
    summed: Labels,
) -> Any:
    """out[shared, left_only, right_only] = Σ over `summed` of left[ours] · right[theirs].

    The arrays bring their own namespace, NumPy's or JAX's.
    """
    left = left.transpose([*map(ours.index, shared + left_only + summed)])
    right = right.transpose([*map(theirs.index, shared + summed + right_only)])
    outer, inner = len(shared) + len(left_only), len(shared) + len(summed)
    shape = left.shape[:outer] + right.shape[inner:]
    count, terms = math.prod(shape[: len(shared)]), math.prod(left.shape[outer:])
    left, right = left.reshape(count, -1, terms), right.reshape(count, terms, -1)
    if count <= FEW_MATRICES or left.size * right.shape[2] >= SMALLEST_MATMUL * count:
        return (left @ right if summed else left * right).reshape(shape)
    # Many small products: the shared labels make the long, inner loop.
    left, right = left.transpose(2, 1, 0).copy(), right.transpose(1, 2, 0).copy()
    out = left.__array_namespace__().einsum("kms,kns->mns", left, right)
    return out.transpose(2, 0, 1).reshape(shape)


def product(first: Factor, second: Factor, kept: Container[int]) -> Factor:
    """first · second, summed over every label that is not `kept`."""
    both = [label for label in first.scope if label in second.scope]
    shared = tuple(label for label in both if label in kept)
    summed = tuple(label for label in both if label not in kept)
    (ours, left), (theirs, right) = (_own_summed(each, both, kept) for each in (first, second))
    left_only = tuple(label for label in ours if label not in both)
    right_only = tuple(label for label in theirs if label not in both)
    table = contract(left, ours, right, theirs, shared, left_only, right_only, summed)
    return Factor(shared + left_only + right_only, table)


def _own_summed(factor: Factor, both: Sequence[int], kept: Container[int]) -> Factor:
    """The factor, summed over the labels that it alone holds and that are not kept."""
    stays = [label in kept or label in both for label in factor.scope]
    return (
        factor if all(stays) else marginal(factor, [*both, *filter(kept.__contains__, factor[0])])
    )


def marginal(factor: Factor, kept: Container[int]) -> Factor:
    """The factor, summed over every label that is not `kept`."""
    scope, table = factor
    axes = [axis for axis, label in enumerate(scope) if label in kept]
    summed = table.__array_namespace__().einsum(table, list(range(len(scope))), axes)
    return Factor(tuple(scope[axis] for axis in axes), summed)
