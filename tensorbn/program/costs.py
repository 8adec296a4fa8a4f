"""What a step costs one core for one row, in seconds. The figures only have to rank choices."""

from ..costs import COSTS

USUAL_ROWS = 32
"""The rows of a chunk that a plan is priced for."""


def matmul_seconds(left: float, right: float, out: float, multiplies: float) -> float:
    """Each row has its own matrix products. The first three arguments count entries."""
    products = (left / multiplies) * (right / multiplies) * out
    return (
        COSTS.multiply * multiplies
        + COSTS.matrix * products
        + COSTS.transposed_entry * (left + right + out)
    )


def einsum_seconds(multiplies: float, rows: int) -> float:
    """The rows are the inner loop."""
    return multiplies * (COSTS.einsum_multiply + COSTS.inner_loop / max(rows, 4))


def step_seconds(
    left: float, right: float, out: float, multiplies: float, varying: tuple[bool, bool], rows: int
) -> float:
    """The cheapest kernel's time, in chunks of `rows`. `varying` is for the two operands."""
    if all(varying):
        return min(einsum_seconds(multiplies, rows), matmul_seconds(left, right, out, multiplies))
    if not any(varying):
        return matmul_seconds(left, right, out, multiplies) / (USUAL_ROWS * rows)
    table, moved = (right, left + out) if varying[0] else (left, right + out)
    products = (left / multiplies) * (right / multiplies) * out
    once = COSTS.streamed_entry * 4 * table + COSTS.matrix * products
    return COSTS.multiply * multiplies + 2 * COSTS.streamed_entry * moved + once / rows
