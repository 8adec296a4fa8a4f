"""How much a file may ask for. A small file can describe a huge model, so each is checked early."""

from ..errors import TooLargeError

FILE_BYTES = 2**28
"""The size of a file once unpacked."""

NESTING = 100
"""The depth of blocks, brackets or XML elements."""

TABLE_ENTRIES = 2**26
"""The numbers in all tables together, with `default` rows and noisy-MAX nodes written out."""

TABLE_AXES = 60
"""The nodes that share one table: NumPy's arrays have at most 64 axes."""

COUNTED_STATES = 2**20
"""The states, of all nodes together, that a file only counts and does not name."""


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLargeError(f"{what} is past the limit of {limit:,}")
