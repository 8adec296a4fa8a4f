"""The one record of what work costs, in seconds of one core of a recent processor.

Every choice between two ways of doing something rests on these figures and never on the clock, so
a run repeats exactly. They only have to rank the ways: a wrong figure costs time, not accuracy.
"""

from typing import NamedTuple


class Costs(NamedTuple):
    # Arithmetic.
    multiply: float = 0.05e-9
    """One multiply-add of a matrix product."""
    entry: float = 1.5e-9
    """Making one number of an array: a gather, a rearrangement, or a few passes over it."""

    # Designs.
    call: float = 1e-4
    """A few dozen NumPy calls on small arrays, with the Python between them."""


COSTS = Costs()
