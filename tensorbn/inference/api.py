"""`compile` and `infer`: the way in for every kind of model and method."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from ..arguments import amount, one_of, whole_number
from ..backends.resources import Resources
from ..errors import ArgumentError
from ..model.base import DiscreteModel, Model
from .engine import Engine

if TYPE_CHECKING:
    from ..model.field import GaussianField
    from ..model.gaussian import GaussianNetwork
    from .approximate.loopy import LoopyEngine, LoopyPosterior
    from .approximate.weighting import SampledPosterior, WeightingEngine
    from .gaussian.engine import GaussianEngine
    from .gaussian.field import FieldEngine
    from .gaussian.normals import GaussianPosterior
    from .posterior import Posterior
    from .protocol import InferenceEngine

CACHED_ENGINES = 8

DEFAULTS: dict[str, dict[str, Any]] = {
    "exact": {},
    "loopy": {"iterations": 200, "damping": 0.1},
    "sampling": {"samples": 10_000, "seed": 0},
}
"""The keywords of each method."""


class Keywords(TypedDict, total=False):
    """The keywords of `compile` and `infer` that have no bearing on the type of the result."""

    iterations: int | None
    damping: float | None
    samples: int | None
    seed: int | None
    device: Any
    memory_limit: float | None
    threads: int | None


@overload
def compile(
    net: DiscreteModel,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["exact"] = ...,
    **keywords: Unpack[Keywords],
) -> Engine: ...
@overload
def compile(
    net: DiscreteModel,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["loopy"],
    **keywords: Unpack[Keywords],
) -> LoopyEngine: ...
@overload
def compile(
    net: DiscreteModel,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["sampling"],
    **keywords: Unpack[Keywords],
) -> WeightingEngine: ...
@overload
def compile(
    net: GaussianNetwork,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["exact"] = ...,
    **keywords: Unpack[Keywords],
) -> GaussianEngine: ...
@overload
def compile(
    net: GaussianField,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["exact"] = ...,
    **keywords: Unpack[Keywords],
) -> FieldEngine: ...
@overload
def compile(
    net: Model,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: str = ...,
    **keywords: Unpack[Keywords],
) -> InferenceEngine[Posterior]: ...
def compile(
    net: Model,
    targets: Any = None,
    observed: Any = None,
    backend: str = "numpy",
    dtype: Any = "float64",
    *,
    method: str = "exact",
    iterations: int | None = None,
    damping: float | None = None,
    samples: int | None = None,
    seed: int | None = None,
    device: Any = None,
    memory_limit: float | None = None,
    threads: int | None = None,
) -> InferenceEngine[Posterior]:
    """Plan a query once, and return an engine to call with evidence.

    `targets` are names, or tuples of names for joint posteriors. `observed` are the nodes that
    may carry evidence. Both default to all nodes. `memory_limit` is the working memory in bytes,
    by default a quarter of the machine's; `threads` defaults to all cores.

    `method` is "exact" unless asked otherwise. "loopy" passes messages for at most `iterations`
    (200), after the tenth keeping the share `damping` (0.1) of each old one. "sampling" weighs
    `samples` (10,000) draws from `seed` (0).

    >>> from tensorbn import examples
    >>> engine = compile(examples.asia(), targets=["lung"], observed=["xray", "asia"])
    >>> engine([[0, -1], [0, 0]])["lung"][:, 0].round(3)
    array([0.489, 0.371])
    """
    resources = Resources.of(backend, dtype, device, memory_limit, threads)
    options = _options(method, iterations=iterations, damping=damping, samples=samples, seed=seed)
    return _engine(check_model(net), targets, observed, resources, method, **options).prepare()


@overload
def infer(
    net: DiscreteModel,
    evidence: Any = ...,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["exact"] = ...,
    **keywords: Unpack[Keywords],
) -> Posterior: ...
@overload
def infer(
    net: DiscreteModel,
    evidence: Any = ...,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["loopy"],
    **keywords: Unpack[Keywords],
) -> LoopyPosterior: ...
@overload
def infer(
    net: DiscreteModel,
    evidence: Any = ...,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["sampling"],
    **keywords: Unpack[Keywords],
) -> SampledPosterior: ...
@overload
def infer(
    net: GaussianNetwork | GaussianField,
    evidence: Any = ...,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: Literal["exact"] = ...,
    **keywords: Unpack[Keywords],
) -> GaussianPosterior: ...
@overload
def infer(
    net: Model,
    evidence: Any = ...,
    targets: Any = ...,
    observed: Any = ...,
    backend: str = ...,
    dtype: Any = ...,
    *,
    method: str = ...,
    **keywords: Unpack[Keywords],
) -> Posterior: ...
def infer(
    net: Model,
    evidence: Any = None,
    targets: Any = None,
    observed: Any = None,
    backend: str = "numpy",
    dtype: Any = "float64",
    *,
    method: str = "exact",
    iterations: int | None = None,
    damping: float | None = None,
    samples: int | None = None,
    seed: int | None = None,
    device: Any = None,
    memory_limit: float | None = None,
    threads: int | None = None,
) -> Posterior:
    """The posteriors given `evidence`, in one call. Later calls on the network reuse the plan.

    >>> from tensorbn import examples
    >>> infer(examples.asia(), {"xray": "yes"})["lung"].round(3)
    array([0.489, 0.511])
    """
    resources = Resources.of(backend, dtype, device, memory_limit, threads)
    options = _options(method, iterations=iterations, damping=damping, samples=samples, seed=seed)
    query = check_model(net), _frozen(targets), _frozen(observed)
    engine = _cached_engine(*query, resources, method, **options)
    post = engine(evidence)
    if isinstance(engine, Engine):
        engine.release()
    return post


def check_model(net: Any) -> Any:
    if not isinstance(net, Model):
        raise ArgumentError(f"expected a network, not {net!r}; tb.load(path) reads one from a file")
    return net


def _options(method: str, **keywords: Any) -> dict[str, Any]:
    """The method's own keywords, checked, with defaults for those that are None."""
    options = dict(DEFAULTS[one_of(method, "method", list(DEFAULTS))])
    for name, value in keywords.items():
        if value is None:
            continue
        if name not in options:
            owner = next(other for other, names in DEFAULTS.items() if name in names)
            raise ArgumentError(f"{name}= belongs to method={owner!r}, not to method={method!r}")
        if name != "damping":
            options[name] = whole_number(value, name, least=0 if name == "seed" else 1)
        elif amount(value, name) < 1:
            options[name] = float(value)
        else:
            raise ArgumentError(f"damping must be at least 0 and less than 1, not {value!r}")
    return options


