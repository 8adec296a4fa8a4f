"""Rows of evidence, grouped by which nodes they observe."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Patterns(NamedTuple):
    """Patterns of evidence that are alike enough to share arrays."""

    width: int
    """No pattern observes more nodes."""
    rows: np.ndarray
    """(patterns, rows): the rows that have each. One with fewer than others repeats its last."""


def grouped(seen: np.ndarray, few_shapes: bool) -> Iterator[Patterns]:
    """Group the rows of `seen` (rows, observed), which is true where a row has a value.

    With `few_shapes`, widths are rounded up to powers of two, as suits a compiler.
    """
    if not len(seen):
        return
    bits = np.packbits(seen, axis=1)
    order = np.lexsort(bits.T) if bits.size else np.arange(len(seen))
    bits = bits[order]
    starts = np.flatnonzero(np.r_[True, (bits[1:] != bits[:-1]).any(axis=1)])
    counts, widths = np.diff(starts, append=len(seen)), seen[order[starts]].sum(axis=1)
    if few_shapes:
        widths = np.minimum(power_above(widths), seen.shape[1])
    depths = power_above(counts)
    for width, depth in sorted(set(zip(widths.tolist(), depths.tolist(), strict=True))):
        alike = (widths == width) & (depths == depth)
        turns = np.arange(depth if few_shapes else counts[alike].max())
        places = starts[alike, None] + np.minimum(turns, counts[alike, None] - 1)
        yield Patterns(width, order[places])


def power_above(counts: np.ndarray) -> np.ndarray:
    """The least power of two that is not below each count."""
    return 1 << np.frexp(np.maximum(counts, 1) - 1)[1].astype(np.int64)
