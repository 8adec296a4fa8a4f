"""Run a search's tasks here, or on any `concurrent.futures` executor.

An executor cannot be told which worker to use. So a task travels without the problem, and only
when a worker answers that it lacks it is the problem sent along.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from .. import clock
from ..threads import serial_blas
from ..values.objective import Objective
from ..values.question import Question

POLL_SECONDS = 0.05
KEPT_PROBLEMS = 2

_PROCESS = os.urandom(8)
_questions: dict[bytes, Question] = {}
_local = threading.local()


class Reply(NamedTuple):
    process: tuple[bytes, int]
    thread: int
    result: Any
    """None if the worker lacks the problem, or ran out of time."""


class Workers:
    """`map` calls `task(objective, *arguments)`, and yields the results as they come."""

    def __init__(self, objective: Objective, executor: Any = None) -> None:
        self.objective, self.executor = objective, executor
        self.are_remote = executor is not None
        self._token = os.urandom(16)
        self._threads: set[tuple[Any, int]] = set()
        self._lacking: set[Any] = set()

    def map(self, task: Callable[..., Any], arguments: Iterable[tuple]) -> Iterator[Any]:
        """`arguments` is read as late as possible, so that it can carry the best value so far."""
        if not self.are_remote:
            yield from (task(self.objective, *each) for each in arguments)
            return
        from concurrent.futures import FIRST_COMPLETED, wait

        fresh, returned = iter(arguments), deque[tuple]()
        running: dict[Any, tuple[tuple, bool]] = {}
        try:
            while True:
                while len(running) < 2 * len(self._threads) + 2:
                    if (each := returned.popleft() if returned else next(fresh, None)) is None:
                        break
                    sending = sum(sent for _, sent in running.values()) < len(self._lacking)
                    running[self._submit(task, each, sending)] = each, sending
                if not running:
                    return
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    each, _ = running.pop(future)
                    if (result := self._result(future, task, each)) is None:
                        returned.append(each)
                    else:
                        yield result
                clock.check()
        finally:
            for future in running:
                future.cancel()

    def _submit(self, task: Callable[..., Any], arguments: tuple, sending: bool) -> Any:
        """A future for one task. The problem goes along if `sending`."""
        from concurrent.futures import BrokenExecutor, Future

        question = self.objective.question if sending else None
        build = type(self.objective)
        try:
            return self.executor.submit(
                _work,
                self._token,
                build,
                question,
                clock.remaining(),
                os.urandom(8),
                task,
                arguments,
            )
        except BrokenExecutor as error:
            future = Future[Any]()
            future.set_exception(error)
            return future

    def _result(self, future: Any, task: Callable[..., Any], arguments: tuple) -> Any:
        """The task's result, or None if it must be sent again."""
        if future.cancelled() or future.exception() is not None:
            # Its worker was lost. A fault of the task itself shows again here, where it is seen.
            return task(self.objective, *arguments)
        process, thread, result = future.result()
        self._threads.add((process, thread))
        (self._lacking.add if result is None else self._lacking.discard)(process)
        return result


def _work(
    token: bytes,
    build: Callable[[Question], Objective],
    question: Question | None,
    seconds: float,
    nonce: bytes,
    task: Callable[..., Any],
    arguments: tuple,
) -> Reply:
    """Runs on a worker. The nonce keeps Dask from taking a repeated task for one already done."""
    if question is not None:
        _questions[token] = question
        for old in list(_questions)[:-KEPT_PROBLEMS]:
            _questions.pop(old, None)
    result, question = None, _questions.get(token)
    if question is not None:
        # An objective grows as it is used, so each thread has its own.
        if getattr(_local, "token", None) != token:
            _local.objective, _local.token = build(question.on_one_thread()), token
        with suppress(clock.OutOfTime), clock.limited(seconds), serial_blas():
            result = task(_local.objective, *arguments)
    return Reply((_PROCESS, os.getpid()), threading.get_ident(), result)
