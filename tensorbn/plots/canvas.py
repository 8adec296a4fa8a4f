"""The sheet that every picture is drawn on. Lengths are inches, and `y` grows downwards."""

import io
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

INK, GREY, FAINT, PAPER = "#1f2933", "#6b7785", "#e4e8ec", "white"
BLUE, ORANGE, CREAM = "#2470ad", "#e8710a", "#fdecd2"
"""Blue and orange stay apart under every common kind of colour blindness."""
SHADES = LinearSegmentedColormap.from_list("learnt", ["#eef5fb", "#8fbfe3", BLUE, "#0e3560"])
POINTS, TITLE_POINTS, POINTS_PER_INCH = 9.0, 13.0, 72
LINE = 1.25 * POINTS / POINTS_PER_INCH
MARGIN, HEADER = 0.3, 0.95
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Without these, matplotlib reads a name such as `$x$` as a formula."""


class Sheet(Figure):
    """A figure with a heading, on which axes are placed by the inch."""

    def __init__(self, width: float, height: float, title: str, remark: str = "") -> None:
        widest = max(text_width(title) * 1.15 * TITLE_POINTS / POINTS, text_width(remark))
        size = max(width, widest) + 2 * MARGIN, HEADER + height + MARGIN
        super().__init__(size, facecolor=PAPER)
        self.set_layout_engine("none")  # Whatever the user's settings say.
        self.inner_width = size[0] - 2 * MARGIN
        style = {"x": MARGIN / size[0], "ha": "left", "va": "baseline", **LITERAL}
        self.suptitle(
            title, y=1 - 0.42 / size[1], size=TITLE_POINTS, weight="bold", color=INK, **style
        )
        self.text(y=1 - 0.67 / size[1], s=remark, size=POINTS, color=GREY, **style)

    def place(self, x: float, y: float, width: float, height: float) -> Axes:
        """Axes for a chart, whose top left corner is at (x, y) in the space below the heading."""
        across, down = self.get_size_inches()
        bottom = 1 - (HEADER + y + height) / down
        axes = self.add_axes(((MARGIN + x) / across, bottom, width / across, height / down))
        axes.set_facecolor(PAPER)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["bottom", "left"]].set_color(GREY)
        axes.tick_params(labelsize=POINTS - 1, colors=GREY, length=3)
        axes.set_axisbelow(True)
        return axes

    def blank(self, x: float, y: float, width: float, height: float) -> Axes:
        """Invisible axes whose units are inches."""
        axes = self.place(x, y, width, height)
        axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
        axes.set_axis_off()
        return axes

    def _repr_png_(self) -> bytes:
        # A notebook shows plain figures only once pyplot has been started.
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def write(axes: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """Literal text, centred on the height `y`."""
    axes.text(x, y, text, **{"size": POINTS, "color": INK, "va": "center", **LITERAL, **style})


def text_width(text: str) -> float:
    """The width of the longest line."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


@lru_cache(maxsize=4096)
def _letter_width(letter: str) -> float:
    """Adding letters up ignores kerning, and is far quicker than setting each name."""
    width, _, _ = text_to_path.get_text_width_height_descent(
        f"|{letter}|", FontProperties(size=POINTS), ismath=False
    )
    bars = 2 * width / 3 if letter == "|" else 2 * _letter_width("|") * POINTS_PER_INCH
    return (width - bars) / POINTS_PER_INCH
