"""Spread chunks of work over threads. NumPy and JAX release the interpreter's lock as they work."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(
    task: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> list[Outcome]:
    """`task` of every item, on this many threads and no more."""
    with serial_blas():
        if threads == 1 or len(items) < 2:
            return list(map(task, items))
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads)
        try:
            return list(pool.map(task, items))
        finally:
            pool.shutdown(cancel_futures=True)


_lock = threading.Lock()
_limits: list[Any] = []
"""One entry for each caller inside `serial_blas`. The first knows the caller's own setting."""


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread for a while: its pool stalls on thousands of small products."""
    with _lock:
        _limits.append(None if _limits else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if (limit := _limits.pop()) is not None:
                limit.restore_original_limits()


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
