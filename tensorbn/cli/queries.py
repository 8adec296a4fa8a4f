"""What `infer --cases` computes for a block of rows, as the columns of its output."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import tensorbn as tb

from ..errors import ArgumentError
from ..inference.evidence import UNOBSERVED
from .options import DiscreteNetwork

Answer = Callable[[np.ndarray], tuple[Mapping[str, Any], np.ndarray]]
"""From rows of state indices to an array for each heading, and which rows are impossible."""
Query = Callable[[list[str]], Answer]
"""Prepares to answer rows that have a column for each of the named nodes."""


def posteriors(
    net: DiscreteNetwork, targets: list[str] | None, keywords: Mapping[str, Any]
) -> Query:
    def prepare(observed: list[str]) -> Answer:
        engine = tb.compile(net, targets, observed, **keywords)

        def answer(codes: np.ndarray) -> tuple[Mapping[str, Any], np.ndarray]:
            post = engine(codes)
            columns = {name: post.probabilities[:, at] for name, at in post.layout.columns.items()}
            return columns | {"log_evidence": post.log_evidence} | diagnostics(
                post
            ), post.impossible

        return answer

    return prepare


def explanations(
    net: DiscreteNetwork, targets: list[str] | None, keywords: Mapping[str, Any]
) -> Query:
    def prepare(observed: list[str]) -> Answer:
        positions = list(map(net.position, observed))

        def answer(codes: np.ndarray) -> tuple[Mapping[str, Any], np.ndarray]:
            everywhere = np.full((len(codes), len(net)), UNOBSERVED, codes.dtype)
            everywhere[:, positions] = codes
            best = tb.most_probable(net, everywhere, targets, **keywords)
            if "log_probability" in best.states:
                raise ArgumentError("the target 'log_probability' would share its column's heading")
            return best.states | {"log_probability": best.log_probability}, best.impossible

        return answer

    return prepare


def diagnostics(post: Any) -> dict[str, Any]:
    """What an approximate method says of its own accuracy."""
    found = {name: getattr(post, name, None) for name in ("converged", "effective_samples")}
    return {name: value for name, value in found.items() if value is not None}
