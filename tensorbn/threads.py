"""Spread chunks of work over threads. NumPy and JAX release the interpreter's lock as they work."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

AHEAD = 4
"""The items that wait for each thread."""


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
            return list(pool.map(_in_context(task), items))
        finally:
            pool.shutdown(cancel_futures=True)


def streamed(task: Callable[[Item], Outcome], items: Iterable[Item], threads: int) -> list[Outcome]:
    """Like `in_threads`, for items that are costly to make or to hold: a few are made ahead."""
    if threads == 1:
        return list(map(task, items))
    from concurrent.futures import ThreadPoolExecutor

    pool, futures = ThreadPoolExecutor(threads), []
    try:
        for item in items:
            futures.append(pool.submit(_in_context(task), item))
            if len(futures) > AHEAD * threads:
                futures[-AHEAD * threads].result()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def _in_context(task: Callable[[Item], Outcome]) -> Callable[[Item], Outcome]:
    """The task with the caller's context variables, such as its time limit, in any thread."""
    context = copy_context()
    return lambda item: context.copy().run(task, item)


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
