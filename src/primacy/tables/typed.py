"""Sources whose cells have types: Excel workbooks, Parquet files and data frames."""

import io
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from primacy.errors import InputError, unknown_name
from primacy.tables import limits
from primacy.tables.grid import SAMPLE_ROWS, Row, clean, distinct_names, table_from_rows, tidy
from primacy.tables.numbers import stored_decimals
from primacy.tables.table import EmptyTable, Source, Table, concatenate


def read_frame(frame: pd.DataFrame, name: str = "the data frame") -> Table:
    """Named levels of the index count as columns. Rows are numbered by position, from 1."""
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    frame = frame.reset_index(levels) if levels else frame
    limits.check_shape(name, *frame.shape)
    if frame.empty:
        raise EmptyTable(f"{name} is empty.")
    names = distinct_names(map(str, frame.columns))
    cells = pd.DataFrame({n: _as_text(frame.iloc[:, i]) for i, n in enumerate(names)})
    return numbered(cells, name, "row")


def numbered(cells: pd.DataFrame, name: str, unit: str, encoding: str | None = None) -> Table:
    source = Source(name, stored_decimals(cells.head(SAMPLE_ROWS).to_numpy().flat), unit, encoding)
    return tidy(cells, np.arange(1, len(cells) + 1), source, [])


def read_parquet(content: bytes, name: str) -> Table:
    import pyarrow.parquet as pq

    layout = pq.read_metadata(pa.BufferReader(content))
    groups = [layout.row_group(i) for i in range(layout.num_row_groups)]
    parts = [group.column(i) for group in groups for i in range(group.num_columns)]
    limits.check_shape(name, layout.num_rows, layout.num_columns)
    limits.check_shape(name, sum(part.num_values for part in parts), 1)
    limits.check_bytes(name, sum(part.total_uncompressed_size for part in parts), len(content))
    # One long text, stored once and used in every row, is a bomb that the sizes above miss.
    paths = [layout.schema.column(i).path for i in range(layout.num_columns)]
    stored = pq.ParquetFile(pa.BufferReader(content), read_dictionary=paths).read()
    nested = [field.name for field in stored.schema if pa.types.is_nested(field.type)]
    stored = stored.drop_columns(nested)
    limits.check_bytes(name, sum(_text_bytes(part) for c in stored.columns for part in c.chunks))
    return read_frame(stored.to_pandas(integer_object_nulls=True), name)


def read_workbook(content: bytes, name: str, sheet: str | None, header: bool) -> Table:
    """The named sheet, or else all that hold a table, provided that their columns agree."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They concern styles, which we do not read.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        if sheet is not None and sheet not in book.sheetnames:
            raise InputError(f"{name}: {unknown_name('sheet', sheet, book.sheetnames)}")
        sheets = [book[sheet]] if sheet else [s for s in book if s.sheet_state == "visible"]
        tables = {}
        for each in sheets:
            full_name = f"{name}#{each.title}" if len(sheets) > 1 else name
            rows = _sheet_rows(each, full_name)
            first = list(islice(rows, SAMPLE_ROWS))
            source = Source(full_name, stored_decimals(c for _, row in first for c in row), "row")
            if len(sheets) == 1 or sum(sum(map(bool, cells)) > 1 for _, cells in first) > 1:
                tables[each.title] = table_from_rows(chain(first, rows), source, header)
    if len({frozenset(table.columns) for table in tables.values()}) != 1:
        titles = list(tables) or book.sheetnames
        raise InputError(
            f"{name} has the sheets {', '.join(map(repr, titles))}, which do not make one table. "
            f"Choose one, as in '{name}#{titles[0]}'."
        )
    return concatenate(list(tables.values()))


def _sheet_rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # The size that a sheet declares is often wrong.
    count = size = width = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else str(value) for value in values]
        text = "".join(cells)
        count, size = count + max(1, len(cells)), size + len(text)
        limits.check_shape(name, count, 1)
        limits.check_bytes(name, size)
        if text.strip():
            # Excel leaves out empty cells, so a row's length says nothing about its last column.
            width = width or len(cells) + 2
            yield line, cells + [""] * (width - len(cells))


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iuf":
        text = pd.Series(pc.cast(pa.array(column, from_pandas=True), pa.string()), dtype="str")
    else:
        text = clean(column.astype("str").reset_index(drop=True).fillna(""))
    return text.fillna("")


def _text_bytes(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type):
        return cells.nbytes
    lengths = pc.binary_length(cells.dictionary)
    return pc.sum(lengths.take(cells.indices)).as_py() or 0
