"""Pictures of posteriors: bars for states, and intervals for real nodes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ..errors import ArgumentError
from ..inference.gaussian.normals import GaussianPosterior
from ..inference.posterior import Posterior
from . import words
from .canvas import BLUE, FAINT, GREY, INK, POINTS, SHADES, Sheet, text_width, write
from .summaries import Bar, Summary, target_label

ROW, BAR_LENGTH, BAR_HEIGHT = 0.2, 1.25, 0.13
NUMBER_WIDTH, GAP, GUTTER = 0.55, 0.08, 0.3
INTERVAL_WIDTH = 4.0
MOST_TARGETS = 120


class Card(NamedTuple):
    """One target's bars under its name."""

    name: str
    bars: list[Bar]

    @property
    def height(self) -> float:
        return ROW * (len(self.bars) + 1.7)


def posterior_figure(post: Posterior) -> Sheet:
    summary = Summary(post, MOST_TARGETS)
    if not summary.targets or not summary.answered.any():
        raise ArgumentError("nothing to draw: the posterior has no target, or no possible row")
    return _intervals(summary) if isinstance(post, GaussianPosterior) else _cards(summary)


def _cards(summary: Summary) -> Sheet:
    cards = [Card(target_label(target), summary.bars(target)) for target in summary.targets]
    columns = list(_columns(cards))
    indents = list(map(_indent, columns))
    lefts = np.cumsum([0, *(indent + BAR_LENGTH + NUMBER_WIDTH + GUTTER for indent in indents)])
    size = lefts[-1] - GUTTER, max(sum(card.height for card in column) for column in columns)
    pooled = ["Bars are means; lines span the middle 90% of the rows."] * summary.is_batch
    sheet = Sheet(*size, summary.title, " ".join(pooled + summary.remarks + summary.cut))
    axes, placed = sheet.blank(0, 0, *size), []
    for left, indent, column in zip(lefts, indents, columns, strict=False):
        top = ROW / 2
        for card in column:
            write(axes, left, top, card.name, weight="bold")
            placed += [(left + indent, top + ROW * i, bar) for i, bar in enumerate(card.bars, 1)]
            top += card.height
    _draw_bars(axes, placed, summary.is_batch)
    return sheet


def _columns(cards: list[Card]) -> Iterator[list[Card]]:
    """The cards in order, in columns of about equal height that make a landscape page."""
    total = sum(card.height for card in cards)
    share = total / max(1, round(math.sqrt(total / 1.7)))
    middles = np.cumsum([card.height for card in cards]) - [card.height / 2 for card in cards]
    numbers = middles // share
    for number in np.unique(numbers):
        yield [cards[index] for index in np.flatnonzero(numbers == number)]


def _indent(column: list[Card]) -> float:
    """Where a column's bars start, so that its states and its bold names both fit."""
    states = max(text_width(bar.state) for card in column for bar in card.bars)
    names = 1.15 * max(text_width(card.name) for card in column)
    return max(states + GAP, names - BAR_LENGTH - NUMBER_WIDTH)


def _draw_bars(axes: Axes, placed: list[tuple[float, float, Bar]], is_batch: bool) -> None:
    tracks, fills, spans = [], [], []
    for x, y, bar in placed:
        write(axes, x - GAP, y, bar.state, ha="right", size=POINTS - 0.5)
        end = x + BAR_LENGTH + NUMBER_WIDTH
        write(axes, end, y, words.percent(bar.chance), ha="right", size=POINTS - 0.5, color=GREY)
        tracks.append(_strip(x, y, 0, 1, BAR_HEIGHT))
        fills.append(_strip(x, y, 0, bar.chance, BAR_HEIGHT))
        spans.append(_strip(x, y, bar.low, bar.high, BAR_HEIGHT / 6))
    layers = [
        (tracks, FAINT),
        *([(fills, SHADES(0.35)), (spans, INK)] if is_batch else [(fills, BLUE)]),
    ]
    for strips, colour in layers:
        axes.add_collection(PolyCollection(strips, fc=colour, ec="none"), autolim=False)


def _strip(x: float, y: float, low: float, high: float, height: float) -> list[tuple[float, float]]:
    """The corners of the part between two probabilities of the bar that starts at (x, y)."""
    left, right = x + low * BAR_LENGTH, x + high * BAR_LENGTH
    top, bottom = y - height / 2, y + height / 2
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _intervals(summary: Summary) -> Sheet:
    names, means, deviations = zip(*summary.spreads(), strict=True)
    moments = [
        f"{words.figure(mean)} ± {words.figure(deviation)}"
        for mean, deviation in zip(means, deviations, strict=True)
    ]
    left, right = (max(map(text_width, texts)) + 2 * GAP for texts in (names, moments))
    height, rows = 1.3 * ROW * len(names), np.arange(len(names))
    pooled = " of all rows together" * summary.is_batch
    remark = " ".join(
        [f"Means{pooled}, with one and two standard deviations.", *summary.remarks, *summary.cut]
    )
    sheet = Sheet(left + INTERVAL_WIDTH + right, height + ROW, summary.title, remark)
    axes = sheet.place(left, 0, sheet.inner_width - left - right, height)
    axes.errorbar(means, rows, xerr=2 * np.array(deviations), fmt="none", color=BLUE, lw=1)
    axes.errorbar(means, rows, xerr=deviations, fmt="o", color=BLUE, lw=3.5, mfc="white", ms=5)
    axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=FAINT, lw=0.6)
    beside = axes.get_yaxis_transform()
    for row, (name, text) in enumerate(zip(names, moments, strict=True)):
        write(axes, -0.02, row, name, ha="right", transform=beside)
        write(axes, 1.02, row, text, color=GREY, transform=beside)
    return sheet
