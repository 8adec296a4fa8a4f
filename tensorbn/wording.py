"""How names and numbers are spelt, in the terminal and in pictures alike."""

import math
import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
"""Escapes, line breaks, the marks that reverse the direction of text, and non-characters."""

UNCERTAINTIES = {
    "variance": "variance",
    "entropy": "entropy (bits)",
    "error": "expected errors",
    "joint_entropy": "joint entropy (bits)",
    "payoffs": "expected regret",
}
"""What a design's value counts, by its measure."""


def printable(text: str) -> str:
    r"""`text` with its control characters spelt out, as in `\x1b`."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def at_least(share: float) -> str:
    """A percentage that is rounded down, so that a guarantee stays true."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:g}%"
