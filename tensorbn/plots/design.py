"""The picture of a design: the shaded network, with the two charts below it."""

from dataclasses import replace

from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from ..design.result import DesignResult
from ..errors import ArgumentError
from ..model.base import DirectedModel, DiscreteModel, Model
from ..model.field import GaussianField
from ..wording import figures
from . import words
from .canvas import BLUE, FAINT, INK, ORANGE, POINTS, SHADES, Sheet, write
from .charts import draw_bounds, draw_gain
from .graphs import Box, Diagram
from .layout import Link
from .learning import Learnt, known_nodes, learnt
from .networks import links_of

CHARTS = {"bounds": draw_bounds, "gain": draw_gain}
CHART_WIDTH, CHART_HEIGHT = 4.7, 2.9
LEFT, ABOVE, BELOW = 0.65, 0.35, 0.35
"""Room around a chart for its title and labels."""
KEY_WIDTH, KEY_HEIGHT = 8.2, 0.65
TITLE_LETTERS = 70

OTHER = Box("", outline="#b8c0c9")
CHOSEN = Box("", outline=ORANGE, line_width=2.6)
GIVEN = Box("", FAINT, INK, 1.4)


def design_figure(result: DesignResult, kind: str | None) -> Sheet:
    if result.problem is None and kind != "bounds":
        raise ArgumentError('this result has no problem to draw, so use kind="bounds"')
    charts = [draw for name, draw in CHARTS.items() if kind in (name, None)]
    width, top, remark = CHART_WIDTH * len(charts), 0.0, _summary(result)
    # The charts are still worth having where the network is too large to draw.
    has_network = kind == "network" or (kind is None and _fits(result.problem.net))
    if has_network:
        shading = learnt(result.problem, result.design)
        diagram = _diagram(result, shading)
        width, top = max(width, diagram.width, KEY_WIDTH), diagram.height + KEY_HEIGHT
        remark = f"{remark} {diagram.remark}".strip()
    height = CHART_HEIGHT * max(1, width / 14) if charts else 0
    sheet = Sheet(width, top + height, _title(result), remark)
    if has_network:
        diagram.draw(sheet)
        _draw_key(sheet, top - KEY_HEIGHT / 2, result, shading)
    for column, draw in enumerate(charts):
        room = sheet.inner_width / len(charts)
        corner = column * room + LEFT, top + ABOVE
        draw(sheet.place(*corner, room - LEFT - 0.15, height - ABOVE - BELOW), result)
    return sheet


def _fits(net: Model) -> bool:
    return Diagram.fits(len(net), 0) and Diagram.fits(len(net), len(_links(net)))


def _links(net: Model) -> list[Link]:
    """In a field every node is linked to every other, which would show nothing."""
    return [] if isinstance(net, GaussianField) else links_of(net)


def _title(result: DesignResult) -> str:
    titles = (words.design_title(result, most) for most in range(12, 1, -1))
    fitting = (title for title in titles if len(title) <= TITLE_LETTERS)
    return next(fitting, words.design_title(result, 1))


def _summary(result: DesignResult) -> str:
    now, afterwards, *_ = figures(result, words.figure)
    return (
        f"{words.measure(result).capitalize()}: {now} now, {afterwards} afterwards. "
        f"{words.assurance(result)}"
    )


def _diagram(result: DesignResult, shading: Learnt) -> Diagram:
    net, known = result.problem.net, known_nodes(result.problem)
    boxes = []
    for name in net.names:
        box = GIVEN if name in known else OTHER
        if name in shading.shares:
            box = Box("", SHADES(shading.shares[name]), BLUE)
        if name in result.design:
            box = replace(CHOSEN, fill=box.fill)
        boxes.append(replace(box, text=words.label(name)))
    return Diagram(boxes, _links(net), arrows=isinstance(net, DirectedModel))


def _draw_key(sheet: Sheet, y: float, result: DesignResult, shading: Learnt) -> None:
    problem, left = result.problem, (sheet.inner_width - KEY_WIDTH) / 2
    swatches = [CHOSEN.swatch("chosen")]
    if known := known_nodes(problem):
        swatches.append(GIVEN.swatch("given"))
    if set(problem.net) - {*problem.targets, *known}:
        swatches.append(OTHER.swatch("not a target"))
    axes = sheet.blank(left, y - 0.15, KEY_WIDTH, 0.3)
    axes.legend(
        handles=swatches,
        loc="center left",
        ncols=3,
        fontsize=POINTS - 1,
        frameon=False,
        labelcolor=INK,
        columnspacing=1.2,
    )
    what = words.measure(result).removeprefix("joint ").removesuffix(" (bits)")
    what = what if isinstance(problem.net, DiscreteModel) else "variance"
    meaning = f"share of a target's {what} removed{'' if shading.exact else ', at least'}"
    write(axes, KEY_WIDTH - 1.85, 0.15, meaning, size=POINTS - 1, ha="right")
    bar = sheet.colorbar(
        ScalarMappable(Normalize(0, 1), SHADES),
        sheet.place(left + KEY_WIDTH - 1.7, y - 0.06, 1.5, 0.12),
        orientation="horizontal",
    )
    bar.set_ticks([0, 0.5, 1], labels=["0%", "50%", "100%"])
    bar.ax.spines[:].set_visible(False)
