"""Interchangeable candidates, which a search takes in one order only.

Within a class, taking a member in place of a later one changes no value and raises no cost. So
every design has a *canonical* form, with the first members of each class, that is allowed if it is.
A new kind of constraint must keep that true, by splitting the classes that it tells apart.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .diagram import NONE


class Symmetry:
    """`classes` holds every column once, in the order of the diagram's layers.

    As an automaton, its state is 1 once a member of the present class has been left.
    """

    def __init__(self, classes: Sequence[Sequence[int]]) -> None:
        self.classes = [list(members) for members in classes]
        self.columns = [column for members in classes for column in members]
        self.is_trivial = len(self.classes) == len(self.columns)
        self._following = {a: b for members in classes for a, b in itertools.pairwise(members)}

    @classmethod
    def none(cls, count: int) -> "Symmetry":
        """Every candidate in a class of its own."""
        return cls([[column] for column in range(count)])

    def along(self, order: Sequence[int]) -> "Symmetry":
        """The same classes, each where its first member comes in an order of the columns."""
        places = np.argsort(order)
        return Symmetry(sorted(self.classes, key=lambda members: places[members].min()))

    def step(self, column: int, states: np.ndarray) -> np.ndarray:
        left = np.full(len(states), int(column in self._following))
        return np.stack([left, np.where(states, NONE, 0)], axis=1)

    def accepts(self, states: np.ndarray) -> np.ndarray:
        return np.ones(len(states), bool)

    def canonical(self, masks: np.ndarray) -> np.ndarray:
        masks = masks.copy()
        for members in (members for members in self.classes if len(members) > 1):
            taken = masks[:, members].sum(axis=1, keepdims=True)
            masks[:, members] = np.arange(len(members)) < taken
        return masks

    def variants(
        self, mask: np.ndarray, allows: Callable[[np.ndarray], np.ndarray]
    ) -> Iterator[np.ndarray]:
        """A canonical design, then the allowed ones that exchange interchangeable members in it.

        Each step moves one choice to the next member of its class, which never lowers the cost.
        """
        seen = {mask.tobytes()}
        for design in (queue := [mask]):
            yield design
            for column in np.flatnonzero(design).tolist():
                if not design[following := self._following.get(column, column)]:
                    moved = design.copy()
                    moved[[column, following]] = False, True
                    if moved.tobytes() not in seen and allows(moved[None])[0]:
                        seen.add(moved.tobytes())
                        queue.append(moved)
