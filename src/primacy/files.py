"""Writing results so that an interruption never leaves half a file."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from primacy.errors import InputError, NewerFormatError, PrimacyError

if TYPE_CHECKING:
    import pandas as pd

# Text that a spreadsheet would run as a formula. A plain signed number is harmless.
_FORMULA = re.compile(r"'*(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$)[=+\-@\t\r]")


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that takes the name `path` only once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        rename(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write `table` without its index. Text that looks like a formula gets a leading `'`."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(
            {value: _as_text(value) for value in safe[name].dropna().unique()}
        )
    with atomic_write(path) as file:
        safe.to_csv(file, index=False, lineterminator="\n")


def as_typed(cell: str) -> str:
    """Undo the quote that `write_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def check_format(path: Path, found: object, supported: int) -> None:
    """Refuse a stored file whose format version this release cannot read."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(
            f"{path} has no valid format version. It must be a whole number such as {supported}, "
            f"not {found!r}."
        )
    if found > supported:
        raise NewerFormatError(
            f"{path} has format version {found}, and this primacy reads up to {supported}. "
            "Upgrade primacy to open it."
        )


def rename(source: Path, path: Path) -> None:
    """Windows refuses while another program has either file open, which is mostly for a moment."""
    for pause in (0.01, 0.1, 0.5, 1.5, 0):
        try:
            source.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    raise PrimacyError(
        f"Cannot replace {path.name}. Close any program that has it open, and try again."
    )


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
