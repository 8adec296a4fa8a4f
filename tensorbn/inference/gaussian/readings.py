"""Evidence on a Gaussian network: numbers, with NaN where a node is unobserved."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ...errors import ArgumentError
from ..evidence import is_frame, is_missing, not_observed
from ..frames import column_nodes


class Readings(NamedTuple):
    values: np.ndarray
    """(rows, observed nodes)"""
    single: bool = False
    index: Any = None
    """The labels of the rows, if they came from a frame that has them."""


class Reader:
    """Turns every form of evidence into `Readings` with a column for each of `observed`."""

    def __init__(self, model: Any, observed: Sequence[int]) -> None:
        self.model, self.observed = model, tuple(observed)
        self._columns = {node: column for column, node in enumerate(observed)}

    def __call__(self, cases: Any) -> Readings:
        readings = self._read(cases)
        if (infinite := np.isinf(readings.values)).any():
            row, column = np.argwhere(infinite)[0]
            name = self.model.names[self.observed[column]]
            where = "" if readings.single else f" in row {row}"
            raise _not_a_number(name, float(readings.values[row, column]), where)
        return readings

    def _read(self, cases: Any) -> Readings:
        if is_frame(cases):
            return self._from_frame(cases)
        if hasattr(cases, "to_dict"):  # One row of a pandas frame.
            cases = cases.to_dict()
        if cases is None or isinstance(cases, Mapping):
            return Readings(self._from_mapping(cases or {})[None], single=True)
        if isinstance(cases, list | tuple) and cases and all(isinstance(c, Mapping) for c in cases):
            rows = [self._from_mapping(case, f" in row {row}") for row, case in enumerate(cases)]
            return Readings(np.array(rows))
        return self._from_array(cases)

    def _from_mapping(self, case: Mapping[Any, Any], where: str = "") -> np.ndarray:
        row = np.full((len(self.observed), 1), np.nan)
        for name, value in case.items():
            self._enter(row, self.model.position(name), _number(name, value, where))
        return row[:, 0]

    def _from_frame(self, frame: Any) -> Readings:
        advice = "A column that is not a node must be dropped, or made the index"
        values = np.full((len(self.observed), len(frame)), np.nan)
        nodes = column_nodes(frame.columns, self.model, advice)
        for node, heading in zip(nodes, frame.columns, strict=True):
            self._enter(values, node, _column(self.model.names[node], frame[heading].to_numpy()))
        return Readings(values.T, index=getattr(frame, "index", None))

    def _enter(self, values: np.ndarray, node: int, found: Any) -> None:
        if node in self._columns:
            values[self._columns[node]] = found
        elif not np.isnan(found).all():
            raise not_observed(self.model, self.model.names[node], self.observed)

    def _from_array(self, cases: Any) -> Readings:
        if isinstance(cases, np.ma.MaskedArray):
            cases = np.ma.filled(cases.astype(np.result_type(cases.dtype, np.float64)), np.nan)
        cells = np.asarray(cases, object if isinstance(cases, list | tuple) else None)
        if cells.ndim not in (1, 2) or cells.shape[-1] != len(self.observed):
            raise ArgumentError(
                "evidence is a mapping from names to numbers, a DataFrame, or an array of shape "
                f"(rows, {len(self.observed)}) with a column for each observed node; this has "
                f"shape {cells.shape}"
            )
        rows = np.atleast_2d(cells)
        if rows.dtype != np.float64:
            names = (self.model.names[node] for node in self.observed)
            rows = np.array([*map(_column, names, rows.T)]).reshape(rows.T.shape).T
        return Readings(rows, single=cells.ndim == 1)


def _column(name: str, cells: np.ndarray) -> np.ndarray:
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64)
    return np.array([_number(name, cell, f" in row {row}") for row, cell in enumerate(cells)])


def _number(name: str, value: Any, where: str) -> float:
    if is_missing(value):
        return math.nan
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise _not_a_number(name, value, where)
    return float(value)


def _not_a_number(name: str, value: Any, where: str) -> ArgumentError:
    return ArgumentError(
        f"the evidence on {name!r}{where} must be a finite number, or NaN or None where "
        f"unobserved, not {value!r}"
    )
