"""The errors that users see, and the phrases that their messages share."""

from collections.abc import Iterable, Sequence

LISTED_NAMES = 12
"""A message lists this many valid names before it only counts the rest."""


class Error(Exception):
    """The base of every error that bad input or impossible work raises."""


class ModelError(Error, ValueError):
    """A model is malformed."""


class FormatError(Error, ValueError):
    """A file cannot be read or written."""


class ArgumentError(Error, ValueError):
    """An argument or a piece of evidence makes no sense."""


class UnknownNameError(ArgumentError, KeyError):
    """A node or a state does not exist."""

    __str__ = Exception.__str__  # KeyError would quote the message.


class ImpossibleEvidenceError(Error, ValueError):
    """The evidence has probability zero."""


class TooLargeError(Error):
    """The work would not fit in memory, or the input is past a stated limit."""


class MissingExtraError(Error, ImportError):
    """An optional dependency is not installed."""

    @classmethod
    def of(cls, extra: str, purpose: str) -> "MissingExtraError":
        return cls(
            f"{purpose} needs the '{extra}' extra: "
            f'run pip install ".[{extra}]" in a clone of tensorbn'
        )


def listing(names: Iterable[object]) -> str:
    """Quote the first few names, and count the others."""
    names = list(names)
    shown = ", ".join(map(repr, names[:LISTED_NAMES]))
    hidden = len(names) - LISTED_NAMES
    return f"{shown} and {hidden} more" if hidden > 0 else shown or "none"


def unknown(kind: str, name: object, valid: Sequence[str], where: str = "") -> UnknownNameError:
    """The error for a misspelt `kind` of name, with the nearest and the valid ones."""
    from difflib import get_close_matches

    folded = {option.casefold(): option for option in valid}
    nearest = get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    hint = f"; did you mean {folded[nearest[0]]!r}?" if nearest else "."
    place = f" {where}" if where else ""
    return UnknownNameError(f"unknown {kind} {name!r}{place}{hint} Valid: {listing(valid)}")


def byte_size(count: float) -> str:
    """A number of bytes as people say it."""
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} PB"
