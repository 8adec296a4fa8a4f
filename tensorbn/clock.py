"""The time limit of a search, which long loops anywhere below it look at."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

OPTIONAL_SHARE = 0.05

_deadline = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """Raised only where all that is known so far is consistent."""


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def remaining() -> float:
    return _deadline.get() - time.monotonic()


def affordable(seconds: float) -> float:
    """How long an optional effort may take: `seconds`, unless time is short."""
    return min(seconds, remaining() * OPTIONAL_SHARE)


def check() -> None:
    if remaining() < 0:
        raise OutOfTime
