"""From rows of text to a table: finding the header, and leaving out what is not data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa

from primacy.errors import InputError
from primacy.files import as_typed
from primacy.tables import limits, numbers
from primacy.tables.table import EmptyTable, Source, Table
from primacy.tables.wanted import unnamed

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.

SAMPLE_ROWS = 200
_MOST_UNIT_ROWS = 3
_CHUNK_CELLS = 20_000
_NUMBER = re.compile(r"\s*[+\-\u2212]?[.,]?\d[\d.,]*([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Body:
    """What lies below the header: columns of text, and each row's line and number of cells."""

    columns: list[pd.Series]
    lines: np.ndarray
    lengths: np.ndarray


def table_from_rows(
    rows: Iterator[Row],
    source: Source,
    named: bool = True,
    shortcut: Callable[[Row], Body | None] | None = None,
) -> Table:
    """`rows` holds no blank ones. `shortcut(header)` may supply the body by a faster route.

    The columns are `named` if the rows have a header.
    """
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise EmptyTable(f"{source.name} is empty.")
    start = (_header_position if named else _first_full_row)([cells for _, cells in sample])
    if not named:
        used = (i for _, cells in sample[start:] for i, cell in enumerate(cells, 1) if cell.strip())
        sample.insert(start, (sample[start][0] - 1, unnamed(max(used))))
    header = [cell.strip() for cell in sample[start][1]]
    header[0] = header[0].removeprefix("# ")
    body = shortcut(sample[start]) if shortcut else None
    body = body or _read_body(chain(sample[start + 1 :], rows), len(header) + 1, source)
    names = _names_by_position(header, body, source)
    cells = pd.DataFrame({name: body.columns[position] for position, name in names.items()})
    notes = [f"skipped {start} title row(s) above the table"] if start else []
    if (short := (body.lengths > 1) & (body.lengths <= max(names))).any():
        notes.append(f"{short.sum()} row(s) end early, the first on line {body.lines[short][0]}")
    return tidy(cells, body.lines, source, notes)


def tidy(cells: pd.DataFrame, lines: np.ndarray, source: Source, notes: Sequence[str]) -> Table:
    """A table without blank rows, units, repeats of the header or a closing remark."""
    filled = cells.ne("").to_numpy(bool)
    echoes = sum(cells[name].eq(name).to_numpy() for name in cells)
    repeated = (echoes >= 2) & (echoes >= filled.sum(axis=1) - 1)
    footer = _footer(cells, filled)
    skipped = {"repeat(s) of the header": repeated, "line(s) of text below the table": footer}
    notes = [*notes, *(f"skipped {r.sum()} {what}" for what, r in skipped.items() if r.any())]
    kept = filled.any(axis=1) & ~repeated & ~footer
    for row in _unit_rows(cells[kept] if repeated.any() else cells.head(SAMPLE_ROWS)):
        kept &= ~cells.eq(cells.loc[row]).all(axis=1).to_numpy()
        shown = ", ".join(filter(None, cells.loc[row]))[:60]
        notes.append(f"skipped {source.unit} {lines[row]} as units or descriptions ({shown})")
    if source.encoding:
        notes.insert(
            0, f"not UTF-8, so read as {source.encoding}; if names look wrong, save it as UTF-8"
        )
    if not kept.any():
        raise EmptyTable(f"{source.name} has no rows below its header.")
    named = tuple(f"{source.name}: {note}." for note in notes)
    table = Table(cells, (source,), np.zeros(len(cells), np.int32), lines, named)
    return table if kept.all() else table.take(kept)


def clean(cells: pd.Series) -> pd.Series:
    """Text without surrounding space or our guard against formulas, and with plain line ends."""
    cells = cells.str.strip()
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFC")  # macOS stores an accent apart from its letter.
    if cells.str.contains("\r", regex=False).any():
        cells = cells.str.replace("\r\n?", "\n", regex=True)
    guarded = cells.str.startswith("'")
    return cells.mask(guarded, cells[guarded].map(as_typed)) if guarded.any() else cells


