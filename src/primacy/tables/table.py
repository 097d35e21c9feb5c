"""A table of text cells in which every row knows where it came from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from primacy.errors import InputError, unknown_name
from primacy.tables import limits, numbers

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.I)


class EmptyTable(InputError):
    """A file with no rows, such as an aborted session leaves."""


@dataclass(frozen=True)
class Source:
    """One file, sheet or data frame.

    `decimal` settles cells such as 1,234 and 1.234 where their column does not. It maps the mark
    in the cell to the file's decimal mark, and leaves out a mark about which there is doubt.
    `encoding` is the code page that was inferred for text that is not Unicode.
    """

    name: str
    decimal: Mapping[str, str]
    unit: str = "line"
    encoding: str | None = None


@dataclass(frozen=True)
class Table:
    """`cells` holds stripped text, "" where empty, with rows numbered from 0.

    Row `i` is at `lines[i]` (from 1) of `sources[source_of_row[i]]`. `notes` says what the reader
    skipped or assumed, for the user's eyes.
    """

    cells: pd.DataFrame
    sources: tuple[Source, ...]
    source_of_row: np.ndarray
    lines: np.ndarray
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def name(self) -> str:
        others = len(self.sources) - 1
        return self.sources[0].name + (f" (and {others} more)" if others else "")

    def place(self, row: int) -> str:
        """Where a row is, for a message: `data.csv, line 12`."""
        source = self.sources[self.source_of_row[row]]
        return f"{source.name}, {source.unit} {self.lines[row]}"

    def take(self, rows: ArrayLike) -> Table:
        """The rows that a mask or a list of positions picks. Positions may repeat."""
        picked = np.arange(len(self))[np.asarray(rows)]
        cells = self.cells.take(picked).reset_index(drop=True)
        return replace(
            self, cells=cells, source_of_row=self.source_of_row[picked], lines=self.lines[picked]
        )

    def column(self, name: str) -> str:
        """The column that the user named. Case and punctuation matter only to break a tie."""
        if name.strip() in self.cells:
            return name.strip()
        if found := self.find_column(name, [name]):
            return found
        raise InputError(f"{self.name}: {unknown_name('column', name, self.columns)}")

    def find_column(self, role: str, usual_names: Iterable[str], remedy: str = "") -> str | None:
        """The one column with a usual name for `role`, or None. Two are an error."""
        keys = {name_key(name) for name in usual_names}
        found = [name for name in self.columns if name_key(name) in keys]
        if len(found) > 1:
            raise InputError(
                f"{self.name}: the columns {' and '.join(map(repr, found))} could each be the "
                f"{role}. {remedy or 'Rename or remove all but one.'}"
            )
        return found[0] if found else None

    def missing(self, column: str) -> np.ndarray:
        """Which cells are empty or say so: NA, NaN, None, null and the like."""
        return numbers.is_missing(self.cells[column])

    def numbers(self, column: str, *, strict: bool = True) -> np.ndarray:
        """The column as floats, NaN where missing. Other text is an error, or NaN if not strict."""
        codes, distinct = pd.factorize(self.cells[column])
        typed = pd.Series(distinct)
        pointed = all(source.decimal.get(".") == "." for source in self.sources)
        if pointed and (values := numbers.parse_plain(typed)) is not None:
            return values[codes]
        point, comma = numbers.parse(typed, ".")[codes], numbers.parse(typed, ",")[codes]
        values = np.where(self._has_decimal_comma(column, point, comma), comma, point)
        wrong = np.isnan(values) & ~numbers.is_missing(typed)[codes]
        if strict and wrong.any():
            row = int(wrong.argmax())
            mixed = np.isfinite(point[row]) or np.isfinite(comma[row])
            problem = "has another decimal mark than other rows" if mixed else "is not a number"
            raise self.error(row, column, f"{problem}. Correct it, or leave the cell empty.")
        return values

    def error(self, row: int, column: str, problem: str) -> InputError:
        """The error for one cell: `data.csv, line 3: 'x' in column 'reward' PROBLEM`."""
        cell = self.cells[column].iloc[row]
        shown = cell if len(cell) <= 60 else cell[:57] + "..."
        return InputError(f"{self.place(row)}: {shown!r} in column {column!r} {problem}")

    def _has_decimal_comma(self, column: str, point: np.ndarray, comma: np.ndarray) -> np.ndarray:
        """By row. In each source the column's own cells decide, and failing that the rest do."""
        votes = np.isfinite(comma).astype(int) - np.isfinite(point)
        lead = np.bincount(self.source_of_row, votes, minlength=len(self.sources))
        doubtful = np.flatnonzero((np.abs(point - comma) > 0) & (lead[self.source_of_row] == 0))
        for row in doubtful[np.unique(self.source_of_row[doubtful], return_index=True)[1]]:
            source = self.source_of_row[row]
            mark = "," if "," in self.cells[column].iloc[row] else "."
            if mark not in self.sources[source].decimal:
                raise self.error(
                    row,
                    column,
                    f"could be {point[row]:g} or {comma[row]:g}. Save the file with commas "
                    "between cells, decimal points and no thousands separators.",
                )
            lead[source] = 1 if self.sources[source].decimal[mark] == "," else -1
        return lead[self.source_of_row] > 0


def name_key(name: str) -> str:
    """A column's name without case, punctuation or a unit in brackets.

    >>> name_key("Subject_ID"), name_key("Reward (points)")
    ('subjectid', 'reward')
    """
    return re.sub(r"[\W_]", "", re.sub(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]$", "", name)).casefold()


def without_totals(table: Table) -> Table:
    """A spreadsheet's closing rows of sums or means are not data."""
    end = len(table)
    while end > 1 and _TOTAL.fullmatch(table.cells.iat[end - 1, 0]):
        end -= 1
    if not 0 < len(table) - end <= 3:
        return table
    note = f"{table.place(end)}: skipped the totals below the table."
    return replace(table.take(np.arange(end)), notes=(*table.notes, note))


def concatenate(tables: Sequence[Table]) -> Table:
    """One table under another. A column that a table lacks is empty in its rows."""
    if len(tables) == 1:
        return tables[0]
    columns = {name for table in tables for name in table.columns}
    limits.check_shape(
        f"{tables[0].name} with the other files", sum(map(len, tables)), len(columns)
    )
    offsets = np.cumsum([0, *(len(table.sources) for table in tables[:-1])])
    return Table(
        pd.concat([table.cells for table in tables], ignore_index=True).fillna(""),
        tuple(source for table in tables for source in table.sources),
        np.concatenate([t.source_of_row + n for t, n in zip(tables, offsets, strict=True)]),
        np.concatenate([table.lines for table in tables]),
        tuple(note for table in tables for note in table.notes),
    )
