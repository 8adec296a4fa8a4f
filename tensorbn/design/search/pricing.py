"""Make the diagram keep to a budget of real costs.

The diagram spends whole units, rounded down, so some of its paths cost too much. Two things take
their advantage away. A *price* adds price · (cost - budget) to each path, which keeps the bound
valid for all that fit; it does most on large problems. Finer units do the rest, once the diagram
is small enough for them.
"""

from dataclasses import replace

import numpy as np

from .diagram import Diagram
from .limits import Limits

FINEST_RESOLUTION = 8192
PRICE_TRIALS = 5
FINE_ENTRIES = 8_000_000
"""Units are made finer while the diagram then has no more entries than this."""


class Pricing:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.price, self._resolution = limits, 0.0, limits.resolution

    def unpriced(self, masks: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The lengths that paths would have with no price."""
        return lengths - self.price * self._excess(masks) if self.price else lengths

    def _excess(self, masks: np.ndarray) -> np.ndarray:
        return masks @ self.limits.costs - self.limits.budget

    def repriced(self, diagram: Diagram, gain: float) -> Diagram:
        """The diagram at the price that makes its shortest path longest, or near it.

        That length is concave in the price, with the path's excess as its slope.
        """
        limits, start, best = self.limits, self.price, diagram
        tangents: dict[bool, tuple[float, float]] = {}
        trial, price = diagram, start
        for _ in range(PRICE_TRIALS):
            slope = float(self._excess(trial.shortest())[0])
            tangents[slope > 0] = trial.least - slope * price, slope
            if len(tangents) == 2:
                (low, rising), (high, falling) = tangents[True], tangents[False]
                wanted = (high - low) / (rising - falling)
            elif slope > 0:
                wanted = 1.3 * price or gain / limits.budget / 2
            else:
                wanted = price / 1.5
            if abs(wanted - price) <= 1e-6 * price:
                break
            price = max(wanted, 0.0)
            trial = diagram.priced((price - start) * limits.costs, (price - start) * limits.budget)
            if trial.least > best.least:
                best, self.price = trial, price
        return best

    def finer(self, diagram: Diagram, most_entries: int = FINE_ENTRIES) -> Diagram | None:
        """The diagram in finer units, if it has room for them."""
        resolution = 4 * self._resolution
        nodes = sum(len(layer.children) for layer in diagram.layers)
        if resolution > FINEST_RESOLUTION or resolution * nodes > most_entries:
            return None
        self._resolution = resolution
        units, bands = self.limits.spending(diagram.columns, resolution)
        return replace(diagram, units=units, bands=bands)
