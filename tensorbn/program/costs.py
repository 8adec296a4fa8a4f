"""What a step costs one core for one row, in seconds. The figures only have to rank choices."""

ENTRY = 0.15e-9
"""Reading or writing one number, with the rows as the inner loop."""
EINSUM_MULTIPLY = 0.3e-9
MATMUL_MULTIPLY = 0.05e-9
MATMUL_CALL = 60e-9
MATMUL_ENTRY = 0.8e-9
"""Bringing one number into the order that a row's own matrix product needs."""
INNER_LOOP = 7e-9
"""Starting one inner loop, which the rows of a chunk share."""
USUAL_ROWS = 32


def matmul_seconds(left: float, right: float, out: float, multiplies: float) -> float:
    """Each row has its own matrix products. The first three arguments count entries."""
    products = (left / multiplies) * (right / multiplies) * out
    return (
        MATMUL_MULTIPLY * multiplies + MATMUL_CALL * products + MATMUL_ENTRY * (left + right + out)
    )


def einsum_seconds(multiplies: float, rows: int) -> float:
    """The rows are the inner loop."""
    return multiplies * (EINSUM_MULTIPLY + INNER_LOOP / max(rows, 4))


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
    once = ENTRY * 4 * table + MATMUL_CALL * products
    return MATMUL_MULTIPLY * multiplies + 2 * ENTRY * moved + once / rows
