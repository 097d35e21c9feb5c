"""Text files, in whatever encoding and with whatever separator."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from primacy.errors import InputError
from primacy.tables import limits
from primacy.tables.grid import SAMPLE_ROWS, Body, Row, clean, table_from_rows
from primacy.tables.numbers import evident_decimal
from primacy.tables.table import Source, Table
from primacy.tables.wanted import Wanted

# A tie goes to the earlier one: commas also turn up inside numbers, and spaces inside text.
_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 1_000_000


def read_delimited(content: bytes, name: str, wanted: Wanted) -> Table:
    csv.field_size_limit(limits.MAX_BYTES)  # jsPsych puts whole pages of HTML in a cell.
    content, encoding = as_utf8(content, name, wanted.encoding)
    start = content[:_SAMPLE_BYTES].decode("utf-8-sig", errors="ignore")
    separator = max(_SEPARATORS, key=lambda mark: _regularity(_sample(start, mark)))
    if 2 * _regularity(_sample(start, separator)) < _regularity(_sample(start, " ")):
        separator = " "
    source = Source(name, _decimal_marks(_sample(start, separator), separator), encoding=encoding)
    shortcut = partial(_regular_body, content, separator, name)
    return table_from_rows(_rows(content, separator, name), source, wanted.header, shortcut)


def as_utf8(content: bytes, name: str, stated: str | None) -> tuple[bytes, str | None]:
    """The content, and its former encoding if that was inferred and is not one of Unicode's."""
    content = content.removesuffix(b"\x1a")  # DOS marks the end of a file so.
    encoding = (
        stated
        or chardet.detect(
            content,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=len(content) + 1,
            prefer_superset=True,
            no_match_encoding=None,
        )["encoding"]
    )
    if encoding is None:
        raise InputError(f"{name} is not a table in a format that we read. Save it as CSV.")
    try:
        text = content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{name} is not {encoding} text ({error}). Save it as UTF-8.") from error
    certain = stated or text == content or encoding.lower().startswith("utf")
    return text, None if certain else encoding


def _sample(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(filter(None, reader), SAMPLE_ROWS))


def _regularity(rows: list[list[str]]) -> int:
    """How many rows share the commonest number of cells, if that is more than one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _decimal_marks(rows: list[list[str]], separator: str) -> dict[str, str]:
    evident = evident_decimal(cell.strip() for row in rows for cell in row)
    marks = dict.fromkeys(".,", evident) if evident else {}
    if separator == "," or (separator != ";" and not evident):
        marks["."] = "."
    return marks


def _rows(content: bytes, separator: str, name: str) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quoted cell does not end properly ({error}). "
            'Close the quote, and write a quote inside a cell as "".'
        ) from error


def _regular_body(content: bytes, separator: str, name: str, header: Row) -> Body | None:
    """Arrow's much faster reading, for a file with one full row on every line."""
    line, names = header[0], [str(position) for position in range(len(header[1]))]
    rows = content.count(b"\n") + (not content.endswith(b"\n")) - line
    loose_quotes = b' "' in content or content.count(b'"') % 2
    if separator == " " or loose_quotes or not 0 < rows * len(names) <= limits.MAX_CELLS:
        return None
    limits.check_shape(name, rows, len(names))
    try:
        read = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(use_threads=False, skip_rows=line, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(read) != rows or any("\n" in cell for cell in header[1]):
        return None
    columns = []
    while read.num_columns:  # Each raw column is freed as soon as it is clean.
        columns.append(clean(pd.Series(read.column(0), dtype="str")))
        read = read.remove_column(0)
    return Body(columns, np.arange(line + 1, line + 1 + rows), np.full(rows, len(names)))
