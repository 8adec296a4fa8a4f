"""Choosing the picture of a thing, and saving it."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..arguments import one_of
from ..design.result import DesignResult
from ..errors import ArgumentError, FormatError, MissingExtraError
from ..formats.atomic import atomic
from ..graph.almond import AlmondTree
from ..inference.posterior import Posterior
from ..model.base import Model
from ..model.field import GaussianField

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("network", "bounds", "gain")
UNDATED: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
"""The formats, each with the metadata that leaves out the time of writing."""
DOTS_PER_INCH = 150


def plot(thing: DesignResult | Posterior | Model | AlmondTree, kind: str | None = None) -> "Figure":
    """A matplotlib figure of a design's result, a posterior, a network or an almond tree.

    A result has three pictures, and `kind` picks one alone: "network", "bounds" or "gain".

    >>> from tensorbn import examples
    >>> plot(examples.asia()).get_suptitle()
    'Bayesian network: 8 nodes, 8 arcs'
    """
    _check_extra()
    from .design import design_figure
    from .fields import field_figure
    from .networks import almond_figure, network_figure
    from .posteriors import posterior_figure

    if isinstance(thing, DesignResult):
        return design_figure(thing, None if kind is None else one_of(kind, "kind", KINDS))
    if kind is not None:
        raise ArgumentError("kind picks among the pictures of a DesignResult: leave it out here")
    if isinstance(thing, Posterior):
        return posterior_figure(thing)
    if isinstance(thing, GaussianField):
        return field_figure(thing)
    if isinstance(thing, Model):
        return network_figure(thing)
    if isinstance(thing, AlmondTree):
        return almond_figure(thing)
    raise ArgumentError(
        "plot draws a DesignResult, a Posterior, a network or an AlmondTree, "
        f"not a {type(thing).__name__}"
    )


def check_destination(path: str | os.PathLike[str]) -> None:
    """Refuse a picture that could not be saved, before the work that it shows is done."""
    if _format(path) not in UNDATED:
        raise FormatError(f"cannot write {path}: a picture's name ends in .png, .svg or .pdf")
    if not os.path.isdir(folder := Path(path).parent):
        raise FormatError(f"cannot write {path}: there is no folder {folder}")
    _check_extra()


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Write a PNG, SVG or PDF file, whole or not at all."""
    check_destination(path)
    form = _format(path)
    with atomic(path) as temporary:
        figure.savefig(temporary, format=form, dpi=DOTS_PER_INCH, metadata=UNDATED[form])


def _format(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix[1:].lower()


def _check_extra() -> None:
    if not all(map(find_spec, ("matplotlib", "fast_sugiyama"))):
        raise MissingExtraError.of("plot", "drawing a picture")
