"""Cut a batch into chunks of rows: how large they should be, and the loop over them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import TooLargeError, byte_size
from ..program.program import Program
from ..threads import in_threads
from .arithmetic import Array
from .portable import computing
from .resources import Resources

CHUNK_BYTES = {"numpy": 12 << 20, "jax": 32 << 20}
"""The arrays of a chunk should stay near the processor, yet repay the calls that fill them."""
CACHED_BYTES = 3 << 20
"""A program's buffers are reused, so they repay a place in a nearer cache."""
LEAST_ROWS = 32
SPILLED_BYTES = 256 << 20
"""For long inner loops a chunk has LEAST_ROWS all the same, while they fit in this much."""
MOST_ROWS = 8192


def each_chunk(
    fill: Callable[[slice], None], rows: int, size: int, threads: int | None = None
) -> None:
    """Call `fill` with each span of `size` rows, of which the last may be shorter.

    Without `threads` it is a plain loop, for work too short to repay limiting BLAS.
    """
    chunks = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
    if threads is None:
        for chunk in chunks:
            fill(chunk)
    else:
        in_threads(fill, chunks, threads)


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

    def fill(chunk: slice) -> None:
        count = chunk.stop - chunk.start
        with computing(resources):
            parts = answer(np.minimum(chunk.start + np.arange(size if on_jax else count), rows - 1))
            for output, part in zip(outputs, parts, strict=True):
                output[..., chunk] = np.asarray(part)[..., :count]

    each_chunk(fill, rows, size, None if rows == 1 else threads)


def cached_rows(program: Program, dtype: np.dtype, step_seconds: float) -> int:
    """The rows in a chunk that suits a processor's caches: a power of two.

    It grows past them until its average step takes `step_seconds`.
    """
    row_bytes = dtype.itemsize * program.row_memory
    wanted = max(
        CACHED_BYTES / row_bytes,
        min(
            max(LEAST_ROWS, step_seconds * len(program.row_steps) / program.seconds),
            SPILLED_BYTES / row_bytes,
        ),
    )
    return 1 << int(math.log2(max(1, min(wanted, MOST_ROWS))))
