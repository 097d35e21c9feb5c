"""Opening a table. Its content decides the format, whatever the file is called."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
import pyarrow as pa

from primacy.errors import InputError
from primacy.tables import limits, workspaces
from primacy.tables.delimited import read_delimited
from primacy.tables.records import is_json, read_records
from primacy.tables.table import Table, concatenate
from primacy.tables.typed import read_frame, read_parquet, read_workbook
from primacy.tables.wanted import ANY_TABLE, Wanted

_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", ".xlsm", ".xls", ".parquet", ".pq"}
_SUFFIXES |= {".json", ".jsonl"}
_PACKED_SUFFIXES = {".gz", ".bz2", ".xz"}
# Text may begin with "BZh1" too, so bzip2's signature takes in that of its first block.
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma}
_UNPACKERS |= {b"BZh%d1AY&SY" % level: bz2 for level in range(1, 10)}
_OLD_EXCEL, _ZIP, _PARQUET = b"\xd0\xcf\x11\xe0", b"PK\x03\x04", b"PAR1"
_DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, TypeError, SyntaxError, RuntimeError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException),
)


@dataclass(frozen=True)
class Member:
    """A file in a folder or archive. Like `open_file`, `open` gives its table or its members."""

    path: Path
    open: Callable[[], "Table | list[Member]"]


def read_table(source: str | Path | pd.DataFrame) -> Table:
    """Read a file or a data frame. The files in a zip archive are joined.

    `book.xlsx#Data` names one sheet of a workbook, and `all.mat#data` one variable.
    """
    return concatenate(read_tables(source))


def read_tables(source: str | Path | pd.DataFrame) -> list[Table]:
    """As `read_table`, but with a table for each file in a zip archive."""
    if isinstance(source, pd.DataFrame):
        return [read_frame(source)]
    return _all_tables(open_file(source), str(source))


def open_file(source: str | Path, wanted: Wanted = ANY_TABLE) -> Table | list[Member]:
    """A file's table or, for a zip archive, its members, which are not yet read."""
    path, sheet = Path(source).expanduser(), None
    if not path.exists() and "#" in path.name:
        name, _, sheet = path.name.rpartition("#")
        path = path.with_name(name or path.name)
    try:
        limits.check_bytes(str(path), path.stat().st_size)
        with path.open("rb") as file:
            content = _read_within_limits(file, str(path), packed=None)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
    return _read_content(content, str(path), sheet, wanted, len(content), depth=0)


def table_files(folder: Path, wanted: Wanted = ANY_TABLE) -> list[Path]:
    """The files in and below `folder` that are named like tables, in order."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if _is_table_name(path.relative_to(folder), wanted))


def format_of(path: PurePath) -> str:
    """The suffix of a file's name, in lower case and without that of compression."""
    return _unpacked(path).suffix.lower()


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _PACKED_SUFFIXES else path


def _all_tables(opened: Table | list[Member], name: str) -> list[Table]:
    if isinstance(opened, Table):
        return [opened]
    tables: list[Table] = []
    for member in opened:
        tables += _all_tables(member.open(), name)
        limits.check_shape(name, sum(table.cells.size for table in tables), 1)
    return tables


def _is_table_name(path: PurePath, wanted: Wanted) -> bool:
    """A MATLAB, R or SPSS file may hold anything, and counts only where a key tells what."""
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
    about = _unpacked(path).stem.lower() in ("readme", "license", "licence")
    known = {*_SUFFIXES, ".zip", *(workspaces.SUFFIXES if wanted.key else ())}
    return format_of(path) in known and not hidden and not about


def _read_content(
    content: bytes, name: str, sheet: str | None, wanted: Wanted, packed: int, depth: int
) -> Table | list[Member]:
    """`packed` is the size on disk, so that nesting does not multiply the allowed expansion."""
    if depth > 2:
        raise InputError(f"{name} is an archive within archives. Unpack it first.")
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    with _reporting_damage(name):
        for signature, unpacker in _UNPACKERS.items():
            if content.startswith(signature):
                inner = _read_within_limits(unpacker.open(io.BytesIO(content)), name, packed)
                return _read_content(inner, name, sheet, wanted, packed, depth + 1)
        if content.startswith(_ZIP):
            return _read_zip(content, name, sheet, wanted, packed, depth)
        if content.startswith(_PARQUET) and b"\0" in content:
            return read_parquet(content, name)
        if workspaces.is_workspace(content):
            return workspaces.read_workspace(content, name, sheet, wanted)
    return (read_records if is_json(content) else read_delimited)(content, name, wanted)


def _read_zip(
    content: bytes, name: str, sheet: str | None, wanted: Wanted, packed: int, depth: int
) -> Table | list[Member]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    # No member is ever read past the size that it declares.
    limits.check_bytes(name, sum(member.file_size for member in archive.infolist()), packed)
    if "xl/workbook.xml" in archive.namelist():
        return read_workbook(content, name, sheet, wanted.header)
    members = [
        m
        for m in archive.infolist()
        if _is_table_name(PurePath(m.filename), wanted) and not m.is_dir()
    ]
    if not members:
        raise InputError(f"{name} holds no CSV, TSV, Excel or Parquet file. Save the table as CSV.")

    def read(member: zipfile.ZipInfo) -> Table | list[Member]:
        inner_name = f"{name}/{member.filename}"
        with _reporting_damage(inner_name):
            inner = _read_within_limits(archive.open(member), inner_name, packed)
        return _read_content(inner, inner_name, sheet, wanted, member.compress_size, depth + 1)

    members.sort(key=lambda member: member.filename)
    return [Member(Path(f"{name}/{each.filename}"), partial(read, each)) for each in members]


def _read_within_limits(file: io.IOBase | Any, name: str, packed: int | None) -> bytes:
    content = io.BytesIO()
    while block := file.read(1 << 22):
        content.write(block)
        limits.check_bytes(name, content.tell(), packed)
    return content.getvalue()


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):  # Arrow's MemoryError would pass for damage.
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged or incomplete ({error}). Copy or save it again."
        ) from error