def _engine(
    net: Any, targets: Any, observed: Any, resources: Resources, method: str, **options: Any
) -> InferenceEngine[Posterior]:
    """The engine for a kind of model and a method. Only the usual one is imported beforehand."""
    if not isinstance(net, DiscreteModel):
        if method != "exact":
            raise ArgumentError(
                f"method={method!r} is for discrete networks; a Gaussian one is answered exactly"
            )
        from ..model.field import GaussianField

        if isinstance(net, GaussianField):
            from .gaussian.field import FieldEngine

            return FieldEngine(net, targets, observed, resources)
        from .gaussian.engine import GaussianEngine

        return GaussianEngine(net, targets, observed, resources)
    if method == "loopy":
        from .approximate.loopy import LoopyEngine

        return LoopyEngine(net, targets, observed, resources, **options)
    if method == "sampling":
        from .approximate.weighting import WeightingEngine

        return WeightingEngine(net, targets, observed, resources, **options)
    return Engine(net, targets, observed, resources)


_cached_engine = lru_cache(CACHED_ENGINES)(_engine)


def _frozen(names: Any) -> Any:
    """Names, or lists of them, in a form that can key the cache."""
    if isinstance(names, set | frozenset):
        return frozenset(names)
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        return names if names is None else str(names)
    return tuple(map(_frozen, names))