def distinct_names(names: Iterable[str]) -> list[str]:
    """A repeated name is numbered, `x` and `x (2)`, so that both remain candidates for a role."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        numbered = name = as_typed(unicodedata.normalize("NFC", " ".join(name.split())))
        while seen[numbered]:
            seen[name] += 1
            numbered = f"{name} ({seen[name]})"
        seen[numbered] += 1
        distinct.append(numbered)
    return distinct


def _header_position(rows: list[list[str]]) -> int:
    """The first row about as full as the data, unless a better header follows it."""
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    numeric = [any(_NUMBER.fullmatch(cell) for cell in row) for row in rows]
    usual = median([n for n, has in zip(filled, numeric, strict=True) if has] or filled)
    start = next(i for i, n in enumerate(filled) if n > usual / 2 and n >= min(2, max(filled)))
    for following in range(start + 1, len(rows) - 1):
        remark = rows[following][0].startswith("# ")
        if (numeric[following] and not remark) or not any(numeric[following + 1 :]):
            break
        if filled[following] > filled[start] or rows[start][0].startswith("# "):
            start = following
    return start


def _first_full_row(rows: list[list[str]]) -> int:
    filled = [0 if row[0].startswith("#") else sum(map(bool, row)) for row in rows]
    usual = median(filter(None, filled)) if any(filled) else 0
    return next(i for i, n in enumerate(filled) if n >= min(2, usual))


def _read_body(rows: Iterator[Row], width: int, source: Source) -> Body:
    """Rows go into Arrow a chunk at a time, since Python's strings take ten times the memory."""
    limits.check_shape(source.name, 1, width - 1)
    chunks, lines, lengths, count = [], [], [], 0
    while chunk := list(islice(rows, max(1, _CHUNK_CELLS // width))):
        count += len(chunk)
        limits.check_shape(source.name, count, width - 1)
        flat: list[str] = []
        for line, cells in chunk:
            flat += cells
            if len(cells) < width:
                flat += [""] * (width - len(cells))
            elif len(cells) > width:
                if "".join(cells[width:]).strip():
                    raise _too_long(source, line)
                del flat[width - len(cells) :]
        chunks.append(pa.array(flat, pa.large_string()))
        lines.append(np.array([line for line, _ in chunk]))
        lengths.append(np.array([len(cells) for _, cells in chunk]))
    if not chunks:
        raise EmptyTable(f"{source.name} has no rows below its header.")
    everything = clean(pd.Series(pa.concat_arrays(chunks), dtype="str")).array
    chunks.clear()
    columns = [pd.Series(everything[position::width]) for position in range(width)]
    return Body(columns, np.concatenate(lines), np.concatenate(lengths))


def _names_by_position(header: list[str], body: Body, source: Source) -> dict[int, str]:
    """The columns to keep. One without a name is `row name` if first, and else `column N`."""
    used = [bool(column.ne("").any()) for column in body.columns]
    used += [False] * (len(header) + 1 - len(used))
    named = max(position for position, name in enumerate(header) if name) + 1
    if used[named] and header[0] and body.columns[0].is_unique and body.columns[named].ne("").all():
        if not (body.lengths == len(header) + 1).all():
            raise InputError(
                f"{source.name}: the header has one name fewer than the rows have cells. Either "
                "the first or the last column could be the one without. Give each column a name."
            )
        header = ["", *header]  # R writes no name above its row names.
    elif used[-1]:
        raise _too_long(source, body.lines[body.columns[-1].ne("").argmax()])
    kept = {
        position: name or (f"column {position + 1}" if any(used[:position]) else "row name")
        for position, name in enumerate(header)
        if name or used[position]
    }
    return dict(zip(kept, distinct_names(kept.values()), strict=True))


def _unit_rows(cells: pd.DataFrame) -> pd.Index:
    """First rows that describe the columns: words above numbers, and nothing that recurs below."""
    top = cells.head(_MOST_UNIT_ROWS + 1).to_numpy().tolist()
    count = next((i for i, row in enumerate(top) if _has_number(row)), 0)
    if not count:
        return cells.index[:0]
    head, rest = cells.iloc[:count], cells.iloc[count : count + SAMPLE_ROWS]
    rest = rest[~rest.isin(head.to_dict("list")).all(axis=1)]  # Joined files repeat them.
    above_numbers = np.zeros(count, bool)
    for name in cells.columns[head.ne("").any()]:
        words, below = ~numbers.is_missing(head[name]), rest[name][~numbers.is_missing(rest[name])]
        if head[name][words].isin(below).any():
            return cells.index[:0]
        if len(below) > 1 and _are_numbers(below).all():
            above_numbers |= words
    return head.index[above_numbers]


def _has_number(row: list[str]) -> bool:
    if any(_NUMBER.fullmatch(cell) for cell in row):
        return True
    return bool(_are_numbers(pd.Series(row, dtype="str")).any())


def _are_numbers(cells: pd.Series) -> np.ndarray:
    return np.isfinite(numbers.parse(cells, ".")) | np.isfinite(numbers.parse(cells, ","))


def _footer(cells: pd.DataFrame, filled: np.ndarray) -> np.ndarray:
    """Last rows that hold only a sentence or a comment, in the first of several columns."""
    footer = np.zeros(len(cells), bool)
    if cells.shape[1] > 2:
        beyond_first = np.flatnonzero(filled[:, 1:].any(axis=1))
        end = beyond_first[-1] + 1 if len(beyond_first) else len(cells)
        footer[end:] = cells.iloc[end:, 0].str.contains("^#| .* ")
    return footer


def _too_long(source: Source, line: int) -> InputError:
    return InputError(
        f"{source.name}, {source.unit} {line}: the row has more cells than the header has names. "
        "Name every column, and put quotes around cells that contain the separator."
    )
