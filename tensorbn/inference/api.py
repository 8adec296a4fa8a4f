"""`compile` and `infer`: the way in for every kind of model and method."""

from functools import lru_cache
from typing import Any

from ..errors import ArgumentError
from ..model.base import DiscreteModel, Model
from .engine import Engine
from .resources import Resources

CACHED_ENGINES = 8


def compile(
    net: Model,
    targets: Any = None,
    observed: Any = None,
    backend: str = "numpy",
    dtype: Any = "float64",
    *,
    device: Any = None,
    memory_limit: float | None = None,
    threads: int | None = None,
) -> Any:
    """Plan a query once, and return an engine to call with evidence.

    `targets` are names, or tuples of names for joint posteriors. `observed` are the nodes that
    may carry evidence. Both default to all nodes. `memory_limit` is the working memory in bytes,
    by default a quarter of the machine's; `threads` defaults to all cores.

    >>> from tensorbn import examples
    >>> engine = compile(examples.asia(), targets=["lung"], observed=["xray", "asia"])
    >>> engine([[0, -1], [0, 0]])["lung"][:, 0].round(3)
    array([0.489, 0.371])
    """
    resources = Resources.of(backend, dtype, device, memory_limit, threads)
    return _engine(check_model(net), targets, observed, resources).prepare()


def infer(
    net: Model,
    evidence: Any = None,
    targets: Any = None,
    observed: Any = None,
    backend: str = "numpy",
    dtype: Any = "float64",
    *,
    device: Any = None,
    memory_limit: float | None = None,
    threads: int | None = None,
) -> Any:
    """The posteriors given `evidence`, in one call. Later calls on the network reuse the plan.

    >>> from tensorbn import examples
    >>> infer(examples.asia(), {"xray": "yes"})["lung"].round(3)
    array([0.489, 0.511])
    """
    resources = Resources.of(backend, dtype, device, memory_limit, threads)
    return _cached_engine(check_model(net), _frozen(targets), _frozen(observed), resources)(
        evidence
    )


def check_model(net: Any) -> Any:
    if not isinstance(net, Model):
        raise ArgumentError(f"expected a network, not {net!r}; tb.load(path) reads one from a file")
    return net


def _engine(net: DiscreteModel, targets: Any, observed: Any, resources: Resources) -> Engine:
    return Engine(net, targets, observed, resources)


_cached_engine = lru_cache(CACHED_ENGINES)(_engine)


def _frozen(names: Any) -> Any:
    """Names, or lists of them, in a form that can key the cache."""
    if isinstance(names, set | frozenset):
        return frozenset(names)
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        return names if names is None else str(names)
    return tuple(map(_frozen, names))
