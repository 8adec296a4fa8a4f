"""Split designs into the sub-designs that each target depends on.

Two nodes are *linked* if they have a source in common. A target depends only on the members that
it reaches by links from member to member. Those are often few, and they recur from design to
design, so a batch needs far fewer outcomes than its designs have.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..masks import distinct, keys, masks_of, members_of
from .factors import Factors

CHUNK_ENTRIES = 1 << 21


class Split(NamedTuple):
    members: np.ndarray
    """The columns of each distinct sub-design, padded with -1."""
    places: np.ndarray
    """(designs, kinds of target): the sub-design that such targets depend on."""


class Splitter:
    """Targets that have the same sources are of one *kind*, and so are candidates."""

    def __init__(self, factors: Factors, nodes: Sequence[int], targets: Sequence[int]) -> None:
        self._bits = np.log2([*(factors.sizes[node] for node in nodes), 1])
        own, kinds = _kinds(factors, nodes)
        theirs, self.kinds = _kinds(factors, targets)
        width = max((sources.bit_length() for sources in (*own, *theirs)), default=0)
        # The padding of members, -1, is a last kind that has no source.
        ours, others = _matrix([*own, 0], width), _matrix(theirs, width)
        self._own = np.append(kinds, len(own))
        self._linked, self._reached = ours @ ours.T > 0, ours @ others.T > 0

    def outcomes(self, members: np.ndarray) -> np.ndarray:
        """How many outcomes each list of members has, as floats."""
        return np.exp2(np.minimum(self._bits[members].sum(axis=-1), 600))

    def __call__(self, masks: np.ndarray) -> Split:
        kinds = self._reached.shape[1]
        if not kinds or (self._linked[:-1, :-1].all() and self._reached[:-1].all()):
            subsets, places = distinct(masks)
            return Split(members_of(subsets), places[:, None].repeat(max(1, kinds), axis=1))
        members = members_of(masks)
        size = max(1, CHUNK_ENTRIES // max(1, members.shape[1] * (members.shape[1] + kinds)))
        found, numbers, count = [], [], 0
        for start in range(0, max(1, len(masks)), size):
            chosen, places = self._within_designs(members[start : start + size])
            found.append(masks_of(chosen, masks.shape[1]))
            numbers.append(places + count)
            count += len(chosen)
        subsets, places = distinct(np.concatenate(found))
        return Split(members_of(subsets), places[np.concatenate(numbers)])

    def _within_designs(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sub-designs that are distinct within each design, and each kind's place among them."""
        (designs, size), own = members.shape, self._own[members]
        joined = self._linked[own[:, :, None], own[:, None, :]].astype(np.float32)
        for _ in range(max(0, size - 2).bit_length()):
            joined = np.minimum(joined @ joined, 1)
        needed = self._reached[own].astype(np.float32).mT @ joined > 0
        kinds = needed.shape[1]
        patterns, places = np.unique(keys(needed.reshape(designs * kinds, size)), False, True)
        pairs = np.arange(designs).repeat(kinds) * len(patterns) + places
        _, first, places = np.unique(pairs, True, True)
        owners, places = first // kinds, places.reshape(designs, kinds)
        chosen = np.where(needed[owners, first % kinds], members[owners], -1)
        # Sub-designs that overlap can have more outcomes between them than the whole.
        whole = np.where(needed.any(axis=1), members, -1)
        is_dearer = np.bincount(owners, self.outcomes(chosen), designs) > 2 * self.outcomes(whole)
        is_merged = is_dearer[owners] & (chosen >= 0).any(axis=1)
        return np.where(is_merged[:, None], whole[owners], chosen), places


def _kinds(factors: Factors, nodes: Sequence[int]) -> tuple[list[int], np.ndarray]:
    """The distinct sources of some nodes, and which of them each node has."""
    numbers: dict[int, int] = {}
    kinds = [numbers.setdefault(factors.sources[node], len(numbers)) for node in nodes]
    return list(numbers), np.array(kinds, int)


def _matrix(bit_sets: Sequence[int], width: int) -> np.ndarray:
    """A row of zeros and ones for each set."""
    length = width // 8 + 1
    packed = np.frombuffer(b"".join(bits.to_bytes(length) for bits in bit_sets), np.uint8)
    return np.unpackbits(packed.reshape(-1, length), axis=1).astype(np.float32)
