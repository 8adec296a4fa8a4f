"""Columns of labels, from DataFrames or case files, as state indices.

A column is first reduced to its distinct values, so Python looks at each only once.
"""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import ArgumentError, UnknownNameError, unknown
from ..model.base import DiscreteModel, Stated
from ..numerals import numeral
from .evidence import UNOBSERVED, not_observed, state_index

MISSING_MARKERS = frozenset(
    ["", "*", "-", "?", "#n/a", "<na>", "n/a", "na", "nan", "none", "null", r"\n"]
)
"""What other tools write for an unobserved cell, in lower case."""

_NUMBER = re.compile(r"(?![+-]?(,|[1-9]\d{0,2},\d{3}$))" + numeral(".,"))
"""A number with a decimal point or comma; not "1,000", which may be one or a thousand, nor ",5"."""


class Column(NamedTuple):
    """Row `i` holds `values[indices[i]]`, or nothing where the index is -1."""

    values: Sequence[Any]
    indices: np.ndarray


def frame_codes(
    frame: Any, model: DiscreteModel, observed: Sequence[int], dtype: np.dtype
) -> np.ndarray:
    """A pandas or Polars frame as state indices, with a column for each of `observed`."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        columns = (_pandas_column(series) for _, series in frame.items())
        labels = frame.index
    else:
        columns = (_polars_column(series) for series in frame.iter_columns())
        labels = range(len(frame))
    advice = "Drop a column that is not a node, or make it the index"
    nodes = column_nodes(frame.columns, model, advice)
    slots = {node: slot for slot, node in enumerate(observed)}
    codes = np.full((len(observed), len(frame)), UNOBSERVED, dtype)
    for node, column in zip(nodes, columns, strict=True):
        found = column_codes(column, model.nodes[node], dtype, labels)
        if node in slots:
            codes[slots[node]] = found
        elif (found != UNOBSERVED).any():
            raise not_observed(model, model.names[node], observed)
    return codes.T


def column_nodes(headings: Sequence[Any], model: DiscreteModel, advice: str) -> list[int]:
    """The position of the node that each heading names; `advice` is for one that names none."""
    spellings = Spellings(model.names)
    nodes: dict[int, Any] = {}
    for heading in headings:
        matches = spellings.matches(str(heading))
        if len(matches) != 1:
            raise UnknownNameError(f"{unknown('column', heading, model.names)}. {advice}")
        if (node := matches[0]) in nodes:
            raise ArgumentError(
                f"the columns {nodes[node]!r} and {heading!r} both hold {model.names[node]!r}"
            )
        nodes[node] = heading
    return list(nodes)


def column_codes(column: Column, node: Stated, dtype: np.dtype, rows: Sequence[Any]) -> np.ndarray:
    """The state index in each row. The error on a bad cell calls its row what `rows` does."""
    spellings = Spellings(node.states)
    # The extra last entry answers the index -1.
    states = [*(cell_state(value, node, spellings) for value in column.values), UNOBSERVED]
    # A categorical column may list values that no row holds.
    if None in states and (bad := np.array([s is None for s in states])[column.indices]).any():
        row = int(bad.argmax())
        value = column.values[column.indices[row]]
        value = value.item() if isinstance(value, np.generic) else value
        raise unknown("state", value, node.states, f"in row {rows[row]}, column {node.name!r}")
    return np.array([state or 0 for state in states], dtype).take(column.indices)


class Spellings:
    """Finds names as people type them: exactly, else but for spaces, else in any letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._tables: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def matches(self, text: str) -> list[int]:
        """The indices of the closest names. More than one means that `text` is ambiguous."""
        for form in (str, _trimmed, _folded):
            if form not in self._tables:
                self._tables[form] = {}
                for index, name in enumerate(self._names):
                    self._tables[form].setdefault(form(name), []).append(index)
            if found := self._tables[form].get(form(text)):
                return found
        return []


def _trimmed(text: str) -> str:
    from unicodedata import normalize

    return " ".join(normalize("NFC", text).split())


def _folded(text: str) -> str:
    return _trimmed(text).casefold()


def cell_state(value: Any, node: Stated, spellings: Spellings) -> int | None:
    """The state in a cell, or None if it names none; `spellings` are those of the states.

    A declared state wins over a missing marker or a number.
    """
    if isinstance(value, str):
        if matches := spellings.matches(value):
            return matches[0] if len(matches) == 1 else None
        if (text := _folded(value)) in MISSING_MARKERS:
            return UNOBSERVED
        if not _NUMBER.fullmatch(text):
            return None
        # Spreadsheets rewrite 01 as 1, and pandas rewrites 1 as 1.0.
        value = float(text.replace(",", "."))
        value = int(value) if text.isdecimal() and value.is_integer() else value
    try:
        return state_index(node, value)
    except ArgumentError:
        return None


def _pandas_column(series: Any) -> Column:
    import pandas

    if isinstance(series.dtype, pandas.CategoricalDtype):
        return Column(series.cat.categories.to_numpy(), series.array.codes)
    if series.dtype == object:
        return _object_column(series.to_numpy())
    indices, values = series.factorize()
    return Column(values.to_numpy(), indices)


def _object_column(cells: np.ndarray) -> Column:
    import pandas

    try:
        indices, values = pandas.factorize(cells)
        if all(isinstance(value, str) for value in values):
            return Column(values, indices)
        if pandas.api.types.infer_dtype(cells) in ("boolean", "floating", "integer"):
            return Column(values, indices)
    except TypeError:  # A list cannot be hashed; it is reported below, with its row.
        pass
    # Hashing takes True, 1 and 1.0 for one value, but they can name different states.
    indices, _ = pandas.factorize(np.frompyfunc(repr, 1, 1)(cells))
    _, firsts = np.unique(indices, return_index=True)
    return Column(cells[firsts].tolist(), indices)


def _polars_column(series: Any) -> Column:
    import polars

    if series.dtype == polars.Object or series.dtype.is_nested():
        return Column(series.to_list(), np.arange(len(series)))
    values = series.unique().drop_nulls()
    if values.is_empty():
        return Column([], np.full(len(series), -1))
    indices = series.replace_strict(values, np.arange(len(values)), default=-1)
    # NumPy's float32 prints as it was typed; as a Python float it would gain digits.
    listed = values.to_numpy() if values.dtype.is_float() else values.to_list()
    return Column(listed, indices.to_numpy())
