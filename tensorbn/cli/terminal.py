"""Everything that is printed. Names come from users' files, so none may steer the terminal."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from unicodedata import combining, east_asian_width

from ..wording import printable

BAR_WIDTH = 20


def show(*lines: str) -> None:
    """Print results."""
    print("\n".join(map(printable, lines)))


def note(message: str) -> None:
    """Print a message beside the results."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def show_json(result: Mapping[str, Any]) -> None:
    """Print strict JSON, in which a number that is not finite is null."""
    print(json.dumps(_plain(result), allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def table(rows: Iterable[Sequence[str]], align: str) -> list[str]:
    """Lines of aligned cells; `align` has `<` or `>` for each column. Nothing is cut or wrapped."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width + len(cell) - _width(cell)}}"
            for cell, side, width in zip(row, align, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


def _width(text: str) -> int:
    """The columns that text fills: none for an accent, and two for a wide letter."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text if not combining(letter))


def bar(share: float) -> str:
    block = "█" if (sys.stdout.encoding or "").lower().startswith("utf") else "#"
    return block * round(share * BAR_WIDTH) if math.isfinite(share) else ""


def number(value: float) -> str:
    """Six significant digits, or every whole digit of a sum of money."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0.0:.6g}"
