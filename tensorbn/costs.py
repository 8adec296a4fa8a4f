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
    streamed_entry: float = 0.15e-9
    """Reading or writing one number of a reused buffer, with the rows as the inner loop."""
    transposed_entry: float = 0.8e-9
    """Bringing one number into the order that a row's own matrix product needs."""
    einsum_multiply: float = 0.3e-9
    """One multiply-add with the rows as the inner loop, where no matrix product helps."""
    log_multiply: float = 3e-9
    """One term of a step in logarithms."""

    # Overheads.
    inner_loop: float = 7e-9
    """Starting one inner loop, which the rows of a chunk share."""
    matrix: float = 60e-9
    """Starting one of a stack of matrix products."""
    bound_call: float = 1e-6
    """One NumPy call whose arguments are ready."""
    single_row_penalty: float = 1.0
    """How much longer a step takes without a long axis of rows, as a share of its time."""

    # The least work that hides an overhead.
    step: float = 12e-6
    """A NumPy step on a chunk, against its calls."""
    threaded_step: float = 32e-6
    """The same among threads, which queue for the interpreter's lock."""
    compiled_step: float = 4e-6
    """A step that JAX has compiled for a processor."""
    thread: float = 2e-3
    """The work of a thread, against its start."""

    # Planning.
    neighbour_pair: float = 3e-6
    """What a greedy elimination spends on one pair of a node's neighbours."""
    rotation: float = 5e-6
    """Trying one rotation of a pairing."""
    scored_pair: float = 3e-6
    """What opt_einsum's greedy search spends on one pair of tensors."""
    proposed_tensor: float = 1e-5
    """Following and pricing a proposed path, for each input."""
    proposal: float = 1e-2
    """Importing opt_einsum, before its first proposal."""
    planned_table: float = 6e-5
    """Planning a row and taking its steps one by one, for each table."""

    # Designs.
    call: float = 1e-4
    """A few dozen NumPy calls on small arrays, with the Python between them."""
    small_product: float = 8e-6
    """One contraction of two small tables."""
    contracted_table: float = 1e-4
    """Ordering, pairing and multiplying in one table, in a contraction that runs once."""
    engine_table: float = 6e-6
    """What each table adds to a call of an engine, whatever the rows."""
    row_table: float = 1.5e-8
    """What each small table adds to one row of an engine."""
    draw: float = 3e-9
    """Drawing one node of one case."""
    design: float = 2e-6
    """The least that one design of a long list takes: making its mask, and ranking it."""
    decision: float = 2.5e-8
    """One entry of the decision diagram, over all the passes of a round."""
    compiling: float = 2.0
    """Compiling a program for JAX."""


COSTS = Costs()
