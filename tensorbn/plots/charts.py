"""The charts of a design: the bounds round by round, and the gain node by node."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..design.result import DesignResult
from . import words
from .canvas import BLUE, FAINT, GREY, INK, LITERAL, ORANGE, POINTS
from .gains import gain_curve

MARKED_POINTS = 30
LEAST_SPAN = 0.01
"""The bounds' axis covers this share of the prior at least, or rounding would look like a gap."""
NAMED_LETTERS = 130
"""The gain curve names its nodes if their names have no more letters in all."""


def draw_bounds(axes: Axes, result: DesignResult) -> None:
    rounds = np.arange(len(result.history)) + 1
    lower, upper = np.array([(each.lower_bound, each.value) for each in result.history]).T
    style: dict[str, Any] = {
        "marker": "o" if len(rounds) <= MARKED_POINTS else "",
        "ms": 4,
        "clip_on": False,
    }
    axes.fill_between(rounds, lower, upper, color=FAINT, alpha=0.7, lw=0)
    best = f"best design found: {'' if result.exact else 'at most '}{words.figure(result.value)}"
    axes.plot(rounds, upper, color=ORANGE, label=best, zorder=3, **style)
    bound = f"lower bound: {words.figure(result.lower_bound)}"
    axes.plot(rounds, lower, color=BLUE, label=bound, **style)
    span = max(upper.max() - lower.min(), LEAST_SPAN * abs(result.prior)) or 1.0
    # The legend goes below the lines, wherever they run.
    axes.set_ylim(lower.min() - 0.3 * span, lower.min() + 1.06 * span)
    axes.set_xlim(0.7, len(rounds) + 0.3)
    _finish(
        axes, "Bounds on the best design", "round of the search", f"{words.measure(result)} left"
    )


def draw_gain(axes: Axes, result: DesignResult) -> None:
    order, counts, least, most, is_proved = gain_curve(result)
    is_exact = np.allclose(least, most, rtol=1e-6, atol=0)
    line, band = ("at least", "at most") if is_proved else ("estimated", "± 2 standard errors")
    meaning = "the chosen nodes, best first" + ("" if is_exact else f": {line}")
    middle = least if is_proved else (least + most) / 2
    axes.plot(counts, middle, "o-", color=BLUE, ms=4, label=meaning, clip_on=False)
    if not is_exact:
        axes.fill_between(counts, least, most, color=BLUE, alpha=0.2, lw=0, label=band)
    if not result.optimal:
        limit = result.prior - result.lower_bound
        axes.axhline(limit, color=GREY, ls="--", lw=1, label="no allowed design gains more")
    names = [words.label(name, 14) for name in order]
    if len(names) == len(counts) - 1 and sum(map(len, names)) <= NAMED_LETTERS:
        is_crowded = len(names) * max(map(len, names), default=0) > 45
        for name, point in zip(names, zip(counts[1:], middle[1:], strict=True), strict=True):
            axes.annotate(
                name,
                point,
                xytext=(-1, 5),
                textcoords="offset points",
                ha="right",
                rotation=-45 * is_crowded,
                rotation_mode="anchor",
                size=POINTS - 1.5,
                color=INK,
                **LITERAL,
            )
    axes.margins(y=0.16)
    axes.set(xlim=(0, max(1, counts[-1]) * 1.04), ylim=(0, None))
    _finish(axes, "What each observation adds", "observations", f"gain in {words.measure(result)}")


def _finish(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set_title(title, loc="left", size=POINTS + 1, weight="bold", color=INK)
    axes.set_xlabel(across, size=POINTS, color=GREY)
    axes.set_ylabel(up, size=POINTS, color=GREY)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.locator_params("y", nbins=5)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y", color=FAINT, lw=0.6)
    axes.legend(loc="lower right", fontsize=POINTS - 1, frameon=False, labelcolor=INK)
