"""The few operations that NumPy and JAX spell differently.

With these, one function over an array namespace serves both back ends, always in float64.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, TypeVar

import numpy as np

from .arithmetic import Array
from .resources import Resources

T = TypeVar("T")


@contextmanager
def computing(resources: Resources) -> Iterator[None]:
    """Compute on the chosen device in float64, with no warnings about infinities."""
    with np.errstate(all="ignore"):
        if resources.backend == "numpy":
            yield
            return
        import jax

        from .xla import find_device

        # "highest" keeps a GPU from rounding float32 to TF32.
        device, precision = find_device(resources.device), jax.default_matmul_precision("highest")
        with jax.enable_x64(True), jax.default_device(device), precision:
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


def counted(numbers: Array, count: int) -> Array:
    """How often each number below `count` occurs."""
    if isinstance(numbers, np.ndarray):
        return np.bincount(numbers, minlength=count)
    return numbers.__array_namespace__().bincount(numbers, length=count)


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
