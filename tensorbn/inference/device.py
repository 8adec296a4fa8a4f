"""Stream a batch through a JAX device, in chunks of a few fixed sizes."""

import math
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np

from ..backends.chunks import cached_rows
from ..backends.resources import Resources
from ..backends.xla import find_device, run_waves
from ..costs import COSTS
from ..program.program import Program
from ..program.waves import Schedule
from .batches import BatchRunner
from .evidence import Evidence
from .plan import Plan, normalised
from .runners import FLOAT64

PADDING = 32
"""Each size of chunk is compiled, so sizes are this factor apart."""
ACCELERATOR_BYTES = 1 << 30
MOST_ACCELERATOR_ROWS = 1 << 18
"""An accelerator has no cache to fit, and wants chunks that keep all its cores busy."""


def device_rows(program: Program, dtype: np.dtype, device: jax.Device) -> int:
    """The rows in a chunk that suits the device: a power of two."""
    if device.platform == "cpu":
        return cached_rows(program, dtype, COSTS.compiled_step)
    fitting = ACCELERATOR_BYTES // (dtype.itemsize * program.row_memory)
    return 1 << int(math.log2(max(1, min(fitting, MOST_ACCELERATOR_ROWS))))


class DeviceRunner(BatchRunner):
    """Sends one byte a cell to the device, where the masks are made and the answers normalised.

    One thread's transfers overlap another's work.
    """

    def __init__(self, plan: Plan, resources: Resources) -> None:
        super().__init__(plan, resources)
        self.device = find_device(resources.device)
        program = plan.program
        read = {slot for step in program.row_steps for slot in (step.left, step.right)}
        self._constants = sorted(slot for slot in read if not program.varies[slot])
        self._pass = jax.jit(self._traced)

    def preferred_rows(self, threaded: bool) -> int:
        return device_rows(self.plan.program, self.dtype, self.device)

    def chunk_rows(self, rows: int) -> int:
        size = self.largest_chunk(self.resources.threads)
        while size // PADDING >= rows:
            size //= PADDING
        return size

    @cached_property
    def _tables(self) -> tuple[jax.Array, dict[int, jax.Array]]:
        """On the device: the block of all that is fixed, and the tables that each row cuts."""
        block = np.concatenate([[], *(self.fixed[slot].ravel() for slot in self._constants)])
        tables = {slot: self.plan.scaled_tables[0][slot] for slot in self.plan.gathered}
        cast = jax.tree.map(lambda table: table.astype(self.dtype), (block[:, None], tables))
        return jax.device_put(cast, self.device)

    def _traced(
        self, tables: tuple[jax.Array, dict[int, jax.Array]], codes: jax.Array, soft: dict
    ) -> tuple[jax.Array, jax.Array]:
        plan, steps = self.plan, self.plan.program.row_steps
        sources = [self._constants, *plan.fed]
        schedule = Schedule(plan.program, steps, sources, plan.answered)
        fed = plan.feed(tables[1], codes.T, soft)
        blocks = [stack.reshape(-1, len(codes)).astype(self.dtype) for stack in fed]
        totals, *stacks = run_waves(schedule, [tables[0], *blocks])
        return totals[0, 0], jnp.concatenate([totals[0, :0], *map(normalised, stacks)])

    def fill(
        self, evidence: Evidence, soft: dict[int, np.ndarray], size: int, out: np.ndarray
    ) -> np.ndarray:
        rows = len(evidence)
        codes = np.zeros((size, evidence.codes.shape[1]), self.plan.code_dtype)
        codes[:rows] = evidence.codes
        padding = (0, 0), (0, size - rows)
        soft = {node: np.pad(values.astype(self.dtype), padding) for node, values in soft.items()}
        # Called while a user's `jit` traces, this must still compute and not be traced.
        with jax.enable_x64(self.dtype == FLOAT64), jax.core.eval_context():
            totals, probabilities = self._pass(self._tables, codes, soft)
        out[...] = np.asarray(probabilities)[:, :rows]
        return np.asarray(totals, FLOAT64)[:rows]
