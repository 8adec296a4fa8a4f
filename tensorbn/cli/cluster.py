"""The connection to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from ..errors import ArgumentError, MissingExtraError

CONNECT_SECONDS = 10.0
WORKER_SECONDS = 60.0
"""How long to wait for the first worker, which a cluster may start only on demand."""


@contextmanager
def cluster_executor(address: str | None) -> Iterator[Executor | None]:
    """An executor on the scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise MissingExtraError.of("dask", "--scheduler") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise ArgumentError(
            f"no Dask scheduler answers at {address!r}; start one with 'dask scheduler', "
            "and pass the address that it prints, such as tcp://127.0.0.1:8786"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ArgumentError(
                f"the Dask scheduler has no workers; start some with 'dask worker {address}'"
            ) from None
        yield client.get_executor()
