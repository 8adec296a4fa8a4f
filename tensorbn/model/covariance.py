"""The checks of a covariance matrix. They judge correlations, so no node's unit matters."""

from collections.abc import Sequence

import numpy as np

from ..errors import ModelError, listing
from .semidefinite import ROUNDING, square_root

BLAMED_NODES = 5
"""A message names at most this many of the nodes that make a matrix indefinite."""


def factorised(covariance: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The covariance (nodes, nodes), mended where rounding spoilt it, and loadings (nodes, rank).

    Mending keeps the variances, and may overwrite the argument.
    """
    _check_entries(covariance, names)
    variances = covariance.diagonal().copy()
    deviations = np.sqrt(variances)
    covariance = _symmetric(covariance, deviations, names)
    correlation = correlation_of(covariance)
    _check_pairs(covariance, correlation, names)
    varying = np.flatnonzero(variances)
    if len(varying) < len(names):
        correlation = correlation[np.ix_(varying, varying)]
    if (found := square_root(correlation)) is None:
        raise _indefinite(correlation, [names[node] for node in varying.tolist()])
    root, nugget = found
    if nugget:
        covariance /= 1 + nugget
        np.fill_diagonal(covariance, variances)
    root *= deviations[varying, None]
    if len(varying) == len(names):
        return covariance, np.ascontiguousarray(root)
    loadings = np.zeros((len(names), root.shape[1]))
    loadings[varying] = root
    return covariance, loadings


def correlation_of(covariance: np.ndarray) -> np.ndarray:
    """Rᵢⱼ = Σᵢⱼ / (σᵢ σⱼ), where a node of variance 0 counts as having σ = 1."""
    deviations = np.sqrt(covariance.diagonal())
    units = np.where(deviations > 0, deviations, 1.0)
    with np.errstate(over="ignore"):
        correlation = covariance / units
        correlation /= units[:, None]
    return correlation


def _check_entries(covariance: np.ndarray, names: Sequence[str]) -> None:
    if not np.isfinite(covariance).all():
        i, j = _first(~np.isfinite(covariance))
        pair = f"covariance of {names[i]!r} and" if i != j else "variance of"
        raise ModelError(f"the {pair} {names[j]!r} must be a finite number, not {covariance[i, j]}")
    if (least := covariance.diagonal().min()) < 0:
        name = names[int(covariance.diagonal().argmin())]
        raise ModelError(f"the variance of {name!r} must not be negative: {least:g}")


def _symmetric(covariance: np.ndarray, deviations: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(Σ + Σᵀ) / 2, if the two differ only by rounding."""
    if np.array_equal(covariance, covariance.T):
        return covariance
    half = covariance / 2
    if (uneven := np.abs(half - half.T) > np.outer(ROUNDING * deviations, deviations)).any():
        i, j = _first(uneven)
        raise ModelError(
            f"the covariance is not symmetric: row {names[i]!r} has {covariance[i, j]:g} for "
            f"{names[j]!r}, but row {names[j]!r} has {covariance[j, i]:g} for {names[i]!r}"
        )
    return np.add(half, half.T, out=covariance)


def _check_pairs(covariance: np.ndarray, correlation: np.ndarray, names: Sequence[str]) -> None:
    """|Σᵢⱼ| ≤ σᵢ σⱼ, which fails if a node of variance 0 has any covariance."""
    limits = np.where(covariance.diagonal() > 0, 1 + 2 * ROUNDING, 0)[:, None]
    if (excessive := (correlation > limits) | (correlation < -limits)).any():
        i, j = _first(excessive)
        raise ModelError(
            f"the covariance is not positive semi-definite: {names[i]!r} and {names[j]!r} have "
            f"the variances {covariance[i, i]:g} and {covariance[j, j]:g}, which cannot carry a "
            f"covariance of {covariance[i, j]:g}; a correlation lies between -1 and 1"
        )


def _indefinite(correlation: np.ndarray, names: Sequence[str]) -> ModelError:
    values, vectors = np.linalg.eigh(correlation)
    weights = np.abs(vectors[:, 0])
    heaviest = np.argsort(-weights)[:BLAMED_NODES]
    blamed = [names[node] for node in sorted(heaviest) if weights[node] > weights.max() / 4]
    return ModelError(
        "the covariance is not positive semi-definite: its correlations have the eigenvalue "
        f"{values[0]:.3g}, so a combination led by {listing(blamed)} would have a negative "
        "variance. Too few digits can cause this, as can estimating each pair from other cases"
    )


def _first(marked: np.ndarray) -> tuple[int, int]:
    """The row and the column of the first true entry."""
    return divmod(int(marked.argmax()), len(marked))
