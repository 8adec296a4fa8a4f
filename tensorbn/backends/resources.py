"""What a query may use of the machine."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arguments import amount, one_of, whole_number
from ..errors import ArgumentError, TooLargeError, byte_size

BACKENDS = ("numpy", "jax")
ASSUMED_MEMORY = 8 << 30
"""Stands for the machine's memory where the system does not tell it."""


def machine_memory() -> int:
    if not hasattr(os, "sysconf"):
        return ASSUMED_MEMORY
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


MACHINE_MEMORY = machine_memory()


def check_result_fits(size: float, what: str, advice: str) -> None:
    """Refuse a result of `size` bytes that the machine cannot hold."""
    if size > MACHINE_MEMORY:
        raise TooLargeError(
            f"{what} would need {byte_size(size)}, and this machine has "
            f"{byte_size(MACHINE_MEMORY)}; {advice}"
        )


@dataclass(frozen=True)
class Resources:
    backend: str
    dtype: np.dtype
    device: tuple[str, int] | None
    """A JAX device's platform and id: the device itself does not pickle."""
    memory: int
    """Bytes of working memory, beside the evidence and the results."""
    threads: int
    redo: bool = True
    """Whether rows too rare for plain numbers matter, and so are run again."""

    @classmethod
    def of(
        cls,
        backend: str = "numpy",
        dtype: Any = "float64",
        device: Any = None,
        memory_limit: float | None = None,
        threads: int | None = None,
    ) -> "Resources":
        """Check users' keywords, and fill in the defaults."""
        one_of(backend, "backend", BACKENDS)
        name = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", str(dtype))
        one_of("float64" if dtype is float else name, "dtype", ("float64", "float32"))
        if device is not None and (backend != "jax" or not hasattr(device, "platform")):
            raise ArgumentError(
                f"device= takes one of jax.devices() with backend='jax': {device!r}"
            )
        memory = (
            MACHINE_MEMORY / 4 if memory_limit is None else amount(memory_limit, "memory_limit")
        )
        return cls(
            backend,
            np.dtype(name),
            None if device is None else (device.platform, device.id),
            int(memory),
            cores() if threads is None else whole_number(threads, "threads", least=1),
        )
