"""Answering a query for every row of a case file, in memory that does not grow with the file."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import ArgumentError, unknown
from ...inference.evidence import UNOBSERVED, code_dtype
from ...inference.frames import Spellings, column_codes, column_nodes
from ...model.base import DiscreteModel
from ...wording import counted
from ..progress import Progress
from ..queries import Query
from ..terminal import note
from .delimited import Block
from .reading import Table, distinct, naming, open_table
from .writing import block_rows, write_table

ID_HEADING = re.compile(
    r"\s*(.*[ _.-]id|id|idnum|(case|row)([ _.-]?(id|no|number))?|index"
    r"|unnamed: 0|__index_level_0__)\s*",
    re.IGNORECASE,
)
"""The headings of columns that are carried to the output without being asked for."""


@dataclass(frozen=True)
class CaseFile:
    path: str
    keep: Sequence[str] = ()
    """Other columns to carry to the output."""
    encoding: str | None = None


def answer_file(
    net: DiscreteModel,
    cases: CaseFile,
    given: Mapping[str, str],
    query: Query,
    output: str | None,
) -> None:
    """Write a row for each case. The findings in `given` are added to each."""
    if output and os.path.realpath(output) == os.path.realpath(cases.path):
        raise ArgumentError("--output would overwrite the cases; name another file")
    nodes = Spellings(net.names)

    def score(row: Sequence[str]) -> int:
        return len({tuple(found) for cell in row if (found := nodes.matches(cell))})

    impossible, empty = _Tally(), _Tally()
    with open_table(cases.path, score, cases.encoding) as table:
        with naming(cases.path):
            reader = _Reader(net, table, cases, given)
        with write_table(output) as write, Progress("Answering") as progress:
            answer, done = query(reader.observed), 0
            for block, codes in reader.blocks():
                columns, failed = answer(codes)
                carried = {table.headings[at]: block.columns[at] for at in reader.carried}
                if clash := carried.keys() & columns.keys():
                    raise ArgumentError(f"the output already has a column {min(clash)!r} to keep")
                write({**carried, **columns})
                impossible.add(block.rows, failed)
                if table.delimiter and not reader.carried:
                    empty.add(block.rows, (codes[:, len(given) :] == UNOBSERVED).all(axis=1))
                done += len(codes)
                progress.update(table.share_read(), counted(done, "row"))
    empty.report(cases.path, "without findings, each kept as a case")
    impossible.report(cases.path, "with impossible evidence")


class _Reader:
    """Sorts a table's columns into evidence and those to carry, and encodes the evidence."""

    def __init__(
        self, net: DiscreteModel, table: Table, cases: CaseFile, given: Mapping[str, str]
    ) -> None:
        self._net, self._table, self._path = net, table, cases.path
        self._given = [net[name].states.index(state) for name, state in given.items()]
        headings, nodes = table.headings, Spellings(net.names)
        kept = {_kept_column(headings, name) for name in cases.keep}
        others = {at for at, heading in enumerate(headings) if not nodes.matches(heading)}
        # pandas and R write their row labels first, under no heading.
        ids = {at for at in others if ID_HEADING.fullmatch(headings[at]) or not (at or headings[0])}
        self.carried = sorted(kept | ids)
        if len({headings[at] for at in self.carried}) < len(self.carried):
            raise ArgumentError("two id columns have the same heading")
        evidence = [at for at in range(len(headings)) if at not in others & (kept | ids)]
        advice = "To carry a column to the output, name it with --keep"
        found = column_nodes([headings[at] for at in evidence], net, advice)
        if not found:
            raise ArgumentError("no column is named after a node of the network")
        self._nodes = {at: net.nodes[node] for at, node in zip(evidence, found, strict=True)}
        self.observed = [*given, *(node.name for node in self._nodes.values())]
        if both := given.keys() & self.observed[len(given) :]:
            raise ArgumentError(f"{min(both)!r} has a column, so it cannot also be given")

    def blocks(self) -> Iterator[tuple[Block, np.ndarray]]:
        """Each block of rows, with its state indices: a column for each of `observed`."""
        size = block_rows(len(self._table.headings) + sum(self._net.sizes))
        with naming(self._path):
            # Where cases have ids, an empty row is none of them.
            for block in self._table.blocks(size, keep_empty=not self.carried):
                yield block, self._codes(block)

    def _codes(self, block: Block) -> np.ndarray:
        dtype = code_dtype(self._net.sizes)
        given = [np.full(len(block.rows), code, dtype) for code in self._given]
        found = [
            column_codes(distinct(block.columns[at]), node, dtype, block.rows)
            for at, node in self._nodes.items()
        ]
        return np.stack(given + found).T


def _kept_column(headings: Sequence[str], name: str) -> int:
    matches = Spellings(headings).matches(name)
    if len(matches) > 1:
        raise ArgumentError(f"--keep {name!r} could mean any of {len(matches)} columns")
    if not matches:
        raise unknown("column", name, headings, "in --keep")
    return matches[0]


@dataclass
class _Tally:
    """Rows that deserve a word at the end."""

    count: int = 0
    first: int = 0

    def add(self, rows: Sequence[int], marked: Any) -> None:
        if marked.any():
            self.first = self.first or rows[marked.argmax()]
            self.count += int(marked.sum())

    def report(self, path: str, what: str) -> None:
        if self.count:
            note(f"{path}: {counted(self.count, 'row')} {what}; the first is row {self.first}")
