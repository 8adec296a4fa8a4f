"""Reading a CSV or Parquet file a block of rows at a time."""

import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import Error, FormatError
from ...inference.frames import Column
from .delimited import Block, HeaderScore, TextTable, find_header

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
PARQUET_BUFFER = 1 << 16
"""With a buffer of this many bytes a column, even one huge row group is read piece by piece."""


class ParquetTable:
    """The counterpart of `TextTable`. Rows are numbered from 1."""

    delimiter = None
    header_row = 0

    def __init__(self, file: io.BufferedReader) -> None:
        from pyarrow.parquet import ParquetFile

        self._file = ParquetFile(file, buffer_size=PARQUET_BUFFER, pre_buffer=False)
        self._read = 0
        self.headings: list[str] = self._file.schema_arrow.names

    def blocks(self, size: int, keep_empty: bool) -> Iterator[Block]:
        for batch in self._file.iter_batches(size):
            first, self._read = self._read + 1, self._read + len(batch)
            yield Block(batch.columns, range(first, self._read + 1))
        if not self._read:
            yield Block([pa.array([], field.type) for field in self._file.schema_arrow], [])

    def share_read(self) -> float:
        return self._read / max(1, self._file.metadata.num_rows)


Table = ParquetTable | TextTable


@contextmanager
def open_table(path: str, score: HeaderScore, encoding: str | None) -> Iterator[Table]:
    """Open a file as its extension says. Any but Parquet's is taken for delimited text."""
    name = path.lower()
    with ExitStack() as stack:
        with naming(path):
            if name.endswith(WORKBOOKS):
                raise FormatError("a workbook cannot be read; save the sheet as CSV")
            file = stack.enter_context(open(path, "rb"))
            find = partial(find_header, score=score)
            table = (
                ParquetTable(file) if name.endswith(PARQUET) else TextTable(file, find, encoding)
            )
        yield table


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Start every error about a file's contents with its name."""
    try:
        yield
    except UnicodeError:
        raise FormatError(
            f"{path}: the text is in another encoding; save it as 'CSV UTF-8', or name the "
            "encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or error
        raise FormatError(f"{path}: cannot read the file: {reason}") from None
    except Error as error:
        raise FormatError(f"{path}: {error}") from None


def distinct(array: Any) -> Column:
    """An Arrow array as its distinct values."""
    if array.null_count == len(array):
        return Column([], np.full(len(array), -1))
    if pa.types.is_nested(array.type):
        return Column(array.to_pylist(), np.arange(len(array)))
    encoded = array.dictionary_encode()
    values = encoded.dictionary
    floats = pa.types.is_floating(values.type)
    return Column(
        values.to_numpy(zero_copy_only=False) if floats else values.to_pylist(),
        encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy(),
    )
