"""The picture of a Gaussian field: its correlations, as a matrix of colours."""

import math

from matplotlib.colors import LinearSegmentedColormap

from ..model.covariance import correlation_of
from ..model.field import GaussianField
from . import words
from .canvas import BLUE, GREY, LITERAL, ORANGE, PAPER, POINTS, Sheet, text_width

SIGNS = LinearSegmentedColormap.from_list("correlation", [ORANGE, PAPER, BLUE])
MOST_LABELS, MOST_CELLS = 30, 1000
"""Along each side. A larger field shows evenly spaced nodes."""
LEAST_SIDE, LABEL_INCHES, KEY_INCHES = 2.5, 0.18, 0.9


def field_figure(field: GaussianField) -> Sheet:
    stride = math.ceil(len(field) / MOST_CELLS)
    names = field.names[::stride]
    ticks = range(0, len(names), math.ceil(len(names) / MOST_LABELS))
    labels = [words.label(names[tick]) for tick in ticks]
    margin, side = max(map(text_width, labels)) + 0.1, max(LEAST_SIDE, LABEL_INCHES * len(ticks))
    remark = "Correlations." if stride == 1 else f"Correlations, of one node in {stride}."
    sheet = Sheet(margin + side + KEY_INCHES, side + margin, words.network_title(field), remark)
    axes = sheet.place(margin, 0, side, side)
    correlation = correlation_of(field.covariance[::stride, ::stride])
    image = axes.imshow(correlation, SIGNS, vmin=-1, vmax=1)
    axes.set_xticks(ticks, labels, rotation=90, **LITERAL)
    axes.set_yticks(ticks, labels, **LITERAL)
    key = sheet.colorbar(image, sheet.place(margin + side + 0.25, 0, 0.15, side), ticks=[-1, 0, 1])
    key.ax.tick_params(labelsize=POINTS - 1, colors=GREY)
    return sheet
