"""Writing results so that an interruption never leaves half a file."""

from __future__ import annotations

import json
import os
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from primacy.errors import InputError, NewerFormatError, PrimacyError

if TYPE_CHECKING:
    import pandas as pd

# Text that a spreadsheet would run as a formula. A plain signed number is harmless.
_FORMULA = re.compile(r"'*(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$)[=+\-@\t\r]")


def output_folder(folder: str | Path, *results: str, overwrite: bool = False) -> Path:
    """Create `folder`, and refuse it if it is read-only or already holds one of `results`."""
    folder = Path(folder)
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (probe := _probe(folder)).touch()
        probe.unlink()
    for name in results:
        if (folder / name).exists() and not overwrite:
            raise InputError(
                f"{folder / name} already exists. Choose another --out, or pass --overwrite."
            )
    return folder


def check_output_folder(folder: Path, *results: str, overwrite: bool = False) -> None:
    """Refuse before long work what `output_folder` would refuse after it, and create nothing."""
    with _writing_to(folder):
        nearest = next((each for each in (folder, *folder.parents) if each.exists()), folder)
        if nearest != folder:
            (probe := _probe(nearest)).mkdir()
            probe.rmdir()
            return
    output_folder(folder, *results, overwrite=overwrite)


def refuse_replacing_inputs(
    out: Path, results: Iterable[str], inputs: Iterable[str | Path | None]
) -> None:
    """Refuse results in `out` that would take the place of one of `inputs`."""
    given = {Path(each).resolve() for each in inputs if each}
    for path in given & {(out / name).resolve() for name in results}:
        raise InputError(f"The results would replace the input {path}. Choose another --out.")


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that takes the name `path` only once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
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
        safe[name] = safe[name].map({value: _as_text(value) for value in safe[name].unique()})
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


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out."
        ) from error


def _probe(folder: Path) -> Path:
    """An unused name. On Windows, tempfile retries a refusal for hours."""
    return folder / f".{uuid.uuid4().hex}"


def _replace(partial: Path, path: Path) -> None:
    """Windows refuses while another program has `path` open, which is mostly for a moment."""
    for pause in (0.01, 0.1, 0.5, 1.5, 0):
        try:
            partial.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    raise PrimacyError(f"Cannot replace {path}. Close any program that has it open, and try again.")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
