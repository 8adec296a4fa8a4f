"""The few operations that NumPy and JAX spell differently, and a loop over chunks of rows.

With these, one function over an array namespace serves both back ends, always in float64.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, TypeVar

import numpy as np

from ..errors import TooLargeError, byte_size
from .arithmetic import Array
from .resources import Resources
from .threads import in_threads

T = TypeVar("T")

CHUNK_BYTES = {"numpy": 12 << 20, "jax": 32 << 20}
"""The arrays of a chunk should stay near the processor, yet repay the calls that fill them."""


@contextmanager
def computing(resources: Resources) -> Iterator[None]:
    """Compute on the chosen device in float64, with no warnings about infinities."""
    with np.errstate(all="ignore"):
        if resources.backend == "numpy":
            yield
            return
        import jax

        from .xla import find_device

        with jax.enable_x64(True), jax.default_device(find_device(resources.device)):
            yield


def compiled(function: Callable[..., T], resources: Resources) -> Callable[..., T]:
    """`function`, compiled if the back end is JAX."""
    return function if resources.backend == "numpy" else _jitted(function)


@lru_cache(64)
def _jitted(function: Callable[..., Any]) -> Callable[..., Any]:
    import jax

    return jax.jit(function)


def placed(arrays: T, resources: Resources) -> T:
    """Nested tuples of NumPy arrays, moved to where the back end computes."""
    if resources.backend == "numpy":
        return arrays
    import jax

    with computing(resources):
        return jax.device_put(arrays)


def put(array: Array, index: Any, values: Array) -> Array:
    """`array` with `values` at `index`. NumPy changes it in place."""
    if not isinstance(array, np.ndarray):
        return array.at[index].set(values)
    array[index] = values
    return array


def collected(how: Literal["add", "max"], start: Array, index: Array, values: Array) -> Array:
    """`start` (bins, rows), with each of `values` (items, rows) brought into its bin `index`."""
    if not isinstance(start, np.ndarray):
        return getattr(start.at[index], how)(values)
    result, rows = start.flatten(), start.shape[1]
    # `at` is fast only in one dimension.
    cells = index if rows == 1 else (rows * index[:, None] + np.arange(rows)).ravel()
    (np.add if how == "add" else np.maximum).at(result, cells, values.ravel())
    return result.reshape(start.shape)


def sequence(items: Sequence[Sequence[np.ndarray]], resources: Resources) -> Any:
    """Tuples of vectors, ready for `fold`. JAX needs equal lengths, so it pads with zeros."""
    if resources.backend == "numpy" or not items:
        return list(items)
    fields = []
    for vectors in zip(*items, strict=True):
        lengths = np.array([len(vector) for vector in vectors])
        field = np.zeros((len(items), lengths.max()), vectors[0].dtype)
        field[np.arange(field.shape[1]) < lengths[:, None]] = np.concatenate(vectors)
        fields.append(field)
    return tuple(fields)


def fold(step: Callable[..., T], state: T, items: Any) -> T:
    """`state = step(state, *item)` for each item of a `sequence`. JAX compiles `step` once."""
    if isinstance(items, list):
        for item in items:
            state = step(state, *item)
        return state
    import jax

    return jax.lax.scan(lambda state, item: (step(state, *item), None), state, items)[0]


def in_chunks(
    answer: Callable[[np.ndarray], Sequence[Array]],
    outputs: Sequence[np.ndarray],
    row_bytes: int,
    resources: Resources,
    least_rows: int = 1,
) -> None:
    """Fill `outputs`, whose last axis is the rows, with `answer(row numbers)`, a chunk at a time.

    One row needs `row_bytes` of working memory. A chunk has at least `least_rows`, if they fit.
    """
    if row_bytes > resources.memory:
        raise TooLargeError(
            f"one case would need {byte_size(row_bytes)}, against a memory_limit of "
            f"{byte_size(resources.memory)}. Ask for fewer targets, or raise the limit"
        )
    rows, on_jax = outputs[0].shape[-1], resources.backend == "jax"
    fitting = resources.memory // row_bytes
    threads = 1 if on_jax else min(resources.threads, fitting)
    wanted = max(CHUNK_BYTES[resources.backend] // row_bytes, least_rows)
    size = min(wanted, fitting // threads)
    if on_jax:
        # JAX compiles for each size of chunk, so it gets powers of two, padded with the last row.
        size = 1 << min(size.bit_length() - 1, (rows - 1).bit_length())

    def fill(start: int) -> None:
        count = min(size, rows - start)
        with computing(resources):
            parts = answer(np.minimum(start + np.arange(size if on_jax else count), rows - 1))
            for output, part in zip(outputs, parts, strict=True):
                output[..., start : start + count] = np.asarray(part)[..., :count]

    if rows == 1:
        fill(0)
    else:
        in_threads(fill, range(0, rows, size), threads)
